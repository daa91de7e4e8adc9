"""The MAVLink messages that BlueOS's recorder stores as JSON, on one topic for each stream."""

import json
import re
from itertools import islice

from uw_debris_perception.io.bags.bag import Bag
from uw_debris_perception.io.bags.storage import JSON, Record
from uw_debris_perception.navigation.mavlink import DISTANCE_SENSOR, MESSAGE_TYPES, Packet, Stream, select_streams

_TOPIC = re.compile(rf"mavlink/(\d+)/(\d+)/({'|'.join(MESSAGE_TYPES)})$")
_DISTANCE_SAMPLE_COUNT = 200


def select_mavlink_topics(bag: Bag) -> dict[str, Stream]:
    """Return the vehicle's navigation streams, by topic."""
    matches = filter(None, map(_TOPIC.search, bag.find_topics([JSON])))
    streams = {match.string: Stream(int(match[1]), int(match[2]), match[3]) for match in matches}
    distance_packets = [
        parse_packet(record, stream)
        for topic, stream in streams.items()
        if stream.message_type == DISTANCE_SENSOR
        for record in islice(bag.read_records([topic]), _DISTANCE_SAMPLE_COUNT)
    ]
    selected = select_streams(streams.values(), distance_packets).values()
    return {topic: stream for topic, stream in streams.items() if stream in selected}


def parse_packet(record: Record, stream: Stream) -> Packet:
    """Parse a record. A malformed one gives a packet without fields."""
    try:
        fields = dict(json.loads(bytes(record.data))["message"])
    except (ValueError, KeyError, TypeError):
        fields = {}
    return Packet(record.recorded_ns, stream, fields)
