"""Turns a reviewed survey into a training set that claims nothing that the reviewer did not decide."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uw_debris_perception.core.detections import CLASSES, LABELS, Detections
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import create_directory_atomically
from uw_debris_perception.core.frame import ImageArray
from uw_debris_perception.datasets.writers import DatasetWriter
from uw_debris_perception.io.images import encode_jpeg
from uw_debris_perception.reporting.exports.coco import get_image_stem
from uw_debris_perception.survey.decisions import Box, Status
from uw_debris_perception.survey.repository import FrameKey, ItemKey, SurveyRepository

_DESCRIPTION = (
    "Frames of a survey, with model-made boxes as corrected by `uw-debris review`. Gray areas are unreviewed."
)
MASK_VALUE = 114  # The padding value of the training pipeline.
# The context around a box that its crop shows, on each side.
_CONTEXT_FRACTION = 0.3
_MIN_CONTEXT_PIXELS = 16
_JPEG_QUALITY = 95


@dataclass
class ExportSummary:
    """What `export_dataset` wrote.

    Attributes:
        frame_count: The number of images.
        complete_frame_count: How many of them are marked as complete. The others show only the decided items.
        litter_count: The number of boxes of accepted or collected items.
        negative_count: The number of boxes of rejected items. Those rejected as background have no annotation.
    """

    frame_count: int = 0
    complete_frame_count: int = 0
    litter_count: int = 0
    negative_count: int = 0


def export_dataset(survey_directory: Path, dataset_directory: Path) -> ExportSummary:
    """Write the complete frames and the views of all reviewed items as a COCO dataset without splits.

    Training takes everything outside a box as background. So undecided boxes are filled with gray, and so is all but
    the surroundings of the decided boxes in a frame that is not marked as complete.

    Args:
        survey_directory: The survey.
        dataset_directory: The dataset's directory, which must not exist or be empty. It is created atomically.

    Raises:
        InputError: Nothing with an image is reviewed, or `dataset_directory` is in use.
    """
    if dataset_directory.exists() and (dataset_directory.is_file() or any(dataset_directory.iterdir())):
        raise InputError(f"{dataset_directory} exists already: choose another directory for the dataset")
    repository = SurveyRepository(survey_directory)
    complete_frames = repository.complete_frames
    reviewed_items = (item for item in repository.all_items if item.status != Status.UNREVIEWED)
    frames = complete_frames | {view.frame for item in reviewed_items for view in repository.list_views(item)}
    if not frames:
        raise InputError(f"no item with an image is reviewed in {survey_directory}: run `uw-debris review` on it first")
    summary = ExportSummary(len(frames), len(complete_frames))
    with create_directory_atomically(dataset_directory) as directory, repository.open_images() as images:
        writer = DatasetWriter(directory, ["coco"], LABELS, _DESCRIPTION)
        for frame in sorted(frames):
            decided, undecided_boxes = _collect_boxes(repository, frame)
            if frame in complete_frames and not undecided_boxes:
                jpeg = images.read_frame(frame)
            else:
                image = _mask_image(images.decode_frame(frame), decided, undecided_boxes, frame in complete_frames)
                jpeg = encode_jpeg(image, _JPEG_QUALITY)
            annotations = decided[decided.classes != CLASSES.index("background")]
            writer.add_image(get_image_stem(frame), jpeg, repository.get_frame(frame).size, annotations)
            litter_count = len(decided.filter_classes())
            summary.litter_count += litter_count
            summary.negative_count += len(decided) - litter_count
        writer.write_labels()
    return summary


def _collect_boxes(repository: SurveyRepository, frame: FrameKey) -> tuple[Detections, list[Box]]:
    """Return one box for each decided item in a frame, and all undecided boxes."""
    boxes_by_item: defaultdict[ItemKey, list[Box]] = defaultdict(list)
    undecided_boxes = []
    for box, item in repository.list_boxes(frame):
        if item is None or item.status == Status.UNREVIEWED:
            undecided_boxes.append(box.box)
        else:
            boxes_by_item[item.key].append(box.box)
    rows = []
    for key, boxes in boxes_by_item.items():
        item = repository.get_item(key)
        edited_boxes = {decision.box for decision in item.box_decisions}
        # Several boxes of one item are parts or duplicates, unless the reviewer has placed one.
        corners = np.array([box for box in boxes if box in edited_boxes] or boxes)
        class_name = item.rejected_as if item.status == Status.REJECTED else item.label
        rows.append(([*corners[:, :2].min(0), *corners[:, 2:].max(0)], 1.0, CLASSES.index(class_name)))
    return Detections.from_arrays(*zip(*rows, strict=True)), undecided_boxes


def _mask_image(
    image: ImageArray, decided: Detections, undecided_boxes: Sequence[Box], is_complete: bool
) -> ImageArray:
    is_visible = np.full(image.shape[:2], is_complete)
    for box in decided.boxes:
        margins = np.maximum(_CONTEXT_FRACTION * (box[2:] - box[:2]), _MIN_CONTEXT_PIXELS)
        is_visible[_convert_to_slices([*(box[:2] - margins), *(box[2:] + margins)])] = True
    for undecided_box in undecided_boxes:
        is_visible[_convert_to_slices(undecided_box)] = False
    for box in decided.boxes:
        is_visible[_convert_to_slices(box.tolist())] = True
    image[~is_visible] = MASK_VALUE
    return image


def _convert_to_slices(box: Sequence[float]) -> tuple[slice, slice]:
    left, top, right, bottom = (max(round(value), 0) for value in box)
    return slice(top, bottom), slice(left, right)
