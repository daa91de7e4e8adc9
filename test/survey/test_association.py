import tempfile
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uw_debris_perception.survey.storage import open_database

from support.surveys import PIXELS_PER_METER, SurveyDriver

CENTER = (320, 240)


def test_an_item_that_has_left_memory_is_found_on_a_later_pass(driver):
    driver.send_frames({1: CENTER})
    driver.send_frames({}, 130, rate=1)
    driver.send_frames({2: (320, 400)}, position=(1, 0, 0))
    (item,) = driver.finish()
    assert (item.observation_count, item.location.position[0]) == (16, pytest.approx(0, abs=0.01))


def test_neighbors_that_are_seen_together_stay_apart_on_every_pass(driver):
    driver.send_frames({1: CENTER, 2: (360, 240)})
    driver.send_frames({3: (360, 240), 4: CENTER})
    items = driver.finish()
    assert [item.location.position[1] for item in items] == pytest.approx([0, -0.25], abs=0.01)
    assert [item.observation_count for item in items] == [16, 16]


def test_a_box_within_another_is_a_part_of_its_item(driver):
    whole = (100, 100, 500, 400)
    driver.send_frames({1: whole}, position=None)
    driver.send_frames({1: whole, 2: (130, 130), 3: (470, 370)}, position=None)
    assert [item.observation_count for item in driver.finish()] == [32]


def test_an_item_splits_when_its_tracks_appear_side_by_side(driver):
    driver.send_frames({1: (100, 100, 500, 400), 2: (400, 300, 480, 380)}, position=None)
    driver.send_frames({1: (100, 100, 200, 200), 2: (400, 300, 480, 380)}, position=None)
    assert [item.observation_count for item in driver.finish()] == [24, 8]


def test_a_track_id_that_passes_to_a_distant_object_starts_another_item(driver):
    driver.send_frames({1: (40, 240)})
    driver.send_frames({}, 5)
    driver.send_frames({1: (600, 240)})
    assert [item.location.position[1] for item in driver.finish()] == pytest.approx([1.75, -1.75], abs=0.01)


def test_positions_are_not_compared_across_an_odometry_reset(driver):
    driver.send_frames({1: CENTER})
    for index in range(1, 81):
        driver.send_frames({}, 1, position=(index / 10, 0, 0))
    driver.send_frames({2: CENTER}, 30)
    assert [item.location.segment_id for item in driver.finish()] == [1, 2]


def test_two_cameras_with_the_same_track_ids_count_a_shared_item_once(driver):
    for _ in range(8):
        driver.send_frames({1: CENTER, 2: (100, 240)}, 1, rate=20, camera="left")
        driver.send_frames({1: (540, 240), 2: CENTER}, 1, rate=20, camera="right")
    counts = {round(item.location.position[1], 1): item.observation_count for item in driver.finish()}
    assert counts == {0: 16, 1.4: 8, -1.4: 8}


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(
    cells=st.sets(st.tuples(st.integers(0, 4), st.integers(-1, 1)), max_size=8),
    rate=st.sampled_from([2, 5, 12]),
    pass_count=st.integers(1, 3),
    id_switch_probability=st.sampled_from([0, 0.03]),
    seed=st.integers(0, 1000),
)
def test_each_object_is_one_item_whatever_the_passes_ids_and_row_order(
    cells, rate, pass_count, id_switch_probability, seed
):
    rng = np.random.default_rng(seed)
    objects = np.array(sorted(cells), float).reshape(-1, 2) + rng.uniform(-0.1, 0.1, (len(cells), 2))
    new_ids = count(1)
    track_ids = {}
    with tempfile.TemporaryDirectory() as directory, open_database(Path(directory), write=True) as database:
        driver = SurveyDriver(database)
        for phase in np.arange(0, pass_count, 1 / (8 * rate)):
            x = 2 - 4 * np.cos(np.pi * phase)
            pixels = CENTER - (objects - (x, 0))[:, ::-1] * PIXELS_PER_METER + rng.normal(0, 3, objects.shape)
            visible = rng.permutation(np.flatnonzero(np.abs(pixels[:, 1] - 240) < 225))
            track_ids = {
                index: (rng.random() >= id_switch_probability and track_ids.get(index)) or next(new_ids)
                for index in visible
            }
            driver.send_frames({track_ids[index]: pixels[index] for index in visible}, 1, (x, 0, 0), rate)
        items = driver.finish()
    assert [item.id for item in driver.new_items] == [item.id for item in items] == list(range(1, len(objects) + 1))
    for position in objects:
        assert min(np.linalg.norm(item.location.position[:2] - position) for item in items) < 0.05
