"""Converts rows of text cells to time series."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.navigation.logs.columns import Column
from uw_debris_perception.navigation.logs.quantities import HEMISPHERE_SIGNS, LIMITS, UNITS, Quantity, parse_value
from uw_debris_perception.navigation.logs.series import Series
from uw_debris_perception.navigation.times import parse_time

_HOUR_NS = 3600 * SECOND
_SERIAL_DAYS = range(36_526, 73_051)  # The years 2000 to 2099.
_MAX_VALUE = 1e8
_MAX_LISTED_COLUMN_COUNT = 12
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_HEMISPHERE_NAME = re.compile(r"(?i)hemi|n\W?_?s|e\W?_?w|lat|lon")
_VALIDITY_NAME = re.compile(r"(?i)(gps|gnss|usbl|pos|position|fix)?[\W_]*valid|(gps|fix)[\W_]*quality")
_INVALID_FLAGS = {"0", "0.0", "false", "no", "n", "v", "invalid"}
_POSITION_QUANTITIES = Quantity.LATITUDE, Quantity.LONGITUDE, Quantity.EAST, Quantity.NORTH


@dataclass(frozen=True)
class Table:
    """A file's header, and its rows by line number. Each row has as many stripped cells as the header."""

    path: Path
    header: list[str]
    rows: dict[int, list[str]]

    def list_cells(self, index: int) -> list[str]:
        """Return the non-empty cells of a column."""
        return [cells[index] for cells in self.rows.values() if cells[index]]


class TableParser:
    """Parses the `columns` of `table`, with the hemisphere and validity columns that qualify them."""

    def __init__(self, table: Table, columns: Mapping[Quantity, Column]) -> None:
        self._table = table
        self._columns = columns
        self._value_columns = {key: each for key, each in columns.items() if key not in (Quantity.TIME, Quantity.DATE)}
        self._hemisphere_indices = {
            quantity: index
            for quantity in HEMISPHERE_SIGNS.keys() & columns.keys()
            if (index := self._find_hemisphere_column(quantity)) is not None
        }
        names = enumerate(table.header)
        self._validity_index = next((index for index, name in names if _VALIDITY_NAME.fullmatch(name.strip())), None)
        self._is_nmea = any(map(self._has_nmea_value, self._hemisphere_indices))

    def describe_columns(self) -> Iterator[str]:
        """Yield lines that say which column was read as what, and which were not read."""
        header = self._table.header
        uses = {each.index: f"{key} ({each.unit})" if each.unit else str(key) for key, each in self._columns.items()}
        uses |= {index: f"{quantity} hemisphere" for quantity, index in self._hemisphere_indices.items()}
        if self._validity_index is not None:
            uses[self._validity_index] = "position validity"
        yield ", ".join(f"{use} from {header[index].strip()!r}" for index, use in sorted(uses.items()))
        if self._is_nmea:
            yield "coordinates are read as NMEA's degrees and minutes"
        unused = [repr(name.strip()) for index, name in enumerate(header) if index not in uses and name.strip()]
        if unused:
            names = ", ".join(unused) if len(unused) <= _MAX_LISTED_COLUMN_COUNT else f"{len(unused)} other columns"
            yield f"not used: {names}"

    def parse_series(self) -> Series:
        """Parse all rows. Of several values with one stamp, the first counts.

        Raises:
            InputError: A value is invalid or ambiguous. The message names its line.
        """
        series: Series = defaultdict(dict)
        day_count = 0
        previous_ns = 0
        for line_number, cells in self._table.rows.items():
            try:
                stamp_ns = self._parse_stamp(cells)
                values = self._parse_values(cells)
            except ValueError as error:
                raise InputError(f"{self._table.path}, line {line_number}: {error}") from error
            day_count += previous_ns // _HOUR_NS == 23 and stamp_ns // _HOUR_NS == 0  # A time of day passes midnight.
            previous_ns = stamp_ns
            for quantity, value in values.items():
                series[quantity].setdefault(stamp_ns + day_count * 24 * _HOUR_NS, value)
        self._check_heading_unit(series)
        self._check_time_unit(series)
        return dict(series)

    def _parse_stamp(self, cells: list[str]) -> int:
        time = self._columns[Quantity.TIME]
        date = self._columns.get(Quantity.DATE)
        text = cells[time.index]
        if date and ":" in text and cells[date.index] not in text:
            text = f"{cells[date.index]} {text}"
        try:
            return parse_time(text, int(UNITS[Quantity.TIME].get(time.unit, 0)))
        except ValueError as error:
            raise ValueError(f"the time {text!r} {error}") from error

    def _parse_values(self, cells: list[str]) -> dict[Quantity, float]:
        texts = {quantity: cells[column.index] for quantity, column in self._value_columns.items()}
        joined = "".join(texts.values())
        if "," in joined and "." in joined and (text := next(filter(_THOUSANDS.fullmatch, texts.values()), None)):
            raise ValueError(f"{text} may be in thousands, as the row has both points and commas")
        is_valid = self._validity_index is None or cells[self._validity_index].lower() not in _INVALID_FLAGS
        values: dict[Quantity, float] = {}
        for quantity, text in texts.items():
            if not is_valid and quantity in _POSITION_QUANTITIES:
                continue
            value = parse_value(text, quantity, UNITS[quantity].get(self._columns[quantity].unit, 1.0))
            if value and quantity in self._hemisphere_indices:
                value = self._apply_hemisphere(value, quantity, cells[self._hemisphere_indices[quantity]])
            if value is not None:
                if not abs(value) <= LIMITS.get(quantity, _MAX_VALUE):
                    raise ValueError(f"the {quantity} {text} is out of range")
                values[quantity] = value
        return values

    def _apply_hemisphere(self, value: float, quantity: Quantity, hemisphere: str) -> float:
        sign = HEMISPHERE_SIGNS[quantity].get(hemisphere.lower())
        if sign is None or value < 0 < sign:
            raise ValueError(f"the {quantity} {value} does not go with the hemisphere {hemisphere!r}")
        degrees, minutes = divmod(abs(value), 100) if self._is_nmea else (abs(value), 0)
        if minutes >= 60:
            raise ValueError(f"the {quantity} {value} is out of range")
        return sign * (degrees + minutes / 60)

    def _find_hemisphere_column(self, quantity: Quantity) -> int | None:
        """Go by the cells, since such a column is often unnamed or has the same name as the other one."""
        for index, name in enumerate(self._table.header):
            if abs(index - self._columns[quantity].index) == 1 or _HEMISPHERE_NAME.search(name):
                cells = self._table.list_cells(index)
                if 2 * sum(cell.lower() in HEMISPHERE_SIGNS[quantity] for cell in cells) > len(cells):
                    return index
        return None

    def _has_nmea_value(self, quantity: Quantity) -> bool:
        column = self._columns[quantity]
        digits = (re.match(r"\d*", cell) for cell in self._table.list_cells(column.index))
        return column.unit != "e7" and any(match and len(match[0]) > 3 for match in digits)

    def _check_time_unit(self, series: Series) -> None:
        stamps_ns = {stamp_ns for values in series.values() for stamp_ns in values}
        is_short = len(stamps_ns) > 1 and max(stamps_ns) - min(stamps_ns) < SECOND
        if is_short and min(stamps_ns) // SECOND in _SERIAL_DAYS and not self._columns[Quantity.TIME].unit:
            raise InputError(
                f"{self._table.path}: the times look like a spreadsheet's serial dates. "
                "Format them as 2024-05-31 12:00:00"
            )

    def _check_heading_unit(self, series: Series) -> None:
        column = self._columns.get(Quantity.HEADING)
        headings = series.get(Quantity.HEADING, {}).values()
        if not column or column.unit or not 0.5 < max(map(abs, headings), default=0) <= math.tau + 1e-3:
            return
        if any(round(heading, 2) != heading for heading in headings) and "°" not in column.name:
            raise InputError(
                f"{self._table.path}: the values of {column.name!r} look like radians. "
                "Name it heading_rad or heading_deg, and roll and pitch likewise"
            )
