"""Reports the ROS environment and the camera topics."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from uw_debris_perception.cli.checks import Finding, Problem, Result
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.io.dds_transport import LARGE_IMAGE_ADVICE
from uw_debris_perception.io.messages import IMAGE
from uw_debris_perception.io.topic_statistics import ProbeReport, TopicStatistics

_STARTUP_TIMEOUT_SECONDS = 60
_MAX_LOST_FRACTION = 0.05
_DISCOVERY_VARIABLES = (
    "ROS_AUTOMATIC_DISCOVERY_RANGE",
    "ROS_LOCALHOST_ONLY",
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
)


def check_cameras(seconds: float) -> Iterator[Result]:
    """Listen to every camera topic for `seconds`, and report its QoS, rate and losses."""
    if find_spec("rclpy") is None:
        yield Finding("ROS", "not sourced, so only the offline commands are available")
        return
    try:
        report = _run_probe(seconds)
    except InputError as error:
        yield Finding("ROS", "failed")
        yield Problem(
            f"ROS does not start: {error}",
            "Install any package that is named, and use the distro's own Python and NumPy, as the README describes",
        )
        return
    environment = [f"ROS_DOMAIN_ID={os.environ.get('ROS_DOMAIN_ID') or 0}"]
    environment += [f"{name}={value}" for name in _DISCOVERY_VARIABLES if (value := os.environ.get(name))]
    yield Finding("ROS", ", ".join([os.environ.get("ROS_DISTRO", "from wheels"), report.middleware, *environment]))
    if not report.topics:
        yield Problem(
            "No camera topic has a publisher",
            "Start the camera driver with the same ROS_DOMAIN_ID and discovery range (`./run` sets private ones). "
            "A `source` stream or recording needs no topic",
        )
    for statistics in report.topics:
        yield Finding("Camera", _format_statistics(statistics))
        if problem := diagnose_topic(statistics):
            yield problem


def diagnose_topic(statistics: TopicStatistics) -> Problem | None:
    """Return the problem that keeps the detector from receiving all of a topic's frames, if any."""
    topic = statistics.topic
    is_raw = statistics.message_type == IMAGE
    if statistics.error and not statistics.received_count:
        return Problem(f"{topic} cannot be subscribed to", statistics.error)
    if not statistics.received_count:
        fix = "Check that the camera is streaming"
        return Problem(
            f"{topic} has a publisher, but no frames arrive", f"{fix}. {LARGE_IMAGE_ADVICE}" if is_raw else fix
        )
    lost_count = statistics.lost_count or 0
    if lost_count > _MAX_LOST_FRACTION * (message_count := lost_count + statistics.received_count):
        fix = LARGE_IMAGE_ADVICE if is_raw else "Publish reliably, or lower the camera's bit rate"
        return Problem(f"{topic} lost {lost_count} of {message_count} frames", fix)
    if statistics.error and "depth" not in topic.lower():  # Depth images are not the detector's input.
        return Problem(f"{topic} cannot be decoded: {statistics.error}", "Set the driver to bgr8, rgb8, JPEG or H.264")
    return None


def _run_probe(seconds: float) -> ProbeReport:
    """Run the probe in a subprocess, where a middleware that hangs or crashes cannot lose the rest of the report."""
    with tempfile.TemporaryDirectory() as directory:
        report_path = Path(directory, "report.json")
        command = [sys.executable, "-m", "uw_debris_perception.nodes.topic_probe", str(seconds), str(report_path)]
        timeout = _STARTUP_TIMEOUT_SECONDS + 2 * seconds
        try:
            process = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=timeout)
        except subprocess.TimeoutExpired as error:
            raise InputError(f"the middleware did not respond within {timeout:.0f} s") from error
        if not report_path.exists():
            last_lines = process.stderr.strip().splitlines()[-1:] or [f"exit status {process.returncode}"]
            raise InputError(last_lines[0].removeprefix("error: "))
        return ProbeReport.model_validate_json(report_path.read_bytes())


def _format_statistics(statistics: TopicStatistics) -> str:
    message_name = statistics.message_type.rpartition("/")[2]
    size = " {}×{}".format(*statistics.image_size) if statistics.image_size else ""
    losses = "losses unknown" if statistics.lost_count is None else f"{statistics.lost_count} lost"
    calibration = "with" if statistics.has_camera_info else "no"
    return (
        f"{statistics.topic}: {message_name}{size}, {statistics.qos}, {statistics.rate_hz:.1f} Hz, {losses}, "
        f"{calibration} camera_info"
    )
