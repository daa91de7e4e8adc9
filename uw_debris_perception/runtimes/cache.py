"""The per-user cache of compiled and converted networks. Deleting any of it only slows the next start."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from uw_debris_perception.core.file_utils import create_directory_atomically

MAX_CACHE_BYTES = 500_000_000  # For each kind of entry.


def get_cache_path(kind: str, *key: object) -> Path:
    """Return the path of the entry of `kind` whose content `key` determines, and mark the entry as recently used."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = root / "uw_debris_perception" / kind / hashlib.sha256(repr(key).encode()).hexdigest()[:32]
    with suppress(OSError):
        os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))
    return path


def compute_file_digest(path: Path) -> str:
    """Return the SHA-256 digest of a file's content, for a cache key."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def write_cache_entry(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces the file `path` on success, then evict the least recently used entries.

    Several processes may write the same entry concurrently.
    """
    with create_directory_atomically(path) as temporary_path:
        yield temporary_path
    with suppress(FileNotFoundError):  # Another process is evicting too.
        entries = [entry for entry in path.parent.iterdir() if entry.is_file() and entry != path]
        total_bytes = path.stat().st_size
        for entry in sorted(entries, key=lambda entry: -entry.stat().st_atime_ns):
            total_bytes += entry.stat().st_size
            if total_bytes > MAX_CACHE_BYTES:
                entry.unlink()
