import numpy as np
import pytest

from uw_debris_perception.survey.distance import compute_distance
from uw_debris_perception.survey.records import TrackPoint


@pytest.mark.parametrize("noise_m", [0.02, 0.3, 1.0])
@pytest.mark.parametrize("speed", [0, 0.5])
def test_position_noise_adds_no_distance(noise_m, speed):
    errors = np.random.default_rng(0).normal(0, noise_m, (201, 2))
    track = [TrackPoint(index, 1, speed * index + x, y, None, None, noise_m**2) for index, (x, y) in enumerate(errors)]
    assert compute_distance(track) == pytest.approx(200 * speed, abs=10 * noise_m + 0.3)


def test_an_odometry_reset_adds_no_distance():
    positions = [(1, 0), (1, 10), (2, 0), (2, 5)]
    assert compute_distance([TrackPoint(0, segment_id, x, 0, None, None) for segment_id, x in positions]) == 15


def test_without_odometry_the_fixes_give_the_distance():
    track = [TrackPoint(index, None, None, None, index * 1e-4, 10) for index in range(11)]
    assert compute_distance(track) == pytest.approx(110.6, abs=0.1)
    assert compute_distance([]) == 0
