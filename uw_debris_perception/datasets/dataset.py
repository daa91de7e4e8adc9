"""Labeled images, independent of their file format."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.core.detections import LABELS, TRAINED_CLASSES, Boxes
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import read_text
from uw_debris_perception.datasets.class_table import ClassTable

SPLIT_NAMES = {"train": ("train",), "val": ("val", "valid", "validation"), "test": ("test",)}

# One flag for each of TRAINED_CLASSES: whether the dataset labels every object of that class.
type ClassMask = tuple[bool, ...]
FULL_CLASS_MASK: ClassMask = (True,) * len(TRAINED_CLASSES)

_ROBOFLOW_SUFFIX = re.compile(r"\.rf\.\w+$")
_VIDEO_FRAME = re.compile(r"(.+?)[_-]frame[_-]?\d+.*|(.+_(?:mp4|mov|avi|mkv))-\d+.*", re.IGNORECASE)


class Annotation(NamedTuple):
    """One labeled object. `box` is left, top, right and bottom, and `class_index` indexes `CLASSES`."""

    class_name: str
    class_index: int
    box: tuple[float, ...]


@dataclass(frozen=True)
class LabeledImage:
    """An image file and its N objects.

    Attributes:
        path: The image file.
        boxes: Shape (N, 4): left, top, right and bottom, normalized to [0, 1] on the upright image.
        classes: Indices into `CLASSES`.
        video: The footage that the image came from. Images of one video are not independent samples.
        class_names: The dataset's own class name of each object.
    """

    path: Path
    boxes: Boxes
    classes: NDArray[np.int64]
    video: str
    class_names: tuple[str, ...] = ()

    @classmethod
    def from_annotations(cls, path: Path, annotations: Sequence[Annotation], video: str) -> Self:
        """Build an image from annotations with normalized boxes, which are clipped to the image."""
        boxes = np.array([annotation.box for annotation in annotations]).reshape(-1, 4).clip(0, 1)
        classes = np.array([annotation.class_index for annotation in annotations], np.int64)
        return cls(path, boxes, classes, video, tuple(annotation.class_name for annotation in annotations))


@dataclass(frozen=True)
class Dataset:
    """One split of a dataset.

    Attributes:
        name: The name in reports.
        images: The split's images.
        class_mask: The classes that are labeled exhaustively. The others must not count as background.
        fraction: The relative sampling weight in training, or None to derive it from the size.
        water_probability: The probability of simulated water in training, or None for the run's default.
    """

    name: str
    images: list[LabeledImage]
    class_mask: ClassMask = FULL_CLASS_MASK
    fraction: float | None = None
    water_probability: float | None = None


def infer_class_mask(class_names: Iterable[str], table: ClassTable) -> ClassMask:
    """Return the default class mask: both debris labels, and life or vehicle if the dataset has a name for it."""
    named_classes = {*LABELS, *map(table.get_class, class_names)}
    return tuple(name in named_classes for name in TRAINED_CLASSES)


def get_images(datasets: Sequence[Dataset]) -> list[LabeledImage]:
    """Return the images of all `datasets`, in order."""
    return [image for dataset in datasets for image in dataset.images]


def get_image_paths(datasets: Sequence[Dataset]) -> list[Path]:
    """Return the image paths of all `datasets`, in order."""
    return [image.path for image in get_images(datasets)]


class VideoGroups:
    """Derives an image's video from its file name.

    Args:
        directory: The dataset's directory. Its optional `groups.csv` (video, group) joins videos of one scene.
    """

    def __init__(self, directory: Path) -> None:
        self._groups: dict[str, str] = {}
        path = directory / "groups.csv"
        if path.is_file():
            rows = csv.DictReader(read_text(path).splitlines(), restval="")
            rows.fieldnames = [heading.strip().casefold() for heading in rows.fieldnames or []]
            if not {"video", "group"} <= set(rows.fieldnames):
                raise InputError(f"{path}, line 1: expected the comma-separated headers video and group")
            self._groups = {row["video"].strip(): row["group"].strip() for row in rows if row["group"].strip()}

    def get_group(self, image_path: Path) -> str:
        """Return the name of the image's group of videos. An image that is no video frame is its own group."""
        video = _ROBOFLOW_SUFFIX.sub("", image_path.stem)
        if match := _VIDEO_FRAME.fullmatch(video):
            video = match[1] or match[2]
        return self._groups.get(video, video)
