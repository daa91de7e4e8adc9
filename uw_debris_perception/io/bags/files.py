"""The registry of bag file formats."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from uw_debris_perception.io.bags.mcap_file import McapFile
from uw_debris_perception.io.bags.ros1_file import Ros1File
from uw_debris_perception.io.bags.sqlite_file import SqliteFile
from uw_debris_perception.io.bags.storage import FileSummary, Storage

STORAGE_TYPES: dict[str, Callable[[Path], Storage]] = {
    ".mcap": McapFile,
    ".mcap.zstd": McapFile,
    ".db3": SqliteFile,
    ".db3.zstd": SqliteFile,
    ".bag": Ros1File,
    ".bag.active": Ros1File,
}


def open_storage(path: Path) -> Storage:
    """Return the reader for a file with one of the suffixes of `STORAGE_TYPES`."""
    return next(create(path) for suffix, create in STORAGE_TYPES.items() if path.name.lower().endswith(suffix))


def read_summary(path: Path) -> FileSummary:
    """Return a file's summary. It is cached, since a file without an index must be read whole."""
    status = path.stat()
    return _read_summary(path.resolve(), status.st_size, status.st_mtime_ns, path)


@lru_cache(4096)
def _read_summary(_resolved_path: Path, _size: int, _mtime_ns: int, path: Path) -> FileSummary:
    return open_storage(path).read_summary()
