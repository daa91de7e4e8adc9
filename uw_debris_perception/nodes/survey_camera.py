"""The surveyor's subscriptions for one camera."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from rclpy.qos import QoSProfile

from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.io import messages
from uw_debris_perception.io.detection_messages import parse_detections_message
from uw_debris_perception.io.messages import Message, deserialize_message, get_stamp_and_frame_id
from uw_debris_perception.nodes.camera_input import CameraInput, ReceivedMessage
from uw_debris_perception.nodes.health import WARN, Health, RateMonitor
from uw_debris_perception.nodes.managed import LATCHED, ManagedNode
from uw_debris_perception.nodes.settings import SurveyorNodeSettings
from uw_debris_perception.nodes.time_synchronizer import TimeSynchronizer
from uw_debris_perception.nodes.worker import Worker
from uw_debris_perception.survey.events import Observation, Provenance, SurveyEvent, TrackerRestart

# Work for the surveyor's thread, which results in events.
type Task = Callable[[], Iterable[SurveyEvent]]

_DETECTIONS_QOS = QoSProfile(depth=100)
MAX_IMAGE_BACKLOG = 100  # Behind a slow disk, images are dropped before they fill the memory.


class SurveyCamera:
    """Subscribes to a camera's images and detections, and converts them to events on `worker`'s thread.

    Args:
        node: The surveyor.
        resources: Owns the subscriptions.
        worker: Receives a task for each message.
        name: The sub-namespace of the topics, or empty.

    Attributes:
        last_observation_time: When the last frame was passed on, by the monotonic clock.
    """

    def __init__(
        self, node: ManagedNode[SurveyorNodeSettings], resources: ExitStack, worker: Worker[Task], name: str
    ) -> None:
        self.last_observation_time = time.monotonic()
        self._node = node
        self._worker = worker
        self._name = name
        self._prefix = f"{name}/" if name else ""
        self._class_table = ClassTable(Path(node.settings.classes).expanduser() if node.settings.classes else None)
        self._observations = RateMonitor()
        self._images = resources.enter_context(closing(CameraInput(node, self._on_image, f"{self._prefix}image_raw")))
        self._synchronizer = TimeSynchronizer(self._images, name)
        subscriptions: list[tuple[str, str, QoSProfile, Callable[[Message], Iterable[SurveyEvent]]]] = [
            ("detections", messages.DETECTIONS, _DETECTIONS_QOS, self._convert_detections),
            ("label_info", messages.LABEL_INFO, LATCHED, self._convert_label_info),
            ("vision_info", messages.VISION_INFO, LATCHED, self._convert_vision_info),
        ]
        for topic, message_type, qos, convert in subscriptions:
            callback = partial(self._on_message, message_type, convert)
            node.add_subscription(resources, message_type, self._prefix + topic, callback, qos)

    def poll(self) -> Health | None:
        """Update the image subscriptions, and return the camera's problem, if any."""
        health = self._images.poll()
        if not health and time.monotonic() - self.last_observation_time > 2 * self._node.settings.camera_timeout:
            return Health(WARN, f"Nothing arrives on {self._node.resolve_topic_name(f'{self._prefix}detections')}")
        return health

    def get_statistics(self) -> dict[str, object]:
        """Return the diagnostic values, with the camera's name as a prefix."""
        statistics = self._images.get_statistics() | {"detection_rate_hz": self._observations.rate}
        return {self._prefix + key: value for key, value in statistics.items()}

    def pop_observations(self, force: bool = False) -> Iterator[Observation]:
        """Yield the frames whose image has arrived or timed out, or all of them if `force`."""
        for observation in self._synchronizer.pop_observations(force):
            self._observations.add()
            self.last_observation_time = time.monotonic()
            yield observation

    def _on_image(self, received: ReceivedMessage) -> None:
        if received.is_video or self._worker.backlog < MAX_IMAGE_BACKLOG:
            self._worker.submit(partial(self._convert_image, received))

    def _on_message(self, message_type: str, convert: Callable[[Message], Iterable[SurveyEvent]], data: bytes) -> None:
        self._worker.submit(lambda: convert(deserialize_message(message_type, data)))

    def _convert_image(self, received: ReceivedMessage) -> Iterable[SurveyEvent]:
        self._synchronizer.add_image(received)
        return self.pop_observations()

    def _convert_detections(self, message: Message) -> Iterable[SurveyEvent]:
        detections = parse_detections_message(message, self._class_table)
        self._synchronizer.add_detections(*get_stamp_and_frame_id(message), detections)
        return self.pop_observations()

    def _convert_label_info(self, message: Message) -> Iterable[SurveyEvent]:
        return [Provenance(detector={"confidence": round(message.threshold, 3)})]

    def _convert_vision_info(self, message: Message) -> Iterable[SurveyEvent]:
        """A detector publishes this when it starts, so its track ids may begin again."""
        return [TrackerRestart(self._name), Provenance(detector={"model": message.method})]
