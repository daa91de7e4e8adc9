"""Builds the ROS messages that describe items."""

from collections.abc import Iterable

import numpy as np

from uw_debris_perception.io.messages import FIX, ITEM, ITEMS, MARKERS, Message, build_header, build_message, build_xyz
from uw_debris_perception.perception.drawing import LABEL_COLORS
from uw_debris_perception.survey.items import Item

_MARKER = "visualization_msgs/msg/Marker"
_ARROW = 0
_SPHERE = 2
_TEXT_VIEW_FACING = 9
_DELETE_ALL = 3
_COVARIANCE_TYPE_APPROXIMATED = 1
_MIN_MARKER_DIAMETER_M = 0.1
_TEXT_HEIGHT_M = 0.25
_ARROW_DURATION_S = 5.0


def build_item_message(item: Item, frame_id: str) -> Message:
    """Build a Detection3D. Without a position, its frame_id is empty and its position is NaN.

    Its stamp is that of the first observation or, for a drifting item, that of the position.
    """
    location = item.location
    covariance = np.zeros((6, 6))
    covariance[:3, :3] = location.covariance if location else np.nan
    pose = {"position": build_xyz(location.position if location else [np.nan] * 3)}
    results = [
        {
            "hypothesis": {"class_id": name, "score": item.score},
            "pose": {"pose": pose, "covariance": covariance.ravel()},
        }
        for name in dict.fromkeys([item.label, item.class_name])
    ]
    return build_message(
        ITEM,
        header=build_header(
            item.last_ns if location and location.velocity else item.first_ns, frame_id if location else ""
        ),
        id=item.id,
        results=results,
        bbox={"center": pose, "size": build_xyz(location.size if location else [])},
    )


def build_items_message(item_messages: Iterable[Message], stamp_ns: int, frame_id: str) -> Message:
    """Build a Detection3DArray from the results of `build_item_message`."""
    message = build_message(ITEMS, header=build_header(stamp_ns, frame_id))
    message.detections = list(item_messages)
    return message


def build_fix_message(item: Item, heading: float | None) -> Message | None:
    """Build a NavSatFix in the frame `item_N`, or `vehicle_at_item_N` if only the vehicle's position is known."""
    position = item.compute_global_position(heading)
    if position is None or item.geo_reference is None:
        return None
    error_m = None if item.geo_reference.variance is None else position.error_m
    return build_message(
        FIX,
        header=build_header(item.first_ns, f"{'' if position.is_of_item else 'vehicle_at_'}item_{item.id}"),
        latitude=position.coordinates[0],
        longitude=position.coordinates[1],
        altitude=np.nan,
        position_covariance=np.eye(3).ravel() * (error_m or 0) ** 2 / 2,
        position_covariance_type=0 if error_m is None else _COVARIANCE_TYPE_APPROXIMATED,
    )


def build_item_markers(item: Item, frame_id: str) -> list[Message]:
    """Build a located item's sphere, its id as text and, if it drifts, an arrow along its next 5 s."""
    location = item.location
    if location is None:
        return []
    diameter_m = max(_MIN_MARKER_DIAMETER_M, *location.size)
    color = dict(zip("bgra", np.array([*LABEL_COLORS[item.label], 255]) / 255, strict=True))
    position = np.array(location.position)
    above = {"position": build_xyz(position + np.array([0, 0, diameter_m]))}
    shapes: dict[str, dict[str, object]] = {
        "items": {"type": _SPHERE, "pose": {"position": build_xyz(position)}, "scale": build_xyz([diameter_m] * 3)},
        "ids": {"type": _TEXT_VIEW_FACING, "pose": above, "scale": {"z": _TEXT_HEIGHT_M}, "text": item.id},
    }
    if location.velocity:
        tip = position + np.array([*location.velocity, 0]) * _ARROW_DURATION_S
        points = [build_xyz(position), build_xyz(tip)]
        shapes["velocities"] = {"type": _ARROW, "points": points, "scale": {"x": 0.04, "y": 0.1}}
    header = build_header(0, frame_id)
    return [
        build_message(_MARKER, header=header, ns=ns, id=item.id, color=color, **shape) for ns, shape in shapes.items()
    ]


def build_markers_message(markers: Iterable[Message], frame_id: str) -> Message:
    """Build a MarkerArray that replaces all earlier markers with `markers`."""
    message = build_message(MARKERS, markers=[{"header": build_header(0, frame_id), "action": _DELETE_ALL}])
    message.markers += markers
    return message
