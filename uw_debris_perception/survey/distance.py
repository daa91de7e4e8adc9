"""The distance that a vehicle has traveled, without the noise of its positions."""

import math
from collections.abc import Sequence
from itertools import groupby

from uw_debris_perception.navigation.geodesy import geodetic_to_enu
from uw_debris_perception.survey.records import TrackPoint

_MIN_STEP_M = 0.3
_DEFAULT_FIX_STEP_M = 3.0  # For fixes that state no variance.
# Two positions of a stationary vehicle are this many standard deviations apart once in 500 pairs.
_MIN_STEP_SIGMAS = 5.0
# A larger variance describes the drift of dead reckoning, not noise from one position to the next.
_MAX_STEP_M = 10.0


def compute_distance(track: Sequence[TrackPoint]) -> float:
    """Return the length of a track in meters: from the odometry, or from the fixes if there is none."""
    distance_m = 0.0
    for segment_id, points in groupby(track, lambda point: point.segment_id):
        if segment_id is not None:
            distance_m += _sum_steps([(complex(point.x or 0, point.y or 0), point.variance or 0) for point in points])
    if any(point.segment_id is not None for point in track):
        return distance_m
    default_variance = (_DEFAULT_FIX_STEP_M / _MIN_STEP_SIGMAS) ** 2
    fixes = [
        ((point.latitude, point.longitude), point.variance or default_variance)
        for point in track
        if point.latitude is not None and point.longitude is not None
    ]
    return _sum_steps([(geodetic_to_enu(coordinates, fixes[0][0]), variance) for coordinates, variance in fixes])


def _sum_steps(samples: Sequence[tuple[complex, float]]) -> float:
    """Add up the displacements that are too long to be noise, given each position and its variance."""
    distance_m = 0.0
    step_start = samples[0][0] if samples else 0j
    for position, variance in samples:
        step_m = abs(position - step_start)
        if step_m >= min(max(_MIN_STEP_M, _MIN_STEP_SIGMAS * math.sqrt(variance)), _MAX_STEP_M):
            distance_m += step_m
            step_start = position
    return distance_m
