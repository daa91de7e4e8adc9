"""The `--sets` file: class masks and sampling weights for datasets whose own files cannot state them."""

from dataclasses import replace
from pathlib import Path

from pydantic import Field

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import read_yaml_mapping
from uw_debris_perception.core.settings import Settings
from uw_debris_perception.datasets.dataset import Dataset


class _DatasetEntry(Settings):
    class_mask: tuple[bool, bool, bool, bool] | None = None
    fraction: float | None = Field(default=None, gt=0)
    water_probability: float | None = Field(default=None, ge=0, le=1)


class DatasetOptions:
    """Per-dataset overrides of `Dataset.class_mask`, `fraction` and `water_probability`.

    Args:
        path: A YAML file whose `sets` key maps the datasets' directory names to those fields, or None for no overrides.

    Raises:
        InputError: The file is invalid.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._entries: dict[str, _DatasetEntry] = {}
        if path is None:
            return
        entries = read_yaml_mapping(path).get("sets")
        if not isinstance(entries, dict) or not all(isinstance(entry, dict) for entry in entries.values()):
            raise InputError(f"{path}: `sets` must map names to options, such as `pond: {{class_mask: [0, 1, 0, 0]}}`")
        for name, entry in entries.items():
            try:
                self._entries[name] = _DatasetEntry(**entry)
            except InputError as error:
                raise InputError(f"{path}, set {name}: {error}") from None

    def apply(self, dataset: Dataset, path: Path) -> Dataset:
        """Return `dataset` with the overrides of the innermost directory of `path` that the file names."""
        entry = next((self._entries[part] for part in reversed(path.resolve().parts) if part in self._entries), None)
        return dataset if entry is None else replace(dataset, **entry.model_dump(exclude_none=True))
