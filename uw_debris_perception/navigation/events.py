"""The typed events that every source of navigation is converted to. Frames follow REP 103, and units are SI."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.io.messages import Message
from uw_debris_perception.navigation.geodesy import Geodetic

type Vector3 = tuple[float, float, float]
type Quaternion = tuple[float, float, float, float]  # x, y, z and w, of unit length.

# Both frames have the axes east, north and up. The first is fixed to the earth, and the second can be reset.
EARTH_FRAME = "local_enu"
AUTOPILOT_FRAME = "autopilot_enu"
VEHICLE_FRAME = "base_link"
IDENTITY: Quaternion = (0.0, 0.0, 0.0, 1.0)


@dataclass(frozen=True, slots=True, eq=False)
class Odometry:
    """The pose of `child_frame_id` in `frame_id`.

    Attributes:
        covariance: The 6×6 covariance of position and attitude, if the source reports one.
        has_depth: Whether z is measured from the water's surface.
        origin: The coordinates of the frame's origin, if the position was computed from coordinates.
    """

    stamp_ns: int
    position: Vector3
    orientation: Quaternion
    frame_id: str = EARTH_FRAME
    child_frame_id: str = VEHICLE_FRAME
    covariance: NDArray[np.float64] | None = None
    has_depth: bool = False
    origin: Geodetic | None = None

    @property
    def horizontal_position(self) -> complex:
        """The position as x + i·y."""
        return complex(self.position[0], self.position[1])


@dataclass(frozen=True, slots=True)
class Attitude:
    """The vehicle's orientation in an east, north, up frame. It supersedes that of a slower `Odometry`."""

    stamp_ns: int
    orientation: Quaternion


@dataclass(frozen=True, slots=True)
class Depth:
    """The vehicle's depth below the surface. It supersedes the z of a slower `Odometry`."""

    stamp_ns: int
    depth_m: float


@dataclass(frozen=True, slots=True)
class Fix:
    """The vehicle's coordinates. `variance` is along one horizontal axis in m², or None if unknown."""

    stamp_ns: int
    coordinates: Geodetic
    variance: float | None = None


@dataclass(frozen=True, slots=True)
class Geotag:
    """The coordinates of one photo, which may be unrelated to the next."""

    stamp_ns: int
    coordinates: Geodetic


@dataclass(frozen=True, slots=True)
class Range:
    """A valid distance to the bed.

    It is measured along the x axis of `frame_id` if tf has that frame, and along the vehicle's −z axis otherwise.

    Attributes:
        is_vertical: Whether it is an altitude instead, which does not depend on the vehicle's attitude.
    """

    stamp_ns: int
    distance_m: float
    frame_id: str = VEHICLE_FRAME
    is_vertical: bool = False


@dataclass(frozen=True, slots=True)
class Transform:
    """The pose of `child_frame_id` in `frame_id`, from /tf or, if `is_static`, from /tf_static."""

    stamp_ns: int
    position: Vector3
    orientation: Quaternion
    frame_id: str
    child_frame_id: str
    is_static: bool = False


@dataclass(frozen=True, slots=True)
class CameraInfo:
    """A deserialized sensor_msgs/CameraInfo."""

    message: Message


type NavigationEvent = Odometry | Attitude | Depth | Fix | Geotag | Range | Transform


def convert_compass_angles(roll: float, pitch: float, heading: float) -> Quaternion:
    """Convert a pilot's angles to the orientation of a forward, left, up frame in an east, north, up frame.

    Args:
        roll: Radians, positive with starboard down.
        pitch: Radians, positive with the bow up.
        heading: Radians clockwise from north.
    """
    # The closed form of Rotation.from_euler("ZYX", ...), whose overhead would dominate reading a log.
    halves = roll / 2, -pitch / 2, (math.pi / 2 - heading) / 2
    sin_x, sin_y, sin_z = map(math.sin, halves)
    cos_x, cos_y, cos_z = map(math.cos, halves)
    return (
        sin_x * cos_y * cos_z - cos_x * sin_y * sin_z,
        cos_x * sin_y * cos_z + sin_x * cos_y * sin_z,
        cos_x * cos_y * sin_z - sin_x * sin_y * cos_z,
        cos_x * cos_y * cos_z + sin_x * sin_y * sin_z,
    )
