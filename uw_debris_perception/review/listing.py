"""Lists items and frames as JSON lines, so that scripts can find the ids that the options take."""

from collections.abc import Iterator

from pydantic_core import to_json

from uw_debris_perception.reporting.tables import build_item_row
from uw_debris_perception.review.change_feed import serialize_boxes, serialize_frame
from uw_debris_perception.survey.decisions import Status
from uw_debris_perception.survey.repository import SurveyRepository


def format_item_lines(repository: SurveyRepository) -> Iterator[str]:
    """Yield each item, rejected ones included, with its key, the columns of `items.csv` and its frames."""
    for item in repository.all_items:
        record = {
            "key": str(item.key),
            **build_item_row(item),
            "rejected_as": item.rejected_as if item.status == Status.REJECTED else None,
            "frames": [str(view.frame) for view in repository.list_views(item)],
        }
        yield to_json(record).decode()


def format_frame_lines(repository: SurveyRepository) -> Iterator[str]:
    """Yield each stored frame with its boxes."""
    complete_frames = repository.complete_frames
    for key in repository.frame_keys:
        record = {"is_complete": key in complete_frames, "boxes": serialize_boxes(repository, key)}
        yield to_json(serialize_frame(repository, key) | record).decode()
