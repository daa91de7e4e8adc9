"""The simulator's images, ground truth and sensors agree with each other and with its settings."""

import cv2
import numpy as np
import pymap3d
import pytest

from uw_debris_perception.core.detections import compute_centers
from uw_debris_perception.io.messages import get_stamp_and_frame_id
from uw_debris_perception.simulation.dive import FIRST_CAMERA, ORIGIN, SECOND_CAMERA, Dive
from uw_debris_perception.simulation.events import DetectorNoise, SimulatedFrame, generate_events
from uw_debris_perception.simulation.sensors import generate_navigation
from uw_debris_perception.simulation.settings import DiveSettings
from uw_debris_perception.simulation.water import WATERS

from support.scenes import create_color_chart


def get_messages(dive, topic):
    return [entry.message for entry in generate_navigation(dive) if entry.topic == topic]


def get_true_position(dive, message):
    return dive.site.get_vehicle_pose((get_stamp_and_frame_id(message)[0] - dive.get_stamp_ns(0)) / 1e9)[0]


def test_seed_determines_images():
    first, repeated, other = (Dive(DiveSettings(seed=seed, width=160)).render_image(3.0) for seed in (1, 1, 2))
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, other)


def test_default_dive_keeps_layout_that_models_were_trained_on():
    assert Dive(DiveSettings()).get_item_positions()[:2, :2] == pytest.approx(
        np.array([[3.8594, -1.8984], [-3.8164, 1.2383]]), abs=1e-3
    )


def test_turbidity_fades_image_into_veiling_light():
    water = WATERS["green-pond"]
    rng = np.random.default_rng(0)
    contrasts = [water.apply(create_color_chart(), turbidity, rng).std((0, 1)).mean() for turbidity in (0, 0.5, 1, 2)]
    assert contrasts == sorted(contrasts, reverse=True)
    assert np.abs(water.apply(create_color_chart(), 20, rng).mean((0, 1)) - 255 * np.array(water.veil)).max() < 1


@pytest.mark.parametrize(
    ("settings", "camera"),
    [({"slope": 20}, FIRST_CAMERA), ({"visit": 1}, SECOND_CAMERA), ({"vehicle": "asv"}, FIRST_CAMERA)],
)
def test_true_box_encloses_rendered_item(settings, camera):
    dive, empty = (Dive(DiveSettings(items=count, turbidity=0, **settings)) for count in (1, 0))
    views = [
        (seconds, box) for seconds in np.arange(0, 30, 0.5) for box in dive.get_true_detections(seconds, camera).boxes
    ]
    seconds, box = min(views, key=lambda view: np.abs(compute_centers(view[1]) - (320, 180)).sum())
    differences = cv2.absdiff(dive.render_image(seconds, camera), empty.render_image(seconds, camera)).max(2)
    left, top, width, height = cv2.boundingRect((differences > 40).astype(np.uint8))
    assert [left, top, left + width, top + height] == pytest.approx(box, abs=5)


def test_depth_image_measures_sloping_bed_with_holes():
    dive = Dive(DiveSettings(slope=20))
    view = dive.get_view(3.0)
    meters = dive.render_depth_image(view).meters
    center = view.position + view.rotation[:, 2] * np.nanmedian(meters[80:100, 150:170])
    assert np.linalg.norm(dive.site.gradient) == pytest.approx(np.tan(np.radians(20)))
    assert center[2] == pytest.approx(dive.site.gradient @ center[:2], abs=0.07)
    assert 0.05 < np.isnan(meters).mean() < 0.3


def test_odometry_has_requested_noise_and_rate():
    dive = Dive(DiveSettings(position_noise=0.5, navigation_rate=5, visit=2))
    odometry = get_messages(dive, "/odom")
    errors = [
        each.pose.pose.position.x - dive.transform_to_odometry(get_true_position(dive, each))[0] for each in odometry
    ]
    assert len(odometry) == 152
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(0.5, rel=0.15)
    assert np.sqrt(odometry[0].pose.covariance[0]) == pytest.approx(0.5, rel=0.01)


def test_repeat_dive_shares_site_and_georeference():
    first = Dive(DiveSettings(items=6))
    repeat = Dive(DiveSettings(items=6, visit=1, replaced_items=2))
    assert [item.id for item in repeat.items] == [3, 4, 5, 6, 7, 8]
    assert np.array_equal(repeat.get_item_positions()[:4], first.get_item_positions()[2:])
    fixes = get_messages(repeat, "/fix")
    errors = [
        pymap3d.geodetic2enu(fix.latitude, fix.longitude, fix.altitude, *ORIGIN) - get_true_position(repeat, fix)
        for fix in fixes
    ]
    assert np.abs(np.mean(errors, 0)).max() < 0.2


def test_floating_items_drift_and_heave():
    dive = Dive(DiveSettings(vehicle="asv", current=0.4, wave_height=0.2))
    tracks = np.array([dive.get_item_positions(seconds) for seconds in np.arange(0, 10.01, 0.25)])
    assert np.linalg.norm(tracks[-1, :, :2] - tracks[0, :, :2], axis=1).mean() == pytest.approx(4, rel=0.1)
    assert 4 * tracks[..., 2].std() == pytest.approx(0.2, rel=0.15)


def test_events_are_ordered_and_have_requested_detector_errors():
    dive = Dive(DiveSettings(rate=10, second_camera=True))
    events = list(generate_events(dive, DetectorNoise(miss_probability=0.3, false_positives_per_frame=1)))
    assert np.diff([event.stamp_ns for event in events]).min() >= 0
    frames = [event for event in events if isinstance(event, SimulatedFrame)]
    true_ids = np.concatenate([frame.true_ids for frame in frames])
    visible_count = sum(len(dive.get_true_detections(frame.seconds, frame.camera)) for frame in frames)
    assert len(frames) == 600
    assert (true_ids > 0).sum() / visible_count == pytest.approx(0.7, abs=0.04)
    assert (true_ids == 0).sum() / len(frames) == pytest.approx(1, abs=0.15)
