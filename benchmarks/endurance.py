"""Runs all nodes for an hour while the camera restarts, changes its mode and sends corrupt frames."""

import argparse
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.footage import read_footage
from benchmarks.harness import CameraStream, Harness, initialize_ros
from benchmarks.table import print_row
from uw_debris_perception import Detector, load_survey
from uw_debris_perception.io.encodings import build_image_message, build_jpeg_message
from uw_debris_perception.io.messages import serialize_message
from uw_debris_perception.nodes.launch_settings import LaunchSettings

# More input shapes than the runtime keeps compiled.
MODES = [
    ((1280, 720), "bgr8"),
    ((640, 480), "mono8"),
    ((1920, 1080), "jpeg"),
    ((480, 854), "rgb8"),
    ((720, 480), "jpeg"),
    ((640, 640), "bgra8"),
]
COLOR_CONVERSIONS = {"mono8": cv2.COLOR_BGR2GRAY, "rgb8": cv2.COLOR_BGR2RGB, "bgra8": cv2.COLOR_BGR2BGRA}
MODE_SECONDS = 15
RESTART_SECONDS = 3
LOOP_SECONDS = 5


def create_stream(clip: Path, size: tuple[int, int], encoding: str, rate: int) -> CameraStream:
    """Return a loop whose last 40 % is black, so that each pass adds items, and whose last frame is truncated."""
    messages = []
    frame_count = LOOP_SECONDS * rate
    for index, frame in enumerate(read_footage(clip, size, frame_count)):
        image = frame.image if index < 0.6 * frame_count else np.zeros_like(frame.image)
        message = (build_jpeg_message if encoding == "jpeg" else build_image_message)(replace(frame, image=image))
        if encoding in COLOR_CONVERSIONS:
            image = cv2.cvtColor(image, COLOR_CONVERSIONS[encoding])
            message = replace(message, encoding=encoding, step=image[0].size, data=image.ravel())
        messages.append(replace(message, data=message.data[:100]) if index == frame_count - 1 else message)
    return CameraStream([serialize_message(message) for message in messages], encoding == "jpeg")


def time_reference_load(detector: Detector) -> list[float]:
    """Time a fixed inference outside the nodes, whose changes show the machine's own drift."""
    image = np.full((360, 640, 3), 128, np.uint8)
    durations = []
    for _ in range(10):
        time.sleep(0.05)
        start_time = time.perf_counter()
        detector.detect(image)
        durations.append(time.perf_counter() - start_time)
    return durations


def run_round(harness: Harness, streams: list[CameraStream], rate: int, reference: Detector) -> dict[str, float]:
    latencies = []
    reference_durations = []
    memory_samples = []
    for stream in streams:
        reference_durations += time_reference_load(reference)
        harness.restart_camera(RESTART_SECONDS)
        harness.warm_up(stream)
        latencies += harness.measure_stream(stream, rate, MODE_SECONDS).latencies
        if harness.process.poll() is not None:
            sys.exit("the container has exited")
        memory_samples.append(harness.memory_mb)
    return {
        "results": len(latencies),
        "p50 ms": 1000 * float(np.median(latencies)),
        "reference ms": 1000 * float(np.median(reference_durations)),
        "normalized latency": float(np.median(latencies) / np.median(reference_durations)),
        "memory MB": float(np.mean(memory_samples)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="real footage that shows litter")
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--rate", type=int, default=30, help="the camera's frame rate")
    options = parser.parse_args()
    streams = [create_stream(options.clip, size, encoding, options.rate) for size, encoding in MODES]
    reference = Detector()
    rounds: list[dict[str, float]] = []
    with tempfile.TemporaryDirectory() as directory:
        initialize_ros(Path(directory))
        surveys_directory = Path(directory, "surveys")
        settings = LaunchSettings(enhance=True, localize=True, survey=True, output_dir=str(surveys_directory))
        with Harness.launch(settings, track_seconds=1.0, sync_timeout=0.0) as harness:
            deadline = time.monotonic() + 60 * options.minutes
            while time.monotonic() < deadline or len(rounds) < 3:
                rounds.append(run_round(harness, streams, options.rate, reference))
                values = rounds[-1] | {"items": len(load_survey(next(surveys_directory.iterdir())).items)}
                print(f"Round {len(rounds)}:", *(f"{key} {value:.5g}," for key, value in values.items()), flush=True)
    # The first round warms up. The medians of the first and last third of the rest are compared.
    count = max((len(rounds) - 1) // 3, 1)
    for key in rounds[0]:
        thirds = {"last third": rounds[-count:], "first third": rounds[1 : 1 + count]}
        print_row(key, {name: float(np.median([each[key] for each in third])) for name, third in thirds.items()})


if __name__ == "__main__":
    main()
