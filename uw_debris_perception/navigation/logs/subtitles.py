"""Reads the telemetry subtitles that Cockpit and QGroundControl save beside a video."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import read_text
from uw_debris_perception.navigation.logs.columns import select_columns
from uw_debris_perception.navigation.logs.log import NavigationLog
from uw_debris_perception.navigation.logs.quantities import Quantity
from uw_debris_perception.navigation.logs.series import convert_series
from uw_debris_perception.navigation.logs.table import Table, TableParser

_DIALOGUE = re.compile(r"Dialogue:[^,]*,([^,]*),([^,]*),(?:[^,]*,){6}(?:\{[^}]*\})*(.*)")
_LINE_BREAK = r"\N"
_RENAMED_LABELS = {"Alt (Rel)": "Depth", "Down": "Rangefinder"}  # QGroundControl's.
_CLOCK_LABEL = re.compile(r"(?i)time|date|^\W*$|^\d")  # The subtitle's own time is the stamp.


class _Dialogue(NamedTuple):
    line_number: int
    start: str
    end: str
    lines: list[str]


def read_subtitle_log(path: Path) -> NavigationLog:
    """Read the labeled values of an .ass file. Their stamps count from the start of the video.

    Raises:
        InputError: The file shows no navigation, or a value is invalid.
    """
    text = read_text(path)
    is_qgroundcontrol = "Title: QGroundControl" in text
    dialogues = [
        _Dialogue(line_number, match[1], match[2], match[3].split(_LINE_BREAK))
        for line_number, line in enumerate(text.splitlines(), 1)
        if (match := _DIALOGUE.match(line))
    ]
    samples = {}
    for _, simultaneous in groupby(dialogues, lambda each: each.start):
        group = list(simultaneous)
        pairs = _split_columns(group) if is_qgroundcontrol else _split_lines(group)
        # QGroundControl samples when a subtitle ends, and Cockpit when it starts.
        time = group[0].end if is_qgroundcontrol else group[0].start
        values = {label.strip(): value.strip() for label, value in pairs if not _CLOCK_LABEL.search(label)}
        samples[group[0].line_number] = {"time": time} | values
    header = list({label: None for sample in samples.values() for label in sample})
    table = Table(path, header, {key: [sample.get(label, "") for label in header] for key, sample in samples.items()})
    try:
        columns = select_columns(header)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    if len(columns) < 2:
        raise InputError(f"{path} shows no telemetry such as Latitude, Longitude, Heading or Depth")
    parser = TableParser(table, columns)
    series = parser.parse_series()
    if is_qgroundcontrol and Quantity.DEPTH in series:  # ArduSub's `Depth` is the relative altitude.
        series[Quantity.DEPTH] = {stamp_ns: -height_m for stamp_ns, height_m in series[Quantity.DEPTH].items()}
    events, notes = convert_series(series)
    return NavigationLog(path, events, [*parser.describe_columns(), *notes], is_video_relative=True)


def _split_lines(dialogues: list[_Dialogue]) -> Iterator[tuple[str, str]]:
    """Cockpit writes `label: value` on each line."""
    for line in (line for dialogue in dialogues for line in dialogue.lines):
        label, separator, value = line.partition(": ")
        if separator:
            yield label, value


def _split_columns(dialogues: list[_Dialogue]) -> Iterator[tuple[str, str]]:
    """QGroundControl writes a subtitle of labels, and then one of their values."""
    for labels, values in pairwise(dialogues):
        if all(line.endswith(":") for line in labels.lines):
            for label, value in zip(labels.lines, values.lines, strict=False):
                yield _RENAMED_LABELS.get(label[:-1], label[:-1]), value
