"""Maps the class names of a dataset or a model onto `CLASSES`."""

import json
import re
from pathlib import Path

from uw_debris_perception.core.detections import CLASSES
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import read_yaml_mapping


def normalize_class_name(name: str) -> str:
    """Return the key under which names are compared: lower case, without spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", name.casefold())


_CLASSES_BY_KEY = {normalize_class_name(name): name for name in CLASSES}


class ClassTable:
    """The built-in class table, extended and overridden by a user's file.

    Args:
        extension: A YAML file that maps members of `CLASSES` to lists of names.
    """

    def __init__(self, extension: Path | None = None) -> None:
        self._classes = _CLASSES_BY_KEY | _read_table(Path(__file__).with_name("classes.yaml"))
        if extension is not None:
            self._classes |= _read_table(extension)

    def get_class(self, name: str) -> str | None:
        """Return the member of `CLASSES` that `name` maps to, or None if the table lacks it."""
        return self._classes.get(normalize_class_name(name))

    def get_class_index(self, name: str, location: str) -> int:
        """Return the index in `CLASSES` that `name` maps to.

        Args:
            name: A dataset's or a model's own class name.
            location: The file or topic that the name came from, for the error message.

        Raises:
            InputError: The table lacks the name.
        """
        if (mapped_class := self.get_class(name)) is None:
            yaml_name = name if re.fullmatch(r"\w[\w -]*", name) else json.dumps(name)
            raise InputError(
                f"{location}: unknown class {name!r}. Set --classes (or the `classes` parameter) to a YAML file that "
                f"lists it under one of {', '.join(CLASSES)}, such as `non_biodegradable: [{yaml_name}]`"
            )
        return CLASSES.index(mapped_class)


def _read_table(path: Path) -> dict[str, str]:
    table: dict[str, str] = {}
    for heading, names in read_yaml_mapping(path).items():
        if (target := _CLASSES_BY_KEY.get(normalize_class_name(heading))) is None:
            raise InputError(f"{path}: {heading!r} is not one of {', '.join(CLASSES)}")
        for name in names if isinstance(names, list) else [names]:
            if not isinstance(name, str):
                raise InputError(f"{path}: {heading} must be a list of names")
            if name and (previous := table.setdefault(normalize_class_name(name), target)) != target:
                raise InputError(f"{path}: {name!r} is listed under both {previous} and {target}")
    return table
