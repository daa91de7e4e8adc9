"""The localizer node, through real topics. The camera is that of `support.geometry`."""

import struct

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.geometry.messages import POINT_CLOUD, POSE_ARRAY
from uw_debris_perception.io import messages
from uw_debris_perception.io.depth import build_depth_message
from uw_debris_perception.io.detection_messages import build_detections_message
from uw_debris_perception.io.messages import SECOND, build_header, build_message, serialize_message
from uw_debris_perception.nodes.localizer import LocalizerNode
from uw_debris_perception.nodes.managed import LATCHED

from support.geometry import DOWNWARD_MOUNTING, FRAME_ID, build_camera_info, create_detections
from support.ros import ACTIVATE, BEST_EFFORT, DEACTIVATE, get_stamp_ns, wait_until
from support.scenes import build_raw_message
from support.surveys import build_odometry, build_range


def build_detections(*centers, stamp_ns=SECOND):
    return build_detections_message(create_detections(*centers), Frame(np.zeros((1, 1, 3)), stamp_ns, FRAME_ID))


def get_xyz(vector):
    return [vector.x, vector.y, vector.z]


def get_bearing(pose):
    return Rotation.from_quat([*get_xyz(pose.orientation), pose.orientation.w]).apply([1, 0, 0])


class LocalizerClient:
    """Starts a localizer with a latched CameraInfo, and collects its outputs."""

    def __init__(self, harness, camera_info=None, qos=10, **options):
        self.harness = harness
        self.bearings = harness.subscribe(POSE_ARRAY, "bearings")
        self.detections = harness.subscribe(messages.ITEMS, "detections_3d")
        self.clouds = harness.subscribe(POINT_CLOUD, "debris_cloud")
        info_publisher = harness.create_publisher(messages.CAMERA_INFO, "camera_info", LATCHED, subscriber_count=0)
        info_publisher.publish(serialize_message(camera_info or build_camera_info()))
        harness.add_node(LocalizerNode, **options)
        self.publisher = harness.create_publisher(messages.DETECTIONS, "detections", qos)

    def publish_until(self, condition, *publications):
        """Publish each (publisher, message) pair repeatedly, since discovery is asynchronous."""

        def publish_and_check():
            for publisher, message in publications:
                publisher.publish(serialize_message(message))
            return self.bearings and self.detections and self.clouds and condition()

        wait_until(publish_and_check)


def test_bearings_need_only_camera_info_and_no_range_is_invented(harness):
    client = LocalizerClient(harness)
    message = build_detections((480, 240), (320, 80))
    client.publish_until(lambda: client.bearings[-1].poses, (client.publisher, message))
    bearings = client.bearings[-1]
    assert (get_stamp_ns(bearings), bearings.header.frame_id) == (SECOND, FRAME_ID)
    expected = np.array([[1, 0, 2], [0, -1, 2]]) / np.sqrt(5)
    assert np.array([get_bearing(pose) for pose in bearings.poses]) == pytest.approx(expected)
    assert (client.detections[-1].detections, client.clouds[-1].width) == ([], 0)
    harness.wait_for_diagnostics(lambda _, text, __: "no range: there is no odometry" in text, "localizer")


def test_plane_gives_detections_and_cloud_also_after_reactivation(harness):
    client = LocalizerClient(harness, mounting=DOWNWARD_MOUNTING)
    assert harness.change_state(DEACTIVATE, "localizer")
    assert harness.change_state(ACTIVATE, "localizer")
    client.publish_until(
        lambda: client.detections[-1].detections and client.clouds[-1].width,
        (harness.create_publisher(messages.ODOMETRY, "odom"), build_odometry(1, (10, 20, -5))),
        (harness.create_publisher(messages.RANGE, "range"), build_range(1, 2)),
        (client.publisher, build_detections((480, 240))),
    )
    (detection,) = client.detections[-1].detections
    (result,) = detection.results
    assert (detection.id, result.hypothesis.class_id, result.hypothesis.score) == ("1", "non_biodegradable", 0.9)
    assert get_xyz(detection.bbox.center.position) == get_xyz(result.pose.pose.position) == pytest.approx([1, 0, 2])
    assert get_xyz(detection.bbox.size) == pytest.approx([0.5, 0.2, 0.2])
    assert 0.1 < np.sqrt(result.pose.covariance.reshape(6, 6)[2, 2]) < 0.2
    cloud = client.clouds[-1]
    assert [(field.name, field.offset) for field in cloud.fields] == [("x", 0), ("y", 4), ("z", 8), ("intensity", 12)]
    points = np.frombuffer(cloud.data, np.float32).reshape(cloud.width, 4)
    assert points == pytest.approx(np.array([[x, 0, 2, 0.9] for x in np.linspace(0.75, 1.25, 5)]))


def build_compressed_depth(image):
    png = cv2.imencode(".png", (image.meters * 1000).astype(np.uint16))[1].tobytes()
    return build_message(
        messages.COMPRESSED_IMAGE,
        header=build_header(image.stamp_ns, image.frame_id),
        format="16UC1; compressedDepth png",
        data=np.frombuffer(struct.pack("<iff", 0, 0, 0) + png, np.uint8),
    )


@pytest.mark.parametrize(
    ("message_type", "topic", "build"),
    [
        (messages.IMAGE, "depth", build_depth_message),
        (messages.COMPRESSED_IMAGE, "depth/compressedDepth", build_compressed_depth),
    ],
)
def test_frame_waits_for_its_depth_image(harness, message_type, topic, build):
    client = LocalizerClient(harness, sync_timeout=30.0)
    depth_publisher = harness.create_publisher(message_type, topic)
    first_depth = build(DepthImage(SECOND, FRAME_ID, np.full((60, 80), 2, np.float32)))
    client.publish_until(
        lambda: client.detections[-1].detections,
        (depth_publisher, first_depth),
        (client.publisher, build_detections((480, 240))),
    )
    client.publisher.publish(serialize_message(build_detections((480, 240), stamp_ns=2 * SECOND)))
    harness.get_state("localizer")  # A round trip, so that the detections arrive first.
    depth_publisher.publish(
        serialize_message(build(DepthImage(2 * SECOND, FRAME_ID, np.full((60, 80), 4, np.float32))))
    )
    wait_until(lambda: get_stamp_ns(client.detections[-1]) == 2 * SECOND)
    assert get_xyz(client.detections[-1].detections[0].bbox.center.position) == pytest.approx([2, 0, 4])


def test_frame_is_published_when_its_depth_image_never_arrives(harness):
    client = LocalizerClient(harness)
    harness.create_publisher(messages.IMAGE, "depth")
    client.publish_until(lambda: client.bearings[-1].poses, (client.publisher, build_detections((320, 240))))
    client.publisher.publish(serialize_message(build_detections((320, 240), stamp_ns=2 * SECOND)))
    wait_until(lambda: get_stamp_ns(client.bearings[-1]) == 2 * SECOND)
    assert get_bearing(client.bearings[-1].poses[0]) == pytest.approx([0, 0, 1])


def test_another_detectors_qos_classes_and_ids_are_accepted(harness, tmp_path):
    (tmp_path / "classes.yaml").write_text("non_biodegradable: [flip-flop]\n")
    client = LocalizerClient(harness, qos=BEST_EFFORT, classes=str(tmp_path / "classes.yaml"))
    message = build_detections((100, 240), (480, 240))
    for detection, name in zip(message.detections, ("fish", "flip-flop"), strict=True):
        detection.results[0].hypothesis.class_id = name
        detection.id = f"track_{name}"
    depth = build_depth_message(DepthImage(SECOND, FRAME_ID, np.full((60, 80), 2, np.float32)))
    client.publish_until(
        lambda: client.detections[-1].detections and client.bearings[-1].poses,
        (harness.create_publisher(messages.IMAGE, "depth"), depth),
        (client.publisher, message),
    )
    (detection,) = client.detections[-1].detections
    assert detection.id == "track_flip-flop"
    assert [result.hypothesis.class_id for result in detection.results] == ["non_biodegradable", "flip-flop"]
    assert len(client.bearings[-1].poses) == 2

    message.detections[0].results[0].hypothesis.class_id = "zeppelin"
    client.publisher.publish(serialize_message(message))
    harness.wait_for_diagnostics(lambda _, text, __: "unknown class 'zeppelin'" in text, "localizer")


def test_model_follows_size_and_rectified_name_of_image_topic(harness):
    projection = np.array([400, 0, 319.5, 0, 0, 400, 239.5, 0, 0, 0, 1, 0])
    info = build_camera_info(distortion_model="plumb_bob", d=[-0.2, 0, 0, 0, 0], p=projection)
    client = LocalizerClient(harness, info, remap=["image_raw:=image_rect_color"])
    expected = pytest.approx(np.array([1, 0, 2]) / np.sqrt(5))
    client.publish_until(
        lambda: any(get_bearing(pose) == expected for pose in client.bearings[-1].poses),
        (harness.create_publisher(topic="image_rect_color"), build_raw_message(np.zeros((240, 320, 3), np.uint8))),
        (client.publisher, build_detections((260, 120))),
    )
    assert get_bearing(client.bearings[-1].poses[0]) == expected
