"""Reads a MAVLink telemetry log: packets that each follow their big-endian receive time in microseconds."""

import re
from collections.abc import Iterator
from pathlib import Path

from uw_debris_perception.navigation.events import Depth, NavigationEvent, Odometry
from uw_debris_perception.navigation.logs.log import NavigationLog
from uw_debris_perception.navigation.mavlink import (
    DISTANCE_SENSOR,
    GLOBAL_POSITION,
    MESSAGE_TYPES,
    MavlinkConverter,
    Packet,
    Stream,
    describe_streams,
    select_streams,
)

# A stamp before the year 2100, and the marker and payload length of a MAVLink 1 or 2 packet.
_RECORD_START = re.compile(rb"(\x00[\x00-\x0e].{6})(?:\xfe(.)...(.)|\xfd(.)([\x00\x01])....(...))", re.DOTALL)
_VERSION_1_OVERHEAD = 8
_VERSION_2_OVERHEAD = 12
_SIGNATURE_LENGTH = 13


def read_tlog(path: Path) -> NavigationLog:
    """Read the vehicle's messages. Corrupt packets are skipped and counted.

    Raises:
        InputError: The file has no navigation messages.
    """
    decoded = list(_decode_packets(path.read_bytes()))
    packets = [packet for packet in decoded if packet]
    distance_packets = (packet for packet in packets if packet.stream.message_type == DISTANCE_SENSOR)
    streams = select_streams({packet.stream for packet in packets}, distance_packets)
    converter = MavlinkConverter(streams)
    events: list[NavigationEvent] = [event for packet in packets for event in converter.convert_packet(packet)]
    if not any(isinstance(event, Odometry) for event in events):  # The depth is reported even without a position.
        positions = (packet for packet in packets if packet.stream == streams.get(GLOBAL_POSITION))
        events += [Depth(packet.stamp_ns, -packet.fields["relative_alt"] / 1000) for packet in positions]
    notes = [describe_streams(streams)]
    if corrupt_count := len(decoded) - len(packets):
        notes.append(f"skipped {corrupt_count} corrupt packet(s)")
    return NavigationLog(path, events, notes)


def _decode_packets(data: bytes) -> Iterator[Packet | None]:
    """Yield the packets of `MESSAGE_TYPES`, or None for a corrupt one. The others are not decoded."""
    from pymavlink.dialects.v20 import ardupilotmega  # Importing it is slow.

    decoder = ardupilotmega.MAVLink(None)
    message_ids = {getattr(ardupilotmega, f"MAVLINK_MSG_ID_{name}") for name in MESSAGE_TYPES}
    offset = 0
    while match := _RECORD_START.search(data, offset):
        start = match.end(1)
        if match[2]:
            offset = start + match[2][0] + _VERSION_1_OVERHEAD
        else:
            offset = start + match[4][0] + _VERSION_2_OVERHEAD + _SIGNATURE_LENGTH * match[5][0]
        if int.from_bytes(match[3] or match[6], "little") in message_ids:
            try:
                message = decoder.decode(bytearray(data[start:offset]))
            except ardupilotmega.MAVError:
                offset = start
                yield None
            else:
                stream = Stream(message.get_srcSystem(), message.get_srcComponent(), message.get_type())
                yield Packet(int.from_bytes(match[1]) * 1000, stream, message.to_dict())
