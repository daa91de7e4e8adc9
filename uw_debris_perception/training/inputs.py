"""Converts the inputs of `uw-debris train` to datasets: labeled ones, reviewed surveys and unlabeled recordings."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from uw_debris_perception.core.detections import LABELS, TRAINED_CLASSES
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.datasets.dataset import Dataset, LabeledImage
from uw_debris_perception.datasets.discovery import READERS, load_dataset, load_validation_datasets
from uw_debris_perception.datasets.options import DatasetOptions
from uw_debris_perception.io.bags.metadata import METADATA_FILE
from uw_debris_perception.io.discovery import discover_sources
from uw_debris_perception.io.image_sequence import ImageSequence
from uw_debris_perception.io.images import encode_jpeg
from uw_debris_perception.io.recording import ReadOptions
from uw_debris_perception.io.selection import Selection
from uw_debris_perception.review.dataset_export import export_dataset
from uw_debris_perception.survey.repository import find_dives
from uw_debris_perception.training.augmentation import limit_image_size

EMPTY_CLASS_MASK = (False,) * len(TRAINED_CLASSES)
# A review has boxes of life and vehicle parts only where the detector took them for litter.
_SURVEY_CLASS_MASK = tuple(name in LABELS for name in TRAINED_CLASSES)
_LABEL_SUFFIXES = {*READERS, ".xml"}
_FRAME_RATE = 1.0
_MAX_FRAME_SIDE = 1280
_JPEG_QUALITY = 95


@dataclass
class InputLoader:
    """Loads training inputs. The images of surveys and recordings exist only as long as `temporary_directory`.

    Attributes:
        temporary_directory: Receives exported and extracted images.
        table: Maps the datasets' class names.
        options: Overrides from a `--sets` file.
        topic: A bag's camera topic, if it has several.
        warnings: Descriptions of what could not be read.
    """

    temporary_directory: Path
    table: ClassTable = field(default_factory=ClassTable)
    options: DatasetOptions = field(default_factory=DatasetOptions)
    topic: str | None = None
    warnings: list[str] = field(default_factory=list)

    def load_training_dataset(self, path: Path) -> Dataset:
        """Return the train split of a dataset, the reviewed frames of a survey, or the frames of a recording.

        Raises:
            InputError: The input is invalid or empty, or is a survey without decisions.
        """
        if _is_dataset(path):
            return load_dataset(path, "train", self.table, self.options)
        directory = Path(tempfile.mkdtemp(dir=self.temporary_directory))
        if find_dives(path):
            export_dataset(path, directory / "export")
            dataset = replace(load_dataset(directory / "export", "train", self.table), class_mask=_SURVEY_CLASS_MASK)
        else:
            dataset = Dataset("", self._extract_frames(path, directory), EMPTY_CLASS_MASK)
        return self.options.apply(replace(dataset, name=path.resolve().name), path)

    def load_validation_datasets(self, paths: Sequence[Path], training_datasets: Sequence[Dataset]) -> list[Dataset]:
        """Return the val splits of those `paths` that are datasets and have one."""
        return load_validation_datasets(list(filter(_is_dataset, paths)), training_datasets, self.table, self.options)

    def _extract_frames(self, path: Path, directory: Path) -> list[LabeledImage]:
        """Write every image of a directory, and one frame per second of each video or bag."""
        images: list[LabeledImage] = []
        for source in discover_sources([path]).sources:
            is_photos = source.recording_type is ImageSequence
            recording = source.open(ReadOptions(self.topic, Selection(max_rate=0 if is_photos else _FRAME_RATE)))
            for frame in recording.read_frames():
                image_path = directory / f"{len(images)}.jpg"
                image_path.write_bytes(encode_jpeg(limit_image_size(frame.image, _MAX_FRAME_SIDE), _JPEG_QUALITY))
                images.append(
                    LabeledImage.from_annotations(image_path, [], frame.source if is_photos else str(source.path))
                )
            self.warnings += recording.losses
        if not images:
            raise InputError(f"{path} has no readable frame")
        return images


def _is_dataset(path: Path) -> bool:
    """A directory with any label file is a dataset, so that invalid labels are an error and are never ignored."""
    files = path.rglob("*") if path.is_dir() else [path]
    return not find_dives(path) and any(
        file.suffix.lower() in _LABEL_SUFFIXES and file.name != METADATA_FILE for file in files
    )
