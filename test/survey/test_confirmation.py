import pytest

from support.surveys import DOWNWARD_CAMERA, PIXELS_PER_METER, SurveyDriver

CENTER = (320, 240)
each_rate = pytest.mark.parametrize("rate", [1, 2, 5, 10, 30])


@each_rate
def test_two_seconds_in_view_make_an_item(driver, rate):
    driver.send_frames({1: CENTER}, 2 * rate, rate=rate)
    assert len(driver.finish()) == 1


@each_rate
def test_a_box_for_a_fifth_of_a_second_in_a_steady_view_is_no_item(driver, rate):
    driver.send_frames({}, 3, rate=rate)
    driver.send_frames({1: CENTER}, max(rate // 5, 1), rate=rate)
    driver.send_frames({}, 3, rate=rate)
    assert driver.finish() == []


def test_boxes_that_recur_at_one_position_in_few_frames_are_no_item(driver):
    for _ in range(10):
        driver.send_frames({1: CENTER}, 1)
        driver.send_frames({}, 9)
    assert driver.finish() == []


def test_an_object_that_only_one_frame_can_show_is_an_item(driver):
    for index in range(6):
        driver.send_frames({index + 1: (320, 240 - PIXELS_PER_METER // 2)}, 1, position=(3 * index, 0, 0), rate=1)
    assert [round(item.location.position[0], 1) for item in driver.finish()] == [0.5, 3.5, 6.5, 9.5, 12.5, 15.5]


@pytest.mark.parametrize(("confirm_frames", "expected_count"), [(1, 2), (3, 1), (4, 0)])
def test_confirm_frames_overrides_the_duration(database, confirm_frames, expected_count):
    driver = SurveyDriver(database, DOWNWARD_CAMERA.replace(confirm_frames=confirm_frames))
    driver.send_frames({1: CENTER}, 3, rate=1)
    driver.send_frames({2: (100, 100)}, 1, rate=1)
    assert len(driver.finish()) == expected_count


def test_frames_that_are_further_apart_than_a_track_lasts_give_one_item(driver):
    for track_id in 1, 2, 3:
        driver.send_frames({track_id: CENTER}, 1, rate=0.1, score=0.4)
    assert [item.observation_count for item in driver.finish()] == [3]
