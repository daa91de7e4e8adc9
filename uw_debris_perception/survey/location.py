"""An item's position in the odometry frame, and the fix that ties that frame to the earth."""

import cmath
import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from pymap3d import rcurve

from uw_debris_perception.navigation.geodesy import Geodetic


@dataclass(frozen=True)
class Location:
    """A position estimate in one odometry segment.

    Attributes:
        segment_id: The odometry segment. Positions in different segments cannot be compared.
        position: x, y and z in meters.
        covariance: The 3×3 covariance of `position` in m², including that of the vehicle's pose.
        size: The box's width and height across the line of sight, in meters.
        weight: The summed weight of the observations behind the estimate.
        viewpoint: The camera's x and y at the last observation.
        velocity: x and y in m/s for a drifting item, whose `position` is that of its last observation.
        state_covariance: For a drifting item, the 4×4 covariance of x, y and `velocity`.
    """

    segment_id: int
    position: list[float]
    covariance: list[list[float]]
    size: list[float]
    weight: float = 1.0
    viewpoint: list[float] | None = None
    velocity: list[float] | None = None
    state_covariance: list[list[float]] | None = None

    @property
    def horizontal_variance(self) -> float:
        """The variance in m², summed over x and y."""
        return self.covariance[0][0] + self.covariance[1][1]

    @property
    def horizontal_error_m(self) -> float:
        """The root mean square horizontal error."""
        return math.sqrt(self.horizontal_variance)

    def merge(self, other: Self) -> Self:
        """Return the weighted mean. Successive observations share their errors, so the covariance is a mean too."""
        total_weight = self.weight + other.weight
        fraction = other.weight / total_weight
        pairs = (self.position, other.position), (self.covariance, other.covariance), (self.size, other.size)
        position, covariance, size = (
            ((1 - fraction) * np.array(first) + fraction * np.array(second)).tolist() for first, second in pairs
        )
        return replace(
            self, position=position, covariance=covariance, size=size, weight=total_weight, viewpoint=other.viewpoint
        )


@dataclass(frozen=True)
class GeoReference:
    """A fix of the vehicle, with its simultaneous odometry position if there was one.

    Attributes:
        latitude: Degrees, WGS 84.
        longitude: Degrees, WGS 84.
        variance: The fix's variance along one axis in m², or None if unknown.
        segment_id: The odometry segment at the time of the fix.
        vehicle_position: The vehicle's x and y in that segment, in meters.
    """

    latitude: float
    longitude: float
    variance: float | None
    segment_id: int | None = None
    vehicle_position: list[float] | None = None

    def merge(self, other: Self, fraction: float) -> Self:
        """Move `fraction` of the way to another fix in the same segment, which averages the fixes' noise."""
        if self.vehicle_position is None or other.vehicle_position is None:
            return self
        longitude_offset = (other.longitude - self.longitude + 180) % 360 - 180
        pairs = zip(self.vehicle_position, other.vehicle_position, strict=True)
        return replace(
            self,
            latitude=self.latitude + fraction * (other.latitude - self.latitude),
            longitude=self.longitude + fraction * longitude_offset,
            vehicle_position=[first + fraction * (second - first) for first, second in pairs],
        )

    def convert_to_geodetic(self, segment_id: int, point: complex, heading: float | None) -> Geodetic | None:
        """Return the latitude and longitude of an odometry point near the fix.

        Args:
            segment_id: The point's segment.
            point: x + i·y in meters.
            heading: The segment's `heading`.

        Returns:
            None if the heading is unknown or the fix belongs to another segment.
        """
        if heading is None or self.vehicle_position is None or segment_id != self.segment_id:
            return None
        offset = (point - complex(*self.vehicle_position)) * cmath.rect(1, heading)
        # Far faster than enu2geodetic, and within 1 mm of it at 50 m from the fix up to a latitude of 75°.
        latitude = self.latitude + math.degrees(offset.imag / rcurve.meridian(self.latitude))
        longitude = self.longitude + math.degrees(offset.real / rcurve.parallel(self.latitude))
        return latitude, math.remainder(longitude, 360)


class GlobalPosition(NamedTuple):
    """A position on the earth.

    Attributes:
        coordinates: Latitude and longitude in degrees.
        is_of_item: False if only the vehicle's position is known.
        error_m: The item's root mean square horizontal error, including the fix's where that is known. None for the
            vehicle's position.
    """

    coordinates: Geodetic
    is_of_item: bool
    error_m: float | None
