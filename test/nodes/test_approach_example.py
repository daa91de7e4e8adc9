"""The example controller in a closed loop: simulator → detector → localizer → controller → simulator."""

import math
import sys
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from scipy.spatial.transform import Rotation

from uw_debris_perception.geometry.camera_pose import OPTICAL_ROTATION
from uw_debris_perception.io import messages
from uw_debris_perception.io.depth import build_depth_message
from uw_debris_perception.io.messages import serialize_message
from uw_debris_perception.nodes.detector import DetectorNode
from uw_debris_perception.nodes.localizer import LocalizerNode
from uw_debris_perception.simulation.dive import FIRST_CAMERA, Dive
from uw_debris_perception.simulation.sensors import build_camera_info
from uw_debris_perception.simulation.settings import DiveSettings
from uw_debris_perception.simulation.site import CameraView

from support.ros import get_stamp_ns, wait_until
from support.scenes import build_raw_message

EXAMPLE_PATH = Path(__file__).parents[2] / "examples/approach_nearest_item.py"
STEP_SECONDS = 0.2
STOP_DISTANCE = 1.0


def test_controller_reaches_nearest_item(harness):
    dive = Dive(DiveSettings(seed=1, items=3, width=480))
    target = dive.get_item_positions()[0]
    position = target + np.array([-2.0, -0.8, 1.5])
    yaw = 0.0
    harness.add_node(DetectorNode)
    harness.add_node(LocalizerNode)
    harness.start_process(sys.executable, EXAMPLE_PATH, "--ros-args", "-r", f"__ns:={harness.namespace}")
    commands = harness.subscribe(Twist, "cmd_vel")
    results = harness.subscribe(messages.ITEMS, "detections_3d")
    info_publisher = harness.create_publisher(messages.CAMERA_INFO, "camera_info")
    depth_publisher = harness.create_publisher(topic="depth")
    image_publisher = harness.create_publisher()
    wait_until(lambda: commands and harness.node.count_subscribers(f"{harness.namespace}/detections") > 0)

    speeds = []
    for step in range(400):
        seconds = step * STEP_SECONDS
        stamp_ns = dive.get_stamp_ns(seconds)
        rotation = Rotation.from_euler("ZY", [yaw, math.radians(45)]) * OPTICAL_ROTATION
        view = CameraView(seconds, position, rotation.as_matrix(), dive.intrinsics, dive.size)
        image = build_raw_message(dive.site.render_image(view), stamp_ns=stamp_ns)
        image.header.frame_id = FIRST_CAMERA.frame_id
        command_count = len(commands)
        info_publisher.publish(serialize_message(build_camera_info(dive, FIRST_CAMERA, stamp_ns)))
        depth_publisher.publish(serialize_message(build_depth_message(dive.render_depth_image(view))))
        image_publisher.publish(serialize_message(image))
        # The simulation advances one step for each command, so the machine's speed doesn't matter.
        wait_until(lambda count=command_count: len(commands) > count)
        command = commands[-1]
        yaw += command.angular.z * STEP_SECONDS
        position = position + command.linear.x * STEP_SECONDS * np.array([math.cos(yaw), math.sin(yaw), 0])
        if command.angular.z:
            speeds.append(command.linear.x)
        if speeds and speeds[-1] < 0.03:
            break

    east, north, _ = target - position
    assert math.hypot(east, north) == pytest.approx(STOP_DISTANCE, abs=0.15)
    assert math.atan2(north, east) == pytest.approx(yaw, abs=0.1)
    assert max(speeds) == 0.5
    assert get_stamp_ns(results[-1]) > dive.get_stamp_ns(0)
