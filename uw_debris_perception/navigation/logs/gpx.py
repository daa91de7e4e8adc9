"""Reads the tracks of a GPX file."""

from collections import defaultdict
from pathlib import Path

import gpxpy
from gpxpy.gpx import GPXException, GPXTrackPoint

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import read_text
from uw_debris_perception.navigation.logs.log import NavigationLog
from uw_debris_perception.navigation.logs.quantities import Quantity, parse_value
from uw_debris_perception.navigation.logs.series import Series, convert_series
from uw_debris_perception.navigation.times import parse_time

# Not `course`, which is the direction of travel, or `depth`, which is a sounder's.
_EXTENSIONS = {"heading": Quantity.HEADING, "hdg": Quantity.HEADING, "roll": Quantity.ROLL, "pitch": Quantity.PITCH}
_MIN_DIVE_DEPTH_M = 1.0


def read_gpx_log(path: Path) -> NavigationLog:
    """Read the track points that have a time and a fix.

    Raises:
        InputError: The file is not GPX, or has no such point.
    """
    series: Series = defaultdict(dict)
    try:
        for point in gpxpy.parse(read_text(path)).walk(only_points=True):
            if point.time and point.type_of_gpx_fix != "none":
                stamp_ns = parse_time(point.time.isoformat())
                for quantity, value in _read_values(point).items():
                    series[quantity].setdefault(stamp_ns, value)
    except (GPXException, ValueError) as error:
        raise InputError(f"{path} is not valid GPX: {error}") from error
    if not series:
        raise InputError(f"{path} has no track points with a time")
    depths = sorted(series[Quantity.DEPTH].values())
    if not depths or depths[len(depths) // 2] < _MIN_DIVE_DEPTH_M:  # An elevation above sea level is no depth.
        del series[Quantity.DEPTH]
    events, notes = convert_series(series)
    return NavigationLog(path, events, [f"track points with {', '.join(series)}", *notes])


def _read_values(point: GPXTrackPoint) -> dict[Quantity, float]:
    values = {Quantity.LATITUDE: point.latitude, Quantity.LONGITUDE: point.longitude}
    if point.elevation is not None:
        values[Quantity.DEPTH] = -point.elevation
    for element in (each for extension in point.extensions for each in extension.iter()):
        quantity = _EXTENSIONS.get(str(element.tag).rpartition("}")[2].lower())
        if quantity and (value := parse_value(element.text or "", quantity)) is not None:
            values[quantity] = value
    return values
