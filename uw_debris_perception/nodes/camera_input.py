"""Subscribes to a camera in whatever type, transport and QoS its publisher offers, and diagnoses silence."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from rclpy.event_handler import SubscriptionEventCallbacks, UnsupportedEventTypeError
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from uw_debris_perception.core.errors import BadFrameError, InputError
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io.camera_decoder import CameraDecoder, get_video_codec
from uw_debris_perception.io.dds_transport import LARGE_IMAGE_ADVICE
from uw_debris_perception.io.messages import CAMERA_TYPES, IMAGE, Message, deserialize_message
from uw_debris_perception.nodes.health import ERROR, WARN, Health, RateMonitor
from uw_debris_perception.nodes.image_output import ANNOTATED_TOPIC
from uw_debris_perception.nodes.managed import ManagedNode, RosError, get_message_class

# image_transport's topic suffixes, in order of preference.
_TRANSPORT_SUFFIXES = ("", "/compressed", "/ffmpeg", "/foxglove")
_ERROR_TIMEOUT_FACTOR = 5


class ReceivedMessage(NamedTuple):
    """A deserialized camera message, with its arrival time on the monotonic clock."""

    message: Message
    is_video: bool
    received_time: float


class _Transport(NamedTuple):
    topic: str
    message_type: str
    is_reliable: bool


class CameraInput:
    """A camera subscription that follows its publishers. Call `poll` regularly.

    Args:
        node: The subscribing node.
        callback: Receives each message, with its image still encoded, on the executor's thread.
        topic: The camera's base topic, before remapping.
        suffixes: The transports' topic suffixes, in order of preference.
    """

    def __init__(
        self,
        node: ManagedNode[Any],
        callback: Callable[[ReceivedMessage], None],
        topic: str = "image_raw",
        suffixes: Sequence[str] = _TRANSPORT_SUFFIXES,
    ) -> None:
        self.topic = node.resolve_topic_name(topic)
        self._node = node
        self._suffixes = suffixes
        self._callback = callback
        self._decoder = CameraDecoder()
        self._transports: list[_Transport] = []
        self._subscriptions: dict[_Transport, Subscription] = {}
        self._subscribed_count = 1  # The length of the subscribed prefix of `_transports`.
        self._subscription_error = ""
        self._frame_error = ""
        self._last_receive_time = time.monotonic()
        self.received_frames = RateMonitor()
        self._lost_frames = RateMonitor()
        self._bad_frames = RateMonitor()

    def poll(self, is_enabled: bool = True) -> Health | None:
        """Update the subscriptions, or remove them unless `is_enabled`. Return the camera's problem, if any."""
        self._subscription_error = ""
        self._transports = self._find_transports() if is_enabled else []
        if not is_enabled:
            self._last_receive_time = time.monotonic()
        timeout_count = (time.monotonic() - self._last_receive_time) / self._node.settings.camera_timeout
        if not self._subscriptions:
            self._subscribed_count = 1
        elif timeout_count > 1:  # Some drivers advertise a raw topic but publish only a compressed one.
            self._subscribed_count = len(self._suffixes)
        self._update_subscriptions(self._transports[: self._subscribed_count])
        if timeout_count > 1:
            return Health(ERROR if timeout_count > _ERROR_TIMEOUT_FACTOR else WARN, self._explain_timeout())
        if self._bad_frames.get_recent_values():
            return Health(WARN, f"Skipping bad frames: {self._frame_error}")
        if self._lost_frames.get_recent_values():
            return Health(WARN, f"Frames on {self.topic} are being lost in transport. {LARGE_IMAGE_ADVICE}")
        return None

    def decode(self, received: ReceivedMessage) -> list[Frame]:
        """Return a message's frames, or none if it is bad, which is reported. Call it from the worker's thread."""
        try:
            return self._decoder.decode(received.message)
        except BadFrameError as error:
            self._record_bad_frame(error)
            return []

    def get_statistics(self) -> dict[str, object]:
        """Return the diagnostic values."""
        return {
            "input_rate_hz": self.received_frames.rate,
            "lost_frames": self._lost_frames.total,
            "bad_frames": self._bad_frames.total,
        }

    def close(self) -> None:
        """Remove the subscriptions."""
        self._update_subscriptions([])

    def _find_transports(self) -> list[_Transport]:
        transports = []
        for topic in (self.topic + suffix for suffix in self._suffixes):
            publishers = self._node.get_publishers_info_by_topic(topic)
            if cameras := [publisher for publisher in publishers if publisher.topic_type in CAMERA_TYPES]:
                # A reliable subscription gets large frames through, but does not match a best-effort publisher.
                is_reliable = all(camera.qos_profile.reliability == ReliabilityPolicy.RELIABLE for camera in cameras)
                transports.append(_Transport(topic, cameras[-1].topic_type, is_reliable))
            elif publishers:
                self._subscription_error = f"{topic} has the wrong type: {publishers[0].topic_type} is not an image"
        return transports

    def _update_subscriptions(self, transports: list[_Transport]) -> None:
        for transport in self._subscriptions.keys() - transports:
            self._node.destroy_subscription(self._subscriptions.pop(transport))
        for transport in transports - self._subscriptions.keys():
            try:
                self._subscriptions[transport] = self._create_subscription(transport)
            except (InputError, RosError) as error:
                self._subscription_error = f"Failed to subscribe to {transport.topic}: {error}"

    def _create_subscription(self, transport: _Transport) -> Subscription:
        reliability = ReliabilityPolicy.RELIABLE if transport.is_reliable else ReliabilityPolicy.BEST_EFFORT
        # A video decoder needs every packet.
        qos = QoSProfile(depth=3 if transport.message_type == IMAGE else 30, reliability=reliability)
        message_class = get_message_class(transport.message_type)
        callback = partial(self._on_message, transport)
        # Raw bytes avoid rclpy's copy of frames that will be skipped.
        subscribe = partial(self._node.create_subscription, message_class, transport.topic, callback, qos, raw=True)
        try:
            return subscribe(event_callbacks=SubscriptionEventCallbacks(message_lost=self._on_message_lost))
        except UnsupportedEventTypeError:  # Not every middleware counts lost messages.
            return subscribe()

    def _on_message(self, transport: _Transport, data: bytes) -> None:
        if transport not in self._transports[: self._subscribed_count]:
            return
        self._subscribed_count = self._transports.index(transport) + 1
        self._last_receive_time = time.monotonic()
        self.received_frames.add()
        try:
            message = deserialize_message(transport.message_type, data)
            self._callback(ReceivedMessage(message, get_video_codec(message) is not None, self._last_receive_time))
        except BadFrameError as error:
            self._record_bad_frame(error)

    def _on_message_lost(self, event: Any) -> None:
        self._lost_frames.add(count=event.total_count_change)

    def _record_bad_frame(self, error: BadFrameError) -> None:
        self._frame_error = str(error)
        self._bad_frames.add()

    def _explain_timeout(self) -> str:
        if self._subscriptions:
            topic, message_type, is_reliable = self._transports[0]
            message = f"{topic} has a {'reliable' if is_reliable else 'best-effort'} publisher, but no frames arrive"
            if message_type == IMAGE:
                message += f". Either the camera has stopped, or they are lost. {LARGE_IMAGE_ADVICE}"
            return message
        if self._subscription_error:
            return self._subscription_error
        node = self._node
        own_topics = dict(node.get_publisher_names_and_types_by_node(node.get_name(), node.get_namespace()))
        image_topics = [
            topic
            for topic, message_types in node.get_topic_names_and_types()
            if set(message_types) & set(CAMERA_TYPES) and node.count_publishers(topic)
            if topic not in own_topics and ANNOTATED_TOPIC not in topic.split("/")
        ]
        return f"No publisher on {self.topic}. Available image topics: {', '.join(image_topics) or 'none'}"
