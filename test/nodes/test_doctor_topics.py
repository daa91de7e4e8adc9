"""`uw-debris doctor` against real publishers."""

import re

import numpy as np

from uw_debris_perception.io import messages
from uw_debris_perception.io.messages import serialize_message

from support.ros import BEST_EFFORT
from support.scenes import build_raw_message


def test_each_camera_topic_is_measured_and_diagnosed(harness, uw_debris):
    image = np.zeros((48, 64, 3), np.uint8)
    camera = harness.create_publisher(topic="front/image_raw", qos=BEST_EFFORT, subscriber_count=0)
    harness.create_publisher(messages.CAMERA_INFO, "front/camera_info", subscriber_count=0)
    harness.create_publisher(messages.COMPRESSED_IMAGE, "silent/image_raw/compressed", subscriber_count=0)
    invalid_camera = harness.create_publisher(topic="invalid/image_raw", subscriber_count=0)
    invalid_message = build_raw_message(image)
    invalid_message.encoding = "unknown8"
    harness.node.create_timer(0.1, lambda: invalid_camera.publish(serialize_message(invalid_message)))
    with harness.stream_images(camera, image, rate=10):
        result = uw_debris("doctor", "--input-size", 128)

    output = result.out.replace(harness.namespace, "")
    pattern = r"/front/image_raw: Image 64×48, best_effort volatile, ([\d.]+) Hz, 0 lost, with camera_info"
    assert 4 < float(re.search(pattern, output)[1]) < 13
    assert "/silent/image_raw/compressed: CompressedImage, reliable volatile, 0.0 Hz, 0 lost, no camera_info" in output
    assert "Problem: /silent/image_raw/compressed has a publisher, but no frames arrive" in output
    assert re.search("Problem: /invalid/image_raw cannot be decoded: .*unknown8", output)
    assert "Problem: /front" not in output
    assert result.status == 1


def test_a_middleware_that_does_not_load_is_a_problem(uw_debris, monkeypatch):
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_absent_cpp")
    result = uw_debris("doctor", "--input-size", 128)
    assert re.search("Problem: ROS does not start: .*rmw_absent_cpp", result.out)
    assert result.status == 1
