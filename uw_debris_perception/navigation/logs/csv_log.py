"""Reads a CSV file, as people and loggers save it."""

import csv
from pathlib import Path

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import read_text
from uw_debris_perception.navigation.logs.columns import has_required_columns, select_columns
from uw_debris_perception.navigation.logs.log import NavigationLog
from uw_debris_perception.navigation.logs.qgroundcontrol import convert_qgroundcontrol_table, is_qgroundcontrol_header
from uw_debris_perception.navigation.logs.series import convert_series
from uw_debris_perception.navigation.logs.table import Table, TableParser

_DELIMITERS = ",;\t|"
_MAX_TITLE_LINE_COUNT = 100
_MAX_HEADER_LENGTH = 100_000


def read_csv_log(path: Path) -> NavigationLog:
    """Read a table that has a time and a position.

    Raises:
        InputError: A column or a value is missing, invalid or ambiguous.
    """
    table = _read_table(path)
    if is_qgroundcontrol_header(table.header):
        return convert_qgroundcontrol_table(table)
    try:
        parser = TableParser(table, select_columns(table.header))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    events, notes = convert_series(parser.parse_series())
    return NavigationLog(path, events, [*parser.describe_columns(), *notes])


def _read_table(path: Path) -> Table:
    lines = read_text(path).splitlines(keepends=True)
    header_index, delimiter = _find_header(lines, path)
    reader = csv.reader(lines[header_index:], delimiter=delimiter, skipinitialspace=True)
    rows = {}
    try:
        header = [cell.strip() for cell in next(reader)]
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells) and cells != header and not cells[0].startswith("#"):
                if any(cells[len(header) :]):
                    raise csv.Error(f"the row has {len(cells)} cells, but the header has {len(header)}")
                rows[header_index + reader.line_num] = (cells + [""] * len(header))[: len(header)]
    except csv.Error as error:
        raise InputError(f"{path}, line {header_index + reader.line_num}: {error}") from error
    if not rows:
        raise InputError(f"{path} has no rows under its header")
    return Table(path, header, rows)


def _find_header(lines: list[str], path: Path) -> tuple[int, str]:
    """Return the index of the first line that names the required columns, and the delimiter with which it does."""
    for index, line in enumerate(lines[:_MAX_TITLE_LINE_COUNT]):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:_MAX_HEADER_LENGTH]], delimiter=delimiter, skipinitialspace=True))
            if is_qgroundcontrol_header(cells) or has_required_columns(cells):
                return index, delimiter
    raise InputError(f"{path} needs a header row with time, and latitude and longitude or east and north")
