"""Scores one or two model variants on the same frames, at each turbidity."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.evaluation.evaluator import POOLED, Evaluator, ModelVariant
from uw_debris_perception.evaluation.examples import Examples
from uw_debris_perception.evaluation.metrics import Metric, MetricTable


class Difference(NamedTuple):
    """The second variant's metrics minus the first's, by dataset."""

    title: str
    turbidity: float
    metrics: dict[str, MetricTable]


class ModelComparison:
    """One `Evaluator` for each variant and turbidity.

    If a variant is a recording, the frames that it has no detections message for are counted and not scored.
    """

    def __init__(self, variants: Sequence[ModelVariant], water: str, turbidities: Sequence[float]) -> None:
        self._labels = min((variant.labels for variant in variants), key=len)  # Those that all variants report.
        variants = [replace(variant, labels=self._labels) for variant in variants]
        self._rounds = [[Evaluator(variant, water, turbidity) for variant in variants] for turbidity in turbidities]
        self.evaluators = [evaluator for evaluators in self._rounds for evaluator in evaluators]
        self.has_recording = any(variant.pipeline is None for variant in variants)
        self.skipped_frame_count = 0
        self.skipped_object_count = 0

    def score_frames(self, inputs: Sequence[Examples]) -> Iterator[None]:
        """Score all `inputs`, and yield after each frame."""
        names = [POOLED]
        for examples in inputs:
            names.append(examples.name if examples.name not in names else f"{examples.name} ({len(names)})")
            for example in examples:
                if self.has_recording and example.recorded is None:
                    self.skipped_frame_count += 1
                    self.skipped_object_count += len(example.truth.filter_classes(self._labels))
                else:
                    for evaluator in self.evaluators:
                        evaluator.add_example(names[-1], example)
                yield
        if not self.evaluators[0].results:
            raise InputError("no recorded detections have the stamp of a labeled frame")

    def compute_differences(self) -> Iterator[Difference]:
        """Yield the difference at each turbidity, if there are two variants."""
        for first, *others in self._rounds:
            for second in others:
                metrics = {name: second.metrics[name] - first.metrics[name] for name in first.metrics}
                yield Difference(f"{second.title} minus {first.variant.name}", first.turbidity, metrics)

    def to_json(self) -> dict[str, object]:
        """Return the content of `figures.json`."""
        runs = [
            {
                "name": evaluator.variant.name,
                "water": evaluator.water if evaluator.turbidity else None,
                "turbidity": evaluator.turbidity,
                "confidence": evaluator.variant.confidence,
                "best_confidence": evaluator.best_confidence and evaluator.best_confidence[0],
                "sets": _serialize_tables(evaluator.metrics),
            }
            for evaluator in self.evaluators
        ]
        differences = [
            {"name": title, "turbidity": turbidity, "sets": _serialize_tables(metrics)}
            for title, turbidity, metrics in self.compute_differences()
        ]
        skipped = {"frames": self.skipped_frame_count, "objects": self.skipped_object_count}
        return {"runs": runs, "differences": differences, "unanswered": skipped if self.has_recording else None}


def _serialize_tables(tables: dict[str, MetricTable]) -> dict[str, object]:
    return {
        dataset_name: {
            "frames": table.frame_count,
            "videos": table.video_count,
            "false_alarms_per_frame": _serialize_metric(table.false_positives_per_frame),
            "label_accuracy": _serialize_metric(table.label_accuracy),
            "classes": {
                name: {"objects": table.object_counts[name], **{key: _serialize_metric(row[key]) for key in row}}
                for name, row in table.classes.items()
            },
        }
        for dataset_name, table in tables.items()
    }


def _serialize_metric(metric: Metric) -> dict[str, object]:
    return {"value": metric.value, "interval": metric.interval}
