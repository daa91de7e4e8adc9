"""Reads users' text files, and writes results atomically."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from uw_debris_perception.core.errors import InputError

TEMPORARY_PREFIX = ".unfinished-"


def read_text(path: Path) -> str:
    """Read UTF-8 text with or without a byte order mark, or raise `InputError`."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from error


def read_yaml_mapping(path: Path) -> dict[str, Any]:
    """Read a YAML mapping. Every scalar stays a string, so that a class called `no` or `007` keeps its name.

    Raises:
        InputError: The file is not UTF-8, not YAML, or not a mapping.
    """
    try:
        content = yaml.load(read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `key: value` lines")
    return content


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which is renamed to `path` unless the block raises."""
    temporary_path = path.with_name(f"{path.stem}.partial{path.suffix}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def create_directory_atomically(directory: Path) -> Iterator[Path]:
    """Yield a temporary path to create a directory at, which is renamed to `directory` unless the block raises."""
    directory.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=TEMPORARY_PREFIX, dir=directory.parent) as temporary_parent:
        temporary_directory = Path(temporary_parent, directory.name)
        yield temporary_directory
        temporary_directory.rename(directory)


@contextmanager
def acquire_write_lock(directory: Path) -> Iterator[None]:
    """Hold an exclusive advisory lock on `directory`. The kernel releases it if the process is killed.

    Raises:
        InputError: Another process holds the lock.
    """
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another process is writing to {directory}") from None
        yield
    finally:
        os.close(descriptor)
