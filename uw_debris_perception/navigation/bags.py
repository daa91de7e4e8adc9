"""Reads a bag's frames together with its navigation, whether that is ROS messages or BlueOS's MAVLink."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.core.errors import BadFrameError
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io import messages
from uw_debris_perception.io.bags.bag import Bag
from uw_debris_perception.io.bags.storage import Record
from uw_debris_perception.io.depth import decode_depth_message
from uw_debris_perception.io.messages import Message, deserialize_message
from uw_debris_perception.navigation.blueos import parse_packet, select_mavlink_topics
from uw_debris_perception.navigation.events import CameraInfo, NavigationEvent
from uw_debris_perception.navigation.mavlink import MavlinkConverter
from uw_debris_perception.navigation.messages import build_event_message, convert_message
from uw_debris_perception.navigation.topics import NavigationTopics

_VEHICLE_TOPICS = {messages.ODOMETRY: "odom", messages.FIX: "fix", messages.RANGE: "range"}
_CAMERA_INFO_TOPIC = "camera_info"
_STATIC_TOPIC = "tf_static"


class BagMessage(NamedTuple):
    """A navigation message. `topic` is the name that the surveyor subscribes to, and `recorded_ns` the receive time."""

    topic: str
    recorded_ns: int
    message: Message


class BagNavigation:
    """Selects a bag's navigation topics, and reads them.

    Args:
        bag: The recording, with its camera topic selected.
        requested: The topics that the user has named.
        reads_vehicle: False to read only tf and CameraInfo, because a log replaces the rest.

    Attributes:
        output_types: The message type of each `BagMessage.topic`.

    Raises:
        InputError: A named topic is missing, or one of several needs to be named.
    """

    def __init__(self, bag: Bag, requested: NavigationTopics, reads_vehicle: bool = True) -> None:
        self._bag = bag
        transform_topics = bag.find_topics([messages.TRANSFORMS])
        self._topics = {name: _STATIC_TOPIC if name.endswith("_static") else "tf" for name in transform_topics}
        self._own_info_topic = _select_own_info_topic(bag, requested.camera_info_topic)
        info_topics = [self._own_info_topic] if self._own_info_topic else _list_unclaimed_info_topics(bag)
        self._topics |= dict.fromkeys(info_topics, _CAMERA_INFO_TOPIC)
        for message_type, output in _VEHICLE_TOPICS.items() if reads_vehicle else ():
            name = getattr(requested, f"{output}_topic")
            if topic := bag.select_topic([message_type], name, message_type.rpartition("/")[2], f"--{output}-topic"):
                self._topics[topic] = output
        self._streams = select_mavlink_topics(bag) if reads_vehicle and "odom" not in self._topics.values() else {}
        self.output_types = {output: bag.topics[topic].message_type for topic, output in self._topics.items()}
        if self._streams:
            self.output_types |= {output: message_type for message_type, output in _VEHICLE_TOPICS.items()}

    def describe_topics(self) -> list[str]:
        """Return a line that names the selected topics, if there are any."""
        names = [*self._topics, *self._streams]
        return [f"Navigation from {', '.join(names)}"] if names else []

    def read_events(
        self, depth_topics: Sequence[str] = ()
    ) -> Iterator[Frame | DepthImage | CameraInfo | NavigationEvent]:
        """Yield the frames and the events by receive time."""
        for item in self.read_messages(depth_topics):
            if not isinstance(item, BagMessage):
                yield item
            elif item.topic == _CAMERA_INFO_TOPIC:
                yield CameraInfo(item.message)
            else:
                yield from convert_message(item.message, is_static=item.topic == _STATIC_TOPIC)

    def read_messages(self, depth_topics: Sequence[str] = ()) -> Iterator[Frame | DepthImage | BagMessage]:
        """Yield the frames and the navigation as ROS messages, by receive time."""
        converter = MavlinkConverter({stream.message_type: stream for stream in self._streams.values()})
        for record in self._bag.read_frames_and_records([*self._topics, *self._streams, *depth_topics]):
            if isinstance(record, Frame):
                yield record
            elif stream := self._streams.get(record.topic):
                for message in map(build_event_message, converter.convert_packet(parse_packet(record, stream))):
                    yield BagMessage(_VEHICLE_TOPICS[message.__msgtype__], record.recorded_ns, message)
            else:
                try:
                    yield from self._deserialize_record(record)
                except BadFrameError as error:
                    self._bag.add_loss(f"{self._bag.path}: messages on {record.topic} were skipped: {error}")

    def _deserialize_record(self, record: Record) -> Iterator[DepthImage | BagMessage]:
        message = deserialize_message(record.message_type, record.data)
        if record.topic not in self._topics:
            yield decode_depth_message(message)
            return
        # A CameraInfo applies to the camera that its frame_id names, and with an empty one to any camera.
        if record.topic == self._own_info_topic:
            message.header.frame_id = ""
        elif record.message_type == messages.CAMERA_INFO and not message.header.frame_id:
            return
        yield BagMessage(self._topics[record.topic], record.recorded_ns, message)


def _select_own_info_topic(bag: Bag, requested: str) -> str | None:
    """Return the CameraInfo topic that is named by the user or is the camera's sibling."""
    if requested:
        return bag.select_topic([messages.CAMERA_INFO], requested, "CameraInfo", "--camera-info-topic")
    return _find_sibling_info_topic(bag, bag.camera)


def _list_unclaimed_info_topics(bag: Bag) -> list[str]:
    claimed = {_find_sibling_info_topic(bag, topic) for topic in bag.find_topics(messages.CAMERA_TYPES)}
    return [topic for topic in bag.find_topics([messages.CAMERA_INFO]) if topic not in claimed]


def _find_sibling_info_topic(bag: Bag, image_topic: str) -> str | None:
    """Follow image_transport, which puts all but raw images one level below the base topic."""
    level_count = 1 if bag.topics[image_topic].message_type == messages.IMAGE else 2
    siblings = (str(parent / _CAMERA_INFO_TOPIC) for parent in PurePosixPath(image_topic).parents[:level_count])
    return next((topic for topic in siblings if topic in bag.find_topics([messages.CAMERA_INFO])), None)
