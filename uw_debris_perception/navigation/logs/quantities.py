"""The quantities that a log can hold, their units, and the parsing of one cell."""

import math
import re
from enum import StrEnum


class Quantity(StrEnum):
    """Lengths are in meters and angles in degrees. `ALTITUDE` is vertical, and `RANGE` tilts with the vehicle."""

    TIME = "time"
    DATE = "date"
    LATITUDE = "latitude"
    LONGITUDE = "longitude"
    EAST = "east"
    NORTH = "north"
    DEPTH = "depth"
    ALTITUDE = "altitude"
    RANGE = "range"
    HEADING = "heading"
    ROLL = "roll"
    PITCH = "pitch"


_LENGTH_UNITS = dict.fromkeys(("m", "meter", "meters", "metre", "metres"), 1.0)
_LENGTH_UNITS |= {"cm": 0.01, "mm": 0.001, "ft": 0.3048, "feet": 0.3048}
_ANGLE_UNITS = dict.fromkeys(("deg", "degs", "degree", "degrees"), 1.0) | {"cdeg": 0.01}
_ANGLE_UNITS |= dict.fromkeys(("rad", "rads", "radians"), math.degrees(1))
_TIME_UNITS = dict.fromkeys(("s", "sec", "secs", "seconds"), 1e9) | {"ms": 1e6, "us": 1e3, "usec": 1e3, "ns": 1.0}
HEMISPHERE_SIGNS = {
    Quantity.LATITUDE: {"n": 1.0, "north": 1.0, "s": -1.0, "south": -1.0},
    Quantity.LONGITUDE: {"e": 1.0, "east": 1.0, "w": -1.0, "west": -1.0},
}
# Each quantity's units, with their factors to meters, degrees or nanoseconds.
UNITS: dict[Quantity, dict[str, float]] = {
    Quantity.TIME: _TIME_UNITS,
    Quantity.DATE: {},
    **{quantity: _ANGLE_UNITS | {"e7": 1e-7} | signs for quantity, signs in HEMISPHERE_SIGNS.items()},
    **dict.fromkeys((Quantity.EAST, Quantity.NORTH, Quantity.DEPTH, Quantity.ALTITUDE, Quantity.RANGE), _LENGTH_UNITS),
    **dict.fromkeys((Quantity.HEADING, Quantity.ROLL, Quantity.PITCH), _ANGLE_UNITS),
}
LIMITS = {Quantity.LATITUDE: 90, Quantity.LONGITUDE: 180, Quantity.HEADING: 360, Quantity.ROLL: 360, Quantity.PITCH: 90}

# Includes QGroundControl's dashes, Cockpit's `undefined m`, and loggers' sentinel values.
_MISSING_VALUE = re.compile(r"([-–—.]*|#?n/?a|nan|none|null|unknown|undefined|-9{3,}(\.[09]*)?)( [a-z°]+)?")
_NUMBER_WITH_UNIT = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?) ?(°|[a-z]*)")
_SEXAGESIMAL = re.compile(
    r"(-?)([\d.]+)(?:[°º :]+([\d.]+)(?:['\u2032\u2019 :]+([\d.]+))?)?[°º'\u2032\u2019\"\u2033\u201d ]*"
)
_HEMISPHERE = re.compile(r"([nsew]?) ?(.*?) ?([nsew]?)")


def parse_value(text: str, quantity: Quantity, factor: float = 1.0) -> float | None:
    """Parse a cell, which may have a unit or a hemisphere of its own.

    Args:
        text: The cell.
        quantity: What the cell holds.
        factor: From the column's unit to meters or degrees.

    Returns:
        The value in meters or degrees, or None if the cell is empty or marks a missing value.

    Raises:
        ValueError: The cell is not a number.
    """
    normalized = " ".join(text.lower().replace(",", ".").replace("−", "-").split())
    if _MISSING_VALUE.fullmatch(normalized):
        return None
    number = _NUMBER_WITH_UNIT.fullmatch(normalized)
    if number and number[2] in ("", "°"):
        return float(number[1]) * factor
    if quantity in HEMISPHERE_SIGNS and (degrees := _parse_coordinate(normalized, quantity)) is not None:
        return degrees
    if number and number[2] in UNITS[quantity]:
        return float(number[1]) * UNITS[quantity][number[2]]
    raise ValueError(f"the {quantity} {text!r} is not a plain decimal number")


def _parse_coordinate(text: str, quantity: Quantity) -> float | None:
    """Parse forms such as `33.02 s`, `n54 30.5` and `10°15'30"w`."""
    parts = _HEMISPHERE.fullmatch(text)
    if not parts or not (match := _SEXAGESIMAL.fullmatch(parts[2])):
        return None
    hemisphere = parts[1] + parts[3]
    sign = HEMISPHERE_SIGNS[quantity].get(hemisphere) if hemisphere else 1.0
    try:
        degrees, minutes, seconds = (float(value or 0) for value in match.group(2, 3, 4))
    except ValueError:
        return None
    if sign is None or max(minutes, seconds) >= 60 or (match[1] and hemisphere and sign > 0):
        return None
    return (-1 if match[1] else sign) * (degrees + minutes / 60 + seconds / 3600)
