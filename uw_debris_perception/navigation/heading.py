"""Estimates the direction of north in an odometry frame, which REP 105 lets start at any heading."""

import cmath
import math

from uw_debris_perception.navigation.geodesy import Geodetic, geodetic_to_enu

_MIN_FIX_COUNT = 6
_MIN_TRACK_STD_M = 1.0
_MAX_HEADING_STD = math.radians(5)


class HeadingEstimator:
    """The least-squares rotation from the odometry's track to the fixes' track, from running sums."""

    def __init__(self) -> None:
        self._origins: tuple[complex, Geodetic] | None = None
        self._count = 0
        self._local_sum = self._earth_sum = self._product_sum = 0j
        self._local_square_sum = self._earth_square_sum = 0.0

    def add_pair(self, position: complex, coordinates: Geodetic) -> None:
        """Add an odometry position, as x + i·y in meters, and its simultaneous fix."""
        self._origins = self._origins or (position, coordinates)
        local = position - self._origins[0]
        earth = geodetic_to_enu(coordinates, self._origins[1])
        self._count += 1
        self._local_sum += local
        self._earth_sum += earth
        self._product_sum += earth * local.conjugate()
        self._local_square_sum += abs(local) ** 2
        self._earth_square_sum += abs(earth) ** 2

    def estimate_heading(self) -> float | None:
        """Return the radians counterclockwise from east to the frame's x axis, or None if that is still uncertain."""
        if self._count < _MIN_FIX_COUNT:
            return None
        product = self._product_sum - self._earth_sum * self._local_sum.conjugate() / self._count
        local_scatter = self._local_square_sum - abs(self._local_sum) ** 2 / self._count
        earth_scatter = self._earth_square_sum - abs(self._earth_sum) ** 2 / self._count
        # A stationary fix, such as the support boat's, does not constrain the rotation.
        if min(local_scatter, earth_scatter) < self._count * _MIN_TRACK_STD_M**2:
            return None
        residual_variance = max(local_scatter + earth_scatter - 2 * abs(product), 0) / (2 * self._count - 3)
        return cmath.phase(product) if residual_variance < _MAX_HEADING_STD**2 * abs(product) else None
