"""The files of a cross-validation: its plan, and the metrics of its folds."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Self

from pydantic import BaseModel, ValidationError

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import read_text, write_atomically
from uw_debris_perception.datasets.dataset import Dataset
from uw_debris_perception.evaluation.evaluator import evaluate_model
from uw_debris_perception.evaluation.metrics import MEAN, METRICS
from uw_debris_perception.training.config import TrainingConfig
from uw_debris_perception.training.initialization import WeightSource

type FoldMetrics = dict[str, float | None]  # By the keys of METRICS. None means undefined.


class CrossValidationPlan(BaseModel):
    """The content of `plan.json`, which prevents folds with other data or settings from being mixed in.

    Attributes:
        sets: The name and image count of each dataset.
        folds: The number of folds.
        start: The initial weights.
        recipe: The settings.
    """

    sets: list[tuple[str, int]]
    folds: int
    start: WeightSource
    recipe: TrainingConfig

    def save(self, output_directory: Path) -> None:
        """Write the plan.

        Raises:
            InputError: `output_directory` is neither empty nor holds an equal plan.
        """
        path = output_directory / "plan.json"
        output_directory.mkdir(parents=True, exist_ok=True)
        if any(output_directory.iterdir()) and not self._matches_file(path):
            raise InputError(
                f"{output_directory} is not empty and holds no cross-validation like this one: choose another --out"
            )
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(self.model_dump_json(), encoding="utf-8")

    def _matches_file(self, path: Path) -> bool:
        try:
            return path.exists() and self.model_validate_json(read_text(path)).model_dump() == self.model_dump()
        except ValidationError:
            return False


class CrossValidationSummary(BaseModel):
    """The content of `folds.json`: the metrics of each fold, their mean and their standard deviation."""

    folds: list[FoldMetrics]
    mean: FoldMetrics
    deviation: FoldMetrics

    @classmethod
    def from_folds(cls, folds: list[FoldMetrics]) -> Self:
        """Aggregate each metric over the folds in which it is defined."""
        defined = {name: [value for fold in folds if (value := fold[name]) is not None] for name in METRICS}
        return cls(
            folds=folds,
            mean={name: mean(values) if values else None for name, values in defined.items()},
            deviation={name: stdev(values) if len(values) > 1 else None for name, values in defined.items()},
        )


def evaluate_fold(model_directory: Path, held_out: Sequence[Dataset], enhance: bool) -> FoldMetrics:
    """Return the exported model's metrics on `held_out`, averaged over the labels."""
    metrics = evaluate_model(model_directory, held_out, enhance).classes[MEAN]
    return {name: metric.value for name, metric in metrics.items()}
