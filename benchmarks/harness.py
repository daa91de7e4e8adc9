"""Publishes a camera and navigation to a node graph over real DDS, and measures the latency of its output."""

import os
import struct
import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import count, cycle, islice
from pathlib import Path
from typing import NamedTuple

import psutil
import rclpy
from composition_interfaces.srv import LoadNode
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.publisher import Publisher

from benchmarks.footage import read_footage
from uw_debris_perception.core.memory import configure_allocator
from uw_debris_perception.io import messages
from uw_debris_perception.io.dds_transport import PROFILE_VARIABLE, build_large_image_profile, remove_abandoned_segments
from uw_debris_perception.io.encodings import build_image_message, build_jpeg_message
from uw_debris_perception.io.messages import SECOND, build_header, build_message, build_xyz, serialize_message
from uw_debris_perception.nodes.executor import NodeExecutor
from uw_debris_perception.nodes.launch_plan import build_launch_plan
from uw_debris_perception.nodes.launch_settings import LaunchSettings
from uw_debris_perception.nodes.managed import get_message_class
from uw_debris_perception.nodes.settings import NODE_SETTINGS

# A header's stamp follows the four bytes of the CDR encapsulation.
_STAMP = struct.Struct("<iI")
_namespace_indices = count()
_GEOMETRY = {"mounting": "0,0,0,0,45,0", "field_of_view": 80.0}


class CameraStream(NamedTuple):
    """Serialized camera messages, to be published in a loop."""

    messages: list[bytes]
    is_jpeg: bool


class Measurement(NamedTuple):
    """The seconds from each stamp to its result, the frames published meanwhile, and the nodes' load in cores."""

    latencies: list[float]
    published_count: int
    duration: float
    cpu_load: float


def create_stream(clip: Path, size: tuple[int, int], is_jpeg: bool = False) -> CameraStream:
    build = build_jpeg_message if is_jpeg else build_image_message
    return CameraStream([serialize_message(build(frame)) for frame in read_footage(clip, size, 30)], is_jpeg)


def initialize_ros(temporary_directory: Path) -> None:
    """Initialize rclpy, and give every process, the baselines included, the large-image profile."""
    remove_abandoned_segments()
    configure_allocator(256)  # Page faults in the camera would count as the nodes' latency.
    profile_path = temporary_directory / "profile.xml"
    profile_path.write_text(build_large_image_profile())
    os.environ[PROFILE_VARIABLE] = str(profile_path)
    rclpy.init()


class Harness(ExitStack):
    """One node process in its own namespace. `arguments` are Python's, and the latency is that of `topic`."""

    def __init__(self, *arguments: str, topic: str = "detections", message_type: str = messages.DETECTIONS) -> None:
        super().__init__()
        self._node = Node("camera", namespace=f"/benchmark_{os.getpid()}_{next(_namespace_indices)}")
        self._latencies: list[float] = []
        self._node.create_subscription(get_message_class(message_type), topic, self._on_result, 100, raw=True)
        executor = NodeExecutor(self._node)
        self.callback(executor.thread.join)
        self.callback(executor.stop)
        self._publishers: dict[bool, Publisher] = {}
        self.restart_camera()
        self._start_time = time.monotonic()
        ros_arguments = ["--ros-args", "-r", f"__ns:={self._node.get_namespace()}", "--log-level", "fatal"]
        self.process = self.enter_context(subprocess.Popen([sys.executable, *arguments, *ros_arguments]))
        self.callback(self.process.kill)

    @classmethod
    def launch(cls, settings: LaunchSettings, **parameters: object) -> "Harness":
        """Compose the nodes as `detect.launch.py` does. Each gets those of `parameters` that it has."""
        output = {"topic": "detections_3d", "message_type": messages.ITEMS} if settings.localize else {}
        harness = cls("-m", "uw_debris_perception.nodes.container", **output)
        client = harness._node.create_client(LoadNode, "container/_container/load_node")
        client.wait_for_service()
        for node in build_launch_plan(settings.replace(namespace=harness._node.get_namespace())).nodes:
            values = _GEOMETRY | node.parameters | parameters
            request = LoadNode.Request(
                package_name="uw_debris_perception",
                plugin_name=node.name,
                node_namespace=node.namespace,
                remap_rules=[f"{name}:={target}" for name, target in node.remappings.items()],
                parameters=[
                    Parameter(name, value=value).to_parameter_msg()
                    for name, value in values.items()
                    if name in NODE_SETTINGS[node.name].model_fields
                ],
            )
            if not (response := client.call(request)).success:
                raise RuntimeError(response.error_message)
        if settings.localize or settings.survey:
            harness._publish_navigation()
        return harness

    @property
    def memory_mb(self) -> float:
        return psutil.Process(self.process.pid).memory_info().rss / 1e6

    def restart_camera(self, pause_seconds: float = 0) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)
        time.sleep(pause_seconds)
        self._publishers = {
            False: self._node.create_publisher(get_message_class(messages.IMAGE), "image_raw", 1),
            True: self._node.create_publisher(get_message_class(messages.COMPRESSED_IMAGE), "image_raw/compressed", 1),
        }

    def warm_up(self, stream: CameraStream) -> float:
        """Publish until there is a result, and return the seconds since the process was started."""
        self._latencies.clear()
        for message in islice(cycle(stream.messages), 2000):
            if self._latencies:
                return time.monotonic() - self._start_time
            if self._publishers[stream.is_jpeg].get_subscription_count():
                self._publish_image(message, stream.is_jpeg)
            time.sleep(0.05)
        raise TimeoutError("the nodes published no result")

    def measure_stream(self, stream: CameraStream, rate: float, seconds: float) -> Measurement:
        """Publish at `rate` for `seconds`, after half a second that is not measured."""
        process = psutil.Process(self.process.pid)
        start_time = time.monotonic()
        first_index = round(rate / 2)
        frame_count = round(rate * seconds)
        for index, message in zip(range(first_index + frame_count + 1), cycle(stream.messages)):
            time.sleep(max(start_time + index / rate - time.monotonic(), 0))
            if index == first_index:
                self._latencies.clear()
                process.cpu_percent()
            self._publish_image(message, stream.is_jpeg)
        duration = time.monotonic() - start_time - first_index / rate
        return Measurement(list(self._latencies), frame_count, duration, process.cpu_percent() / 100)

    def _publish_image(self, message: bytes, is_jpeg: bool) -> None:
        stamp = _STAMP.pack(*divmod(time.time_ns(), SECOND))
        self._publishers[is_jpeg].publish(b"".join([message[:4], stamp, memoryview(message)[12:]]))

    def _publish_navigation(self) -> None:
        """Simulate a vehicle that moves straight ahead at 0.3 m/s, 2 m above the bed."""
        odometry_publisher = self._node.create_publisher(get_message_class(messages.ODOMETRY), "odom", 10)
        range_publisher = self._node.create_publisher(get_message_class(messages.RANGE), "range", 10)

        def publish_messages() -> None:
            position = build_xyz((0.3 * (time.monotonic() - self._start_time), 0, 0))
            pose = {"pose": {"position": position, "orientation": build_xyz((0, 0, 0, 1))}}
            header = build_header(time.time_ns(), "odom")
            odometry = build_message(messages.ODOMETRY, header=header, child_frame_id="base_link", pose=pose)
            odometry_publisher.publish(serialize_message(odometry))
            header = build_header(time.time_ns(), "altimeter")
            range_publisher.publish(serialize_message(build_message(messages.RANGE, header=header, range=2.0)))

        self._node.create_timer(0.05, publish_messages)

    def _on_result(self, data: bytes) -> None:
        seconds, nanoseconds = _STAMP.unpack_from(data, 4)
        self._latencies.append(time.time() - seconds - nanoseconds / SECOND)
