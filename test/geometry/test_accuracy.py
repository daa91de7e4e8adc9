"""Accuracy and covariance coverage on a simulated dive, and robustness to arbitrary boxes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks.localizer import SCENARIOS, measure_accuracy
from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.core.detections import Detections
from uw_debris_perception.geometry.localizer import ImageMetadata
from uw_debris_perception.io.messages import SECOND

from support.geometry import FRAME_ID, IMAGE_SIZE, build_camera_info, create_localizer
from support.surveys import build_odometry, build_range


@pytest.mark.parametrize(
    ("name", "max_median_error", "min_availability"),
    [
        ("depth", 0.03, 0.99),
        ("sloping plane", 0.05, 0.99),
        ("triangulation", 0.1, 0.4),
        ("altitude", 0.25, 0.99),
        ("bed_depth", 0.2, 0.99),
        ("surface", 0.1, 0.99),
    ],
)
def test_errors_are_small_and_inside_stated_ellipsoid(name, max_median_error, min_availability):
    accuracy = measure_accuracy(SCENARIOS[name], range(20, 21))
    assert accuracy.median_error < max_median_error
    assert accuracy.availability > min_availability
    assert min(accuracy.camera_coverage, accuracy.odometry_coverage) >= 0.9


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    boxes=arrays(float, (3, 4), elements=st.floats(-100, 800) | st.sampled_from([np.nan, np.inf, -1e9, 1e9])),
    model=st.sampled_from(["plumb_bob", "equidistant"]),
    has_depth=st.booleans(),
    has_range=st.booleans(),
)
def test_any_box_gets_finite_estimate_or_error(boxes, model, has_depth, has_range):
    localizer = create_localizer([build_odometry(1), *[build_range(1, 2)] * has_range], mounting="0,0,0,0,30,0")
    localizer.add_camera_info(build_camera_info(distortion_model=model, d=[-0.1, 0, 0, 0]))
    if has_depth:
        localizer.add_depth_image(DepthImage(SECOND, FRAME_ID, np.full((6, 8), 2, np.float32)))
    detections = Detections.from_arrays(boxes, [1] * 3, [1] * 3, [1, 2, 2])
    localization = localizer.localize(detections, ImageMetadata(SECOND, FRAME_ID, IMAGE_SIZE))
    for row, error in enumerate(localization.errors):
        assert np.isnan(localization.positions[row]).all() == bool(error)
        if not error:
            assert np.isfinite(localization.sizes[row]).all()
            assert np.linalg.eigvalsh(localization.covariances[row]).min() > 0
