"""Converts a log's time series, which may each have their own stamps, to events."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import median

import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.navigation.events import (
    EARTH_FRAME,
    Attitude,
    Depth,
    Fix,
    NavigationEvent,
    Odometry,
    Quaternion,
    Range,
    convert_compass_angles,
)
from uw_debris_perception.navigation.geodesy import Geodetic, geodetic_to_enu, is_valid_position
from uw_debris_perception.navigation.logs.quantities import Quantity

type Series = dict[Quantity, dict[int, float]]  # Each quantity's values by stamp, in meters or degrees.

_ANGLES = Quantity.ROLL, Quantity.PITCH, Quantity.HEADING
_MAX_HOLD_NS = 10 * SECOND
_MAX_ALTITUDE_M = 999.0  # Loggers mark a lost bottom with 0, −1, 999 or 9999.
_MIN_DEPTH_M = 0.5


def convert_series(series: Series, frame_id: str = EARTH_FRAME) -> tuple[list[NavigationEvent], list[str]]:
    """Return the events, and notes on what was assumed. Poses are in the east, north, up frame `frame_id`."""
    series = {quantity: dict(sorted(values.items())) for quantity, values in series.items() if values}
    notes = []
    depths = series.get(Quantity.DEPTH)
    if depths and min(depths.values()) < -_MIN_DEPTH_M and max(depths.values()) < -min(depths.values()) / 2:
        series[Quantity.DEPTH] = depths = {stamp_ns: -value for stamp_ns, value in depths.items()}
        notes.append("depth is read as negative below the surface")
    events: list[NavigationEvent] = [Depth(*item) for item in (depths or {}).items()]
    events += _convert_ranges(series)
    pairs = _pair_values(series, Quantity.LATITUDE, Quantity.LONGITUDE)
    fixes = _remove_held_values({stamp_ns: pair for stamp_ns, pair in pairs.items() if is_valid_position(pair)})
    events += [Fix(*item) for item in fixes.items()]
    if Quantity.HEADING in series:
        events += _convert_poses(series, fixes, frame_id)
        if missing := [each for each in (Quantity.DEPTH, Quantity.ROLL, Quantity.PITCH) if each not in series]:
            notes.append(f"assumed to be zero: {', '.join(missing)}")
    if not any(isinstance(event, Range) for event in events):
        notes.append("no altitude above the bed, so ranges come from --altitude, --bed-depth or the images")
    return events, notes


def _convert_ranges(series: Series) -> list[Range]:
    for quantity in Quantity.ALTITUDE, Quantity.RANGE:
        ranges = [
            Range(stamp_ns, distance_m, is_vertical=quantity == Quantity.ALTITUDE)
            for stamp_ns, distance_m in series.get(quantity, {}).items()
            if 0 < distance_m < _MAX_ALTITUDE_M
        ]
        if ranges:
            return ranges
    return []


def _convert_poses(series: Series, fixes: dict[int, Geodetic], frame_id: str) -> Iterator[Odometry | Attitude]:
    positions = _remove_held_values(_pair_values(series, Quantity.EAST, Quantity.NORTH))
    origin = None
    if not positions and fixes:
        origin = next(iter(fixes.values()))
        offsets = {stamp_ns: geodetic_to_enu(coordinates, origin) for stamp_ns, coordinates in fixes.items()}
        positions = {stamp_ns: (offset.real, offset.imag) for stamp_ns, offset in offsets.items()}
    orientations = _interpolate_orientations(series, list(positions))
    depths = _interpolate_values(series.get(Quantity.DEPTH), list(positions)).tolist()
    for (stamp_ns, position), depth_m in zip(positions.items(), depths, strict=True):
        if orientation := orientations.get(stamp_ns):
            has_depth = Quantity.DEPTH in series
            yield Odometry(stamp_ns, (*position, -depth_m), orientation, frame_id, has_depth=has_depth, origin=origin)
    angle_stamps_ns = {stamp_ns for quantity in _ANGLES for stamp_ns in series.get(quantity, ())}
    if not angle_stamps_ns <= positions.keys():
        for item in _interpolate_orientations(series, sorted(angle_stamps_ns | positions.keys())).items():
            yield Attitude(*item)


def _interpolate_orientations(series: Series, stamps_ns: list[int]) -> dict[int, Quaternion]:
    """Return the orientation at each stamp, except in long gaps of the heading."""
    angles = np.radians([_interpolate_values(series.get(quantity), stamps_ns, period=360) for quantity in _ANGLES])
    heading_stamps_ns = np.array(list(series[Quantity.HEADING]))
    is_known = np.ones(len(stamps_ns), bool)
    if len(heading_stamps_ns) > 1:  # A single heading is a constant one.
        indices = np.searchsorted(heading_stamps_ns, stamps_ns).clip(1, len(heading_stamps_ns) - 1)
        ages_ns = np.abs(heading_stamps_ns[[indices - 1, indices]] - stamps_ns).min(0)
        is_known = ages_ns <= max(_MAX_HOLD_NS / 2, 2 * float(np.median(np.diff(heading_stamps_ns))))
    rows = zip(stamps_ns, angles.T.tolist(), is_known.tolist(), strict=True)
    return {stamp_ns: convert_compass_angles(*row) for stamp_ns, row, is_row_known in rows if is_row_known}


def _interpolate_values(values: dict[int, float] | None, stamps_ns: list[int], period: int = 0) -> NDArray[np.float64]:
    """Interpolate linearly and hold the ends. Without `values`, return zeros."""
    if not values:
        return np.zeros(len(stamps_ns))
    first_ns = next(iter(values))
    samples = np.unwrap(list(values.values()), period=period) if period else list(values.values())
    return np.interp([each - first_ns for each in stamps_ns], [each - first_ns for each in values], samples)


def _pair_values(series: Series, first: Quantity, second: Quantity) -> dict[int, tuple[float, float]]:
    others = series.get(second, {})
    return {key: (value, others[key]) for key, value in series.get(first, {}).items() if key in others}


def _remove_held_values(positions: dict[int, tuple[float, float]]) -> dict[int, tuple[float, float]]:
    """Drop the rows in which a logger repeats a slower sensor's last position, which are no measurements."""
    changes_ns = [stamp_ns for (_, before), (stamp_ns, after) in pairwise(positions.items()) if before != after]
    if not 2 < len(changes_ns) < 0.75 * len(positions):
        return positions
    max_hold_ns = min(1.5 * median(second - first for first, second in pairwise(changes_ns)), _MAX_HOLD_NS)
    kept_ns: list[int] = []
    for stamp_ns, position in positions.items():
        if not kept_ns or position != positions[kept_ns[-1]] or stamp_ns - kept_ns[-1] > max_hold_ns:
            kept_ns.append(stamp_ns)
    return {stamp_ns: positions[stamp_ns] for stamp_ns in [*kept_ns, max(positions)]}
