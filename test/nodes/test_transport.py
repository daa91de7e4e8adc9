import os
import sys
from pathlib import Path

import pytest

from uw_debris_perception.io import messages
from uw_debris_perception.io.dds_transport import PROFILE_VARIABLE, build_large_image_profile, use_large_image_profile

from support.ros import BEST_EFFORT, wait_until
from support.scenes import create_scene
from support.video import write_video

fast_dds_only = pytest.mark.skipif(
    "fastrtps" not in os.environ.get("RMW_IMPLEMENTATION", "fastrtps"), reason="requires Fast DDS"
)

CAMERA = """
import array, rclpy, sys, time
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image
rclpy.init()
publisher = rclpy.create_node("camera").create_publisher(Image, sys.argv[1], qos_profile_sensor_data)
for width in [64, 1920] * 1000:
    height = width * 9 // 16
    data = array.array("B", bytes(3 * width * height))
    publisher.publish(Image(width=width, height=height, step=3 * width, encoding="bgr8", data=data))
    time.sleep(0.05)
"""


def test_full_hd_reaches_a_best_effort_subscriber(harness, tmp_path):
    images = harness.subscribe(messages.IMAGE, "image_raw", BEST_EFFORT)
    assert (
        harness.start_node("player", source=write_video(tmp_path / "hd.mp4", [create_scene(1920, 1080)[0]] * 15)).wait(
            90
        )
        == 0
    )
    assert len(images) >= 13


@fast_dds_only
def test_the_diagnostics_name_the_profile_that_stops_frame_loss(harness, uw_debris, tmp_path):
    harness.start_node("detector", input_size=64)
    camera = harness.start_process(sys.executable, "-c", CAMERA, f"{harness.namespace}/image_raw")
    harness.wait_for_diagnostics(
        lambda level, message, _: level == 1 and "being lost" in message and PROFILE_VARIABLE in message
    )
    camera.terminate()
    (tmp_path / "large_images.xml").write_text(uw_debris("dds-profile").out)
    harness.start_process(
        "env",
        f"{PROFILE_VARIABLE}={tmp_path}/large_images.xml",
        sys.executable,
        "-c",
        CAMERA,
        f"{harness.namespace}/image_raw",
    )
    harness.wait_for_diagnostics(lambda level, _, values: level == 0 and float(values["input_rate_hz"]) > 5)


def list_large_segments():
    return {path for path in Path("/dev/shm").glob("fast*") if path.exists() and path.stat().st_size > 4 << 20}


@fast_dds_only
def test_a_terminated_node_removes_its_segment(harness):
    before = list_large_segments()
    process = harness.start_node("enhancer")
    harness.wait_for_diagnostics(lambda _, message, __: "Idle" in message, "enhancer")
    assert list_large_segments() - before
    process.terminate()
    process.wait()
    assert not list_large_segments() - before


@fast_dds_only
def test_segments_of_killed_nodes_do_not_accumulate(harness):
    before = list_large_segments()
    for number in range(3):
        process = harness.start_node("enhancer", remap=[f"__node:=killed{number}"], autostart=False)
        harness.wait_for_diagnostics(lambda *_: True, f"killed{number}")
        process.kill()
        process.wait()
    assert len(list_large_segments() - before) == 1


@fast_dds_only
def test_an_incomplete_port_of_a_killed_process_is_removed(harness):
    port = Path("/dev/shm/fastrtps_port1")  # No participant uses this number, so no other program can be hung by it.
    port.touch()
    harness.callback(port.unlink, missing_ok=True)
    harness.start_node("container")
    wait_until(lambda: not port.exists())


def test_a_users_own_profile_is_not_replaced(monkeypatch):
    monkeypatch.setenv(PROFILE_VARIABLE, "mine.xml")
    with use_large_image_profile():
        assert os.environ[PROFILE_VARIABLE] == "mine.xml"


@pytest.mark.parametrize(
    ("variables", "adds_udp"),
    [
        ({}, True),
        ({"ROS_LOCALHOST_ONLY": "1"}, False),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, False),
    ],
)
def test_the_profile_never_widens_discovery(monkeypatch, variables, adds_udp):
    monkeypatch.setattr(os, "environ", variables)
    assert ("udp</transport_id></userTransports>" in build_large_image_profile()) == adds_udp
