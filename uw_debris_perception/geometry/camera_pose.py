"""The camera's pose in the odometry frame, from the vehicle's pose and the camera's mounting."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from uw_debris_perception.geometry.arrays import FloatArray
from uw_debris_perception.geometry.errors import NoPositionError
from uw_debris_perception.geometry.settings import GeometrySettings, parse_mounting
from uw_debris_perception.navigation.state import Navigation, VehicleState

# The optical frame (right, down, forward) in a body frame (forward, left, up).
OPTICAL_ROTATION = Rotation.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])

# Navigation does not report the error of the mounting and of the time offset.
_MOUNTING_STD = math.radians(1.5)
_MAX_ATTITUDE_VARIANCE = 1.0  # Drivers mark unmeasured axes with variances such as 1e6.


class CameraPose(NamedTuple):
    """A camera at one instant.

    Attributes:
        stamp_ns: The instant, on the navigation's clock.
        vehicle_state: The navigation's estimate at that instant.
        vehicle_matrix: The 4×4 pose of the vehicle in the odometry frame.
        matrix: The 4×4 pose of the optical frame in the odometry frame.
        position_variances: In m², along the odometry frame's axes.
        attitude_variances: In rad², about the odometry frame's axes, including the mounting's.
    """

    stamp_ns: int
    vehicle_state: VehicleState
    vehicle_matrix: FloatArray
    matrix: FloatArray
    position_variances: FloatArray
    attitude_variances: FloatArray

    @property
    def position(self) -> FloatArray:
        """The camera's center in the odometry frame."""
        return self.matrix[:3, 3]

    @property
    def rotation(self) -> FloatArray:
        """The 3×3 rotation from the optical frame to the odometry frame."""
        return self.matrix[:3, :3]


def compute_camera_pose(navigation: Navigation, stamp_ns: int, frame_id: str, settings: GeometrySettings) -> CameraPose:
    """Interpolate the pose of the optical frame `frame_id` at `stamp_ns`, on the navigation's clock.

    Raises:
        NoPositionError: The vehicle's pose or the camera's mounting is unknown.
    """
    if not navigation.odometry:
        raise NoPositionError("there is no odometry, or no position with a heading")
    state = navigation.get_state(stamp_ns, settings.navigation_timeout)
    if state is None:
        raise NoPositionError("no pose is close enough in time to the image")
    if state.segment.frame_id.endswith("_ned") or state.vehicle_frame.endswith("_frd"):
        raise NoPositionError("the odometry has z down, but REP 103 needs z up")
    mounting: FloatArray | None
    if settings.mounting.strip():
        mounting = _compute_mounting_matrix(settings.mounting)
    else:
        mounting = navigation.transforms.lookup_matrix(
            state.vehicle_frame, frame_id, stamp_ns, settings.navigation_timeout
        )
    if mounting is None:
        raise NoPositionError(f"`mounting` is not set, and tf has no fresh pose of {frame_id} in {state.vehicle_frame}")
    vehicle_matrix = state.pose.as_matrix()
    variances = state.covariance.diagonal().clip(0)
    attitude_variances = np.minimum(variances[3:], _MAX_ATTITUDE_VARIANCE) + _MOUNTING_STD**2
    return CameraPose(stamp_ns, state, vehicle_matrix, vehicle_matrix @ mounting, variances[:3], attitude_variances)


@lru_cache(1)
def _compute_mounting_matrix(text: str) -> FloatArray:
    values = parse_mounting(text)
    matrix = np.eye(4)
    matrix[:3, :3] = (Rotation.from_euler("xyz", values[3:], degrees=True) * OPTICAL_ROTATION).as_matrix()
    matrix[:3, 3] = values[:3]
    return matrix
