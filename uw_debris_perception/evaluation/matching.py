"""Matches detections to ground-truth boxes."""

import io
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from uw_debris_perception.core.detections import CLASSES, LABELS, Detections, compute_iou_matrix, compute_sizes
from uw_debris_perception.datasets.class_table import normalize_class_name
from uw_debris_perception.datasets.dataset import ClassMask

ANY_CLASS = "class_agnostic"
IOU_STEP_COUNT = 10  # From 0.5 to 0.95.
_MATCH_IOU = 0.5


@dataclass(frozen=True)
class FrameResult:
    """The ground truth and the detections of one labeled frame."""

    dataset_name: str
    video: str
    truth: Detections
    detections: Detections


@dataclass(frozen=True)
class Matches:
    """The D detections of one class in F frames, by descending score.

    Attributes:
        scores: Shape (D,).
        frame_indices: Shape (D,): each detection's frame.
        is_true_positive: Shape (IOU_STEP_COUNT, D): one row for each IoU threshold.
        object_counts: Shape (F,): the number of ground-truth boxes in each frame.
    """

    scores: NDArray[np.float64]
    frame_indices: NDArray[np.int64]
    is_true_positive: NDArray[np.bool_]
    object_counts: NDArray[np.int64]


class Confusion(NamedTuple):
    """The errors of one frame. `matrix` has true classes as rows and detected ones as columns, with background last."""

    matrix: NDArray[np.int64]
    false_negatives: Detections
    false_positives: Detections


def apply_class_mask(truth: Detections, detections: Detections, class_mask: ClassMask) -> tuple[Detections, Detections]:
    """Remove the ground truth and detections of the classes that a dataset does not label exhaustively.

    Such a detection stays if it lies on a labeled object, where it is known to have the wrong class.
    """
    is_labeled = np.array(class_mask)
    truth = truth[is_labeled[truth.classes]]
    is_on_object = (compute_iou_matrix(detections.boxes, truth.boxes) >= _MATCH_IOU).any(1)
    return truth, detections[is_labeled[detections.classes] | is_on_object]


def match_detections(results: Sequence[FrameResult], labels: Sequence[str] = LABELS) -> dict[str, Matches]:
    """Return the matches of each label, and of `ANY_CLASS`, which is debris under either label."""
    matches = {label: _match(results, _select_label(label)) for label in labels}
    return matches | {ANY_CLASS: _match(results, Detections.filter_classes)}


def match_class_names(results: Sequence[FrameResult], class_names: Sequence[str]) -> dict[str, Matches]:
    """Return the matches of those of a model's own `class_names` that the ground truth uses too."""
    true_names = {normalize_class_name(name) for result in results for name in result.truth.class_names.tolist()}
    shared_names = [name for name in class_names if name not in CLASSES and normalize_class_name(name) in true_names]
    return {name: _match(results, _select_class_name(name)) for name in shared_names}


def compute_confusion(truth: Detections, detections: Detections, class_count: int) -> Confusion:
    """Match boxes greedily by score, regardless of class, and count the class pairs."""
    matrix = np.zeros((class_count + 1,) * 2, np.int64)
    is_missed = np.ones(len(truth), bool)
    is_unmatched = np.ones(len(detections), bool)
    iou_matrix = compute_iou_matrix(detections.boxes, truth.boxes)
    for row in np.argsort(-detections.scores, kind="stable"):
        ious = iou_matrix[row] * is_missed
        if ious.max(initial=0) >= _MATCH_IOU:
            is_missed[ious.argmax()] = is_unmatched[row] = False
            matrix[truth.classes[ious.argmax()], detections.classes[row]] += 1
    np.add.at(matrix[:, -1], truth.classes[is_missed], 1)
    np.add.at(matrix[-1], detections.classes[is_unmatched], 1)
    return Confusion(matrix, truth[is_missed], detections[is_unmatched])


type _Selector = Callable[[Detections], Detections]


def _select_label(label: str) -> _Selector:
    return lambda detections: detections[detections.classes == CLASSES.index(label)]


def _select_class_name(class_name: str) -> _Selector:
    def select(detections: Detections) -> Detections:
        keys = np.array([normalize_class_name(name) for name in detections.class_names.tolist()], np.str_)
        return detections[keys == normalize_class_name(class_name)]

    return select


def _match(results: Sequence[FrameResult], select: _Selector) -> Matches:
    with redirect_stdout(io.StringIO()):
        truth = _build_coco([select(result.truth) for result in results])
        evaluator = COCOeval(truth, _build_coco([select(result.detections) for result in results]), "bbox")
        evaluator.params.areaRng = evaluator.params.areaRng[:1]
        evaluator.params.maxDets = [100]
        evaluator.params.useCats = False
        evaluator.evaluate()
    empty_frame: dict[str, Any] = {"dtScores": [], "dtMatches": np.zeros((IOU_STEP_COUNT, 0)), "gtIds": []}
    frames = [frame or empty_frame for frame in evaluator.evalImgs]
    scores = np.concatenate([frame["dtScores"] for frame in frames])
    order = np.argsort(-scores, kind="stable")
    return Matches(
        scores[order],
        np.repeat(np.arange(len(frames)), [len(frame["dtScores"]) for frame in frames])[order],
        np.concatenate([frame["dtMatches"] for frame in frames], axis=1)[:, order] > 0,
        np.array([len(frame["gtIds"]) for frame in frames]),
    )


def _build_coco(frames: list[Detections]) -> COCO:
    annotations = [
        {"image_id": image_id, "category_id": index, "score": score, "bbox": box, "area": box[2] * box[3], "iscrowd": 0}
        for image_id, frame in enumerate(frames)
        for index, score, box in zip(
            frame.classes.tolist(),
            frame.scores.tolist(),
            np.column_stack([frame.boxes[:, :2], compute_sizes(frame.boxes)]).tolist(),
            strict=True,
        )
    ]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image_id} for image_id in range(len(frames))],
        "categories": [{"id": index} for index in range(len(CLASSES))],
        "annotations": [row | {"id": number} for number, row in enumerate(annotations, 1)],  # 0 means unmatched.
    }
    coco.createIndex()
    return coco
