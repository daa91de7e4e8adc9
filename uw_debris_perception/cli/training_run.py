"""Runs `uw-debris train` from its inputs to exported models, and reports the progress."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from uw_debris_perception.cli.terminal import create_progress_bar, print_model_location, print_status
from uw_debris_perception.core.file_utils import acquire_write_lock, write_atomically
from uw_debris_perception.datasets.dataset import Dataset, get_image_paths
from uw_debris_perception.training.config import MAX_SMALL_DATASET_SIZE, SMALL_DATASET_DEFAULTS, Part, TrainingConfig
from uw_debris_perception.training.cross_validation import CrossValidationPlan, CrossValidationSummary, evaluate_fold
from uw_debris_perception.training.distributed import broadcast_flag, get_rank, get_world_size
from uw_debris_perception.training.export import export_model
from uw_debris_perception.training.initialization import WeightSource
from uw_debris_perception.training.inputs import InputLoader
from uw_debris_perception.training.loss_log import plot_losses
from uw_debris_perception.training.replay import generate_replay_dataset
from uw_debris_perception.training.run_directory import is_finished
from uw_debris_perception.training.sampling import is_labeled
from uw_debris_perception.training.splitting import count_video_frames, split_by_video
from uw_debris_perception.training.teachers import select_teachers, validate_targets
from uw_debris_perception.training.trainer import Trainer

_MAX_VALIDATION_FOLD_COUNT = 10


class TrainingRun:
    """One invocation of the command. In a process group every rank runs it, and rank 0 reports and exports.

    Args:
        inputs: The paths on the command line.
        loader: Converts them to datasets.
        config: The settings. Those that are not set explicitly may get the defaults for small datasets.
        source: The initial weights.
        deadline: The `time.monotonic` value at which to stop.

    Raises:
        InputError: An input is invalid, or has no labels and no teacher.
    """

    def __init__(
        self, inputs: Sequence[Path], loader: InputLoader, config: TrainingConfig, source: WeightSource, deadline: float
    ) -> None:
        teachers = select_teachers(config, source.open_original())
        self._datasets = [loader.load_training_dataset(path) for path in inputs]
        validate_targets(self._datasets, teachers)
        for dataset in self._datasets:
            _report(f"{dataset.name}: {len(dataset.images)} {'labeled' if is_labeled(dataset) else 'unlabeled'} images")
        for warning in loader.warnings:
            _report(f"warning: {warning}")
        self._inputs = inputs
        self._loader = loader
        self._source = source
        self._deadline = deadline
        self._config = config
        self._replay: list[Dataset] = []
        if teachers.is_original:
            self._replay = [generate_replay_dataset(loader.temporary_directory / "replay", config.images)]
            if count_video_frames(self._datasets).total() <= MAX_SMALL_DATASET_SIZE:
                self._config = _apply_small_dataset_defaults(config)

    def train_model(self, output_directory: Path) -> None:
        """Train and export one model."""
        validation = self._load_validation_datasets() if self._config.patience else []
        self._train_and_export(self._datasets, validation, output_directory)

    def cross_validate(self, fold_count: int, output_directory: Path) -> None:
        """Train and score one model for each fold. Early stopping uses only the fold's training videos."""
        datasets = [*self._datasets, *self._load_validation_datasets()]
        splits = [split_by_video(datasets, index, fold_count) for index in range(fold_count)]
        if get_rank() == 0:
            image_counts = [(dataset.name, len(dataset.images)) for dataset in datasets]
            plan = CrossValidationPlan(sets=image_counts, folds=fold_count, start=self._source, recipe=self._config)
            plan.save(output_directory)
        fold_metrics = []
        for number, split in enumerate(splits, 1):
            _report(f"Fold {number} of {fold_count}")
            directory = output_directory / f"fold-{number}"
            if not broadcast_flag(is_finished(directory)) and not self._train_and_export(split.training, [], directory):
                return
            if get_rank() == 0:
                fold_metrics.append(evaluate_fold(directory, split.held_out, self._config.part != Part.DETECTOR))
        if get_rank() == 0:
            text = CrossValidationSummary.from_folds(fold_metrics).model_dump_json(indent=2)
            with write_atomically(output_directory / "folds.json") as path:
                path.write_text(text + "\n", encoding="utf-8")
            print(text)

    def _load_validation_datasets(self) -> list[Dataset]:
        return self._loader.load_validation_datasets(self._inputs, self._datasets)

    def _train_and_export(self, datasets: list[Dataset], validation: list[Dataset], output_directory: Path) -> bool:
        """Return whether the run ended before the deadline."""
        if self._config.patience and not validation:
            video_count = len(count_video_frames(datasets))
            fold_count = max(2, min(video_count, _MAX_VALIDATION_FOLD_COUNT))
            datasets, validation = split_by_video(datasets, fold_count - 1, fold_count)
            _report(f"Early stopping uses 1/{fold_count} of the {video_count} videos or photos for validation")
        output_directory.mkdir(parents=True, exist_ok=True)
        with acquire_write_lock(output_directory) if get_rank() == 0 else nullcontext():
            trainer = Trainer(datasets, self._config, self._source, output_directory, validation, self._replay)
            self._run_trainer(trainer)
            if get_rank() == 0:
                print_status("Exporting")
                export_model(trainer.directory.model, get_image_paths([*datasets, *self._replay]))
                plot_losses(output_directory)
                if trainer.is_done:
                    trainer.directory.remove_checkpoint()
                _print_result(trainer)
        return broadcast_flag(trainer.is_done)

    def _run_trainer(self, trainer: Trainer) -> None:
        if get_rank() > 0:
            for _ in trainer.run(self._deadline):
                pass
            return
        try:
            with create_progress_bar() as bar:
                task = bar.add_task("Training", total=trainer.config.images, completed=trainer.state.images_seen)
                for loss in trainer.run(self._deadline):
                    bar.update(task, completed=trainer.state.images_seen, description=f"Loss {loss:.2f}")
        except KeyboardInterrupt:
            print_status("Interrupted. The same command resumes from the last checkpoint.")
            raise


def _apply_small_dataset_defaults(config: TrainingConfig) -> TrainingConfig:
    defaults = SMALL_DATASET_DEFAULTS.replace(batch=max(SMALL_DATASET_DEFAULTS.batch, get_world_size()))
    changes = defaults.model_dump(mode="json", exclude_unset=True, exclude=config.model_fields_set)
    if changes:
        _report("Defaults for a small dataset: " + ", ".join(f"{name} {value}" for name, value in changes.items()))
    return config.replace(**changes)


def _print_result(trainer: Trainer) -> None:
    if scores := trainer.validation_scores:
        epoch = scores.index(max(scores)) + 1
        print_status(f"Kept epoch {epoch} of {len(scores)}: validation mAP50-95 {max(scores):.3f}")
    if not trainer.is_done:
        print_status(
            f"Stopped at {trainer.state.images_seen} of {trainer.config.images} images. The same command resumes."
        )
    print_model_location(trainer.directory.model.directory)


def _report(text: str) -> None:
    if get_rank() == 0:
        print_status(text)
