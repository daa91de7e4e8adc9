"""Ranges from a registered depth image."""

import cv2
import numpy as np
import pytest

from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.geometry.localization import RangeSource
from uw_debris_perception.io.messages import SECOND

from support.geometry import DOWNWARD_MOUNTING, FRAME_ID, create_localizer, localize_box
from support.surveys import build_odometry, build_range

CENTER = (480, 240)


def create_depths(object_depth=2.0, background_depth=6.0):
    """Return a depth image with an ellipse that fills the box at CENTER."""
    return cv2.ellipse(np.full((480, 640), background_depth, np.float32), CENTER, (40, 16), 0, 0, 360, object_depth, -1)


def localize_with_depth(depths, navigation_messages=(), seconds=1.0, frame_id=FRAME_ID):
    localizer = create_localizer(navigation_messages, mounting=DOWNWARD_MOUNTING)
    localizer.add_depth_image(DepthImage(round(seconds * SECOND), frame_id, depths))
    return localize_box(localizer, CENTER)


@pytest.mark.parametrize("size", [(640, 480), (160, 120), (1920, 1440)])
def test_position_needs_no_navigation_at_any_depth_resolution(size):
    localization = localize_with_depth(cv2.resize(create_depths(), size, interpolation=cv2.INTER_NEAREST))
    assert localization.range_sources == [RangeSource.DEPTH]
    assert localization.camera_positions[0] == pytest.approx([1, 0, 2])
    assert localization.sizes[0] == pytest.approx([0.5, 0.2])
    assert np.sqrt(localization.camera_covariances[0, 2, 2]) == pytest.approx(0.04, rel=0.1)
    assert "no odometry" in localization.errors[0]


def test_holes_and_outliers_are_ignored():
    depths = create_depths()
    choices = np.random.default_rng(0).integers(0, 12, depths.shape)
    for index, value in enumerate([np.nan, 0, np.inf, -np.inf, 0.3, 20]):
        depths[choices == index] = value
    assert localize_with_depth(depths).camera_positions[0] == pytest.approx([1, 0, 2])


def test_central_hole_falls_back_to_whole_box():
    depths = create_depths(background_depth=2.0)
    depths[228:252, 455:505] = np.nan
    assert localize_with_depth(depths).camera_positions[0] == pytest.approx([1, 0, 2])


@pytest.mark.parametrize("depths", [create_depths(-np.inf), create_depths(np.inf), create_depths(np.nan, np.nan)])
def test_object_without_valid_depth_gets_no_range(depths):
    assert localize_with_depth(depths).range_sources == [RangeSource.NONE]


def test_depth_takes_precedence_over_plane_which_fills_holes():
    navigation_messages = [build_odometry(1), build_range(1, 3)]
    assert localize_with_depth(create_depths(), navigation_messages).positions[0] == pytest.approx([0, -1, -2])
    assert localize_with_depth(create_depths(np.nan, np.nan), navigation_messages).positions[0] == pytest.approx(
        [0, -1.5, -3]
    )


@pytest.mark.parametrize(
    ("options", "expected_error"),
    [({"seconds": 0.7}, "no depth image is close enough"), ({"frame_id": "infrared"}, "not registered to optical")],
)
def test_unrelated_depth_image_is_not_used(options, expected_error):
    localization = localize_with_depth(create_depths(), [build_odometry(1)], **options)
    assert localization.range_sources == [RangeSource.NONE]
    assert expected_error in localization.errors[0]


def test_nearest_depth_image_is_used():
    localizer = create_localizer()
    for index in range(20):
        localizer.add_depth_image(DepthImage(index * SECOND // 10, FRAME_ID, create_depths(1.0 + index)))
    assert localize_box(localizer, CENTER, seconds=0.52).camera_positions[0, 2] == pytest.approx(6)


def test_footprint_from_depth_needs_no_altimeter():
    footprint = localize_with_depth(create_depths(2.0, 2.0), [build_odometry(1)]).compute_footprint()
    assert [*footprint.min(0), *footprint.max(0)] == pytest.approx([-1.5, -2, 1.5, 2], abs=1e-5)
