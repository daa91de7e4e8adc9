"""Selects the models whose outputs a run learns besides the labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.datasets.dataset import Dataset
from uw_debris_perception.runtimes.model import METADATA_FILE, Model, list_built_in_models
from uw_debris_perception.training.config import Part, TrainingConfig
from uw_debris_perception.training.sampling import is_labeled


@dataclass(frozen=True)
class Teachers:
    """The teachers of a run.

    Attributes:
        detector: The model whose dense outputs are targets, if any.
        is_original: Whether `detector` is the model being fine-tuned, whose outputs are to be retained.
        dinov2_name: The hub name or directory of a pretrained DINOv2 whose features are targets, or an empty string.
    """

    detector: Model | None = None
    is_original: bool = False
    dinov2_name: str = ""


def select_teachers(config: TrainingConfig, original: Model | None) -> Teachers:
    """Interpret `config.teacher`. Without a detector there, the `original` of a fine-tuning run is the teacher.

    Raises:
        InputError: `config.teacher` names an invalid model directory or a single file.
    """
    name = config.teacher
    path = Path(name).expanduser()
    if name and (name in list_built_in_models() or (path / METADATA_FILE).is_file()):
        return Teachers(Model.open(name))
    if path.is_file():
        raise InputError(f"--teacher {name} must be a directory: convert a .pt file with `uw-debris export`")
    if original and config.retention and config.part != Part.ENHANCER:
        return Teachers(original, is_original=True, dinov2_name=name)
    return Teachers(dinov2_name=name)


def validate_targets(datasets: Sequence[Dataset], teachers: Teachers) -> None:
    """Raise `InputError` if an unlabeled dataset has no teacher, or if the run has nothing new to learn."""
    names = [dataset.name for dataset in datasets if not is_labeled(dataset)]
    if names and not (teachers.detector or teachers.dinov2_name):
        raise InputError(f"{names[0]} has no labels: give a --teacher to learn it from")
    if len(names) == len(datasets) and (teachers.is_original or not teachers.detector):
        raise InputError(
            "no input has labels: add a YOLO or COCO dataset or a reviewed survey, or give a detector as --teacher"
        )
