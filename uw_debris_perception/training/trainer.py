"""The training loop, with early stopping and periodic checkpoints."""

import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.memory import configure_allocator
from uw_debris_perception.datasets.dataset import Dataset, get_images
from uw_debris_perception.training.classes import ClassList
from uw_debris_perception.training.config import TrainingConfig
from uw_debris_perception.training.dataset import TrainingDataset
from uw_debris_perception.training.distributed import broadcast_flag, get_rank, get_world_size
from uw_debris_perception.training.initialization import WeightSource
from uw_debris_perception.training.loader import load_batches
from uw_debris_perception.training.loss_log import LossRow
from uw_debris_perception.training.optimizer import compute_learning_rate
from uw_debris_perception.training.run_directory import RunDirectory
from uw_debris_perception.training.teachers import select_teachers
from uw_debris_perception.training.train_state import TrainState
from uw_debris_perception.training.validation import compute_map50_95

_CHECKPOINT_INTERVAL_SECONDS = 120
_ALLOCATOR_MEGABYTES = 2000


class Trainer:
    """Trains a model in `output_directory`, or resumes the run there. In a process group, only rank 0 writes.

    Args:
        datasets: The training data.
        config: The settings.
        source: The initial weights.
        output_directory: The model directory to create.
        validation: Datasets to score each epoch on. The directory then keeps the best epoch's weights.
        replay: Unlabeled datasets that are sampled too, but neither count towards an epoch nor are recorded.

    Attributes:
        config: The settings, with `images` and `size` resolved.
        directory: The run's files.
        state: The networks and the optimizer.
        validation_scores: The mAP50-95 of each epoch so far.

    Raises:
        InputError: The settings are inconsistent, or `output_directory` holds something else.
    """

    def __init__(
        self,
        datasets: Sequence[Dataset],
        config: TrainingConfig,
        source: WeightSource,
        output_directory: Path,
        validation: Sequence[Dataset] = (),
        replay: Sequence[Dataset] = (),
    ) -> None:
        configure_allocator(_ALLOCATOR_MEGABYTES)
        torch.manual_seed(config.seed)
        self._datasets = [*datasets, *replay]
        self._validation = validation
        self._epoch_size = len(get_images(datasets))
        self._unsaved_losses: list[LossRow] = []
        original = source.open_original()
        initial = source.load(config, datasets, output_directory)
        self.config = config.resolve(self._epoch_size, initial.model.input_size)
        self.directory = RunDirectory(initial.model, original, self.config, datasets)
        self.state = TrainState(initial, select_teachers(config, original), self.config, self._datasets)
        self.directory.restore_state(self.state)
        self.validation_scores = self.directory.record.validation_map50_95

    @property
    def is_done(self) -> bool:
        """Whether the run has reached `config.images`, or `config.patience` epochs have not improved on the best."""
        scores = self.validation_scores
        has_stalled = bool(scores) and len(scores) - 1 - scores.index(max(scores)) >= self.config.patience
        return has_stalled or self.state.images_seen >= self.config.images

    def run(self, deadline: float = math.inf) -> Iterator[float]:
        """Train, validate and save until the run is done, and yield each step's loss per image.

        Args:
            deadline: The `time.monotonic` value after which to save and return.

        Raises:
            InputError: The loss is not finite.
        """
        save_time = time.monotonic()
        for loss in () if self.is_done else self._run_steps():
            images_seen = self.state.images_seen
            if not math.isfinite(loss):
                raise InputError(f"training diverged after {images_seen} images: try a lower --rate")
            self._unsaved_losses.append(LossRow(images_seen, loss))
            is_epoch_end = images_seen % self._epoch_size < self.config.batch or self.is_done
            if self._validation and is_epoch_end and get_rank() == 0:
                self._validate_epoch()
            if time.monotonic() - save_time > _CHECKPOINT_INTERVAL_SECONDS:
                self.save_checkpoint()
                save_time = time.monotonic()
            yield loss
            if broadcast_flag(self.is_done or time.monotonic() > deadline):
                break
        self.save_checkpoint()

    def save_checkpoint(self) -> None:
        """Save the run. The model's weights are replaced too, unless validation selects them."""
        if get_rank() == 0:
            self.directory.save_state(self.state, self._unsaved_losses)
            if not self.validation_scores:
                self.state.save_weights(self.directory.model)
        self._unsaved_losses.clear()

    def _run_steps(self) -> Iterator[float]:
        classes = ClassList.from_model(self.directory.model)
        dataset = TrainingDataset(self._datasets, self.config, classes, get_world_size())
        for batch in load_batches(dataset, self.config, self.state.images_seen, self.state.device):
            yield self.state.train_step(batch, compute_learning_rate(self.config, self.state.images_seen))

    def _validate_epoch(self) -> None:
        if not self.validation_scores:
            self.save_checkpoint()  # The evaluated detector reads model.json.
        score = compute_map50_95(self.directory.model, *self.state.get_averaged_networks(), self._validation)
        is_best = score > max(self.validation_scores, default=-1)
        self.validation_scores.append(score)
        if is_best:
            self.state.save_weights(self.directory.model)
            self.save_checkpoint()
