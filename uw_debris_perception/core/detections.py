"""The detections of one frame, and box arithmetic."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

LABELS = ("biodegradable", "non_biodegradable")
# Networks learn the last two classes in order to reject them. A model reports them only if it was trained to.
TRAINED_CLASSES = (*LABELS, "life", "vehicle")
# What a class name can map to. Background objects are neither learned nor reported.
CLASSES = (*TRAINED_CLASSES, "background")
_CLASS_ARRAY = np.array(CLASSES)

type Boxes = NDArray[np.float64]  # Shape (..., 4): left, top, right, bottom.


class Detection(NamedTuple):
    """One row of `Detections` in built-in types, for messages and JSON. `id` is empty if it is untracked."""

    label: str
    score: float
    box: list[float]
    id: str
    class_name: str


@dataclass(frozen=True)
class Detections:
    """The objects in one frame, as parallel arrays of length N.

    Attributes:
        boxes: Shape (N, 4): left, top, right and bottom in pixels, from the image's top left corner.
        scores: Confidences from 0 to 1.
        classes: Indices into `CLASSES`.
        ids: Track ids, or 0 where the tracker has not run.
        class_names: The model's own class names, such as `bottle`. They equal `labels` for the built-in models.
    """

    boxes: Boxes
    scores: NDArray[np.float64]
    classes: NDArray[np.int64]
    ids: NDArray[np.int64]
    class_names: NDArray[np.str_]

    @staticmethod
    def from_arrays(
        boxes: ArrayLike = (),
        scores: ArrayLike = (),
        classes: ArrayLike = (),
        ids: ArrayLike | None = None,
        class_names: ArrayLike | None = None,
    ) -> "Detections":
        """Convert array-likes to the attribute types. `ids` defaults to zeros, and `class_names` to the labels."""
        class_indices = np.asarray(classes, np.int64)
        return Detections(
            np.asarray(boxes, float).reshape(-1, 4),
            np.asarray(scores, float),
            class_indices,
            np.zeros_like(class_indices) if ids is None else np.asarray(ids, np.int64),
            _CLASS_ARRAY[class_indices] if class_names is None else np.asarray(class_names, np.str_),
        )

    @property
    def labels(self) -> list[str]:
        """Each detection's label, such as `non_biodegradable`."""
        return [CLASSES[index] for index in self.classes.tolist()]

    def filter_classes(self, names: Sequence[str] = LABELS) -> Self:
        """Return the detections whose label is in `names`, which must be a prefix of `CLASSES`."""
        return self[self.classes < len(names)]

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.int64] | slice) -> Self:
        return replace(
            self,
            boxes=self.boxes[rows],
            scores=self.scores[rows],
            classes=self.classes[rows],
            ids=self.ids[rows],
            class_names=self.class_names[rows],
        )

    def __iter__(self) -> Iterator[Detection]:
        ids = [str(track_id or "") for track_id in self.ids.tolist()]
        return map(Detection, self.labels, self.scores.tolist(), self.boxes.tolist(), ids, self.class_names.tolist())


def compute_centers(boxes: Boxes) -> NDArray[np.float64]:
    """Return each box's center as x and y, with shape (..., 2)."""
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def compute_sizes(boxes: Boxes) -> NDArray[np.float64]:
    """Return each box's width and height, with shape (..., 2)."""
    return boxes[..., 2:] - boxes[..., :2]


def compute_intersection_matrix(first: Boxes, second: Boxes) -> NDArray[np.float64]:
    """Return the intersection area of every pair, with shape (len(first), len(second))."""
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    return sides[..., 0].clip(0) * sides[..., 1].clip(0)


def compute_iou_matrix(first: Boxes, second: Boxes) -> NDArray[np.float64]:
    """Return the intersection over union of every pair, with shape (len(first), len(second))."""
    intersections = compute_intersection_matrix(first, second)
    unions = compute_sizes(first).prod(1)[:, None] + compute_sizes(second).prod(1) - intersections
    return intersections / unions.clip(1e-9)
