"""The real `ros2` command, against the package as colcon built it."""

import os
import re
import shutil
import signal
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

from uw_debris_perception.io import messages
from uw_debris_perception.io.detection_messages import parse_detections_message

from support.ros import wait_until
from support.scenes import build_raw_message, contains_box, create_scene
from support.video import write_video

pytestmark = pytest.mark.skipif(find_spec("launch_ros") is None, reason="needs launch_ros")

LAUNCH = ["ros2", "launch", "uw_debris_perception", "detect.launch.py"]


@pytest.fixture(autouse=True)
def install_package(request, monkeypatch):
    if subprocess.run(["ros2", "pkg", "prefix", "uw_debris_perception"], capture_output=True).returncode:
        # Outside a workspace, install the launch file and the executables as a wheel would.
        prefix, root = request.getfixturevalue("tmp_path") / "prefix", request.config.rootpath
        share = prefix / "share/uw_debris_perception"
        for name in ("launch", "config"):
            shutil.copytree(root / name, share / name)
        shutil.copytree(root / "resource", prefix / "share/ament_index/resource_index/packages")
        shutil.copytree(root / "libexec", prefix / "lib/uw_debris_perception")
        (prefix / "bin").symlink_to(Path(shutil.which("uw-debris-node")).parent)
        monkeypatch.setenv("AMENT_PREFIX_PATH", str(prefix), prepend=":")


def run_ros2(*arguments):
    command = ["ros2", *arguments[:2], "--no-daemon", "--spin-time", "3", *arguments[2:]]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=90).stdout


@pytest.mark.parametrize("enhance", ["false", "true"])
@pytest.mark.parametrize("composed", ["false", "true"])
def test_a_source_gives_detections_and_the_launch_exits_at_its_end(harness, tmp_path, enhance, composed):
    results = harness.subscribe(messages.DETECTIONS, "detections")
    video = write_video(tmp_path / "dive: 007.mp4", [create_scene()[0]] * 20)
    launch = harness.start_process(
        *LAUNCH,
        f"source:={video}",
        f"namespace:={harness.namespace}",
        f"enhance:={enhance}",
        f"use_composition:={composed}",
    )
    assert launch.wait(120) == 0
    assert contains_box(parse_detections_message(results[-1]), create_scene()[1])
    log = launch.log.read_text()
    assert ("ERROR" in log, "enhancer" in log, "container" in log) == (False, enhance == "true", composed == "true")


def test_two_cameras_are_detected_and_localized_in_one_container(harness, tmp_path):
    topics = {name: f"{harness.namespace}/rov/{name}/image_raw" for name in ("front", "down")}
    (tmp_path / "mine.yaml").write_text("surveyor:\n  ros__parameters:\n    field_of_view: 80\n")
    arguments = [
        f"image_topic:={','.join(topics.values())}",
        f"namespace:={harness.namespace}",
        f"output_dir:={tmp_path}",
    ]
    harness.start_process(*LAUNCH, *arguments, f"params_file:={tmp_path}/mine.yaml", "localize:=true", "survey:=true")
    for name, topic in topics.items():
        bearings = harness.subscribe("geometry_msgs/msg/PoseArray", f"{name}/bearings")
        camera = harness.create_publisher(topic=topic)
        message = build_raw_message(create_scene()[0])
        wait_until(lambda: harness.publish_and_wait(camera, bearings, message).poses)  # noqa: B023
    assert harness.get_state("surveyor") == "active"


def test_a_bad_source_fails_the_launch(harness):
    launch = harness.start_process(*LAUNCH, "source:=nowhere.mp4", f"namespace:={harness.namespace}")
    assert launch.wait(120) != 0
    assert "nowhere.mp4 does not exist" in launch.log.read_text()


def test_a_live_topic_a_parameter_file_and_a_node_that_respawns(harness, tmp_path):
    (tmp_path / "mine.yaml").write_text("detector:\n  ros__parameters:\n    confidence: 1\n")
    topic, results = f"{harness.namespace}/front/image", harness.subscribe(messages.DETECTIONS, "detections")
    arguments = [f"image_topic:={topic}", f"params_file:={tmp_path}/mine.yaml", f"namespace:={harness.namespace}"]
    launch, camera = (
        harness.start_process(*LAUNCH, *arguments, "use_respawn:=true"),
        harness.create_publisher(topic=topic),
    )
    assert harness.publish_and_wait(camera, results, build_raw_message(create_scene()[0])).detections == []
    os.kill(int(re.search(r"pid \[(\d+)\]", launch.log.read_text())[1]), signal.SIGKILL)
    wait_until(lambda: launch.log.read_text().count("Running built-in model") == 2, 60)
    assert harness.publish_and_wait(camera, results, build_raw_message(create_scene()[0])).detections == []


UPSTREAM_CONTAINER = """
from launch import LaunchDescription
from launch_ros.actions import ComposableNodeContainer
from launch_ros.descriptions import ComposableNode

def generate_launch_description():
    options = dict(package="uw_debris_perception", namespace="{namespace}")
    nodes = [
        ComposableNode(plugin="uw_debris_perception::" + name, parameters=[dict(autostart=False)], **options)
        for name in ("Enhancer", "Player", "Surveyor")
    ]
    box = ComposableNodeContainer(name="box", executable="container", composable_node_descriptions=nodes, **options)
    return LaunchDescription([box])
"""


def test_upstreams_container_action_and_commands_drive_the_nodes(harness, tmp_path):
    (tmp_path / "box.launch.py").write_text(UPSTREAM_CONTAINER.format(namespace=harness.namespace))
    launch = harness.start_process("ros2", "launch", tmp_path / "box.launch.py")
    box = f"{harness.namespace}/box"
    detector = f"{harness.namespace}/detector"
    wait_until(lambda: launch.log.read_text().count("Loaded node") == 3, 60)
    plugin = [
        "uw_debris_perception",
        "uw_debris_perception::Detector",
        "--node-namespace",
        harness.namespace,
        "-p",
        "autostart:=false",
    ]
    assert "Loaded component 4" in run_ros2("component", "load", box, *plugin)
    assert f"4  {detector}" in run_ros2("component", "list", box)
    assert "successful" in run_ros2("lifecycle", "set", detector, "configure")
    assert "inactive" in run_ros2("lifecycle", "get", detector)
    assert "Unloaded component 4" in run_ros2("component", "unload", box, "4")
