"""The model directory of a run in progress: its checkpoint, and its record in `model.json`."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import write_atomically
from uw_debris_perception.datasets.dataset import Dataset
from uw_debris_perception.runtimes.model import METADATA_FILE, Model
from uw_debris_perception.training.classes import ClassList
from uw_debris_perception.training.config import TrainingConfig
from uw_debris_perception.training.loss_log import LossRow, append_losses
from uw_debris_perception.training.train_state import TrainState

CHECKPOINT_FILE = "checkpoint.safetensors"


class RunRecord(BaseModel):
    """One entry of `Model.training`.

    Attributes:
        sets: The image count of each dataset.
        recipe: The resolved settings.
        from_image: The number of samples seen when the run began to use these datasets and settings.
        to_image: The number of samples seen at the last checkpoint.
        validation_map50_95: The validation score of each epoch.
    """

    sets: dict[str, int]
    recipe: TrainingConfig
    from_image: int
    to_image: int
    validation_map50_95: list[float] = []


def is_finished(directory: Path) -> bool:
    """Return whether `directory` holds a model whose run has ended."""
    return (directory / METADATA_FILE).exists() and not (directory / CHECKPOINT_FILE).exists()


class RunDirectory:
    """Saves a run, and resumes it if the directory holds a checkpoint.

    Args:
        model: The initial metadata, with the output directory.
        original: The model being fine-tuned, which supplies the networks that are not trained.
        config: The resolved settings.
        datasets: The training data.

    Attributes:
        model: The metadata to save.
        record: The entry that this run extends. Other datasets or settings start a new one.

    Raises:
        InputError: The directory holds other files, or a checkpoint that does not fit `model` and `config`.
    """

    def __init__(
        self, model: Model, original: Model | None, config: TrainingConfig, datasets: Sequence[Dataset]
    ) -> None:
        self.model = model
        image_counts = {dataset.name: len(dataset.images) for dataset in datasets}
        self.record = RunRecord(sets=image_counts, recipe=config, from_image=0, to_image=0)
        self._original = original
        self._earlier_records = list(model.training)
        directory = model.directory
        self._checkpoint_path = directory / CHECKPOINT_FILE
        self._is_new_record = True
        if not self._checkpoint_path.exists():
            if directory.exists() and any(directory.iterdir()):
                raise InputError(f"{directory} is not empty and holds no unfinished run: choose another --out")
        elif (directory / METADATA_FILE).exists():
            self._continue_records(Model.open(directory))

    def restore_state(self, state: TrainState) -> None:
        """Load the checkpoint into `state`, if there is one."""
        if self._checkpoint_path.exists():
            state.load_checkpoint(self._checkpoint_path)
        if self._is_new_record:
            self.record.from_image = state.images_seen

    def save_state(self, state: TrainState, losses: Sequence[LossRow]) -> None:
        """Write the checkpoint and the metadata, and append `losses` to the log."""
        self.model.directory.mkdir(parents=True, exist_ok=True)
        # The checkpoint comes first, because metadata without one marks a finished run.
        state.save_checkpoint(self._checkpoint_path)
        self.record.to_image = state.images_seen
        omitted_fields = set() if self.record.validation_map50_95 else {"validation_map50_95"}
        self.model.training = [*self._earlier_records, self.record.model_dump(mode="json", exclude=omitted_fields)]
        self.model.save()
        for part in ("detector", "enhancer"):
            path = self.model.get_weights_path(part)
            if self._original and self._original.get_weights_path(part).exists() and not path.exists():
                with write_atomically(path) as temporary_path:
                    shutil.copyfile(self._original.get_weights_path(part), temporary_path)
        append_losses(self.model.directory, losses)

    def remove_checkpoint(self) -> None:
        """Mark the run as finished."""
        self._checkpoint_path.unlink()

    def _continue_records(self, saved: Model) -> None:
        record = RunRecord(**saved.training[-1])
        options = _format_fixed_options(saved, record.recipe)
        if options != _format_fixed_options(self.model, self.record.recipe):
            raise InputError(f"{saved.directory} holds an unfinished run with {options}")
        if ClassList.from_model(saved) != ClassList.from_model(self.model):
            names = ", ".join(saved.class_names or saved.network_classes)
            raise InputError(f"{saved.directory} holds an unfinished run with other classes: {names}")
        self._earlier_records = saved.training
        if (record.sets, record.recipe.model_dump()) == (self.record.sets, self.record.recipe.model_dump()):
            self.record = record
            self._earlier_records = saved.training[:-1]
            self._is_new_record = False


def _format_fixed_options(model: Model, config: TrainingConfig) -> str:
    """Return the options that determine a checkpoint's tensors, and so cannot change during a run."""
    return (
        f"--architecture {model.architecture} --part {config.part} --optimiser {config.optimiser} "
        f"--teacher {config.teacher!r} {'--freeze' if config.freeze else '--no-freeze'} "
        f"{'--freeze-backbone' if config.freeze_backbone else '--no-freeze-backbone'}"
    )
