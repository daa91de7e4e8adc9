"""Frame rate, latency, memory and start-up time through ROS, interleaved with the baselines."""

import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.harness import CameraStream, Harness, Measurement, create_stream
from benchmarks.table import print_row
from uw_debris_perception.nodes.launch_settings import LaunchSettings

HD = (1280, 720)
FULL_HD = (1920, 1080)


class LiveBenchmark:
    """Each graph runs for `seconds` in each of `round_count` rounds."""

    def __init__(self, clip: Path, seconds: float, round_count: int) -> None:
        self._clip = clip
        self._seconds = seconds
        self._round_count = round_count
        self._stream = create_stream(clip, HD)

    def compare_with_baselines(self, model_files: Mapping[str, Path], input_size: int) -> None:
        with ExitStack() as stack:
            harnesses = {}
            startup_seconds = {}
            for name in ("ours", *model_files):
                if name in model_files:
                    harness = Harness("-m", "benchmarks.peer_node", name, str(model_files[name]), str(input_size))
                else:
                    harness = Harness.launch(LaunchSettings(), input_size=input_size, camera_timeout=0.5)
                harnesses[name] = stack.enter_context(harness)
                startup_seconds[name] = harness.warm_up(self._stream)
            rates = {}
            for name, measurements in self._run_rounds(harnesses, self._stream, 100).items():
                rates[name] = float(np.mean([len(each.latencies) / each.duration for each in measurements]))
            print_row(f"{input_size} px, 720p raw at 100 Hz: frames/s", rates)
            print_row("Memory, MB", {name: harness.memory_mb for name, harness in harnesses.items()})
            print_row("Start to first detection, s", startup_seconds)
            pair = {name: harnesses[name] for name in ("ours", "A")}
            self._print_latencies("720p raw", pair, self._stream)
            self._print_latencies("1080p JPEG", pair, create_stream(self._clip, FULL_HD, is_jpeg=True))

    def measure_enhancer(self) -> None:
        with Harness.launch(LaunchSettings(enhance=True)) as enhanced, Harness.launch(LaunchSettings()) as plain:
            # At 15 Hz no frame waits for the previous one.
            self._print_latencies("720p raw", {"enhanced": enhanced, "plain": plain}, self._stream, rate=15)

    def measure_full_graph(self) -> None:
        with tempfile.TemporaryDirectory() as directory:
            settings = LaunchSettings(localize=True, survey=True, output_dir=directory)
            with Harness.launch(settings) as harness:
                (measurements,) = self._run_rounds({"": harness}, self._stream, 30).values()
        title = "Localize and survey, 720p at 30 Hz"
        result_count = sum(len(each.latencies) for each in measurements)
        published_count = sum(each.published_count for each in measurements)
        print_row(f"{title}: frames", {"localized": result_count, "published": published_count})
        print_row(f"{title}: load", {"cores": float(np.mean([each.cpu_load for each in measurements]))})

    def _print_latencies(self, title: str, harnesses: dict[str, Harness], stream: CameraStream, rate: int = 30) -> None:
        results = self._run_rounds(harnesses, stream, rate)
        latencies = {name: np.concatenate([each.latencies for each in rounds]) for name, rounds in results.items()}
        for percentile in (50, 95):
            values = {name: 1000 * float(np.percentile(each, percentile)) for name, each in latencies.items()}
            print_row(f"{title} at {rate} Hz: p{percentile} latency, ms", values)

    def _run_rounds(
        self, harnesses: dict[str, Harness], stream: CameraStream, rate: float
    ) -> dict[str, list[Measurement]]:
        for harness in harnesses.values():  # No start-up may overlap another graph's round.
            harness.warm_up(stream)
        results: dict[str, list[Measurement]] = {name: [] for name in harnesses}
        for _ in range(self._round_count):
            for name, harness in harnesses.items():
                time.sleep(0.3)
                results[name].append(harness.measure_stream(stream, rate, self._seconds))
        return results
