"""Converts between ROS messages and events. The nodes and the offline commands share it."""

import math
from collections.abc import Iterator

import numpy as np

from uw_debris_perception.io import messages
from uw_debris_perception.io.messages import Message, build_header, build_message, build_xyz, get_stamp_and_frame_id
from uw_debris_perception.navigation.events import (
    AUTOPILOT_FRAME,
    VEHICLE_FRAME,
    Fix,
    NavigationEvent,
    Odometry,
    Quaternion,
    Range,
    Transform,
    Vector3,
)
from uw_debris_perception.navigation.geodesy import is_valid_position

_MIN_RANGE_M = 1e-3
_DEFAULT_MAX_RANGE_M = 1e4


def convert_message(message: Message, is_static: bool = False) -> Iterator[NavigationEvent]:
    """Yield the events of an Odometry, NavSatFix, Range or TFMessage. An invalid measurement yields none.

    Args:
        message: The deserialized message.
        is_static: Whether a TFMessage is from /tf_static.
    """
    match message.__msgtype__:
        case messages.ODOMETRY:
            yield from _convert_odometry(message)
        case messages.FIX:
            yield from _convert_fix(message)
        case messages.RANGE:
            stamp_ns, frame_id = get_stamp_and_frame_id(message)
            if is_valid_range(message.range, message.min_range, message.max_range):
                yield Range(stamp_ns, message.range, frame_id.lstrip("/"))
        case messages.TRANSFORMS:
            for stamped in message.transforms:
                stamp_ns, frame_id = get_stamp_and_frame_id(stamped)
                if pose := _read_pose(stamped.transform.translation, stamped.transform.rotation):
                    yield Transform(
                        stamp_ns, *pose, frame_id.lstrip("/"), stamped.child_frame_id.lstrip("/"), is_static
                    )


def is_valid_range(distance_m: float, min_m: float = 0, max_m: float = 0) -> bool:
    """Return whether a distance is finite and within its sensor's limits. Some drivers leave those at 0."""
    return max(min_m, _MIN_RANGE_M) <= distance_m <= (max_m or _DEFAULT_MAX_RANGE_M) and distance_m < math.inf


def build_event_message(event: Odometry | Fix | Range) -> Message:
    """Build the Odometry, NavSatFix or Range message of an event that has no covariance."""
    match event:
        case Odometry():
            pose = {"position": build_xyz(event.position), "orientation": build_xyz(event.orientation)}
            header = build_header(event.stamp_ns, event.frame_id)
            return build_message(
                messages.ODOMETRY, header=header, child_frame_id=event.child_frame_id, pose={"pose": pose}
            )
        case Fix(coordinates=(latitude, longitude)):
            header = build_header(event.stamp_ns, VEHICLE_FRAME)
            return build_message(messages.FIX, header=header, latitude=latitude, longitude=longitude)
        case Range():
            header = build_header(event.stamp_ns, event.frame_id)
            return build_message(messages.RANGE, header=header, range=event.distance_m)


def _convert_odometry(message: Message) -> Iterator[Odometry]:
    stamp_ns, frame_id = get_stamp_and_frame_id(message)
    if pose := _read_pose(message.pose.pose.position, message.pose.pose.orientation):
        covariance = message.pose.covariance.reshape(6, 6)
        yield Odometry(
            stamp_ns,
            *pose,
            frame_id,
            child_frame_id=message.child_frame_id.lstrip("/") or VEHICLE_FRAME,
            covariance=np.where(np.isfinite(covariance), covariance, 0),
            has_depth=frame_id == AUTOPILOT_FRAME,
        )


def _convert_fix(message: Message) -> Iterator[Fix]:
    coordinates = message.latitude, message.longitude
    if message.status.status >= 0 and is_valid_position(coordinates):
        variance = float(message.position_covariance[0] + message.position_covariance[4]) / 2
        has_variance = message.position_covariance_type and 0 < variance < math.inf
        yield Fix(get_stamp_and_frame_id(message)[0], coordinates, variance if has_variance else None)


def _read_pose(point: Message, rotation: Message) -> tuple[Vector3, Quaternion] | None:
    """Return None unless all values are finite and the quaternion has been set."""
    norm = math.hypot(rotation.x, rotation.y, rotation.z, rotation.w)
    if norm < 0.5 or not math.isfinite(norm + point.x + point.y + point.z):
        return None
    return (point.x, point.y, point.z), (rotation.x / norm, rotation.y / norm, rotation.z / norm, rotation.w / norm)
