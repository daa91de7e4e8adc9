"""Reads navigation logs. To add a format, write a function from a path to a `NavigationLog`, and register it here."""

from collections.abc import Callable
from pathlib import Path

from uw_debris_perception.navigation.logs.csv_log import read_csv_log
from uw_debris_perception.navigation.logs.gpx import read_gpx_log
from uw_debris_perception.navigation.logs.log import NavigationLog
from uw_debris_perception.navigation.logs.subtitles import read_subtitle_log
from uw_debris_perception.navigation.logs.tlog import read_tlog

LOG_READERS: dict[str, Callable[[Path], NavigationLog]] = {
    ".ass": read_subtitle_log,
    ".gpx": read_gpx_log,
    ".tlog": read_tlog,
}


def read_log(path: Path) -> NavigationLog:
    """Read a log in the format that its suffix names, or else as CSV.

    Raises:
        InputError: The file is invalid or ambiguous, or holds no navigation.
    """
    return LOG_READERS.get(path.suffix.lower(), read_csv_log)(path)
