"""Accuracy metrics with confidence intervals from a bootstrap over whole videos."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.core.detections import LABELS
from uw_debris_perception.evaluation.matching import ANY_CLASS, FrameResult, Matches, compute_confusion

MEAN = "mean"
METRICS = {"precision": "Precision", "recall": "Recall", "ap50": "AP50", "ap75": "AP75", "ap50_95": "AP50-95"}
_RESAMPLE_COUNT = 1000
_RECALL_STEPS = np.linspace(0, 1, 101)
_MAX_BATCH_ELEMENTS = 2_000_000

type FloatArray = NDArray[np.float64]


@dataclass(frozen=True)
class Metric:
    """One metric. `samples` holds the measured value, then its value in each resample. NaN means undefined."""

    samples: FloatArray

    def __sub__(self, other: Self) -> Self:
        """Subtract sample by sample. Metrics of the same frames share their resamples, so the interval is paired."""
        return replace(self, samples=self.samples - other.samples)

    @property
    def value(self) -> float | None:
        """The measured value, or None if it is undefined."""
        return None if np.isnan(self.samples[0]) else float(self.samples[0])

    @property
    def interval(self) -> list[float] | None:
        """The 95 % confidence interval, or None for a single video."""
        resampled = self.samples[1:][~np.isnan(self.samples[1:])]
        return np.percentile(resampled, [2.5, 97.5]).tolist() if len(resampled) else None

    def __str__(self) -> str:
        if self.value is None:
            return "–"
        return f"{self.value:.3f}" + (" [{:.2f}, {:.2f}]".format(*self.interval) if self.interval else "")


@dataclass(frozen=True)
class MetricTable:
    """The metrics of one dataset, or of all.

    Attributes:
        frame_count: The number of scored frames.
        video_count: The number of videos that they come from.
        object_counts: The number of ground-truth boxes for each key of `classes`.
        classes: The `METRICS` of each label, their `MEAN`, `ANY_CLASS` and each of the model's own class names.
        false_positives_per_frame: Over the frames without debris.
        label_accuracy: The fraction of detected debris objects that have the correct label.
    """

    frame_count: int
    video_count: int
    object_counts: dict[str, int]
    classes: dict[str, dict[str, Metric]]
    false_positives_per_frame: Metric
    label_accuracy: Metric

    def __sub__(self, other: Self) -> Self:
        classes = {
            name: {key: metric - other.classes[name][key] for key, metric in row.items()}
            for name, row in self.classes.items()
            if name in other.classes
        }
        return replace(
            self,
            classes=classes,
            false_positives_per_frame=self.false_positives_per_frame - other.false_positives_per_frame,
            label_accuracy=self.label_accuracy - other.label_accuracy,
        )


class _Bootstrap:
    """The weight of each video: 1 in the first row, then its count in each resample."""

    def __init__(self, results: Sequence[FrameResult], dataset_name: str | None) -> None:
        self.is_included = np.array([dataset_name in (None, result.dataset_name) for result in results])
        videos = np.array([result.video for result in results])[self.is_included]
        names, video_indices = np.unique(videos, return_inverse=True)
        self.video_count = count = len(names)
        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLE_COUNT * (count > 1))
        # The frames of other datasets get a last column of zeros.
        self.weights = np.pad(np.vstack([np.ones(count), draws]), ((0, 0), (0, 1)))
        self.video_indices = np.full(len(results), count)
        self.video_indices[self.is_included] = video_indices

    def sum_values(self, values: NDArray[np.generic], frame_indices: NDArray[np.int64] | None = None) -> FloatArray:
        """Return the weighted sum of per-frame values, or of values in the given frames, for each row."""
        video_indices = self.video_indices if frame_indices is None else self.video_indices[frame_indices]
        return self.weights @ np.bincount(video_indices, values.astype(float), self.video_count + 1)


def compute_metrics(
    results: Sequence[FrameResult], matches: dict[str, Matches], confidence: float, dataset_name: str | None
) -> MetricTable:
    """Compute the metrics of one dataset.

    Args:
        results: The frames of all datasets.
        matches: The result of `match_detections`, optionally followed by that of `match_class_names`.
        confidence: The score threshold for all metrics except average precision.
        dataset_name: The dataset to score, or None to pool all.
    """
    bootstrap = _Bootstrap(results, dataset_name)
    rows = {name: _compute_class_metrics(each, bootstrap, confidence) for name, each in matches.items()}
    object_counts = {name: int(each.object_counts[bootstrap.is_included].sum()) for name, each in matches.items()}
    labels = list(matches)[: list(matches).index(ANY_CLASS)]
    present_labels = [label for label in labels if object_counts[label]] or labels
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # A resample may contain no object of any class.
        mean = {key: np.nanmean([rows[label][key] for label in present_labels], axis=0) for key in METRICS}
    rows = {label: rows[label] for label in labels} | {MEAN: mean} | rows
    object_counts[MEAN] = sum(object_counts[label] for label in labels)

    confusions = np.array([_compute_debris_confusion(result, confidence) for result in results])
    is_empty = matches[ANY_CLASS].object_counts == 0
    false_positive_counts = confusions[:, -1].sum(1) * is_empty
    matched = confusions[:, :-1, :-1]
    return MetricTable(
        int(bootstrap.is_included.sum()),
        bootstrap.video_count,
        object_counts,
        {name: {key: Metric(samples) for key, samples in row.items()} for name, row in rows.items()},
        Metric(_divide(bootstrap.sum_values(false_positive_counts), bootstrap.sum_values(is_empty))),
        Metric(_divide(bootstrap.sum_values(matched.trace(0, 1, 2)), bootstrap.sum_values(matched.sum((1, 2))))),
    )


def compute_pr_curve(matches: Matches) -> tuple[FloatArray, FloatArray]:
    """Return precision and recall at IoU 0.5, as the threshold falls through each detection's score."""
    true_positives = matches.is_true_positive[0].cumsum()
    return true_positives / np.arange(1, len(true_positives) + 1), true_positives / max(matches.object_counts.sum(), 1)


def find_best_confidence(matches: dict[str, Matches]) -> tuple[float, float] | None:
    """Return the threshold with the highest F1 over both labels and that F1, or None if nothing matches."""
    thresholds = np.arange(1, 100) / 100
    debris_matches = [matches[label] for label in LABELS]
    true_positives = sum((each.scores[each.is_true_positive[0], None] >= thresholds).sum(0) for each in debris_matches)
    detection_counts = sum(np.searchsorted(-each.scores, -thresholds, "right") for each in debris_matches)
    f1 = 2 * np.asarray(true_positives) / np.maximum(detection_counts + matches[ANY_CLASS].object_counts.sum(), 1)
    return (float(thresholds[f1.argmax()]), float(f1.max())) if f1.any() else None


def _compute_debris_confusion(result: FrameResult, confidence: float) -> NDArray[np.int64]:
    detections = result.detections[result.detections.scores >= confidence].filter_classes()
    return compute_confusion(result.truth.filter_classes(), detections, len(LABELS)).matrix


def _compute_class_metrics(matches: Matches, bootstrap: _Bootstrap, confidence: float) -> dict[str, FloatArray]:
    is_included = bootstrap.is_included[matches.frame_indices]
    frame_indices = matches.frame_indices[is_included]
    is_true_positive = matches.is_true_positive[:, is_included]
    is_confident = matches.scores[is_included] >= confidence
    object_counts = bootstrap.sum_values(matches.object_counts)
    true_positives = bootstrap.sum_values(is_confident & is_true_positive[0], frame_indices)

    video_indices = bootstrap.video_indices[frame_indices]
    batch_size = max(1, _MAX_BATCH_ELEMENTS // max(len(frame_indices), 1))
    batches = [slice(start, start + batch_size) for start in range(0, len(object_counts), batch_size)]
    average_precision = np.hstack(
        [
            _compute_average_precision(bootstrap.weights[rows][:, video_indices], is_true_positive, object_counts[rows])
            for rows in batches
        ]
    )
    return {
        "precision": _divide(true_positives, bootstrap.sum_values(is_confident, frame_indices)),
        "recall": _divide(true_positives, object_counts),
        "ap50": average_precision[0],
        "ap75": average_precision[5],
        "ap50_95": average_precision.mean(0),
    }


def _compute_average_precision(
    weights: FloatArray, is_true_positive: NDArray[np.bool_], object_counts: FloatArray
) -> FloatArray:
    """Return COCO's 101-point AP for each IoU threshold and row of detection weights, which pycocotools lacks."""
    detection_counts = weights.cumsum(1)
    rows = []
    for mask in is_true_positive:
        true_positives = weights[:, mask].cumsum(1)
        precision = true_positives / np.maximum(detection_counts[:, mask], 1)
        envelope = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
        step_counts = np.searchsorted(_RECALL_STEPS, true_positives / np.maximum(object_counts, 1)[:, None], "right")
        rows.append((envelope * np.diff(step_counts, prepend=0)).sum(1) / len(_RECALL_STEPS))
    return np.where(object_counts > 0, rows, np.nan)


def _divide(numerator: FloatArray, denominator: FloatArray) -> FloatArray:
    return np.divide(numerator, denominator, out=np.full(len(numerator), np.nan), where=denominator > 0)
