"""Ranges from a track over the vehicle's motion. The camera looks down from 2 m, and there is no altimeter."""

import numpy as np
import pytest

from uw_debris_perception.geometry.localization import RangeSource

from support.geometry import DOWNWARD_MOUNTING, create_localizer, localize_box
from support.surveys import build_odometry

TIMES = np.arange(1, 5, 0.1)


def localize_track(positions, centers, pitches=None):
    pitches = np.zeros(len(TIMES)) if pitches is None else pitches
    odometry = [build_odometry(*row[:2], pitch=row[2]) for row in zip(TIMES, positions, pitches, strict=True)]
    localizer = create_localizer(odometry, mounting=DOWNWARD_MOUNTING)
    return [localize_box(localizer, center, time) for time, center in zip(TIMES, centers, strict=True)]


@pytest.mark.parametrize("origin", [(0, 0, 0), (500_000, 6_000_000, -30)])
def test_static_object_is_triangulated_once_there_is_parallax(origin):
    offsets = 0.5 * (TIMES - 3)
    localizations = localize_track(
        [np.add(origin, (x, 0, 0)) for x in offsets], [(400, 240 + 160 * x) for x in offsets]
    )
    sources = [localization.range_sources[0] for localization in localizations]
    assert sources[:4] == [RangeSource.NONE] * 4
    assert set(sources[12:]) == {RangeSource.TRIANGULATION}
    assert localizations[-1].positions[0] - origin == pytest.approx([0, -0.5, -2], abs=1e-4)
    assert localizations[-1].covariances[0, 2, 2] < localizations[12].covariances[0, 2, 2] / 4


@pytest.mark.parametrize("position_std", [0, 0.02, 0.15])
def test_hovering_with_noisy_navigation_gives_no_range(position_std):
    rng = np.random.default_rng(0)
    positions = 5 + rng.normal(0, position_std, (len(TIMES), 3))
    localizations = localize_track(positions, rng.normal((400, 200), 2, (len(TIMES), 2)), rng.normal(0, 1, len(TIMES)))
    assert {localization.range_sources[0] for localization in localizations} == {RangeSource.NONE}


@pytest.mark.parametrize(
    ("speed", "pixel_velocity"),
    [(0, (0, 40)), (0.5, (0, 0)), (0.5, (0, -40)), (0.5, (50, 0))],
    ids=["passing a stationary camera", "fixed to the vehicle", "overtaking", "crossing"],
)
def test_moving_object_gives_no_range(speed, pixel_velocity):
    centers = np.array([320, 240]) + np.outer(TIMES - 3, pixel_velocity)
    localizations = localize_track([(1 + speed * time, 0, 0) for time in TIMES], centers)
    assert {localization.range_sources[0] for localization in localizations} == {RangeSource.NONE}
