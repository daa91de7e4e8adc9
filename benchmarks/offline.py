"""Times whole commands, start-up included: against `yolo predict`, and on inputs of ten times the length."""

import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.footage import read_footage
from benchmarks.table import print_row
from uw_debris_perception.io.bags.writer import open_bag_writer
from uw_debris_perception.io.encodings import build_jpeg_message
from uw_debris_perception.io.video_writer import VideoWriter
from uw_debris_perception.runtimes.model import Model

DIVE_SECONDS = (120, 12)


class Measurement(NamedTuple):
    seconds: float
    peak_megabytes: float


def measure_command(*command: object) -> Measurement:
    start_time = time.monotonic()
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak_bytes = 0
    while process.poll() is None:  # The kernel's own peak would start from this process's size.
        peak_bytes = max(peak_bytes, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Measurement(time.monotonic() - start_time, peak_bytes / 1e6)


def measure_uw_debris(*arguments: object) -> Measurement:
    with tempfile.TemporaryDirectory() as directory:
        return measure_command("uw-debris", *arguments, "--out", Path(directory, "output"))


def write_inputs(clip: Path, frame_count: int, directory: Path) -> dict[str, Path]:
    """Write the same 1080p frames as H.264, as JPEG files, and as a bag of those JPEGs."""
    inputs = {"video": directory / "hd.mp4", "directory": directory / "hd", "bag": directory / "hd_bag"}
    inputs["directory"].mkdir()
    with closing(VideoWriter(inputs["video"])) as video_writer, open_bag_writer(inputs["bag"]) as write_message:
        for frame in read_footage(clip, (1920, 1080), frame_count):
            video_writer.write(frame)
            message = build_jpeg_message(frame)
            write_message("/camera/compressed", frame.stamp_ns, message)
            (inputs["directory"] / f"{frame.stamp_ns}.jpg").write_bytes(message.data.tobytes())
    return inputs


def compare_with_yolo(inputs: dict[str, Path], weights: Path, input_size: int, frame_count: int, rounds: int) -> None:
    """Print the median frame rates of interleaved rounds."""
    options = f"model={weights}", f"imgsz={input_size}", f"conf={Model.open().confidence}", "iou=0.5", "save=False"
    measurements = defaultdict(list)
    for _ in range(rounds):
        for name, path in inputs.items():
            if name != "bag":
                measurements["yolo", name].append(
                    measure_command("yolo", "detect", "predict", f"source={path}", *options)
                )
            measurements["detect", name].append(measure_uw_debris("detect", path, "--input-size", input_size))
        measurements["survey", "video"].append(measure_uw_debris("survey", inputs["video"], "--input-size", input_size))
    rates = {
        key: frame_count / statistics.median(each.seconds for each in values) for key, values in measurements.items()
    }
    rates["yolo", "bag"] = rates["yolo", "directory"]  # It cannot read bags, and the JPEGs are the same.
    for name in inputs:
        title = f"{input_size} px, detect on a 1080p {name}: frames/s"
        print_row(title, {"detect": rates["detect", name], "yolo predict": rates["yolo", name]})
    print_row("The same video: frames/s", {command: rates[command, "video"] for command in ("survey", "detect")})


def measure_scaling(directory: Path) -> None:
    """Print the time and memory for a long and a short simulated dive."""
    dives = {f"{seconds} s": directory / f"dive_{seconds}" for seconds in DIVE_SECONDS}
    for seconds, path in zip(DIVE_SECONDS, dives.values(), strict=True):
        measure_command("uw-debris", "simulate", "--seconds", seconds, "--out", path)
    for command in ("detect", "survey"):
        results = {name: measure_uw_debris(command, path) for name, path in dives.items()}
        print_row(f"{command} on a dive: s", {name: each.seconds for name, each in results.items()})
        print_row(f"{command} on a dive: MB", {name: each.peak_megabytes for name, each in results.items()})
    *_, (name, short_dive) = dives.items()
    evaluation = measure_uw_debris("evaluate", short_dive, "--labels", "/truth/labels")
    print_row("evaluate with a report: s", {name: evaluation.seconds})
    print_row("--help: s", {"uw-debris": measure_command("uw-debris", "--help").seconds})
