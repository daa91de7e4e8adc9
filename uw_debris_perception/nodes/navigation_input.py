"""The subscriptions that the localizer and the surveyor share: navigation, tf, CameraInfo and depth images."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.io import messages
from uw_debris_perception.io.depth import decode_depth_message
from uw_debris_perception.io.messages import deserialize_message
from uw_debris_perception.navigation.events import CameraInfo, NavigationEvent
from uw_debris_perception.navigation.messages import convert_message
from uw_debris_perception.nodes.camera_input import CameraInput, ReceivedMessage
from uw_debris_perception.nodes.health import WARN, Health, RateMonitor
from uw_debris_perception.nodes.managed import LATCHED, ManagedNode

# A best-effort subscription matches both kinds of publisher.
_SENSOR_QOS = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
_STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_VEHICLE_TOPICS = {"odom": messages.ODOMETRY, "fix": messages.FIX, "range": messages.RANGE, "/tf": messages.TRANSFORMS}
_DEPTH_SUFFIXES = ("", "/compressedDepth")

type InputEvent = NavigationEvent | CameraInfo | DepthImage


class NavigationInput:
    """Subscribes until `resources` closes, and converts the messages to events. Call `poll` regularly.

    Args:
        node: The subscribing node.
        resources: Owns the subscriptions.
        callback: Receives each event, on the executor's thread.
        camera_names: The sub-namespace of each camera's `camera_info` and `depth`. An only camera's is empty.

    Attributes:
        expects_depth: Whether a depth topic had a publisher at the last `poll`.
    """

    def __init__(
        self,
        node: ManagedNode[Any],
        resources: ExitStack,
        callback: Callable[[InputEvent], None],
        camera_names: Sequence[str] = ("",),
    ) -> None:
        self.expects_depth = False
        self._node = node
        self._resources = resources
        self._callback = callback
        self._bad_messages = RateMonitor()
        self._error = ""
        self._volatile_info_topics = [str(PurePosixPath(name, "camera_info")) for name in camera_names]
        for topic, message_type in _VEHICLE_TOPICS.items():
            self._subscribe(message_type, topic, _SENSOR_QOS)
        for topic in self._volatile_info_topics:
            self._subscribe(messages.CAMERA_INFO, topic, _SENSOR_QOS)
        self._subscribe(messages.TRANSFORMS, "/tf_static", _STATIC_QOS)
        self._depth_inputs = {
            topic: resources.enter_context(closing(CameraInput(node, self._on_depth_message, topic, _DEPTH_SUFFIXES)))
            for topic in (str(PurePosixPath(name, "depth")) for name in camera_names)
        }

    def poll(self) -> Health | None:
        """Follow the publishers. Return the inputs' problem, if any."""
        self._subscribe_to_latched_camera_info()
        problems = []
        self.expects_depth = False
        for topic, depth_input in self._depth_inputs.items():
            has_publisher = any(self._node.count_publishers(depth_input.topic + suffix) for suffix in _DEPTH_SUFFIXES)
            # Depth is optional, so its absence is a problem only if the user has named its topic.
            is_remapped = depth_input.topic != self._node.resolve_topic_name(topic, only_expand=True)
            problems.append(depth_input.poll(has_publisher or is_remapped))
            self.expects_depth |= has_publisher
        if self._bad_messages.get_recent_values():
            return Health(WARN, f"Skipping bad messages: {self._error}")
        return next(filter(None, problems), None)

    def _subscribe(self, message_type: str, topic: str, qos: QoSProfile) -> None:
        callback = partial(self._on_message, message_type, topic)
        self._node.add_subscription(self._resources, message_type, topic, callback, qos)

    def _subscribe_to_latched_camera_info(self) -> None:
        """A volatile subscription misses a CameraInfo that was published once, before it existed."""
        for topic in self._volatile_info_topics.copy():
            publishers = self._node.get_publishers_info_by_topic(self._node.resolve_topic_name(topic))
            if any(each.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in publishers):
                self._subscribe(messages.CAMERA_INFO, topic, LATCHED)
                self._volatile_info_topics.remove(topic)

    def _on_message(self, message_type: str, topic: str, data: bytes) -> None:
        try:
            message = deserialize_message(message_type, data)
        except InputError as error:
            self._error = f"{topic}: {error}"
            self._bad_messages.add()
            return
        if message_type == messages.CAMERA_INFO:
            self._callback(CameraInfo(message))
        for event in convert_message(message, is_static=topic == "/tf_static"):
            self._callback(event)

    def _on_depth_message(self, received: ReceivedMessage) -> None:
        self._callback(decode_depth_message(received.message))
