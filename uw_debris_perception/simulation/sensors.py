"""The messages of a simulated vehicle's navigation sensors, tf and camera calibration."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pymap3d
from scipy.spatial.transform import Rotation

from uw_debris_perception.geometry.arrays import FloatArray
from uw_debris_perception.io import messages
from uw_debris_perception.io.messages import Message, build_header, build_message, build_xyz
from uw_debris_perception.simulation.dive import ORIGIN, Camera, Dive
from uw_debris_perception.simulation.settings import Vehicle

_VEHICLE_FRAME = "base_link"
_ALTIMETER_FRAME = "sounder"
_DRIFT_STD = 0.05  # The odometry's slowly varying horizontal error, in meters.
_DRIFT_SECONDS = 20.0
_HEIGHT_STD = 0.02
_ATTITUDE_STDS = {Vehicle.ROV: 0.015, Vehicle.ASV: 0.005}
_RANGE_STD = 0.03
_MIN_FIX_STD = 0.3


class BagEntry(NamedTuple):
    """A message on a topic."""

    topic: str
    stamp_ns: int
    message: Message


def generate_navigation(dive: Dive) -> Iterator[BagEntry]:
    """Yield odometry, tf and ranges at `navigation_rate`, and fixes and CameraInfo once a second, in stamp order."""
    settings = dive.settings
    rng = np.random.default_rng([settings.seed, 4, settings.visit])
    has_altimeter = settings.altimeter and settings.vehicle == Vehicle.ROV
    if has_altimeter:
        start_ns = dive.get_stamp_ns(0)
        downward = Rotation.from_euler("Y", 90, degrees=True)
        yield BagEntry("/tf_static", start_ns, build_transform(start_ns, _ALTIMETER_FRAME, np.zeros(3), downward))
    drift = np.zeros(3)
    decay = math.exp(-1 / (settings.navigation_rate * _DRIFT_SECONDS))
    position_stds = np.array([settings.position_noise, settings.position_noise, _HEIGHT_STD])
    attitude_std = _ATTITUDE_STDS[settings.vehicle]
    variances = np.append(position_stds**2 + _DRIFT_STD**2, [attitude_std**2] * 3) * settings.report_covariance
    for index in range(int(settings.seconds * settings.navigation_rate) + 2):
        seconds = index / settings.navigation_rate
        stamp_ns = dive.get_stamp_ns(seconds)
        position, attitude = dive.site.get_vehicle_pose(seconds)
        drift = decay * drift + rng.normal(0, _DRIFT_STD * math.sqrt(1 - decay**2), 3) * (1, 1, 0)
        measured_position = dive.transform_to_odometry(position) + drift + rng.normal(0, position_stds)
        measured_attitude = dive.odometry_rotation * attitude * Rotation.from_rotvec(rng.normal(0, attitude_std, 3))
        yield BagEntry("/odom", stamp_ns, build_odometry(stamp_ns, measured_position, measured_attitude, variances))
        for camera in dive.cameras:
            mounting = dive.get_camera_mounting(seconds, camera)
            yield BagEntry("/tf", stamp_ns, build_transform(stamp_ns, camera.frame_id, *mounting))
        normal = np.append(-dive.site.gradient, 1)
        distance = normal @ position / (normal @ attitude.as_matrix()[:, 2]) + rng.normal(0, _RANGE_STD)
        if has_altimeter:
            header = build_header(stamp_ns, _ALTIMETER_FRAME)
            message = build_message(messages.RANGE, header=header, min_range=0.3, max_range=50, range=distance)
            yield BagEntry("/range", stamp_ns, message)
        if math.floor(seconds) > math.floor((index - 1) / settings.navigation_rate):
            fix_std = max(_MIN_FIX_STD, settings.position_noise)
            yield BagEntry("/fix", stamp_ns, _build_fix(stamp_ns, position + rng.normal(0, fix_std, 3), fix_std))
            for camera in dive.cameras:
                yield BagEntry(f"{camera.namespace}/camera_info", stamp_ns, build_camera_info(dive, camera, stamp_ns))


def build_odometry(stamp_ns: int, position: FloatArray, attitude: Rotation, variances: FloatArray) -> Message:
    """Build an Odometry message. `variances` is the diagonal of its 6×6 pose covariance."""
    pose = {"position": build_xyz(position), "orientation": build_xyz(attitude.as_quat())}
    return build_message(
        messages.ODOMETRY,
        header=build_header(stamp_ns, "odom"),
        child_frame_id=_VEHICLE_FRAME,
        pose={"pose": pose, "covariance": np.diag(variances).ravel()},
    )


def build_transform(stamp_ns: int, child_frame_id: str, position: FloatArray, rotation: Rotation) -> Message:
    """Build a TFMessage with the pose of `child_frame_id` on the vehicle."""
    stamped = {
        "header": build_header(stamp_ns, _VEHICLE_FRAME),
        "child_frame_id": child_frame_id,
        "transform": {"translation": build_xyz(position), "rotation": build_xyz(rotation.as_quat())},
    }
    return build_message(messages.TRANSFORMS, transforms=[stamped])


def build_camera_info(dive: Dive, camera: Camera, stamp_ns: int) -> Message:
    """Build the camera's CameraInfo."""
    return build_message(
        messages.CAMERA_INFO,
        header=build_header(stamp_ns, camera.frame_id),
        width=dive.size[0],
        height=dive.size[1],
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=dive.intrinsics.ravel(),
        r=np.eye(3).ravel(),
        p=np.column_stack([dive.intrinsics, np.zeros(3)]).ravel(),
    )


def _build_fix(stamp_ns: int, position: FloatArray, position_std: float) -> Message:
    latitude, longitude, altitude = pymap3d.enu2geodetic(*position, *ORIGIN)
    return build_message(
        messages.FIX,
        header=build_header(stamp_ns, _VEHICLE_FRAME),
        latitude=latitude,
        longitude=longitude,
        altitude=altitude,
        position_covariance=np.eye(3).ravel() * position_std**2,
        position_covariance_type=2,
    )
