"""The player node, which publishes a recording or a network stream as a camera."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile

from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io.bags.bag import Bag
from uw_debris_perception.io.depth import build_depth_message
from uw_debris_perception.io.discovery import open_recording
from uw_debris_perception.io.messages import IMAGE, SECOND, serialize_message
from uw_debris_perception.io.recording import Recording
from uw_debris_perception.io.streams import Stream, StreamError
from uw_debris_perception.navigation.bags import BagMessage, BagNavigation
from uw_debris_perception.nodes.executor import run_node_process
from uw_debris_perception.nodes.health import OK, WARN, Health, RateMonitor
from uw_debris_perception.nodes.image_output import ImageOutput
from uw_debris_perception.nodes.managed import ManagedNode
from uw_debris_perception.nodes.settings import PlayerNodeSettings
from uw_debris_perception.nodes.worker import Worker

_RECONNECT_SECONDS = 0.5
_SUBSCRIBER_POLL_SECONDS = 0.05
_DISCOVERY_SECONDS = 0.5  # A subscriber that is matched here may not have matched the publisher yet.
_DRAIN_SECONDS = 1.5  # For the last frame to pass through the other nodes.
_MAX_PAUSE_SECONDS = 5.0
_MAX_CATCH_UP_SECONDS = 0.1
_NAVIGATION_QUEUE_DEPTH = 100
_DEPTH_QUEUE_DEPTH = 2
_STATIC_QOS = QoSProfile(depth=_NAVIGATION_QUEUE_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)

# Sleeps for the given seconds, and returns False if the node is being deactivated.
type _SleepFunction = Callable[[float], bool]


class PlayerNode(ManagedNode[PlayerNodeSettings]):
    """Publishes `source`. A bag's frames keep their stamps, and others are stamped with the node's clock."""

    def __init__(self, **options: Any) -> None:
        super().__init__("player", PlayerNodeSettings, **options)

    def configure(self, resources: ExitStack) -> None:
        """Open the source and create the publishers."""
        source = self.settings.source
        if not source:
            raise InputError("`source` is not set")
        self._source = (
            Stream(source) if "://" in source else open_recording(Path(source).expanduser(), self.settings.topic)
        )
        self._image_output = ImageOutput(self, resources, "image_raw")
        self._navigation: BagNavigation | None = None
        if isinstance(self._source, Bag):
            self._create_navigation_publishers(self._source, resources)

    def activate(self, resources: ExitStack) -> None:
        """Start playing."""
        self._health = Health(OK, "Starting")
        self._output_rate = RateMonitor()
        worker: Worker[None] = self.add_worker(resources, Worker(lambda _: self._play_source(worker.sleep)))
        worker.submit(None)

    def get_diagnostics(self) -> tuple[Health, dict[str, object]]:
        """Report the playback state and the output rate."""
        return self._health, {"output_rate_hz": self._output_rate.rate, "frames": self._output_rate.total}

    def on_start_failed(self) -> None:
        """Exit, which ends the launch."""
        self.exit_status = 1

    def _create_navigation_publishers(self, bag: Bag, resources: ExitStack) -> None:
        try:
            navigation = BagNavigation(bag, self.settings)
            if (navigation.output_types or bag.depth_topics) and self.get_namespace() == "/":
                raise InputError("the player has no namespace, so a running vehicle would receive it")
        except InputError as error:
            self.get_logger().warning(f"The bag's navigation is not replayed: {error}")
            return
        self._navigation = navigation
        self._navigation_publishers = {
            topic: self.add_publisher(
                resources,
                message_type,
                topic,
                _STATIC_QOS if topic == "tf_static" else _NAVIGATION_QUEUE_DEPTH,
            )
            for topic, message_type in navigation.output_types.items()
        }
        if bag.depth_topics:
            self._depth_publisher = self.add_publisher(resources, IMAGE, "depth", _DEPTH_QUEUE_DEPTH)

    def _play_source(self, sleep: _SleepFunction) -> None:
        if isinstance(self._source, Stream):
            self._relay_stream(self._source, sleep)
            return
        self._health = Health(OK, "Waiting for a subscriber to image_raw")
        while self._image_output.subscriber_count < self.settings.readers:
            if not sleep(_SUBSCRIBER_POLL_SECONDS):
                return
        if not sleep(_DISCOVERY_SECONDS):
            return
        self._health = Health(OK, "Playing")
        while self._replay_recording(self._source, sleep) and self.settings.loop and self._output_rate.total:
            pass
        if sleep(_DRAIN_SECONDS):
            self.get_logger().info(f"The source has ended after {self._output_rate.total} frame(s)")
            self.exit_status = 0 if self._output_rate.total else 1

    def _read_events(self, recording: Recording) -> Iterator[Frame | BagMessage | DepthImage]:
        if isinstance(recording, Bag):
            navigation = self._navigation
            yield from navigation.read_messages(recording.depth_topics) if navigation else recording.read_frames()
            return
        offset_ns = None
        for frame in recording.read_frames():
            if offset_ns is None:  # Photos can start at their EXIF time, not at 0.
                offset_ns = self.get_clock().now().nanoseconds - frame.stamp_ns
            yield replace(frame, stamp_ns=frame.stamp_ns + offset_ns, frame_id=self.settings.frame_id)

    def _replay_recording(self, recording: Recording, sleep: _SleepFunction) -> bool:
        """Play it once, paced by the receive times. Return False if the node was deactivated meanwhile."""
        due_time = time.monotonic()
        previous_ns = None
        for event in self._read_events(recording):
            if isinstance(event, DepthImage):
                if self._depth_publisher.get_subscription_count():
                    self._depth_publisher.publish(serialize_message(build_depth_message(event)))
                continue
            # A frame that a video decoder has delayed lies before the previous event.
            interval = 0 if previous_ns is None else max(event.recorded_ns - previous_ns, 0) / SECOND
            previous_ns = max(previous_ns or 0, event.recorded_ns)
            due_time += min(interval, _MAX_PAUSE_SECONDS) / self.settings.rate
            due_time = max(due_time, time.monotonic() - _MAX_CATCH_UP_SECONDS)
            if not sleep(due_time - time.monotonic()):
                return False
            if isinstance(event, BagMessage):
                self._navigation_publishers[event.topic].publish(serialize_message(event.message))
            else:
                self._publish_frame(event)
        for loss in recording.losses:
            self.get_logger().warning(loss)
        return True

    def _relay_stream(self, stream: Stream, sleep: _SleepFunction) -> None:
        while sleep(0):
            try:
                for image in stream.read_images(lambda: sleep(0)):
                    self._health = Health(OK, f"Receiving {stream.name}")
                    self._publish_frame(Frame(image, self.get_clock().now().nanoseconds, self.settings.frame_id))
            except StreamError as error:
                self._health = Health(WARN, f"Reconnecting: {error}")
                sleep(_RECONNECT_SECONDS)

    def _publish_frame(self, frame: Frame) -> None:
        self._image_output.publish(frame)
        self._output_rate.add()


def main() -> None:
    """Run the node in its own process."""
    run_node_process(PlayerNode)


if __name__ == "__main__":
    main()
