import os
import signal
import statistics
import sys
import time

import numpy as np
import pytest
from rosgraph_msgs.msg import Clock

from uw_debris_perception.io import messages
from uw_debris_perception.io.detection_messages import parse_detections_message
from uw_debris_perception.io.encodings import ENCODINGS
from uw_debris_perception.io.messages import load_typestore, serialize_message
from uw_debris_perception.nodes.detector import DetectorNode
from uw_debris_perception.nodes.enhancer import EnhancerNode
from uw_debris_perception.nodes.managed import LATCHED

from support.references import assert_same_objects, create_torch_detector
from support.ros import BEST_EFFORT, get_stamp_ns, wait_until
from support.scenes import build_compressed_message, build_raw_message, contains_box, create_scene
from support.video import build_packet_message, encode_packets

DETECTIONS_HASH = "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"


@pytest.fixture
def detection_messages(harness):
    return harness.subscribe(messages.DETECTIONS, "detections")


@pytest.fixture
def detector(harness, detection_messages):
    return harness.add_node(DetectorNode)


def detects_tire(harness, camera, detection_messages, message=None):
    return contains_box(
        parse_detections_message(
            harness.publish_and_wait(camera, detection_messages, message or build_raw_message(create_scene()[0]))
        ),
        create_scene()[1],
    )


def test_the_message_type_is_that_of_real_installs(harness, detector):
    assert load_typestore().hash_rihs01(messages.DETECTIONS) == DETECTIONS_HASH
    (publisher,) = wait_until(lambda: harness.node.get_publishers_info_by_topic(f"{harness.namespace}/detections"))
    assert str(publisher.topic_type_hash) == DETECTIONS_HASH


def test_every_encoding_and_shape_gets_boxes_in_the_cameras_pixels(harness, detector, detection_messages):
    camera = harness.create_publisher()
    for encoding in ENCODINGS:
        assert detects_tire(
            harness, camera, detection_messages, build_raw_message(create_scene()[0], encoding, padding=4)
        ), encoding
    for size in [(1920, 1080), (641, 481), (360, 640)]:
        result = harness.publish_and_wait(
            camera, detection_messages, build_raw_message(create_scene(*size)[0], padding=3)
        )
        assert contains_box(parse_detections_message(result), create_scene(*size)[1])
        assert result.header.frame_id == "optical"
        assert all(detection.header == result.header and detection.id for detection in result.detections)
    assert (
        harness.publish_and_wait(
            camera, detection_messages, build_raw_message(np.zeros((48, 64, 3), np.uint8))
        ).detections
        == []
    )


@pytest.mark.parametrize("qos", [10, BEST_EFFORT])
def test_a_camera_of_either_qos_is_received_before_and_after_a_restart_with_the_other(harness, detection_messages, qos):
    camera = harness.create_publisher(qos=qos, subscriber_count=0)
    harness.add_node(DetectorNode)
    assert detects_tire(harness, camera, detection_messages)
    (subscription,) = harness.node.get_subscriptions_info_by_topic(camera.topic_name)
    assert subscription.qos_profile.reliability == camera.qos_profile.reliability
    harness.node.destroy_publisher(camera)
    assert detects_tire(
        harness, harness.create_publisher(qos=10 if qos is BEST_EFFORT else BEST_EFFORT), detection_messages
    )


@pytest.mark.parametrize("topic", ["image_raw", "image_raw/compressed"])
def test_compressed_images_are_read_and_a_corrupt_one_is_skipped(harness, detector, detection_messages, topic):
    camera, corrupt = (
        harness.create_publisher(messages.COMPRESSED_IMAGE, topic),
        build_compressed_message(create_scene()[0]),
    )
    assert detects_tire(harness, camera, detection_messages, build_compressed_message(create_scene()[0]))
    corrupt.data = corrupt.data[:100]
    camera.publish(serialize_message(corrupt))
    _, _, values = harness.wait_for_diagnostics(lambda level, message, _: level == 1 and "can't be decoded" in message)
    assert values["bad_frames"] == "1"
    assert detects_tire(harness, camera, detection_messages, build_compressed_message(create_scene()[0]))


def test_a_silent_raw_topic_does_not_hide_a_compressed_one(harness, detection_messages):
    harness.add_node(DetectorNode, camera_timeout=0.3)
    harness.create_publisher()
    assert detects_tire(
        harness,
        harness.create_publisher(messages.COMPRESSED_IMAGE, "image_raw/compressed"),
        detection_messages,
        build_compressed_message(create_scene()[0]),
    )


def test_a_malformed_frame_is_counted_and_explained(harness, detector, detection_messages):
    camera, malformed = harness.create_publisher(), build_raw_message(create_scene()[0])
    assert detects_tire(harness, camera, detection_messages)
    malformed.step = 3
    camera.publish(serialize_message(malformed))
    harness.wait_for_diagnostics(lambda _, message, values: "step is 3" in message and values["bad_frames"] == "1")
    assert detects_tire(harness, camera, detection_messages)


@pytest.mark.parametrize("message_type", [messages.FFMPEG_PACKET, messages.COMPRESSED_VIDEO])
def test_h264_is_decoded_when_joined_between_key_frames(harness, detector, detection_messages, message_type):
    camera = harness.create_publisher(message_type, qos=30)
    assert wait_until(lambda: detector.count_subscribers(f"{harness.namespace}/detections"))
    for index, data in encode_packets([create_scene()[0]] * 13)[2:]:
        camera.publish(serialize_message(build_packet_message(message_type, data, index)))
    wait_until(lambda: detection_messages and get_stamp_ns(detection_messages[-1]) == 12)
    assert get_stamp_ns(detection_messages[0]) >= 5
    assert contains_box(parse_detections_message(detection_messages[-1]), create_scene()[1])


def test_silence_is_explained_and_the_node_recovers(harness, detector, detection_messages):
    harness.create_publisher(topic="other/image_annotated", subscriber_count=0)
    harness.create_publisher(topic="front/image", subscriber_count=0)
    _, message, _ = harness.wait_for_diagnostics(
        lambda level, message, _: level == 1 and "No publisher" in message and "front/image" in message, timeout=10
    )
    assert "annotated" not in message
    harness.create_publisher(messages.CAMERA_INFO, "image_raw/compressed", subscriber_count=0)
    harness.wait_for_diagnostics(lambda _, message, __: "wrong type" in message and "CameraInfo" in message)
    camera = harness.create_publisher(qos=BEST_EFFORT)
    harness.set_parameter("camera_timeout", 0.5)
    harness.wait_for_diagnostics(
        lambda level, message, _: level == 2 and "best-effort" in message and "dds-profile" in message
    )
    with harness.stream_images(camera, create_scene()[0], 10):
        _, _, values = harness.wait_for_diagnostics(
            lambda level, _, values: level == 0 and float(values["output_rate_hz"]) > 0
        )
    assert "int8" in values["runtime"]
    assert {"input_rate_hz", "latency_ms", "skipped_frames", "lost_frames", "bad_frames", "model"} < values.keys()


def test_parameters_apply_on_the_next_frame_and_bad_ones_refused(harness, detector, detection_messages):
    camera, labels = harness.create_publisher(), harness.subscribe(messages.LABEL_INFO, "label_info", LATCHED)
    assert detects_tire(harness, camera, detection_messages)
    assert harness.set_parameter("confidence", 1).successful
    assert not detects_tire(harness, camera, detection_messages)
    wait_until(lambda: labels and labels[-1].threshold == 1)
    for name, value in [
        ("confidence", 1.5),
        ("confidence", "high"),
        ("overlap", -1),
        ("mask", "left"),
        ("model", "other"),
    ]:
        assert not harness.set_parameter(name, value).successful
    assert harness.set_parameter("confidence", 0.3).successful
    assert detects_tire(harness, camera, detection_messages)
    assert harness.set_parameter("mask", "0,0,1,1").successful
    assert not detects_tire(harness, camera, detection_messages)


def test_a_late_subscriber_gets_the_labels_and_the_method(harness, detector):
    wait_until(lambda: harness.get_state() == "active")
    (labels,) = wait_until(harness.subscribe(messages.LABEL_INFO, "label_info", LATCHED).copy)
    (info,) = wait_until(harness.subscribe(messages.VISION_INFO, "vision_info", LATCHED).copy)
    assert [each.class_name for each in labels.class_map] == ["biodegradable", "non_biodegradable"]
    assert "uwad-net" in info.method


def test_annotated_images_come_raw_and_compressed(harness, detector):
    camera = harness.create_publisher()
    raw = harness.publish_and_wait(
        camera, harness.subscribe(messages.IMAGE, "image_annotated"), build_raw_message(create_scene()[0])
    )
    assert (raw.width, raw.height, raw.encoding) == (640, 360, "bgr8")
    assert 0 < (np.frombuffer(raw.data, np.uint8) != create_scene()[0].ravel()).mean() < 0.2
    assert (
        "jpeg"
        in harness.publish_and_wait(
            camera,
            harness.subscribe(messages.COMPRESSED_IMAGE, "image_annotated/compressed"),
            build_raw_message(create_scene()[0]),
        ).format
    )


def test_image_annotations_outline_each_detection_at_the_images_stamp(harness, detector, detection_messages):
    annotations = harness.subscribe("foxglove_msgs/msg/ImageAnnotations", "image_annotations")
    camera = harness.create_publisher()
    wait_until(lambda: detects_tire(harness, camera, detection_messages) and annotations)
    (result,) = (each for each in detection_messages if each.header.stamp == annotations[0].points[0].timestamp)
    detections = parse_detections_message(result)
    corners = [
        [each.points[0].x, each.points[0].y, each.points[2].x, each.points[2].y] for each in annotations[0].points
    ]
    np.testing.assert_allclose(corners, detections.boxes)
    assert annotations[0].texts[0].text == f"#{detections.ids[0]} non-biodegradable {detections.scores[0]:.2f}"


def test_a_burst_is_skipped_to_its_newest_frame_while_services_answer(harness, detection_messages):
    harness.add_node(DetectorNode, input_size=1024)
    camera = harness.create_publisher(qos=100)
    harness.publish_and_wait(camera, detection_messages, build_raw_message(create_scene()[0]))
    detection_messages.clear()
    for stamp_ns in range(1, 61):
        camera.publish(serialize_message(build_raw_message(create_scene()[0], stamp_ns=stamp_ns)))
    assert harness.get_state() == "active"
    wait_until(lambda: detection_messages and get_stamp_ns(detection_messages[-1]) == 60)
    assert len(detection_messages) < 30


def test_the_rate_limit_changes_live(harness, detector, detection_messages):
    with harness.stream_images(harness.create_publisher(), create_scene()[0]):
        assert harness.set_parameter("max_rate", 4).successful
        wait_until(lambda: detection_messages)
        detection_messages.clear()
        wait_until(lambda: len(detection_messages) >= 6)
    assert statistics.median(np.diff([get_stamp_ns(each) for each in detection_messages])) > 0.18e9


def test_irregular_stamps_work_under_a_paused_clock(harness, detection_messages):
    harness.add_node(DetectorNode, use_sim_time=True, remap=["/clock:=clock"])
    harness.node.create_publisher(Clock, "clock", 1).publish(Clock())
    camera = harness.create_publisher()
    harness.publish_and_wait(camera, detection_messages, build_raw_message(create_scene()[0]))
    ids = []
    for stamp_ns in (0, 0, 5 * 10**8, 100 * 10**9, 10**9):
        detection_messages.clear()
        camera.publish(serialize_message(build_raw_message(create_scene()[0], stamp_ns=stamp_ns)))
        assert get_stamp_ns(wait_until(lambda: detection_messages)[0]) == stamp_ns
        ids.append(detection_messages[0].detections[0].id)
    assert ids[0] == ids[1] == ids[2]
    assert len(set(ids[2:])) == 3  # After a long gap, and after a jump back, it is a new object.
    harness.wait_for_diagnostics(lambda *_: True)


def test_an_id_is_not_inherited_after_empty_frames(harness, detector, detection_messages):
    camera, empty_image = harness.create_publisher(), np.zeros_like(create_scene()[0])
    first = harness.publish_and_wait(camera, detection_messages, build_raw_message(create_scene()[0]))
    for second, image in enumerate([empty_image] * 6 + [create_scene()[0]], 1):
        detection_messages.clear()
        camera.publish(serialize_message(build_raw_message(image, stamp_ns=get_stamp_ns(first) + second * 10**9)))
        wait_until(lambda: detection_messages)
    assert detection_messages[0].detections[0].id not in {each.id for each in first.detections}


VIEWER = """
import rclpy, sys
from sensor_msgs.msg import Image
rclpy.init()
node = rclpy.create_node("viewer")
node.create_subscription(Image, sys.argv[1], lambda _: print("seen", flush=True), 10)
rclpy.spin(node)
"""


def test_a_stalled_viewer_does_not_delay_detections(harness, detection_messages):
    harness.start_node("detector")
    viewer, camera = (
        harness.start_process(sys.executable, "-c", VIEWER, f"{harness.namespace}/image_annotated"),
        harness.create_publisher(),
    )
    message = build_raw_message(create_scene(1280, 720)[0])
    wait_until(
        lambda: harness.publish_and_wait(camera, detection_messages, message) and "seen" in viewer.log.read_text()
    )
    os.kill(viewer.pid, signal.SIGSTOP)
    latencies = []
    for _ in range(60):
        start_time = time.monotonic()
        harness.publish_and_wait(camera, detection_messages, message)
        latencies.append(time.monotonic() - start_time)
    assert max(latencies) < 0.9  # Fast DDS would wait a second or more for the viewer.


@pytest.mark.parametrize(("size", "is_same_process"), [((640, 480), False), ((1920, 1080), True)])
def test_chained_nodes_match_the_single_graph_model(harness, detection_messages, size, is_same_process):
    expected = create_torch_detector(enhance=True)(create_scene(*size)[0])
    harness.add_node(EnhancerNode) if is_same_process else harness.start_node("enhancer")
    camera = harness.create_publisher(subscriber_count=0)
    harness.wait_for_diagnostics(lambda _, message, __: "Idle" in message, "enhancer")
    assert camera.get_subscription_count() == 0
    harness.add_node(DetectorNode, remap=["image_raw:=image_enhanced"])
    # On top of int8, scaling the residual up and down again softens it, which moves scores a little further.
    assert_same_objects(
        parse_detections_message(
            harness.publish_and_wait(camera, detection_messages, build_raw_message(create_scene(*size)[0]))
        ),
        expected,
        0.15,
    )
    assert harness.node.count_subscribers(f"{harness.namespace}/image_enhanced") == (0 if is_same_process else 1)
    enhanced = harness.publish_and_wait(
        camera, harness.subscribe(messages.IMAGE, "image_enhanced"), build_raw_message(create_scene(*size)[0])
    )
    assert (enhanced.width, enhanced.height, enhanced.header.frame_id) == (*size, "optical")
