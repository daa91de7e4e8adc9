"""Decides from a table's header which column holds which quantity."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from uw_debris_perception.navigation.logs.quantities import UNITS, Quantity


def _split_words(text: str) -> set[str]:
    return set(text.split())


_NAMES = {
    Quantity.TIME: "time timestamp datetime stamp elapsed t",
    Quantity.DATE: "date",
    Quantity.LATITUDE: "latitude lat",
    Quantity.LONGITUDE: "longitude lon long lng",
    Quantity.EAST: "east easting",
    Quantity.NORTH: "north northing",
    Quantity.DEPTH: "depth",
    Quantity.ALTITUDE: "altitude alt",
    Quantity.RANGE: "range",
    Quantity.HEADING: "heading hdg",
    Quantity.ROLL: "roll",
    Quantity.PITCH: "pitch",
}
_SYNONYMS = {
    Quantity.TIME: "utc epoch unix",
    Quantity.RANGE: "rangefinder altimeter",
    Quantity.HEADING: "yaw compass gyro",
}
# Words that do not change what a column means.
_NEUTRAL_WORDS = _split_words(
    "above ahrs angle asv att attitude auv bed below bottom compass dd decimal dvl ekf elapsed epoch est estimated "
    "euler filtered floor from gnss gps gyro imu in ins iso local mag magnetic nav off pos position pressure rov sea "
    "seabed seafloor sensor sub surface to true unix usbl usv utc utm value vehicle wgs"
)
# Words that make it another quantity, or that of another body.
_FOREIGN_WORDS = _split_words(
    "acc accel accuracy amsl boat cam camera cmd command cov demand desired dev dir direction ellipsoid err error "
    "gain gimbal hemisphere hold home max min mode msl offset quality rate ref rel relative setpoint ship sigma sp "
    "speed std stddev target temp temperature topside total trim valid var variance vel velocity vessel water "
    "waypoint wind wp zone"
)
_SATELLITE_WORDS = {"gps", "gnss", "wgs"}  # Their altitude is above sea level.
_OPTIONAL_QUANTITIES = Quantity.DEPTH, Quantity.ALTITUDE, Quantity.HEADING, Quantity.ROLL, Quantity.PITCH
_WORD = re.compile(r"[Ee]7|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


@dataclass(frozen=True, order=True)
class Column:
    """A column's index and header cell. `unit` is a key of its quantity's `UNITS`, or empty for the default."""

    index: int
    name: str
    unit: str = ""


class _Match(IntEnum):
    EXACT = 0
    QUALIFIED = 1
    SYNONYM = 2
    UNKNOWN = 3


def has_required_columns(header: Sequence[str]) -> bool:
    """Return whether a row names a time and a position."""
    candidates = _find_candidates(header)
    quantities = {quantity for quantity, columns in candidates.items() if min(columns)[0] != _Match.UNKNOWN}
    positions = {Quantity.LATITUDE, Quantity.LONGITUDE}, {Quantity.EAST, Quantity.NORTH}
    return Quantity.TIME in quantities and any(position <= quantities for position in positions)


def select_columns(header: Sequence[str]) -> dict[Quantity, Column]:
    """Return the best matching column of each quantity that has one.

    Raises:
        ValueError: Two columns match equally well, or the meaning of the only one is unclear.
    """
    selected = {}
    candidates = _find_candidates(header)
    for quantity, columns in candidates.items():
        (match, column), *others = sorted(columns)
        if match == _Match.UNKNOWN:
            if quantity in _OPTIONAL_QUANTITIES:
                raise ValueError(
                    f"the column {column.name!r} may hold the vehicle's {quantity}. If so, name it {quantity!s}, "
                    f"followed by a unit ({', '.join(UNITS[quantity])}) if necessary. If not, rename or remove it"
                )
        elif others and others[0][0] == match:
            raise ValueError(f"two columns give the {quantity}: {column.name!r} and {others[0][1].name!r}. Remove one")
        else:
            selected[quantity] = column
    heading = selected.get(Quantity.HEADING)
    if heading and Quantity.EAST in selected and "yaw" in heading.name.lower():
        raise ValueError(
            f"{heading.name!r} could count from east or from north. Give a column `heading`, clockwise from north"
        )
    return selected


def _find_candidates(header: Sequence[str]) -> dict[Quantity, list[tuple[_Match, Column]]]:
    candidates = defaultdict(list)
    for index, name in enumerate(header):
        words = [word.lower() for word in _WORD.findall(name.replace("µ", "u"))]
        matches = [(*result, quantity) for quantity in Quantity if (result := _match_words(words, quantity))]
        if matches:
            match, unit, quantity = min(matches, key=lambda each: each[0])
            candidates[quantity].append((match, Column(index, name.strip(), unit)))
    return candidates


def _match_words(words: list[str], quantity: Quantity) -> tuple[_Match, str] | None:
    """Return how well a header cell's words name `quantity`, and their unit."""
    names = _NAMES[quantity].split()
    units = UNITS[quantity]
    text = "".join(words)
    for name in names:
        unit = text.removeprefix(name)
        # A hemisphere counts as a unit only if it is a word of its own, unlike the s of `lats`.
        if text.startswith(name) and (not unit or (unit in units and (units[unit] > 0 or len(words) > 1))):
            return _Match.EXACT, unit
    match = _Match.QUALIFIED if set(words) & set(names) else _Match.SYNONYM
    names += _SYNONYMS.get(quantity, "").split()
    is_height = quantity == Quantity.ALTITUDE and (_SATELLITE_WORDS & set(words) or {"sea", "level"} <= set(words))
    if not set(words) & set(names) or _FOREIGN_WORDS & set(words) or is_height:
        return None
    unit = next((word for word in reversed(words) if word in units), "")
    if set(words) - {*names, *units} - _NEUTRAL_WORDS:
        return _Match.UNKNOWN, unit
    return match, unit
