"""Selects the reader for a dataset path."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from uw_debris_perception.core.errors import InputError, NoSplitError
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.datasets.coco import read_coco
from uw_debris_perception.datasets.dataset import SPLIT_NAMES, Dataset, get_image_paths
from uw_debris_perception.datasets.options import DatasetOptions
from uw_debris_perception.datasets.yolo import CLASS_LIST_NAMES, read_yolo, read_yolo_directory

# By the suffix of the file that describes a dataset.
READERS: dict[str, Callable[[Path, str, ClassTable], Dataset]] = {
    ".yaml": read_yolo,
    ".yml": read_yolo,
    ".txt": read_yolo_directory,
    ".names": read_yolo_directory,
    ".json": read_coco,
}


def load_dataset(path: Path, split: str, table: ClassTable, options: DatasetOptions | None = None) -> Dataset:
    """Load one split of a YOLO or COCO dataset.

    Args:
        path: The dataset's directory, or its `data.yaml`, `classes.txt` or COCO file.
        split: A key of `SPLIT_NAMES`. A dataset without splits is loaded whole.
        table: Maps the dataset's class names.
        options: Overrides from a `--sets` file.

    Raises:
        NoSplitError: The dataset lacks the split.
        InputError: The dataset is invalid or ambiguous.
    """
    if not path.exists():
        raise InputError(f"{path} does not exist")
    description_path = _find_description(path, split) if path.is_dir() else path
    if (read := READERS.get(description_path.suffix.lower())) is None:
        raise InputError(f"{path} is not a dataset: expected a data.yaml, classes.txt or COCO file, or its directory")
    dataset = read(description_path, split, table)
    return options.apply(dataset, description_path) if options else dataset


def load_validation_datasets(
    paths: Sequence[Path],
    training_datasets: Sequence[Dataset],
    table: ClassTable,
    options: DatasetOptions | None = None,
) -> list[Dataset]:
    """Load the val splits that exist, without the training images: exporters often name one directory for both."""
    training_paths = {path.resolve() for path in get_image_paths(training_datasets)}
    datasets = []
    for path in paths:
        with suppress(NoSplitError):
            dataset = load_dataset(path, "val", table, options)
            if images := [image for image in dataset.images if image.path.resolve() not in training_paths]:
                datasets.append(replace(dataset, name=f"{dataset.name} (val)", images=images))
    return datasets


def _find_description(directory: Path, split: str) -> Path:
    split_patterns = [
        pattern for name in SPLIT_NAMES[split] for pattern in (f"{name}/*.json", f"annotations/*{name}*.json")
    ]
    # CVAT names its only subset `default`. Label Studio's notes.json is not COCO, so class lists come first.
    patterns = ["data.yaml", "*.yaml", "*.yml", *CLASS_LIST_NAMES, "labels/classes.txt", *split_patterns]
    for pattern in (*patterns, "*.json", "annotations/*default.json"):
        paths = sorted(path for path in directory.glob(pattern, case_sensitive=False) if not path.name.startswith("."))
        if len(paths) > 1:
            raise InputError(f"{directory} contains {' and '.join(path.name for path in paths)}: specify one of them")
        if paths:
            return paths[0]
    if xml_path := next(directory.rglob("*.xml"), None):
        raise InputError(f"{xml_path}: Pascal VOC and CVAT XML labels are not supported. Export as COCO or YOLO")
    raise NoSplitError(f"{directory} has no data.yaml, no classes.txt and no COCO file for the {split} split")
