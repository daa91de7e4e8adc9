"""Reads a survey's frames and crops, which always show the reviewer's boxes and labels."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, Self

import cv2
import numpy as np

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.frame import ImageArray
from uw_debris_perception.survey.database import SurveyDatabase
from uw_debris_perception.survey.repository.dive import Dive
from uw_debris_perception.survey.repository.records import FrameKey, ItemBox, SurveyItem
from uw_debris_perception.survey.snapshots import encode_crop
from uw_debris_perception.survey.storage import open_database

_MAX_VIEWS_PER_MEMBER = 4


def list_views(dives: Mapping[str, Dive], item: SurveyItem) -> list[ItemBox]:
    """Return the frames that show an item, each with its box. The first is the one that its crop is from."""
    views: dict[FrameKey, ItemBox] = {}
    for key in item.members:
        for view in dives[key.dive].list_views(key.id)[:_MAX_VIEWS_PER_MEMBER]:
            views.setdefault(view.frame, view)
    return list(views.values())


class ImageReader:
    """A context manager that keeps at most one database open, so reading is fastest in the order of the dives."""

    def __init__(self, dives: Mapping[str, Dive]) -> None:
        self._dives = dives
        self._stack = ExitStack()
        self._databases: dict[str, SurveyDatabase] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: Any) -> None:
        self._stack.__exit__(*exception_info)

    def read_frame(self, frame: FrameKey) -> bytes:
        """Return a stored frame's JPEG, or raise `InputError`."""
        if (jpeg := self._get_database(frame.dive).read_frame_image(frame.id)) is None:
            raise InputError(f"the survey has no frame {frame}")
        return jpeg

    def decode_frame(self, frame: FrameKey) -> ImageArray:
        """Return a stored frame as a BGR array, or raise `InputError`."""
        if (image := cv2.imdecode(np.frombuffer(self.read_frame(frame), np.uint8), cv2.IMREAD_COLOR)) is None:
            raise InputError(f"the image of frame {frame} is corrupt")
        return image

    def read_crop(self, item: SurveyItem, frame: FrameKey | None = None) -> bytes | None:
        """Return a JPEG crop of an item in `frame` or in its best view, or None if there is no such view."""
        detected = self._dives[item.dive].results.items.get(item.id)
        is_as_detected = detected and detected.label == item.label and not item.box_decisions
        if frame is None and is_as_detected and (jpeg := self._get_database(item.dive).read_crop(item.id)):
            return jpeg
        view = next((view for view in list_views(self._dives, item) if frame in (None, view.frame)), None)
        return encode_crop(self.decode_frame(view.frame), view.box, item.label) if view else None

    def _get_database(self, dive: str) -> SurveyDatabase:
        if dive not in self._databases:
            self._stack.close()
            directory = self._dives[dive].results.directory
            self._databases = {dive: self._stack.enter_context(open_database(directory, images_only=True))}
        return self._databases[dive]
