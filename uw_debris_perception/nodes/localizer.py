"""The localizer node: 2D detections in, and a bearing and a 3D position for each out, on every frame."""

import time
from collections import deque
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

from rclpy.clock import Clock, ClockType
from rclpy.qos import QoSProfile, ReliabilityPolicy

from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.core.detections import Detections
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.geometry.localization import Localization, RangeSource
from uw_debris_perception.geometry.localizer import ImageMetadata, Localizer
from uw_debris_perception.geometry.messages import POINT_CLOUD, POSE_ARRAY, LocalizationMessageBuilder
from uw_debris_perception.io import messages
from uw_debris_perception.io.detection_messages import parse_detections_message
from uw_debris_perception.io.messages import Message, deserialize_message, get_stamp_and_frame_id, serialize_message
from uw_debris_perception.navigation.events import CameraInfo
from uw_debris_perception.navigation.state import Navigation
from uw_debris_perception.nodes.executor import run_node_process
from uw_debris_perception.nodes.health import OK, WARN, Health, RateMonitor
from uw_debris_perception.nodes.image_sampler import ImageSampler
from uw_debris_perception.nodes.managed import LATCHED, ManagedNode
from uw_debris_perception.nodes.navigation_input import InputEvent, NavigationInput
from uw_debris_perception.nodes.settings import LocalizerNodeSettings

_INPUT_QUEUE_DEPTH = 30
_OUTPUT_QUEUE_DEPTH = 10
_TIMEOUT_CHECK_SECONDS = 0.02


class _PendingFrame(NamedTuple):
    message: Message
    detections: Detections
    received_time: float


class LocalizerNode(ManagedNode[LocalizerNodeSettings]):
    """Publishes `bearings`, `detections_3d` and `debris_cloud` for each message on `detections`.

    A frame takes about a millisecond, so the node needs no worker thread.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__("localizer", LocalizerNodeSettings, **options)

    def configure(self, resources: ExitStack) -> None:
        """Read the calibration and the class table, and create the publishers."""
        self._navigation = Navigation()
        self._localizer = Localizer(self._navigation, self.settings)
        self._class_table = ClassTable(Path(self.settings.classes).expanduser() if self.settings.classes else None)
        self._builder = LocalizationMessageBuilder()
        self._bearings_publisher = self.add_publisher(resources, POSE_ARRAY, "bearings", _OUTPUT_QUEUE_DEPTH)
        self._detections_publisher = self.add_publisher(resources, messages.ITEMS, "detections_3d", _OUTPUT_QUEUE_DEPTH)
        self._cloud_publisher = self.add_publisher(resources, POINT_CLOUD, "debris_cloud", _OUTPUT_QUEUE_DEPTH)

    def activate(self, resources: ExitStack) -> None:
        """Subscribe to the inputs."""
        self._pending_frames: deque[_PendingFrame] = deque()
        self._processing_times = RateMonitor()
        self._last_receive_time = time.monotonic()
        self._warning = ""
        self._range_sources = ""
        steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._timeout_timer = self.create_timer(_TIMEOUT_CHECK_SECONDS, self._process_frames, clock=steady_clock)
        resources.callback(self.destroy_timer, self._timeout_timer)
        self._image_sampler = resources.enter_context(closing(ImageSampler(self)))
        self._navigation_input = NavigationInput(self, resources, self._on_event)
        self._detections_resources = resources.enter_context(ExitStack())
        self._subscribe_to_detections(ReliabilityPolicy.RELIABLE)
        # A detector publishes this when it starts, and its track ids then begin again.
        self.add_subscription(
            resources, messages.VISION_INFO, "vision_info", lambda _: self._localizer.end_tracks(), LATCHED
        )

    def get_diagnostics(self) -> tuple[Health, dict[str, object]]:
        """Report the inputs' problems, or why the latest detections got no range."""
        self._match_detections_qos()
        self._image_sampler.poll()
        health = self._navigation_input.poll()
        if time.monotonic() - self._last_receive_time > self.settings.camera_timeout:
            health = Health(WARN, f"Nothing arrives on {self.resolve_topic_name('detections')}")
        processing_times = self._processing_times.get_recent_values()
        return health or (Health(WARN, self._warning) if self._warning else Health(OK, "Running")), {
            "output_rate_hz": self._processing_times.rate,
            "processing_ms": round(1000 * sum(processing_times) / max(len(processing_times), 1), 2),
            "range_sources": self._range_sources,
        }

    def _subscribe_to_detections(self, reliability: ReliabilityPolicy) -> None:
        self._reliability = reliability
        self._detections_resources.close()
        qos = QoSProfile(depth=_INPUT_QUEUE_DEPTH, reliability=reliability)
        self.add_subscription(self._detections_resources, messages.DETECTIONS, "detections", self._on_detections, qos)

    def _match_detections_qos(self) -> None:
        """A reliable subscription loses no frame, but does not match another detector's best-effort publisher."""
        publishers = self.get_publishers_info_by_topic(self.resolve_topic_name("detections"))
        best_effort = ReliabilityPolicy.BEST_EFFORT
        if self._reliability != best_effort and any(each.qos_profile.reliability == best_effort for each in publishers):
            self._subscribe_to_detections(best_effort)

    def _on_event(self, event: InputEvent) -> None:
        match event:
            case DepthImage():
                self._localizer.add_depth_image(event)
            case CameraInfo():
                self._localizer.add_camera_info(event.message)
            case _:
                self._navigation.add_event(event)
        if self._pending_frames:
            self._process_frames()

    def _on_detections(self, data: bytes) -> None:
        self._last_receive_time = time.monotonic()
        try:
            message = deserialize_message(messages.DETECTIONS, data)
            detections = parse_detections_message(message, self._class_table)
        except InputError as error:
            self._warning = f"Skipping a message: {error}"
            return
        self._pending_frames.append(_PendingFrame(message, detections, self._last_receive_time))
        self._process_frames()

    def _process_frames(self) -> None:
        """Publish the pending frames in order, each when its depth image or pose arrives, or at `sync_timeout`."""
        self._localizer.settings = self.settings
        while self._pending_frames:
            frame = self._pending_frames[0]
            stamp_ns, frame_id = get_stamp_and_frame_id(frame.message)
            is_overdue = time.monotonic() - frame.received_time >= self.settings.sync_timeout
            if not is_overdue and self._localizer.is_input_pending(stamp_ns, self._navigation_input.expects_depth):
                self._timeout_timer.reset()
                return
            self._publish_frame(self._pending_frames.popleft(), self._image_sampler.create_metadata(stamp_ns, frame_id))
        self._timeout_timer.cancel()

    def _publish_frame(self, frame: _PendingFrame, image: ImageMetadata) -> None:
        start_time = time.perf_counter()
        localization = self._localizer.localize(frame.detections, image)
        outputs = self._builder.build_messages(frame.message, frame.detections, localization)
        publishers = self._bearings_publisher, self._detections_publisher, self._cloud_publisher
        for publisher, output in zip(publishers, outputs, strict=True):
            if publisher.get_subscription_count():
                publisher.publish(serialize_message(output))
        self._processing_times.add(time.perf_counter() - start_time)
        self._update_status(localization)

    def _update_status(self, localization: Localization) -> None:
        sources = set(localization.range_sources)
        if sources:
            self._range_sources = ", ".join(sorted(sources))
        if sources == {RangeSource.NONE}:
            missing = "range" if localization.scene.model else "bearing"
            self._warning = f"Detections get no {missing}: {localization.errors[0]}"
        elif sources or localization.scene.model:
            self._warning = ""


def main() -> None:
    """Run the node in its own process."""
    run_node_process(LocalizerNode, sends_images=False)


if __name__ == "__main__":
    main()
