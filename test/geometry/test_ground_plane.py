"""Positions on the bed and surface planes, worked by hand."""

import math

import cv2
import numpy as np
import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.geometry.localization import RangeSource
from uw_debris_perception.geometry.settings import GeometrySettings

from support.geometry import DOWNWARD_MOUNTING, FORWARD_MOUNTING, create_localizer, localize_box
from support.surveys import build_odometry, build_range, build_transform

LEVEL = [build_odometry(1, (10, 20, -5)), build_range(1, 2)]


def localize_on_plane(navigation_messages, center=(320, 240), **settings):
    return localize_box(create_localizer(navigation_messages, **settings), center)


@pytest.mark.parametrize(
    ("navigation_messages", "center", "mounting", "expected"),
    [
        (LEVEL, (320, 240), DOWNWARD_MOUNTING, (10, 20, -7)),
        (LEVEL, (480, 240), DOWNWARD_MOUNTING, (10, 19, -7)),  # Image right is starboard: south when facing east.
        (LEVEL, (320, 80), DOWNWARD_MOUNTING, (11, 20, -7)),  # Image up is ahead.
        (LEVEL, (320, 240), "0.5,0,1,0,45,0", (13.5, 20, -7)),  # 3 m up and 45° down reaches 3 m ahead.
        (LEVEL, (320, 400), FORWARD_MOUNTING, (14, 20, -7)),  # A slope of 1 in 2.
        (LEVEL, (320, 240), "0,0,0,0,45,90", (10, 22, -7)),  # Looking to port.
        ([build_odometry(1, (10, 20, -5), yaw=90), build_range(1, 2)], (480, 80), DOWNWARD_MOUNTING, (11, 21, -7)),
        (
            [build_odometry(0.5), build_odometry(1.5, (1, 0, 0)), build_range(0.5, 1), build_range(1.5, 3)],
            (320, 80),
            DOWNWARD_MOUNTING,
            (1.5, 0, -2),
        ),
    ],
)
def test_ray_intersects_bed(navigation_messages, center, mounting, expected):
    localization = localize_on_plane(navigation_messages, center, mounting=mounting)
    assert localization.positions[0] == pytest.approx(expected, abs=1e-6)
    assert localization.range_sources == [RangeSource.PLANE]


def test_size_and_camera_position_are_in_meters():
    localization = localize_on_plane(LEVEL, (480, 240), mounting=DOWNWARD_MOUNTING)
    assert localization.sizes[0] == pytest.approx([0.5, 0.2])
    assert localization.camera_positions[0] == pytest.approx([1, 0, 2])


def test_covariance_sums_the_box_mounting_and_range_errors():
    covariance = localize_on_plane(LEVEL, mounting=DOWNWARD_MOUNTING).covariances[0]
    box_std = 2 * (1 + 0.06 * 32) / 320
    assert covariance[0, 0] == pytest.approx((2 * math.radians(1.5)) ** 2 + box_std**2, rel=0.01)
    assert math.sqrt(covariance[2, 2]) == pytest.approx(0.1, rel=0.15)


def test_ray_intersects_surface_without_range():
    localization = localize_on_plane([build_odometry(1)], mounting="0,0,1,0,45,0", plane="surface", waterline=-0.5)
    assert localization.positions[0] == pytest.approx((1.5, 0, -0.5))


@pytest.mark.parametrize("distance", [5, 10, 30])
def test_distant_floating_item_has_elongated_covariance(distance):
    center = (320, 240 + 320 * 0.6 / distance)
    localization = localize_on_plane([build_odometry(1)], center, mounting="0,0,0.6,0,0,0", plane="surface")
    assert localization.positions[0] == pytest.approx((distance, 0, 0), abs=1e-6)
    along_std, across_std, _ = np.sqrt(localization.covariances[0].diagonal())
    assert along_std > distance**2 / 0.6 * math.radians(1.5) > 5 * across_std


@pytest.mark.parametrize(("settings", "expected_std"), [({"altitude": 2.0}, 0.5), ({"bed_depth": 7.0}, 0.4)])
def test_setting_replaces_missing_altimeter_with_larger_error(settings, expected_std):
    localization = localize_on_plane(LEVEL[:1], (320, 80), mounting=DOWNWARD_MOUNTING, **settings)
    assert localization.positions[0] == pytest.approx((11, 20, -7))
    assert expected_std < math.sqrt(localization.covariances[0, 2, 2]) < 1.3 * expected_std


def test_measured_range_takes_precedence_over_altitude_setting():
    assert localize_on_plane(LEVEL, mounting=DOWNWARD_MOUNTING, altitude=5.0).positions[0, 2] == pytest.approx(-7)


def test_altitude_and_bed_depth_conflict():
    with pytest.raises(InputError, match="set only one"):
        GeometrySettings(altitude=2, bed_depth=7)


def test_slope_is_fitted_to_ranges_along_track():
    times = np.arange(0, 8.1, 0.5)
    # At 0.5 m/s, over a bed that rises 0.2 m per meter and is 2 m below the vehicle at the end.
    navigation_messages = [build_odometry(time, (0.5 * time, 0, -5)) for time in times]
    navigation_messages += [build_range(time, 2.8 - 0.1 * time) for time in times]
    localizer = create_localizer(navigation_messages, mounting="0,0,0,0,45,0")
    positions = [localize_box(localizer, seconds=time).positions[0] for time in times]
    assert positions[-1] == pytest.approx((4 + 2 / 1.2, 0, -5 - 2 / 1.2), abs=0.03)


def test_servo_is_interpolated_at_image_stamp():
    servo = [build_transform(time, "base_link", "head", pitch=pitch) for time, pitch in ((0.5, 30), (1.5, 60))]
    optical = build_transform(1, "head", "optical", roll=-90, yaw=-90)
    assert localize_on_plane([*LEVEL, *servo, optical]).positions[0] == pytest.approx((12, 20, -7))


def test_slanted_rangefinder_measures_along_its_x_axis():
    rangefinder = build_transform(1, "base_link", "altimeter", (0, 0, -0.5), pitch=30)
    assert localize_on_plane([*LEVEL, rangefinder], mounting=DOWNWARD_MOUNTING).positions[0] == pytest.approx(
        (10, 20, -6.5)
    )


@pytest.mark.parametrize(
    ("navigation_messages", "settings", "expected_error"),
    [
        ([], {}, "no odometry"),
        ([build_odometry(-2), build_range(1, 2)], {}, "no pose"),
        ([build_odometry(1, frame_id="odom_ned")], {}, "z down"),
        (LEVEL, {"mounting": ""}, "`mounting` is not set"),
        ([*LEVEL, build_transform(0, "base_link", "optical")], {"mounting": ""}, "no fresh pose"),
        (LEVEL, {"field_of_view": 0.0}, "no CameraInfo"),
        (LEVEL, {"mounting": "0,0,0,0,5,0"}, "horizon"),
        (LEVEL, {"mounting": "0,0,0,0,20,0", "min_ray_angle": 25.0}, "horizon"),
        (LEVEL, {"mounting": "0,0,1,0,-5,0", "plane": "surface"}, "horizon"),
        (LEVEL[:1], {"bed_depth": 4.0}, "not above the bed"),
        (
            [build_odometry(1), *(build_range(1, value) for value in (0.1, 31, math.inf, math.nan))],
            {},
            "no valid range",
        ),
    ],
)
def test_missing_input_gives_no_position(navigation_messages, settings, expected_error):
    localization = localize_on_plane(navigation_messages, **{"mounting": DOWNWARD_MOUNTING} | settings)
    assert expected_error in localization.errors[0]
    assert np.isnan(localization.positions).all()
    assert localization.range_sources == [RangeSource.NONE]


def test_footprint_of_downward_camera_is_rectangle():
    footprint = localize_on_plane(LEVEL, mounting=DOWNWARD_MOUNTING).compute_footprint()
    assert [*footprint.min(0), *footprint.max(0)] == pytest.approx([8.5, 18, 11.5, 22], abs=1e-5)
    assert cv2.contourArea(footprint.astype(np.float32)) == pytest.approx(12, abs=1e-3)


def test_footprint_of_forward_camera_ends_at_search_range():
    footprint = localize_on_plane(LEVEL, mounting=FORWARD_MOUNTING, search_range=6.0).compute_footprint()
    near_edge = 2 * 320 / 240
    quarter_circle_area = math.pi * 6**2 / 4
    assert cv2.contourArea(footprint.astype(np.float32)) == pytest.approx(quarter_circle_area - near_edge**2, rel=0.02)


@pytest.mark.parametrize(("navigation_messages", "mounting"), [(LEVEL, "0,0,0,0,-60,0"), (LEVEL[:1], FORWARD_MOUNTING)])
def test_no_footprint_without_plane_in_view(navigation_messages, mounting):
    assert localize_on_plane(navigation_messages, mounting=mounting).compute_footprint() is None
