"""Frames with their ground truth, from datasets and from bags."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Protocol

import numpy as np

from uw_debris_perception.core.detections import Detections
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.datasets.coco_labels import CocoImage, read_coco_labels
from uw_debris_perception.datasets.dataset import FULL_CLASS_MASK, ClassMask, Dataset, LabeledImage
from uw_debris_perception.io.bags.bag import Bag
from uw_debris_perception.io.detection_messages import parse_detections_message
from uw_debris_perception.io.images import read_image
from uw_debris_perception.io.messages import DETECTIONS, deserialize_message, get_stamp_and_frame_id

# A larger number in a file name is a stamp in nanoseconds, and a smaller one a frame index.
_MIN_STAMP_NS = 10**9


@dataclass(frozen=True)
class Example:
    """One labeled frame. `recorded` is what a live run published for it, if anything."""

    name: str
    video: str
    frame: Frame
    truth: Detections
    recorded: Detections | None = None
    class_mask: ClassMask = FULL_CLASS_MASK


class Examples(Protocol):
    """A source of `count` examples. After iteration, `losses` describes what could not be read."""

    name: str
    count: int
    losses: list[str]

    def __iter__(self) -> Iterator[Example]: ...


class DatasetExamples:
    """The examples of a dataset."""

    def __init__(self, dataset: Dataset) -> None:
        self.name = dataset.name
        self.count = len(dataset.images)
        self.losses: list[str] = []
        self._dataset = dataset

    def __iter__(self) -> Iterator[Example]:
        for image in self._dataset.images:
            frame = Frame(read_image(image.path))
            yield Example(image.path.name, image.video, frame, _get_truth(image, frame), None, self._dataset.class_mask)


class BagExamples:
    """The labeled frames of a bag.

    Args:
        bag: The recording.
        labels: A Detection2DArray topic or a COCO file. Frames that it does not mention are not scored.
        recorded: The topic of a live run's detections, or None.
        table: Maps the class names of both.
    """

    def __init__(self, bag: Bag, labels: str, recorded: str | None, table: ClassTable) -> None:
        self.name = bag.path.resolve().name
        self.losses: list[str] = []
        self._bag = bag
        self._table = table
        is_coco = labels.lower().endswith(".json")
        self._labels = self._read_coco(Path(labels)) if is_coco else self._read_topic(labels, "--labels")
        self._is_keyed_by_index = is_coco and max(self._labels) <= _MIN_STAMP_NS
        self._recorded = self._read_topic(recorded, "--recorded") if recorded else {}
        self.count = len(self._labels)

    def __iter__(self) -> Iterator[Example]:
        matched_keys: set[int] = set()
        for frame in self._bag.read_frames():
            key = frame.index if self._is_keyed_by_index else frame.stamp_ns
            if (labels := self._labels.get(key)) is None:
                continue
            if key in matched_keys:
                raise InputError(f"{self._bag.path}: several frames have the stamp {key}, so labels cannot be matched")
            matched_keys.add(key)
            truth = labels if isinstance(labels, Detections) else _get_truth(labels.normalize(frame.size), frame)
            name = f"{self.name}, frame {frame.index}"
            yield Example(name, str(self._bag.path), frame, truth, self._recorded.get(frame.stamp_ns))
        if not matched_keys:
            raise InputError(f"{self._bag.path}: no label has the stamp or index of a frame")
        self.losses = list(self._bag.losses)
        if missing_count := self.count - len(matched_keys):
            self.losses.append(f"{self._bag.path}: {missing_count} labeled frame(s) are not in the bag")

    def _read_topic(self, requested_topic: str, option: str) -> dict[int, Detections]:
        topic = self._bag.select_topic([DETECTIONS], requested_topic, "Detection2DArray", option) or ""
        detections_by_stamp = {}
        for record in self._bag.read_records([topic]):
            message = deserialize_message(record.message_type, record.data)
            stamp_ns, _ = get_stamp_and_frame_id(message)
            if stamp_ns in detections_by_stamp:
                raise InputError(f"{self._bag.path}, topic {topic}: several messages have the stamp {stamp_ns}")
            detections_by_stamp[stamp_ns] = parse_detections_message(message, self._table)
        return detections_by_stamp

    def _read_coco(self, path: Path) -> dict[int, CocoImage]:
        images: dict[int, CocoImage] = {}
        for image in read_coco_labels(path, self._table).images:
            if not (numbers := re.findall(r"\d+", PureWindowsPath(image.file_name).stem.partition(".rf.")[0])):
                raise InputError(f"{path}: {image.file_name} must end in its frame's index, or stamp in nanoseconds")
            if images.setdefault(int(numbers[-1]), image) is not image:
                raise InputError(f"{path}: several images end in the number {numbers[-1]}")
        return images


def _get_truth(image: LabeledImage, frame: Frame) -> Detections:
    scores = np.ones(len(image.classes))
    return Detections.from_arrays(
        image.boxes * (frame.size * 2), scores, image.classes, None, image.class_names or None
    )
