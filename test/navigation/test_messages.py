import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from uw_debris_perception.io.messages import SECOND, deserialize_message, serialize_message
from uw_debris_perception.navigation.events import AUTOPILOT_FRAME, Fix, Odometry, Range, convert_compass_angles
from uw_debris_perception.navigation.messages import build_event_message, convert_message
from uw_debris_perception.navigation.transforms import TransformTree

from support.geometry import create_localizer, localize_box
from support.surveys import build_fix, build_odometry, build_range, build_transform


@pytest.mark.parametrize(
    "message",
    [
        build_range(1, 0.1),
        build_range(1, 31),
        build_range(1, math.inf),
        build_fix(1, 54, 10, status=-1),
        build_fix(1, 0, 0),
        build_fix(1, math.nan, 10),
        build_odometry(1, (math.nan, 0, 0)),
        build_transform(1, "base_link", "camera", (math.inf, 0, 0)),
    ],
)
def test_an_invalid_measurement_gives_no_event(message):
    assert list(convert_message(message)) == []


def test_events_survive_serialization():
    events = [Fix(5, (54.0, 10.0)), Range(6, 2.5), Odometry(7, (1, 2, -3), (0, 0, 1, 0), AUTOPILOT_FRAME)]
    messages = [
        deserialize_message(each.__msgtype__, serialize_message(each)) for each in map(build_event_message, events)
    ]
    fix, distance, odometry = (event for message in messages for event in convert_message(message))
    assert [fix, distance] == events[:2]
    assert (odometry.position, odometry.orientation, odometry.has_depth) == ((1, 2, -3), (0, 0, 1, 0), True)


def test_compass_angles_equal_scipys_euler_angles():
    for roll, pitch, heading in np.random.default_rng(0).uniform(-3, 3, (20, 3)):
        expected = Rotation.from_euler("ZYX", [math.pi / 2 - heading, -pitch, roll])
        assert expected.approx_equal(Rotation.from_quat(convert_compass_angles(roll, pitch, heading)))


def test_a_lookup_composes_static_and_interpolated_transforms():
    tree = TransformTree()
    events = [
        *convert_message(build_transform(0, "/base_link", "mast", (0, 0, 1), yaw=90), is_static=True),
        *convert_message(build_transform(0, "base_link", "sonar", (0, 0, -1)), is_static=True),
        *convert_message(build_transform(10, "mast", "camera", (1, 0, 0))),
        *convert_message(build_transform(11, "mast", "camera", (3, 0, 0))),
    ]
    for event in events:
        tree.add_transform(event)
    assert tree.lookup_matrix("sonar", "camera", 21 * SECOND // 2, 1.5)[:3, 3] == pytest.approx([0, 2, 2])
    assert tree.lookup_matrix("sonar", "camera", 13 * SECOND, 1.5) is None
    assert tree.lookup_matrix("sonar", "gripper", 10 * SECOND, 1.5) is None


def test_a_rangefinder_without_a_transform_tilts_with_the_vehicle():
    messages = [build_odometry(1, pitch=30), build_range(1, 2 / math.cos(math.radians(30)))]
    localization = localize_box(create_localizer(messages, mounting="0,0,0,0,60,0"))
    assert localization.positions[0] == pytest.approx([0, 0, -2])
