"""The review page's Flask application."""

import threading
from collections.abc import Callable, Sequence
from http import HTTPStatus

from flask import Flask, Response, abort, request
from pydantic import ValidationError
from pydantic_core import to_json
from werkzeug.exceptions import HTTPException

from uw_debris_perception.core.errors import InputError, format_error
from uw_debris_perception.reporting.tables import build_item_row
from uw_debris_perception.review.actions import ACTIONS
from uw_debris_perception.review.change_feed import (
    ChangeFeed,
    serialize_boxes,
    serialize_frame,
    serialize_searched_area,
)
from uw_debris_perception.survey.repository import FrameKey, SurveyItem, SurveyRepository
from uw_debris_perception.survey.repository.dive_index import replace_unprintable

_MAX_REQUEST_BYTES = 16 * 2**20
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def create_app(repository: SurveyRepository, categories: Sequence[str], on_change: Callable[[], None]) -> Flask:
    """Return the application. It serves its own static files and the survey's databases, and no other file.

    Args:
        repository: The survey, which only the application may use from now on.
        categories: The categories that the page offers.
        on_change: Called after each committed action.
    """
    app = Flask(__name__)
    # Checking the Host header defeats DNS rebinding.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=_MAX_REQUEST_BYTES)
    app.before_request(_check_origin)
    app.after_request(_add_headers)
    for error_type in HTTPException, InputError, ValidationError, OSError:
        app.register_error_handler(error_type, _build_error_response)

    api = _Api(repository, categories, on_change)
    app.get("/")(lambda: app.send_static_file("index.html"))
    app.get("/api/changes")(api.get_changes)
    app.post("/api/actions/<name>")(api.apply_action)
    app.get("/api/frame-list")(api.list_frames)
    app.get("/api/details")(api.get_details)
    app.get("/api/searched-areas")(api.get_searched_areas)
    app.get("/api/frame.jpg")(api.get_frame_image)
    app.get("/api/crop.jpg")(api.get_crop)
    return app


class _Api:
    """The request handlers. They run on one thread for each connection, and take turns with the repository."""

    def __init__(self, repository: SurveyRepository, categories: Sequence[str], on_change: Callable[[], None]) -> None:
        self._repository = repository
        self._feed = ChangeFeed(repository, categories)
        self._on_change = on_change
        self._lock = threading.Lock()

    def get_changes(self) -> Response:
        with self._lock:
            self._repository.refresh()
            return _build_json_response(self._feed.serialize_changes(request.args.get("since", 0, int)))

    def apply_action(self, name: str) -> Response:
        if name not in ACTIONS:
            abort(HTTPStatus.NOT_FOUND)
        # This requires the JSON content type, which another site cannot send without a CORS preflight.
        action = ACTIONS[name].model_validate(request.get_json())
        with self._lock:
            self._repository.refresh()
            box_index = action.apply(self._repository)
            self._on_change()
            changes = self._feed.serialize_changes(request.args.get("since", 0, int))
        return _build_json_response(changes | {"box_index": box_index})

    def list_frames(self) -> Response:
        with self._lock:
            return _build_json_response([serialize_frame(self._repository, key) for key in self._repository.frame_keys])

    def get_details(self) -> Response:
        """Return the requested frame, or the requested item's row and views. Frames come with their boxes."""
        repository = self._repository
        with self._lock:
            if frame := self._parse_frame():
                row = None
                keys = [frame]
            else:
                row = build_item_row(self._get_item())
                keys = [view.frame for view in repository.list_views(self._get_item())]
            frames = [serialize_frame(repository, key) | {"boxes": serialize_boxes(repository, key)} for key in keys]
        return _build_json_response({"row": row, "frames": frames})

    def get_searched_areas(self) -> Response:
        # The union is slow, and needs no lock since it depends on no decision.
        return _build_json_response([serialize_searched_area(site) for site in self._feed.sites])

    def get_frame_image(self) -> Response:
        frame = self._parse_frame()
        with self._repository.open_images() as images:
            return _build_image_response(frame and images.read_frame(frame))

    def get_crop(self) -> Response:
        # Rendering a crop is slow enough to delay an action, and it only reads.
        with self._repository.open_images() as images:
            return _build_image_response(images.read_crop(self._get_item(), self._parse_frame()))

    def _get_item(self) -> SurveyItem:
        return self._repository.get_item(self._repository.parse_key(request.args["item"]))

    def _parse_frame(self) -> FrameKey | None:
        return FrameKey(*self._repository.parse_key(request.args["frame"])) if "frame" in request.args else None


def _check_origin() -> None:
    if request.origin not in (None, f"http://{request.host}"):
        abort(HTTPStatus.FORBIDDEN, "Requests from other origins are refused")


def _add_headers(response: Response) -> Response:
    response.headers.update(_RESPONSE_HEADERS)
    return response


def _build_json_response(content: object, status: int = HTTPStatus.OK) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), status, mimetype="application/json")


def _build_image_response(jpeg: bytes | None) -> Response:
    if jpeg is None:
        abort(HTTPStatus.NOT_FOUND)
    return Response(jpeg, mimetype="image/jpeg")


def _build_error_response(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _build_json_response({"error": error.description}, error.code or HTTPStatus.BAD_REQUEST)
    message = error.errors()[0]["msg"] if isinstance(error, ValidationError) else format_error(error)
    return _build_json_response({"error": replace_unprintable(message)}, HTTPStatus.BAD_REQUEST)
