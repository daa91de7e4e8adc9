import csv
import math

import numpy as np
import pytest
from diagnostic_msgs.msg import KeyValue
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosbags.rosbag2 import Reader
from std_srvs.srv import Trigger

from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io import messages
from uw_debris_perception.io.camera_decoder import CameraDecoder
from uw_debris_perception.io.detection_messages import build_detections_message
from uw_debris_perception.io.messages import SECOND, deserialize_message, serialize_message
from uw_debris_perception.nodes.managed import LATCHED
from uw_debris_perception.nodes.surveyor import SurveyorNode
from uw_debris_perception.perception.pipeline import Pipeline
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.survey.decisions import DecisionLog, Status
from uw_debris_perception.survey.repository import set_item_status
from uw_debris_perception.survey.storage import open_database

from support.ros import BEST_EFFORT, DEACTIVATE, wait_until
from support.scenes import build_raw_message, create_color_chart
from support.surveys import build_detections, build_fix, build_odometry, build_range, build_transform

IMAGE = create_color_chart(160, 120)
PRIVATE_TF = ["/tf:=tf", "/tf_static:=tf_static"]
STATIC_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
DOWNWARD_CAMERA = {"mounting": "0,0,0,0,90,0", "field_of_view": 90.0}

SENSOR_TYPES = {
    "camera_info": messages.CAMERA_INFO,
    "odom": messages.ODOMETRY,
    "fix": messages.FIX,
    "range": messages.RANGE,
}


class Vehicle:
    """Hovers at (5, 5), 2 m above the bed. It looks down with 90° across, so a meter is 40 pixels."""

    def __init__(self, harness, cameras=("",), sensors=("odom", "range", "fix")):
        self.seconds = 100.0
        self._images = {name: harness.create_publisher(topic=f"{name}image_raw") for name in cameras}
        self._detections = {
            name: harness.create_publisher(messages.DETECTIONS, f"{name}detections") for name in cameras
        }
        self._sensors = {name: harness.create_publisher(SENSOR_TYPES[name], name, BEST_EFFORT) for name in sensors}

    def publish_frame(self, columns, camera="", edit_message=lambda _: None):
        """`columns` maps each track id to its box's x in pixels."""
        self.seconds += 0.1
        readings = {
            "odom": build_odometry(self.seconds, (5, 5, 0)),
            "range": build_range(self.seconds, 2),
            "fix": build_fix(self.seconds, 54, 10),
        }
        for name, publisher in self._sensors.items():
            publisher.publish(serialize_message(readings[name]))
        frame = Frame(IMAGE, round(self.seconds * SECOND), "optical")
        detections = build_detections({key: (x - 5, 55, x + 5, 65) for key, x in columns.items()})
        message = build_detections_message(detections, frame)
        edit_message(message)
        self._detections[camera].publish(serialize_message(message))
        self._images[camera].publish(serialize_message(build_raw_message(IMAGE, stamp_ns=frame.stamp_ns)))


@pytest.fixture
def add_surveyor(harness, tmp_path):
    def add_node(**parameters):
        harness.add_node(SurveyorNode, remap=PRIVATE_TF, output_dir=str(tmp_path / "surveys"), **parameters)
        return harness.subscribe(messages.ITEMS, "items", LATCHED)

    return add_node


def get_ids(item_lists):
    return [item.id for item in item_lists[-1].detections] if item_lists else None


def get_position(item):
    position = item.bbox.center.position
    return position.x, position.y, position.z


def get_survey_directory(tmp_path):
    return max((tmp_path / "surveys").iterdir())


def has_footprint(directory):
    """Return whether a frame has had its image, pose and mounting, whose subscriptions match at different times."""
    with open_database(directory) as database:
        return bool(database.read_footprints())


def test_announced_items_survive_a_kill_and_the_survey_resumes(harness, uw_debris, tmp_path):
    mounting = harness.create_publisher(messages.TRANSFORMS, "tf_static", STATIC_QOS, subscriber_count=0)
    mounting.publish(serialize_message(build_transform(0, "base_link", "optical", roll=180, yaw=-90)))
    new_items = harness.subscribe(messages.ITEM, "new_item")
    fixes = harness.subscribe(messages.FIX, "new_item_fix")
    process = harness.start_node("surveyor", remap=PRIVATE_TF, output_dir=tmp_path / "surveys", field_of_view=90.0)
    vehicle = Vehicle(harness)
    wait_until(lambda: mounting.get_subscription_count() and mounting.wait_for_all_acked())
    directory = get_survey_directory(tmp_path)
    wait_until(lambda: vehicle.publish_frame({}) or has_footprint(directory))
    wait_until(lambda: vehicle.publish_frame({1: 120}) or (new_items and fixes))
    harness.add_node(SurveyorNode, remap=[*PRIVATE_TF, "__node:=second"], resume=str(directory))
    harness.wait_for_diagnostics(lambda _, message, __: "another process is writing" in message, "second")
    process.kill()
    process.wait()

    (item,) = new_items
    assert (item.id, item.header.frame_id, fixes[0].header.frame_id) == ("1", "odom", "vehicle_at_item_1")
    assert get_position(item) == pytest.approx((5, 4, -2), abs=0.01)
    assert uw_debris("survey", directory).status == 0
    assert [row["id"] for row in csv.DictReader((directory / "items.csv").read_text("utf-8-sig").splitlines())] == ["1"]

    harness.add_node(SurveyorNode, remap=[*PRIVATE_TF, "__node:=resumed"], resume=str(directory), field_of_view=90.0)
    items = harness.subscribe(messages.ITEMS, "items", LATCHED)
    markers = harness.subscribe(messages.MARKERS, "markers", LATCHED)
    harness.wait_for_diagnostics(lambda _, __, values: values.get("items") == "1", "resumed")
    wait_until(lambda: vehicle.publish_frame({2: 40}) or get_ids(items) == ["1", "2"])
    wait_until(lambda: [each.id for each in new_items] == ["1", "2"])
    wait_until(lambda: markers and [each.ns for each in markers[-1].markers] == ["", *["items", "ids"] * 2])


def test_the_mounting_changes_live_and_an_item_that_returns_is_counted_once(harness, add_surveyor):
    new_items = harness.subscribe(messages.ITEM, "new_item")
    add_surveyor(field_of_view=90.0)
    vehicle = Vehicle(harness)
    wait_until(lambda: vehicle.publish_frame({1: 120}) or new_items)
    assert (new_items[0].header.frame_id, math.isnan(get_position(new_items[0])[0])) == ("", True)
    harness.wait_for_diagnostics(lambda _, message, __: "mounting" in message, "surveyor")
    assert harness.set_parameter("mounting", "0,0,0,0,90,0", "surveyor").successful
    for track_id in [1] * 20 + [2] * 20:
        vehicle.publish_frame({track_id: 120})
        harness.get_state("surveyor")
    wait_until(lambda: vehicle.publish_frame({3: 20}) or len(new_items) > 1)
    assert [(each.id, get_position(each)[1]) for each in new_items[1:]] == [("2", pytest.approx(6.5, abs=0.01))]


def test_items_is_published_for_each_new_item(harness, add_surveyor):
    new_items = harness.subscribe(messages.ITEM, "new_item")
    add_surveyor(**DOWNWARD_CAMERA)
    items = harness.subscribe(messages.ITEMS, "items")
    vehicle = Vehicle(harness)
    wait_until(lambda: vehicle.publish_frame({1: 20}) or get_ids(items) == ["1"])
    for track_id in 2, 3, 4:
        for _ in range(5):
            vehicle.publish_frame({track_id: 35 * track_id})
            harness.get_state("surveyor")
    wait_until(lambda: len(new_items) == 4 and get_ids(items) == ["1", "2", "3", "4"])
    assert {len(message.detections) for message in items} >= {1, 2, 3, 4}


def test_status_changes_reach_the_disk_and_items(harness, add_surveyor, tmp_path):
    items = add_surveyor(**DOWNWARD_CAMERA)
    vehicle = Vehicle(harness)
    wait_until(lambda: vehicle.publish_frame({1: 40, 2: 120}) or get_ids(items) == ["1", "2"])
    directory = get_survey_directory(tmp_path)
    status = harness.create_publisher("diagnostic_msgs/msg/KeyValue", "set_item_status")

    status.publish(KeyValue(key="1", value="collected"))
    wait_until(lambda: vehicle.publish_frame({1: 40, 2: 120}) or get_ids(items) == ["2"])
    assert DecisionLog(directory).read().items[1].status == Status.COLLECTED
    for key, value, error in ("9", "rejected", "key '9' is not"), ("2", "gone", "value 'gone' is not"):
        status.publish(KeyValue(key=key, value=value))
        harness.wait_for_diagnostics(lambda _, message, __, error=error: error in message, "surveyor")
    set_item_status(directory, [2], Status.REJECTED)
    wait_until(lambda: get_ids(items) == [])
    status.publish(KeyValue(key="1", value="unreviewed"))
    wait_until(lambda: get_ids(items) == ["1"])


def test_clear_items_starts_a_new_survey_and_keeps_the_old_one(harness, add_surveyor, tmp_path):
    items = add_surveyor(**DOWNWARD_CAMERA)
    vehicle = Vehicle(harness)
    wait_until(lambda: vehicle.publish_frame({1: 40, 2: 120}) or get_ids(items) == ["1", "2"])
    old_directory = get_survey_directory(tmp_path)
    harness.wait_for_diagnostics(lambda _, __, values: float(values["detection_rate_hz"]) == 0, "surveyor")
    response = harness.call_service(Trigger, "clear_items")
    assert (response.success, response.message) == (True, str(get_survey_directory(tmp_path)))
    wait_until(lambda: get_ids(items) == [])
    wait_until(lambda: vehicle.publish_frame({2: 120}) or get_ids(items) == ["1"])
    assert get_position(items[-1].detections[0]) == pytest.approx((5, 4, -2), abs=0.01)
    with open_database(old_directory, write=True) as database:
        assert len(database.read_items()) == 2


def test_an_item_that_two_cameras_see_is_counted_once(harness, add_surveyor):
    items = add_surveyor(cameras="left, right", **DOWNWARD_CAMERA)
    vehicle = Vehicle(harness, ["left/", "right/"])

    def publish_frames():
        vehicle.publish_frame({1: 80, 2: 20}, "left/")
        vehicle.publish_frame({1: 140, 2: 80}, "right/")

    wait_until(lambda: publish_frames() or len(get_ids(items) or []) >= 3)
    assert sorted(get_position(item)[1] for item in items[-1].detections) == pytest.approx([3.5, 5, 6.5], abs=0.01)


def test_a_drifting_item_is_at_its_latest_position_and_expires(harness, add_surveyor):
    items = add_surveyor(plane="surface", waterline=-2.0, item_timeout=2.0, **DOWNWARD_CAMERA)
    vehicle = Vehicle(harness)
    for index in range(60):  # 0.25 m/s.
        vehicle.publish_frame({1: 110 - index})
        harness.get_state("surveyor")
    wait_until(lambda: get_ids(items) and items[-1].header.stamp.sec >= 106)
    assert get_position(items[-1].detections[0])[1] == pytest.approx(5 + 29 / 40, abs=0.05)
    wait_until(lambda: vehicle.publish_frame({}) or get_ids(items) == [])


def test_another_detector_with_a_depth_camera_needs_no_ids_and_no_altimeter(harness, add_surveyor, tmp_path):
    (tmp_path / "classes.yaml").write_text("biodegradable: [kelp holdfast]")
    items = add_surveyor(classes=str(tmp_path / "classes.yaml"), **DOWNWARD_CAMERA)
    vehicle = Vehicle(harness, sensors=["odom"])
    depth = harness.create_publisher(topic="depth")

    def make_foreign(message):
        message.detections[0].id = ""
        message.detections[0].results[0].hypothesis.class_id = "Kelp_Holdfast"

    def publish_frame():
        vehicle.publish_frame({1: 120}, edit_message=make_foreign)
        header = messages.build_header(round(vehicle.seconds * SECOND), "optical")
        data = np.full((60, 80), 3000, "<u2").view(np.uint8).ravel()
        image = messages.build_message(
            messages.IMAGE, header=header, width=80, height=60, step=160, encoding="16UC1", data=data
        )
        depth.publish(serialize_message(image))

    wait_until(lambda: publish_frame() or get_ids(items))
    (item,) = items[-1].detections
    assert [result.hypothesis.class_id for result in item.results] == ["biodegradable", "Kelp_Holdfast"]
    assert get_position(item) == pytest.approx((5, 3.5, -3), abs=0.05)


def test_the_live_survey_of_a_bag_equals_the_offline_one(harness, add_surveyor, uw_debris, dive_bag, tmp_path):
    assert uw_debris("survey", dive_bag, "--out", tmp_path / "offline").status == 0
    add_surveyor()
    topics = {
        "/camera/image_raw/compressed": "image_raw/compressed",
        "/camera/camera_info": "camera_info",
        **{f"/{name}": name for name in ("odom", "fix", "range", "tf", "tf_static")},
    }
    with Reader(dive_bag) as reader:
        records = [
            (stamp_ns, topics[connection.topic], connection.msgtype, bytes(data))
            for connection, stamp_ns, data in reader.messages()
            if connection.topic in topics
        ]
    publishers = {
        topic: harness.create_publisher(message_type, topic, STATIC_QOS if topic == "tf_static" else 100)
        for topic, message_type in {(topic, message_type) for _, topic, message_type, _ in records}
    }
    detections = harness.create_publisher(messages.DETECTIONS, "detections", 100)
    pipeline = Pipeline(DetectorSettings())
    decoder = CameraDecoder()
    # As on a vehicle, the images arrive later than the navigation.
    for _, topic, message_type, data in sorted(records, key=lambda each: each[0] + SECOND * ("image" in each[1])):
        publishers[topic].publish(data)
        if "image" in topic:
            (frame,) = decoder.decode(deserialize_message(message_type, data))
            detections.publish(serialize_message(build_detections_message(pipeline.track(frame), frame)))
            harness.get_state("surveyor")

    def read_survey(directory):
        with open_database(directory) as database:
            return database.read_metadata().frame_count, database.read_items(), database.read_track()

    frame_count, expected_items, expected_track = read_survey(tmp_path / "offline/per_input/dive")
    wait_until(lambda: read_survey(get_survey_directory(tmp_path))[0] == frame_count)
    assert harness.change_state(DEACTIVATE, "surveyor")
    _, items, track = read_survey(get_survey_directory(tmp_path))
    assert len(expected_items) >= 3
    for item, expected in zip(items, expected_items, strict=True):
        assert (item.id, item.label, item.observation_count) == (
            expected.id,
            expected.label,
            expected.observation_count,
        )
        assert (item.first_ns, item.last_ns) == (expected.first_ns, expected.last_ns)
        assert item.location.position == pytest.approx(expected.location.position, abs=1e-3)
        assert item.location.horizontal_error_m == pytest.approx(expected.location.horizontal_error_m, abs=1e-3)
    assert (track[-1].x, track[-1].y) == pytest.approx((expected_track[-1].x, expected_track[-1].y), abs=1e-3)
