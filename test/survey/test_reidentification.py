import numpy as np
import pytest

from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.perception.tracker import Tracker
from uw_debris_perception.survey.events import Observation

from support.surveys import build_detections, create_seabed

SEABED = create_seabed(1)


def get_view(left):
    return SEABED[:, left : left + 640]


@pytest.mark.parametrize(("second_center", "expected_count"), [((200, 240), 1), ((320, 240), 2)])
def test_without_navigation_the_image_tells_whether_an_item_is_back(driver, second_center, expected_count):
    driver.send_frames({1: (320, 240)}, position=None, image=get_view(0))
    driver.send_frames({}, 20, position=None, rate=2, image=get_view(900))
    driver.send_frames({2: second_center}, 20, position=None, image=get_view(120))
    assert len(driver.finish()) == expected_count


def test_the_same_box_in_another_scene_is_another_item(driver):
    driver.send_frames({1: (320, 240)}, position=None, image=get_view(0))
    driver.send_frames({2: (320, 240)}, position=None, image=get_view(900))
    assert len(driver.finish()) == 2


def test_the_image_overrules_odometry_that_has_drifted_by_a_meter(driver):
    driver.send_frames({1: (320, 240)}, image=get_view(0))
    for index in range(50):
        driver.send_frames({}, 1, position=(index / 50, 0, 0), image=get_view(900))
    driver.send_frames({2: (320, 240)}, position=(1, 0, 0), image=get_view(0))
    assert len(driver.finish()) == 1


def send_photos(driver, photos, interval_ns):
    tracker = Tracker()
    for index, (image, tracks) in enumerate(photos):
        frame = Frame(np.ascontiguousarray(image), index * interval_ns, source=f"{index}.jpg", is_photo=True)
        detections = build_detections(tracks, score=0.4)
        driver.send_events(Observation.from_frame(frame, tracker(frame, detections, 5)))


@pytest.mark.parametrize("interval_ns", [0, SECOND // 30, 60 * SECOND])
def test_each_box_in_unrelated_photos_is_an_item_and_each_photo_is_stored(driver, database, interval_ns):
    tracks = [{1: (320, 240)}, {1: (320, 240), 2: (100, 100)}, {}, {1: (320, 240)}]
    send_photos(driver, [(create_seabed(seed)[:, :640], each) for seed, each in enumerate(tracks)], interval_ns)
    assert [item.observation_count for item in driver.finish()] == [1, 1, 1, 1]
    assert [frame.source for frame in database.read_frames().values()] == ["0.jpg", "1.jpg", "2.jpg", "3.jpg"]


@pytest.mark.parametrize("interval_ns", [SECOND // 30, 20 * SECOND])
def test_an_object_in_overlapping_photos_is_one_item(driver, interval_ns):
    send_photos(driver, [(get_view(left), {1: (500 - left, 240)}) for left in (0, 200, 400)], interval_ns)
    assert [item.observation_count for item in driver.finish()] == [3]
