"""COCO, for labeling tools."""

from pathlib import Path

from uw_debris_perception.core.detections import CLASSES, LABELS, Detections
from uw_debris_perception.datasets.writers import DatasetWriter
from uw_debris_perception.reporting.tables import SurveyTables
from uw_debris_perception.survey.decisions import Status
from uw_debris_perception.survey.repository import FrameKey

_DESCRIPTION = "Model-labelled by uw_debris_perception. Correct the boxes before training on them."


def get_image_stem(frame: FrameKey) -> str:
    """Return a frame's file name in a dataset. Dataset readers take the dive in it as the video to split by."""
    return f"{frame.dive}_frame_{frame.id}"


def write_coco(tables: SurveyTables, directory: Path) -> None:
    """Write `model_labelled/`: each item's best frame, once, with all its boxes that are not rejected."""
    repository = tables.repository
    writer = DatasetWriter(directory / "model_labelled", ["coco"], LABELS, _DESCRIPTION)
    frames = dict.fromkeys(view.frame for item in tables.items for view in repository.list_views(item)[:1])
    with repository.open_images() as images:
        for frame in frames:
            boxes = [
                (box.box, box.score or 1.0, CLASSES.index(item.label if item else box.label))
                for box, item in repository.list_boxes(frame)
                if item is None or item.status != Status.REJECTED
            ]
            detections = Detections.from_arrays(*zip(*boxes, strict=True))
            writer.add_image(
                get_image_stem(frame), images.read_frame(frame), repository.get_frame(frame).size, detections
            )
    writer.write_labels()
