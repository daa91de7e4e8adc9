"""Runs one detector over labeled frames, in one kind of water."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self
from zlib import crc32

import numpy as np

from uw_debris_perception.core.detections import LABELS, Detections, compute_sizes
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.datasets.dataset import Dataset
from uw_debris_perception.evaluation.examples import DatasetExamples, Example
from uw_debris_perception.evaluation.gallery import ErrorGallery
from uw_debris_perception.evaluation.matching import (
    FrameResult,
    Matches,
    apply_class_mask,
    compute_confusion,
    match_class_names,
    match_detections,
)
from uw_debris_perception.evaluation.metrics import MetricTable, compute_metrics, find_best_confidence
from uw_debris_perception.perception.pipeline import Pipeline
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.simulation.water import WATERS

POOLED = "all"
MIN_SCORE = 0.001  # Average precision needs the low-scoring boxes too.


@dataclass(frozen=True)
class ModelVariant:
    """A detector to score.

    Attributes:
        name: The name in reports.
        confidence: The threshold for precision, recall and false positives.
        pipeline: The detector, or None to score `Example.recorded`.
        labels: The classes to score, a prefix of `CLASSES`.
    """

    name: str
    confidence: float
    pipeline: Pipeline | None = None
    labels: Sequence[str] = LABELS

    @classmethod
    def from_settings(cls, settings: DetectorSettings, enhance: bool) -> Self:
        """Load the model of `settings`, with its threshold lowered to `MIN_SCORE`."""
        pipeline = Pipeline(settings, enhance)
        confidence = pipeline.detector.confidence
        pipeline.update_settings(settings.replace(confidence=min(MIN_SCORE, confidence)))
        name = (settings.model or "shipped model") + " with enhancement" * enhance
        return cls(name, confidence, pipeline, pipeline.detector.model.classes)


class Evaluator:
    """Accumulates one variant's results. Add every example before reading a metric, because the metrics are cached.

    Args:
        variant: The detector.
        water: A key of `WATERS`.
        turbidity: The amount of that simulated water to apply to each frame. 0 applies none.
    """

    def __init__(self, variant: ModelVariant, water: str = "ocean", turbidity: float = 0) -> None:
        self.variant = variant
        self.water = water
        self.turbidity = turbidity
        self.results: list[FrameResult] = []
        self.confusion_matrix = np.zeros((len(variant.labels) + 1,) * 2, np.int64)
        self.false_negatives = ErrorGallery()
        self.false_positives = ErrorGallery()

    @property
    def title(self) -> str:
        """The variant's name and the water."""
        return self.variant.name + f", {self.water} at turbidity {self.turbidity:g}" * bool(self.turbidity)

    def add_example(self, dataset_name: str, example: Example) -> None:
        """Detect in one example and record the result."""
        rng = np.random.default_rng(crc32(example.name.encode()))  # Every variant gets the same noise.
        frame = replace(example.frame, image=WATERS[self.water].apply(example.frame.image, self.turbidity, rng))
        detections = self.variant.pipeline.detect(frame) if self.variant.pipeline else example.recorded
        if detections is None:
            raise InputError(f"{example.name} has no recorded detections")
        labels = self.variant.labels
        truth, detections = apply_class_mask(
            example.truth.filter_classes(labels), detections.filter_classes(labels), example.class_mask
        )
        self.results.append(FrameResult(dataset_name, example.video, truth, detections))
        self._record_errors(
            replace(example, frame=frame, truth=truth), detections[detections.scores >= self.variant.confidence]
        )

    @cached_property
    def matches(self) -> dict[str, Matches]:
        """The matches of each label, of any debris, and of each class name that the model and the labels share."""
        class_names = sorted({name for result in self.results for name in result.detections.class_names.tolist()})
        return match_detections(self.results, self.variant.labels) | match_class_names(self.results, class_names)

    @cached_property
    def best_confidence(self) -> tuple[float, float] | None:
        """The threshold with the highest F1, and that F1."""
        return find_best_confidence(self.matches)

    @cached_property
    def metrics(self) -> dict[str, MetricTable]:
        """The `POOLED` metrics, then each dataset's if there are several."""
        names = list(dict.fromkeys(result.dataset_name for result in self.results))
        scopes = {POOLED: None} | {name: name for name in names if len(names) > 1}
        return {
            key: compute_metrics(self.results, self.matches, self.variant.confidence, name)
            for key, name in scopes.items()
        }

    def _record_errors(self, example: Example, detections: Detections) -> None:
        confusion = compute_confusion(example.truth, detections, len(self.variant.labels))
        self.confusion_matrix += confusion.matrix
        missed_area = compute_sizes(confusion.false_negatives.boxes).prod(1).max(initial=0)
        self.false_negatives.add_error(float(missed_area / np.prod(example.frame.size)), example, detections)
        self.false_positives.add_error(float(confusion.false_positives.scores.max(initial=0)), example, detections)


def evaluate_model(model_directory: Path, datasets: Sequence[Dataset], enhance: bool) -> MetricTable:
    """Return one model's metrics, pooled over `datasets`."""
    evaluator = Evaluator(ModelVariant.from_settings(DetectorSettings(model=str(model_directory)), enhance))
    for dataset in datasets:
        for example in DatasetExamples(dataset):
            evaluator.add_example(POOLED, example)
    return evaluator.metrics[POOLED]
