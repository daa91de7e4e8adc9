"""Finds the dives of a survey: a live surveyor's directory, or the output directory of `uw-debris survey`."""

import json
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

from pydantic import BaseModel

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import write_atomically
from uw_debris_perception.survey.storage import DATABASE_FILE

_INDEX_FILE = ".dives.json"


class DiveIndex(BaseModel):
    """The dives that an output directory reports on.

    Attributes:
        dives: Each dive's directory by the dive's name. In the file, paths are relative to the output directory.
        merge_dives: Whether items are matched across dives.
    """

    dives: dict[str, Path]
    merge_dives: bool = False


def read_dive_index(directory: Path) -> DiveIndex:
    """Return the index of `directory`, which lists no dives if it is not a survey.

    Raises:
        InputError: The index file is corrupt.
    """
    directory = directory.resolve()
    path = directory / _INDEX_FILE
    if not path.is_file():
        databases = [*directory.glob(DATABASE_FILE), *sorted(directory.glob(f"per_input/[!.]*/{DATABASE_FILE}"))]
        return DiveIndex(dives=name_dives((database.parent.name, database.parent) for database in databases))
    try:
        index = DiveIndex.model_validate(json.loads(path.read_bytes()))
    except ValueError as error:
        raise InputError(f"{path} is corrupt. Delete it, and run `uw-debris survey` again") from error
    index.dives = {name: (directory / dive).resolve() for name, dive in index.dives.items()}
    return index


def write_dive_index(directory: Path, dives: Mapping[str, Path], merge_dives: bool) -> None:
    """Record which dives `directory` reports on, so that the review finds them."""
    relative_paths = {
        name: path.resolve().relative_to(directory.resolve(), walk_up=True) for name, path in dives.items()
    }
    with write_atomically(directory / _INDEX_FILE) as path:
        # Unlike pydantic, the json module round-trips file names that are not UTF-8.
        path.write_text(json.dumps({"dives": relative_paths, "merge_dives": merge_dives}, default=str))


def find_dives(*paths: Path) -> dict[str, Path]:
    """Return the directories of the dives in these surveys by unique name. Other paths contribute nothing."""
    return name_dives(entry for path in paths for entry in read_dive_index(path).dives.items())


def replace_unprintable(text: str) -> str:
    """Replace control characters, and the undecodable bytes of a file name, with underscores."""
    return "".join(character if character.isprintable() else "_" for character in text)


def name_dives(entries: Iterable[tuple[str, Path]]) -> dict[str, Path]:
    """Return each distinct directory once, under a printable name that is unique even if case is ignored."""
    dives: dict[str, Path] = {}
    used_names: set[str] = set()
    for directory, name in {directory.resolve(): name for name, directory in entries}.items():
        stem = replace_unprintable(name)
        candidates = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        unique_name = next(candidate for candidate in candidates if candidate.casefold() not in used_names)
        used_names.add(unique_name.casefold())
        dives[unique_name] = directory
    return dives
