import gc
import sqlite3
import weakref

import numpy as np
import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.navigation.events import IDENTITY, Odometry
from uw_debris_perception.survey.distance import compute_distance
from uw_debris_perception.survey.events import Observation, Provenance, TrackerRestart
from uw_debris_perception.survey.storage import open_database

from support.surveys import BLANK_IMAGE, DOWNWARD_CAMERA, SurveyDriver, build_detections, build_fix

METERS_PER_DEGREE = 110_574  # Of latitude, at the equator.
CENTER = (320, 240)


def test_observations_vote_on_the_label_and_the_class_name(driver):
    driver.send_frames({1: CENTER}, 3, class_index=1, class_name="bottle", score=0.9)
    driver.send_frames({1: CENTER}, 5, class_index=0, class_name="leaf", score=0.6)
    driver.send_frames({2: (100, 100)}, class_index=2)
    (item,) = driver.finish()
    assert (item.id, item.label, item.class_name, item.score) == (1, "biodegradable", "leaf", 0.9)
    assert (item.observation_count, item.first_ns, item.last_ns) == (8, 0, 700_000_000)


def test_a_new_item_is_committed_with_all_that_it_refers_to(driver, tmp_path):
    while not driver.new_items:
        driver.send_frames({1: (480, 240)}, 1)
    with open_database(tmp_path) as reader:
        (item,) = reader.read_items()
        assert item.location.position == pytest.approx([0, -1, -2], abs=0.01)
        assert reader.read_segments()[item.location.segment_id].frame_id == "odom"
        (view,) = reader.read_views()[1]
        assert reader.read_frames()[view.frame_id].boxes[view.box_index].item_id == 1
        assert reader.read_crop(1)[:2] == reader.read_frame_image(view.frame_id)[:2] == b"\xff\xd8"


def test_an_item_without_its_segment_cannot_be_committed(driver, database):
    driver.send_frames({1: CENTER})
    (item,) = driver.finish()
    object.__setattr__(item.location, "segment_id", 7)
    database.save_item(item)
    with pytest.raises(sqlite3.IntegrityError):
        database.commit()
    database.save_item(driver.new_items[0])


@pytest.mark.parametrize("first_seen_index", range(0, 8, 2))
def test_an_odometry_outlier_leaves_one_item_at_its_position(driver, database, first_seen_index):
    driver.send_frames({}, 34, position=(5, 0, 0), rate=30)
    for index in range(40):
        tracks = {1: CENTER} if index >= first_seen_index else {}
        driver.send_frames(tracks, 1, position=(7, 0, 0) if index < 6 else (5, 0, 0), rate=30)
    (item,) = driver.finish()
    assert item.location.position[:2] == pytest.approx([5, 0], abs=0.01)
    assert item.location.segment_id == driver.survey.segment_id == 1
    assert list(database.read_segments()) == [1]


def test_a_frame_keeps_its_pose_if_the_next_frame_is_minutes_later(database):
    driver = SurveyDriver(database, DOWNWARD_CAMERA.replace(confirm_frames=1))
    driver.send_frames({1: CENTER}, 1, position=(5, 0, 0))
    driver.send_events(*(Odometry(index * SECOND // 100, (5, 0, 0), IDENTITY, "odom") for index in range(1, 9000)))
    assert driver.finish()[0].location.position == pytest.approx([5, 0, -2], abs=0.01)


def test_a_lagging_video_is_matched_by_the_time_offset(database):
    driver = SurveyDriver(database, DOWNWARD_CAMERA.replace(time_offset=-0.5, confirm_frames=1))
    for index in range(20):
        driver.send_frames({1: CENTER} if index == 15 else {}, 1, position=(index / 10, 0, 0))
    assert driver.finish()[0].location.position[0] == pytest.approx(1, abs=0.01)


def test_without_navigation_an_item_has_a_crop_and_the_reason(driver, database):
    driver.send_frames({1: CENTER}, position=None)
    (item,) = driver.finish()
    assert (item.location, item.compute_global_position(None)) == (None, None)
    assert "no odometry" in item.missing_location_reason
    assert database.read_crop(1).startswith(b"\xff\xd8")


def test_the_ids_of_a_restarted_tracker_are_new_objects(driver):
    driver.send_frames({1: CENTER}, position=None)
    driver.send_events(TrackerRestart())
    driver.send_frames({1: (100, 100)}, position=None)
    assert [item.observation_count for item in driver.finish()] == [8, 8]


def test_a_looping_recording_ends_all_tracks(driver):
    driver.send_frames({1: CENTER}, position=None)
    driver.seconds = 0
    driver.send_frames({1: (100, 100)}, position=None)
    assert [item.observation_count for item in driver.finish()] == [8, 8]


def test_detections_without_ids_are_tracked(driver):
    detections = build_detections({1: CENTER, 2: (100, 100)})
    detections.ids[:] = 0
    for index in range(8):
        driver.send_events(Observation.from_frame(Frame(BLANK_IMAGE, index * SECOND // 10), detections))
    assert [item.observation_count for item in driver.finish()] == [8, 8]


def test_with_only_a_fix_the_position_is_the_vehicles(driver):
    driver.send_messages(build_fix(0, 54.0, 10.0), build_fix(0.3, 1.0, 1.0, status=-1))
    driver.send_frames({1: (100, 100)}, position=None)
    assert driver.finish()[0].compute_global_position(None) == ((54.0, 10.0), False, None)


def test_the_item_track_and_area_are_georeferenced_when_x_points_north(driver, database):
    for index in range(121):
        if index % 10 == 0:
            driver.send_messages(build_fix(index / 10, index / 10 / METERS_PER_DEGREE, 10.0))
        tracks = {1: (320, 80 + 16 * (index - 10))} if 10 <= index < 20 else {}
        driver.send_frames(tracks, 1, position=(index / 10, 0, 0))
    (item,) = driver.finish()
    position = item.compute_global_position(database.read_segments()[1].heading)
    assert position.is_of_item
    assert position.coordinates == pytest.approx((2 / METERS_PER_DEGREE, 10), abs=2e-7)
    assert compute_distance(database.read_track()) == pytest.approx(12, abs=0.3)
    first_area = np.array(database.read_footprints()[0].vertices)
    assert [*first_area.min(0), *first_area.max(0)] == pytest.approx([-1.5, -2, 1.5, 2], abs=0.02)


def test_an_item_gets_a_few_views_with_all_their_boxes(driver, database):
    driver.send_frames({1: CENTER}, 15)
    driver.send_frames({1: CENTER, 2: (100, 100)}, 60)
    driver.send_frames({1: (280, 200, 360, 280), 2: (100, 100)}, 15)
    driver.finish()
    frames = database.read_frames()
    best, *others = database.read_views()[1]
    assert [(box.box, box.item_id) for box in frames[best.frame_id].boxes] == [
        ((280, 200, 360, 280), 1),
        ((90, 90, 110, 110), 2),
    ]
    assert len(others) == 4
    assert np.diff(sorted(frames[view.frame_id].stamp_ns for view in others)).min() >= SECOND


def test_a_frame_is_stored_every_ten_seconds_without_detections(driver, database):
    driver.send_frames({}, 25, rate=1)
    driver.finish()
    assert [frame.stamp_ns // SECOND for frame in database.read_frames().values()] == [0, 10, 20]


def test_images_leave_memory(driver):
    references = []
    for index in range(100):
        image = BLANK_IMAGE.copy()
        references.append(weakref.ref(image))
        driver.send_frames({1: CENTER, index + 2: (20 + 6 * index, 50)}, 1, image=image)
    gc.collect()
    assert sum(reference() is not None for reference in references) < 20


def test_a_resumed_survey_continues_counting_and_a_second_writer_is_refused(tmp_path):
    for start_seconds, tracks in (0, {1: CENTER}), (30, {1: CENTER, 2: (100, 240)}):
        with open_database(tmp_path, write=True) as database:
            with pytest.raises(InputError, match="another process"), open_database(tmp_path, write=True):
                pass
            driver = SurveyDriver(database)
            driver.seconds = start_seconds
            driver.send_frames(tracks)
            items = driver.finish()
            frame_count = database.read_metadata().frame_count
    assert ([(item.id, item.observation_count) for item in items], frame_count) == ([(1, 16), (2, 8)], 16)


def test_switching_the_database_starts_an_empty_survey(driver, database, tmp_path):
    driver.send_events(Provenance(detector={"model": "UWAD-Net"}))
    driver.send_frames({1: CENTER, 2: (100, 100)})
    driver.finish()
    with open_database(tmp_path / "second", write=True) as second:
        driver.survey.switch_database(second)
        driver.send_frames({2: (100, 100)})
        assert len(driver.finish()) == 2
        assert [(item.id, item.observation_count) for item in second.read_items()] == [(1, 8)]
        assert second.read_metadata().detector == {"model": "UWAD-Net"}
