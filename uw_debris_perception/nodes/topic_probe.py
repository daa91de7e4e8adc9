"""Measures the camera topics for `uw-debris doctor`.

usage: python -m uw_debris_perception.nodes.topic_probe SECONDS REPORT_PATH
"""

import sys
import time
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import rclpy
from rclpy.event_handler import SubscriptionEventCallbacks, UnsupportedEventTypeError
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.utilities import get_rmw_implementation_identifier

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.io.camera_decoder import CameraDecoder
from uw_debris_perception.io.dds_transport import remove_unfinished_ports
from uw_debris_perception.io.messages import CAMERA_TYPES, IMAGE, deserialize_message
from uw_debris_perception.io.topic_statistics import ProbeReport, TopicStatistics
from uw_debris_perception.nodes.image_output import ANNOTATED_TOPIC
from uw_debris_perception.nodes.managed import get_message_class

_DISCOVERY_SECONDS = 2.0
_QUEUE_DEPTH = 30


class TopicMonitor:
    """Subscribes to one camera topic with the reliability that the detector would use, and fills `statistics`."""

    def __init__(self, node: Node, topic: str, message_type: str) -> None:
        profiles = [publisher.qos_profile for publisher in node.get_publishers_info_by_topic(topic)]
        descriptions = {f"{each.reliability.short_key} {each.durability.short_key}" for each in profiles}
        base_topic = PurePosixPath(topic) if message_type == IMAGE else PurePosixPath(topic).parent
        self.statistics = TopicStatistics(
            topic=topic,
            message_type=message_type,
            qos=" and ".join(sorted(descriptions)),
            has_camera_info=any(
                node.count_publishers(str(path / "camera_info")) for path in (base_topic.parent, base_topic)
            ),
        )
        self._decoder = CameraDecoder()
        self._first_receive_time = 0.0
        is_reliable = all(profile.reliability == ReliabilityPolicy.RELIABLE for profile in profiles)
        reliability = ReliabilityPolicy.RELIABLE if is_reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=_QUEUE_DEPTH, reliability=reliability)
        try:
            message_class = get_message_class(message_type)
        except InputError as error:
            self.statistics.error = str(error)
            return
        subscribe = partial(node.create_subscription, message_class, topic, self._on_message, qos, raw=True)
        try:
            subscribe(event_callbacks=SubscriptionEventCallbacks(message_lost=self._on_message_lost))
        except UnsupportedEventTypeError:
            self.statistics.lost_count = None
            subscribe()

    def _on_message(self, data: bytes) -> None:
        statistics = self.statistics
        now = time.monotonic()
        if statistics.received_count:
            statistics.rate_hz = statistics.received_count / (now - self._first_receive_time)
        else:
            self._first_receive_time = now
        statistics.received_count += 1
        if statistics.image_size is None:  # A video yields its first frame only after a key frame.
            try:
                for frame in self._decoder.decode(deserialize_message(statistics.message_type, data)):
                    statistics.image_size = frame.size
                    statistics.error = ""
            except InputError as error:
                statistics.error = str(error)

    def _on_message_lost(self, event: Any) -> None:
        self.statistics.lost_count = event.total_count


def probe_topics(node: Node, seconds: float) -> list[TopicStatistics]:
    """Subscribe to each camera topic as it is discovered, and listen for `seconds` after the discovery period."""
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    monitors: dict[str, TopicMonitor] = {}
    deadline = time.monotonic() + _DISCOVERY_SECONDS + seconds
    while (now := time.monotonic()) < deadline:
        for topic, message_types in node.get_topic_names_and_types():
            is_new = topic not in monitors and ANNOTATED_TOPIC not in topic.split("/")
            if is_new and message_types[0] in CAMERA_TYPES and node.count_publishers(topic):
                monitors[topic] = TopicMonitor(node, topic, message_types[0])
                deadline = max(deadline, now + seconds)
        executor.spin_once(0.1)
    return [monitors[topic].statistics for topic in sorted(monitors)]


def main() -> None:
    """Write a `ProbeReport` to a file, because the middleware logs to standard output."""
    seconds, report_path = sys.argv[1:]
    remove_unfinished_ports()
    rclpy.init(args=[])
    node = rclpy.create_node("_uw_debris_doctor", start_parameter_services=False, enable_rosout=False)
    report = ProbeReport(middleware=get_rmw_implementation_identifier(), topics=probe_topics(node, float(seconds)))
    Path(report_path).write_text(report.model_dump_json(), encoding="utf-8")
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main()
