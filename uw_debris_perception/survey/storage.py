"""Opens `survey.sqlite`, which is consistent after every commit however the process ends."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from pydantic import ValidationError

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import acquire_write_lock
from uw_debris_perception.survey.database import SurveyDatabase
from uw_debris_perception.survey.migration import migrate_version_1, overlay_version_1
from uw_debris_perception.survey.schema import FORMAT_VERSION, create_schema

DATABASE_FILE = "survey.sqlite"


@contextmanager
def open_database(directory: Path, write: bool = False, images_only: bool = False) -> Iterator[SurveyDatabase]:
    """Open a survey. It has one writer and any number of readers, each of which sees it as it was on opening.

    Args:
        directory: The directory that contains `survey.sqlite`.
        write: Whether to open it as the writer, which creates it or migrates an earlier format. A reader never
            changes the file, whatever its format.
        images_only: Whether only `read_crop` and `read_frame_image` are needed, which opens an earlier format faster.

    Raises:
        InputError: The file is missing, corrupt or of a newer format, or another process is writing to it.
    """
    path = directory / DATABASE_FILE
    with ExitStack() as stack:
        if write:
            directory.mkdir(parents=True, exist_ok=True)
            stack.enter_context(acquire_write_lock(directory))
        try:
            uri = f"{path.resolve().as_uri()}?mode={'rwc' if write else 'ro'}"
            connection = stack.enter_context(closing(sqlite3.connect(uri, uri=True, check_same_thread=False)))
            connection.execute("BEGIN")
            _prepare_schema(connection, path, write, images_only)
            if write:
                connection.commit()
                connection.executescript("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON")
            yield SurveyDatabase(connection)
            if write:
                connection.commit()
                with suppress(sqlite3.OperationalError):  # Without a write-ahead log, it opens on read-only media.
                    connection.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
        except (sqlite3.DatabaseError, ValidationError) as error:
            raise InputError(f"{path}: {error}") from error


def create_survey_directory(parent: Path) -> Path:
    """Create and return a new directory in `parent` that is named after the local time."""
    parent.mkdir(parents=True, exist_ok=True)
    name = time.strftime("%Y-%m-%d_%H-%M-%S")
    suffixes = count(2)
    directory = parent / name
    while True:
        with suppress(FileExistsError):
            directory.mkdir()
            return directory
        directory = parent / f"{name}_{next(suffixes)}"


def _prepare_schema(connection: sqlite3.Connection, path: Path, write: bool, images_only: bool) -> None:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version == 0 and write:
        create_schema(connection)
    elif version == 1 and write:
        migrate_version_1(connection)
    elif version == 1:
        overlay_version_1(connection, images_only)
    elif version != FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}, but this release reads 1 to {FORMAT_VERSION}")
