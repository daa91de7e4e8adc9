"""The base class of the nodes that run a network on the camera's newest frame."""

import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

import numpy as np

from uw_debris_perception.core.frame import Frame
from uw_debris_perception.nodes.camera_input import CameraInput, ReceivedMessage
from uw_debris_perception.nodes.health import OK, Health, RateMonitor
from uw_debris_perception.nodes.managed import ManagedNode
from uw_debris_perception.nodes.settings import FrameNodeSettings
from uw_debris_perception.nodes.worker import Worker
from uw_debris_perception.perception.detector import Detector
from uw_debris_perception.perception.enhancer import Enhancer

_MAX_VIDEO_PACKETS = 600

# A camera message, or a function that processes a frame that is already decoded.
type _Task = ReceivedMessage | Callable[[], None]


class FrameNode[S: FrameNodeSettings](ManagedNode[S]):
    """Calls `process_frame` on a worker thread with the newest frame, and skips older ones."""

    def process_frame(self, frame: Frame) -> None:
        """Run the network and publish its result."""
        raise NotImplementedError

    def poll_camera(self) -> Health:
        """Update the camera subscription, and return the node's health."""
        return self.camera.poll() or Health(OK, "Running")

    def warm_up_network(self, network: Detector | Enhancer) -> None:
        """Compile `network` for a 16:9 frame, which also proves that it runs, and record it for the diagnostics."""
        network(np.zeros((9, 16, 3), np.uint8))
        self._network_values: dict[str, object] = {"runtime": network.runtime.name, "model": network.model.description}
        self.get_logger().info(f"Running {network.model.description} with {network.runtime.name}")
        if network.runtime.warning:
            self.get_logger().warning(network.runtime.warning)

    def activate(self, resources: ExitStack) -> None:
        """Start the worker and subscribe to the camera."""
        self._latencies = RateMonitor()
        self._skipped_video_frame_count = 0
        self._worker = self.add_worker(resources, Worker(self._run_tasks, _MAX_VIDEO_PACKETS, self._get_min_interval))
        self.camera = resources.enter_context(closing(CameraInput(self, self._on_camera_message)))
        self.poll_camera()

    def get_diagnostics(self) -> tuple[Health, dict[str, object]]:
        """Return the camera's health, and the rates, latency and model."""
        values = {
            "output_rate_hz": self._latencies.rate,
            "latency_ms": round(1000 * statistics.median(self._latencies.get_recent_values() or [0]), 1),
            "skipped_frames": self._worker.skipped_count + self._skipped_video_frame_count,
        }
        return self.poll_camera(), self.camera.get_statistics() | values | self._network_values

    def submit_frame_task(self, process: Callable[[], None]) -> None:
        """Have the worker call `process` in place of a camera message, unless a newer frame arrives first."""
        self.camera.received_frames.add()
        self._worker.submit(partial(self._run_timed, process, time.monotonic()), supersedes=True)

    def _on_camera_message(self, received: ReceivedMessage) -> None:
        self._worker.submit(received, supersedes=not received.is_video)

    def _get_min_interval(self) -> float:
        return 1 / self.settings.max_rate if self.settings.max_rate else 0.0

    def _run_tasks(self, tasks: list[_Task]) -> None:
        newest_task = None
        for task in tasks:  # There are several only for video, where every packet must be decoded.
            if not isinstance(task, ReceivedMessage):
                newest_task = task
                continue
            for frame in self.camera.decode(task):
                self._skipped_video_frame_count += newest_task is not None
                newest_task = partial(self._run_timed, partial(self.process_frame, frame), task.received_time)
        if newest_task:
            newest_task()

    def _run_timed(self, process: Callable[[], None], received_time: float) -> None:
        process()
        self._latencies.add(time.monotonic() - received_time)
