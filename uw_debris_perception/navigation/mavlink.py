"""Converts MAVLink telemetry to events. BlueOS recordings and .tlog files share it."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.navigation.events import (
    AUTOPILOT_FRAME,
    Attitude,
    Fix,
    Odometry,
    Range,
    Vector3,
    convert_compass_angles,
)
from uw_debris_perception.navigation.geodesy import Geodetic, geodetic_to_enu, is_valid_position
from uw_debris_perception.navigation.messages import is_valid_range
from uw_debris_perception.navigation.transforms import interpolate_quaternions

ATTITUDE = "ATTITUDE"
LOCAL_POSITION = "LOCAL_POSITION_NED"
GLOBAL_POSITION = "GLOBAL_POSITION_INT"
DISTANCE_SENSOR = "DISTANCE_SENSOR"
RANGEFINDER = "RANGEFINDER"
MESSAGE_TYPES = ATTITUDE, LOCAL_POSITION, GLOBAL_POSITION, DISTANCE_SENSOR, RANGEFINDER

_DOWNWARD_ORIENTATIONS = 25, {"type": "MAV_SENSOR_ROTATION_PITCH_270"}, "MAV_SENSOR_ROTATION_PITCH_270"
_INVALID_SIGNAL_QUALITY = 1  # 0 means unknown.
_FRESH_ATTITUDE_NS = SECOND // 50
_MAX_ATTITUDE_GAP_NS = 3 * SECOND


class Stream(NamedTuple):
    """The messages of one type from one component."""

    system_id: int
    component_id: int
    message_type: str


class Packet(NamedTuple):
    """A message with its receive time, which the camera's recorder shares. The autopilot's clock counts from boot."""

    stamp_ns: int
    stream: Stream
    fields: Mapping[str, Any]


def select_streams(streams: Iterable[Stream], distance_packets: Iterable[Packet]) -> dict[str, Stream]:
    """Choose the vehicle's stream of each message type.

    Args:
        streams: All that were recorded.
        distance_packets: A sample of the DISTANCE_SENSOR packets.
    """
    candidates = sorted(streams)
    # The ground station reports no attitude, and a gimbal has a higher component id than the autopilot.
    vehicle_id = next((each.system_id for each in candidates if each.message_type == ATTITUDE), None)
    selected: dict[str, Stream] = {}
    for stream in candidates:
        if vehicle_id in (None, stream.system_id) and stream.message_type != DISTANCE_SENSOR:
            selected.setdefault(stream.message_type, stream)
    # An autopilot may repeat a sonar's readings without their signal quality.
    sensors = [
        (vehicle_id not in (None, each.stream.system_id), not each.fields.get("signal_quality"), each.stream)
        for each in distance_packets
        if _is_downward(each)
    ]
    if sensors:
        selected[DISTANCE_SENSOR] = min(sensors)[-1]
        selected.pop(RANGEFINDER, None)  # It has no limits and no status.
    return selected


def describe_streams(streams: Mapping[str, Stream]) -> str:
    """List the streams for a message."""
    return ", ".join(f"{name} ({stream.system_id}/{stream.component_id})" for name, stream in streams.items())


class MavlinkConverter:
    """Converts the packets of `streams`, which `select_streams` has chosen, in their order of arrival."""

    def __init__(self, streams: Mapping[str, Stream]) -> None:
        self._streams = streams
        self._attitude: Attitude | None = None
        self._pending_positions: list[tuple[int, Vector3]] = []
        self._origin: Geodetic | None = None

    def convert_packet(self, packet: Packet) -> list[Odometry | Fix | Range]:
        """Return the events that a packet completes. A position waits for the attitude that follows it."""
        if self._streams.get(packet.stream.message_type) == packet.stream:
            with suppress(KeyError, TypeError, ValueError):  # One malformed packet only leaves a gap.
                return list(self._convert_fields(packet))
        return []

    def _convert_fields(self, packet: Packet) -> Iterator[Odometry | Fix | Range]:
        stamp_ns, (_, _, message_type), fields = packet
        if message_type == ATTITUDE:
            yield from self._add_attitude(stamp_ns, _read_numbers(fields, "roll", "pitch", "yaw"))
        elif message_type == LOCAL_POSITION:
            north, east, down = _read_numbers(fields, "x", "y", "z")
            yield from self._add_position(stamp_ns, (east, north, -down))
        elif message_type == GLOBAL_POSITION:
            coordinates = fields["lat"] / 1e7, fields["lon"] / 1e7
            if is_valid_position(coordinates):
                yield Fix(stamp_ns, coordinates)
                if LOCAL_POSITION not in self._streams:
                    self._origin = self._origin or coordinates
                    offset = geodetic_to_enu(coordinates, self._origin)
                    height_m = fields.get("relative_alt", 0) / 1000
                    yield from self._add_position(stamp_ns, (offset.real, offset.imag, height_m))
        elif message_type == RANGEFINDER:
            if is_valid_range(fields["distance"]):
                yield Range(stamp_ns, fields["distance"])
        elif _is_downward(packet) and fields.get("signal_quality") != _INVALID_SIGNAL_QUALITY:
            distance_cm, min_cm, max_cm = _read_numbers(fields, "current_distance", "min_distance", "max_distance")
            if is_valid_range(distance_cm / 100, min_cm / 100, max_cm / 100):
                yield Range(stamp_ns, distance_cm / 100)

    def _add_position(self, stamp_ns: int, position: Vector3) -> Iterator[Odometry]:
        if self._attitude and stamp_ns - self._attitude.stamp_ns <= _FRESH_ATTITUDE_NS:
            yield Odometry(stamp_ns, position, self._attitude.orientation, AUTOPILOT_FRAME, has_depth=True)
        else:
            recent = [each for each in self._pending_positions if stamp_ns - each[0] <= _MAX_ATTITUDE_GAP_NS]
            self._pending_positions = [*recent, (stamp_ns, position)]

    def _add_attitude(self, stamp_ns: int, angles: list[float]) -> Iterator[Odometry]:
        previous = self._attitude
        self._attitude = current = Attitude(stamp_ns, convert_compass_angles(*angles))
        for position_ns, position in self._pending_positions:
            if previous and 0 < stamp_ns - previous.stamp_ns <= _MAX_ATTITUDE_GAP_NS:
                fraction = (position_ns - previous.stamp_ns) / (stamp_ns - previous.stamp_ns)
                orientation = interpolate_quaternions(previous.orientation, current.orientation, fraction)
            elif stamp_ns - position_ns <= _FRESH_ATTITUDE_NS:
                orientation = current.orientation
            else:
                continue
            yield Odometry(position_ns, position, orientation, AUTOPILOT_FRAME, has_depth=True)
        self._pending_positions.clear()


def _is_downward(packet: Packet) -> bool:
    return packet.fields.get("orientation") in _DOWNWARD_ORIENTATIONS


def _read_numbers(fields: Mapping[str, Any], *names: str) -> list[float]:
    values = [float(fields[name]) for name in names]
    if not math.isfinite(sum(values)):
        raise ValueError(f"{names} are not finite")
    return values
