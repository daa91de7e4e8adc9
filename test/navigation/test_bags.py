import pytest

from uw_debris_perception.io.discovery import open_recording
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.navigation.bags import BagNavigation
from uw_debris_perception.navigation.events import CameraInfo, Odometry, Range
from uw_debris_perception.navigation.topics import NavigationTopics

from support.bags import build_camera_entries, write_bare_mcap
from support.geometry import build_camera_info

DOWNWARD = {"orientation": {"type": "MAV_SENSOR_ROTATION_PITCH_270"}, "min_distance": 20, "max_distance": 5000}
FORWARD = DOWNWARD | {"orientation": {"type": "MAV_SENSOR_ROTATION_NONE"}}


def read_events(directory, messages, event_type, **topics):
    """Record pairs of topic and message 0.1 s apart beside the camera /camera/image_raw, and read them back."""
    camera = build_camera_entries(1)
    entries = [(topic, camera[0][1] + index * SECOND // 10, each) for index, (topic, each) in enumerate(messages)]
    bag = open_recording(write_bare_mcap(directory / "dive.mcap", camera + entries), "/camera/image_raw")
    events = BagNavigation(bag, NavigationTopics(**topics)).read_events()
    return [event for event in events if isinstance(event, event_type)]


def build_distance(centimeters, component_id=194, sensor=DOWNWARD, **fields):
    return f"mavlink/1/{component_id}/DISTANCE_SENSOR", sensor | {"current_distance": centimeters} | fields


RANGEFINDER = "mavlink/1/1/RANGEFINDER", {"distance": 9.0}


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        (
            [build_distance(300, signal_quality=100), build_distance(50, signal_quality=1), build_distance(310)],
            [3, 3.1],
        ),
        ([build_distance(10), build_distance(6000), build_distance(None), build_distance(200)], [2]),
        ([RANGEFINDER, build_distance(300), RANGEFINDER], [3]),
        ([RANGEFINDER, build_distance(300, sensor=FORWARD)], [9]),
        ([build_distance(50, 1, signal_quality=0), build_distance(50, signal_quality=1), build_distance(300)], [3]),
    ],
)
def test_only_valid_downward_ranges_count(tmp_path, messages, expected):
    assert [event.distance_m for event in read_events(tmp_path, messages, Range)] == pytest.approx(expected)


def test_a_position_gets_the_vehicles_interpolated_attitude(tmp_path):
    level = {"roll": 0, "pitch": 0}
    messages = [
        ("mavlink/1/1/ATTITUDE", level | {"yaw": 1.4708}),
        ("mavlink/1/154/ATTITUDE", level | {"yaw": 0}),
        ("mavlink/1/1/LOCAL_POSITION_NED", {"x": 30, "y": 10, "z": 5}),
        ("mavlink/2/1/LOCAL_POSITION_NED", {"x": 0, "y": 0, "z": 0}),
        ("mavlink/1/1/ATTITUDE", level | {"yaw": 1.6708}),
    ]
    (odometry,) = read_events(tmp_path, messages, Odometry)
    assert odometry.position == (10, 30, -5)
    assert odometry.orientation == pytest.approx((0, 0, 0, 1), abs=1e-5)


@pytest.mark.parametrize(
    ("topic", "frame_id", "requested", "expected_frame_ids"),
    [
        ("/camera/camera_info", "mislabeled", "", [""]),
        ("/calibration/info", "optical", "", ["optical"]),
        ("/calibration/info", "", "", []),
        ("/calibration/info", "mislabeled", "/calibration/info", [""]),
        ("/gripper/camera_info", "optical", "", []),
        ("/camera_info", "other", "", ["other"]),
    ],
)
def test_a_camera_info_applies_to_any_frame_only_if_it_is_the_cameras_own(
    tmp_path, topic, frame_id, requested, expected_frame_ids
):
    messages = [("/gripper/image_raw", build_camera_entries(1)[0][2]), (topic, build_camera_info(frame_id))]
    events = read_events(tmp_path, messages, CameraInfo, camera_info_topic=requested)
    assert [event.message.header.frame_id for event in events] == expected_frame_ids
