import numpy as np
import pytest

from uw_debris_perception.core.detections import Detections
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.perception.tracker import Tracker
from uw_debris_perception.simulation.dive import Dive
from uw_debris_perception.simulation.settings import DiveSettings

from support.scenes import create_scene
from support.surveys import create_seabed

WATER = np.zeros((360, 640, 3), np.uint8)
BOX = (100, 100, 150, 150)


def track_boxes(tracker, seconds, *boxes, image=WATER, **frame_fields):
    detections = Detections.from_arrays(boxes, [0.9] * len(boxes), [1] * len(boxes))
    tracked = tracker(Frame(image, round(seconds * SECOND), **frame_fields), detections, 1.5)
    assert np.array_equal(tracked.boxes, detections.boxes)
    return tracked.ids.tolist()


def test_an_id_bridges_a_short_gap_but_ages_over_empty_frames():
    tracker = Tracker()
    assert track_boxes(tracker, 0, BOX) == track_boxes(tracker, 1, BOX) == [1]
    for index in range(11, 30):
        track_boxes(tracker, index / 10)
    assert track_boxes(tracker, 3, BOX) == [2]


@pytest.mark.parametrize(("seconds", "image"), [(2, WATER), (10.1, WATER[:200])])
def test_a_jump_back_in_time_or_another_size_ends_every_track(seconds, image):
    tracker = Tracker()
    track_boxes(tracker, 10, BOX)
    assert track_boxes(tracker, seconds, BOX, image=image) == [2]


def test_an_object_that_was_hidden_for_seconds_is_expected_near_where_it_was():
    tracker = Tracker()
    for index in range(50):
        seen = [(100 + index, 100, 130 + index, 130)] if index < 10 else []
        tracker(Frame(WATER, index * SECOND // 10), Detections.from_arrays(seen, [0.9] * len(seen), [1] * len(seen)), 5)
    assert tracker(
        Frame(WATER, 5 * SECOND), Detections.from_arrays([(100, 100, 130, 130)], [0.9], [1]), 5
    ).ids.tolist() == [1]


def test_tracks_age_even_if_the_stamp_never_changes():
    tracker = Tracker()
    assert track_boxes(tracker, 0, BOX) == track_boxes(tracker, 0, BOX) == [1]
    for _ in range(60):
        track_boxes(tracker, 0)
    assert track_boxes(tracker, 0, BOX) == [2]


def test_ids_follow_a_camera_motion_that_moves_one_object_onto_anothers_position():
    tracker = Tracker()
    image = create_scene(1280, 720)[0]
    track_boxes(tracker, 0, (200, 100, 220, 120), (240, 100, 260, 120), image=image[200:560, 300:940])
    assert track_boxes(tracker, 0.1, (160, 100, 180, 120), (200, 100, 220, 120), image=image[200:560, 340:980]) == [
        1,
        2,
    ]


@pytest.mark.parametrize("rate", [1, 8])
def test_no_id_passes_from_one_item_to_another_on_a_simulated_dive(rate):
    dive = Dive(DiveSettings(seed=3, seconds=15, rate=rate, width=320))
    tracker = Tracker()
    owners = {}
    for seconds in dive.get_frame_times():
        truth = dive.get_true_detections(seconds)
        tracked = tracker(Frame(dive.render_image(seconds), round(seconds * SECOND)), truth, 1.5)
        for track, item in zip(tracked.ids, truth.ids, strict=True):
            assert owners.setdefault(track, item) == item
    assert len(owners) <= 1.5 * len(set(owners.values()))


def test_an_object_keeps_its_id_when_the_camera_pans_away_and_back():
    tracker = Tracker()
    seabed = create_seabed(1)
    track_ids = []
    for index, left in enumerate([*range(0, 300, 20), *range(300, -1, -20)]):
        boxes = [(100 - left, 100, 160 - left, 160)] if left <= 100 else []
        track_ids += track_boxes(tracker, index / 30, *boxes, image=seabed[:, left : left + 640])
    assert track_ids == [1] * 12


def test_motion_is_scaled_to_the_full_size_of_a_reduced_image():
    tracker = Tracker()
    seabed = create_seabed(1)
    for index, left in enumerate([0, 20]):
        box = (400 - 4 * left, 400, 430 - 4 * left, 430)
        image = seabed[:, left : left + 640]
        assert track_boxes(tracker, index / 30, box, image=image, full_size=(2560, 1920)) == [1]


@pytest.mark.parametrize(("is_photo", "second_color"), [(True, (0, 0, 255)), (False, (255, 0, 0))])
def test_an_id_does_not_pass_to_another_scene(is_photo, second_color):
    tracker = Tracker()
    for index, color in enumerate([(0, 0, 255), second_color]):
        image = create_seabed(index)[:, :640].copy()
        image[100:150, 100:150] = color
        assert track_boxes(tracker, index, BOX, image=image, is_photo=is_photo) == [index + 1]
