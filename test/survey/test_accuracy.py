"""Simulated dives with noisy true boxes, on seeds that the defaults were not set on."""

import numpy as np
import pytest

from benchmarks.surveys import Source, generate_survey_events, measure_accuracy, run_survey
from uw_debris_perception.simulation.dive import Dive
from uw_debris_perception.simulation.events import DetectorNoise
from uw_debris_perception.simulation.settings import DiveSettings
from uw_debris_perception.survey.settings import SurveySettings

DIVE = DiveSettings(seed=50, seconds=40, width=320)
NO_FALSE_POSITIVES = DetectorNoise(false_positives_per_frame=0)


@pytest.mark.parametrize(
    ("source", "rate", "noise_m", "detector_noise"),
    [
        (Source.BOXES, 12, 0.05, DetectorNoise()),
        (Source.BOXES, 4, 0.3, NO_FALSE_POSITIVES),
        (Source.IMAGES, 1, 0.05, NO_FALSE_POSITIVES),
        (Source.IMAGES, 2, 1.0, NO_FALSE_POSITIVES),
    ],
)
def test_the_count_and_the_stated_error_hold(source, rate, noise_m, detector_noise):
    settings = DIVE.replace(rate=rate, position_noise=noise_m, navigation_rate=1 if noise_m > 0.1 else 10)
    settings = settings.replace(report_covariance=False)
    accuracy = measure_accuracy(settings, source, detector_noise)
    assert accuracy.item_count == pytest.approx(accuracy.true_count, rel=0.1)
    assert accuracy.coverage >= 0.9
    assert np.median(accuracy.errors_m) < noise_m + 0.05


def test_drifting_items_are_counted_and_located_with_the_current():
    dive = Dive(DiveSettings(seed=50, vehicle="asv", seconds=40, rate=5, items=10))
    items = run_survey(generate_survey_events(dive, Source.BOXES, NO_FALSE_POSITIVES), SurveySettings(plane="surface"))
    assert len(items) == pytest.approx(10, abs=1)
    errors = [
        np.linalg.norm(
            dive.get_item_positions((item.last_ns - dive.get_stamp_ns(0)) / 1e9) - item.location.position, axis=1
        ).min()
        for item in items
    ]
    assert np.median(errors) < 0.3
    current = (dive.get_item_positions(1) - dive.get_item_positions(0)).mean(0)[:2]
    assert np.median([item.location.velocity for item in items], axis=0) == pytest.approx(current, abs=0.07)
