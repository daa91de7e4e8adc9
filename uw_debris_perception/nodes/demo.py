"""`./run demo`: runs the real nodes on a simulated dive or a recording, without `ros2 launch`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from uw_debris_perception.core.errors import InputError, format_error
from uw_debris_perception.io.camera_decoder import CameraDecoder
from uw_debris_perception.io.dds_transport import remove_unfinished_ports
from uw_debris_perception.io.detection_messages import parse_detections_message
from uw_debris_perception.io.discovery import open_recording
from uw_debris_perception.io.messages import COMPRESSED_IMAGE, DETECTIONS, deserialize_message
from uw_debris_perception.io.video_writer import VideoWriter
from uw_debris_perception.nodes.launch_plan import PlannedNode, build_launch_plan
from uw_debris_perception.nodes.launch_settings import LaunchSettings
from uw_debris_perception.nodes.managed import get_message_class
from uw_debris_perception.reporting.outputs import write_outputs
from uw_debris_perception.simulation.dive import Dive
from uw_debris_perception.simulation.recorder import write_bag
from uw_debris_perception.simulation.settings import DiveSettings

_STARTUP_TIMEOUT_SECONDS = 30.0


class Viewer(Node):
    """Prints the detections once a second, and writes the annotated images to `video_writer`."""

    def __init__(self, namespace: str, video_writer: VideoWriter) -> None:
        super().__init__("viewer", namespace=namespace)
        self.frame_count = 0
        self._video_writer = video_writer
        self._decoder = CameraDecoder()
        self._interval_start_time = 0.0
        self._interval_start_count = 1
        self.create_subscription(get_message_class(DETECTIONS), "detections", self._print_detections, 100, raw=True)
        self.create_subscription(
            get_message_class(COMPRESSED_IMAGE), "image_annotated/compressed", self._write_image, 30, raw=True
        )

    def _print_detections(self, data: bytes) -> None:
        now = time.monotonic()
        self.frame_count += 1
        self._interval_start_time = self._interval_start_time or now
        if (elapsed := now - self._interval_start_time) >= 1:
            detections = parse_detections_message(deserialize_message(DETECTIONS, data))
            captions = ", ".join(f"#{each.id} {each.label} {each.score:.2f}" for each in detections)
            rate = (self.frame_count - self._interval_start_count) / elapsed
            print(f"{rate:5.1f} frames/s  {captions or 'no detections'}", flush=True)
            self._interval_start_time = now
            self._interval_start_count = self.frame_count

    def _write_image(self, data: bytes) -> None:
        for frame in self._decoder.decode(deserialize_message(COMPRESSED_IMAGE, data)):
            self._video_writer.write(replace(frame, recorded_ns=time.monotonic_ns()))


def start_node(node: PlannedNode, temporary_directory: Path) -> subprocess.Popen[bytes]:
    """Start a node in its own process."""
    # The player waits until all nodes have started, which is no camera fault.
    parameters = node.parameters | {"camera_timeout": _STARTUP_TIMEOUT_SECONDS}
    parameter_path = temporary_directory / f"{node.name}.yaml"
    parameter_path.write_text(json.dumps({"/**": {"ros__parameters": parameters}}, ensure_ascii=False), "utf-8")
    arguments = ["--ros-args", "--params-file", str(parameter_path), "-r", f"__ns:={node.namespace}"]
    for name, target in node.remappings.items():
        arguments += ["-r", f"{name}:={target}"]
    return subprocess.Popen([sys.executable, "-m", f"{__package__}.{node.name}", *arguments])


def run_nodes(source: Path, output_directory: Path, temporary_directory: Path) -> None:
    """Run the player, the detector and the surveyor until `source` ends or the user interrupts."""
    settings = LaunchSettings(
        source=str(source.resolve()),
        survey=True,
        output_dir=str(output_directory),
        namespace=f"uw_debris_demo_{os.getpid()}",
    )
    plan = build_launch_plan(settings)
    remove_unfinished_ports()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    with ExitStack() as stack:
        stack.callback(rclpy.try_shutdown)
        viewer = Viewer(plan.namespace, stack.enter_context(closing(VideoWriter(output_directory / "annotated.mp4"))))
        processes = [stack.enter_context(start_node(node, temporary_directory)) for node in plan.nodes]
        for process in processes:
            stack.callback(process.terminate)
        with suppress(KeyboardInterrupt):  # The frames processed so far still get a report.
            while all(process.poll() is None for process in processes):
                rclpy.spin_once(viewer, timeout_sec=0.1)
    if not viewer.frame_count:
        raise InputError("the nodes published no detections: see their messages above")


def main() -> None:
    """Run the demo on the command line's input, and write the video and the report under `out`."""
    if len(sys.argv) > 2:
        raise InputError("the demo takes at most one input")
    source = Path(sys.argv[1]) if len(sys.argv) > 1 else None
    if source:
        open_recording(source)
    output_directory = Path("out", time.strftime("demo_%Y-%m-%d_%H-%M-%S"))
    output_directory.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as temporary_directory:
        if not source:
            print("Simulating a dive. For real footage, run: ./run demo YOUR_BAG_OR_VIDEO", flush=True)
            source = Path(temporary_directory, "simulated_dive")
            write_bag(Dive(DiveSettings()), source)
        run_nodes(source, output_directory, Path(temporary_directory))
    (survey_directory,) = (path for path in output_directory.iterdir() if path.is_dir())
    totals = write_outputs({source.name: survey_directory}, output_directory).label_counts
    print(f"\n{totals.total()} item(s) in {source.name}")
    print(f"Video:  {output_directory / 'annotated.mp4'}\nReport: {output_directory / 'report.html'}")


if __name__ == "__main__":
    try:
        main()
    except (InputError, OSError) as error:
        sys.exit(f"error: {format_error(error)}")
