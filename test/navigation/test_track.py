"""Noise estimation, smoothing, outliers and resets, through `Navigation`."""

import math
from dataclasses import replace

import numpy as np
import pytest

from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.navigation.events import (
    EARTH_FRAME,
    IDENTITY,
    Fix,
    Geotag,
    Odometry,
    convert_compass_angles,
)
from uw_debris_perception.navigation.geodesy import enu_to_geodetic, geodetic_to_enu
from uw_debris_perception.navigation.state import Navigation

TIMEOUT_S = 1.5
ORIGIN = (54.0, 10.0)


def compute_route(times_s):
    """Return x + i·y on a meandering line at about 0.6 m/s."""
    return 10 + 0.5 * times_s + 2j * np.sin(0.2 * times_s)


def build_samples(times_s, positions, frame_id="odom"):
    pairs = zip(times_s.tolist(), positions.tolist(), strict=True)
    return [Odometry(round(time * SECOND), (each.real, each.imag, 0), IDENTITY, frame_id) for time, each in pairs]


def create_navigation(events):
    navigation = Navigation()
    for event in events:
        navigation.add_event(event)
    return navigation


def generate_noise(times_s, std_m, correlation_time_s=0.0):
    noise = np.random.default_rng(11).normal(0, std_m, (len(times_s), 2)) @ [1, 1j]
    decay = math.exp((times_s[0] - times_s[1]) / correlation_time_s) if correlation_time_s else 0
    for index in range(1, len(noise)):
        noise[index] = decay * noise[index - 1] + math.sqrt(1 - decay**2) * noise[index]
    return noise


def query_track(navigation, times_s):
    """Return the positions, their stated root mean square errors, and the set of their segments' ids."""
    states = [navigation.get_state(round(time * SECOND), TIMEOUT_S) for time in times_s]
    positions = np.array([complex(*state.pose.translation[:2]) for state in states])
    stated_errors = np.sqrt([state.covariance[:2, :2].trace() for state in states])
    return positions, stated_errors, {state.segment.id for state in states}


@pytest.mark.parametrize(
    ("rate", "std_m", "correlation_time_s", "max_error_ratio"),
    [
        (1, 0.05, 0, 1),
        (1, 0.3, 0, 0.6),
        (1, 1, 0, 0.55),
        (50, 0.05, 0, 1),
        (50, 1, 0, 0.15),
        (1, 0.5, 4, 1),
        (10, 0.5, 4, 1.1),
    ],
)
def test_unreported_noise_is_reduced_and_stated(rate, std_m, correlation_time_s, max_error_ratio):
    times_s = np.arange(0, 100, 1 / rate)
    noise = generate_noise(times_s, std_m, correlation_time_s)
    navigation = create_navigation(build_samples(times_s, compute_route(times_s) + noise))
    query_times_s = np.arange(0.3, 95, 0.73)
    positions, stated_errors, segment_ids = query_track(navigation, query_times_s)
    errors = np.abs(positions - compute_route(query_times_s))
    rms_error = np.sqrt(np.mean(errors**2))
    assert segment_ids == {1}
    assert rms_error < max_error_ratio * std_m * math.sqrt(2)
    assert np.mean(errors < 2 * stated_errors) >= 0.9
    assert np.median(stated_errors) < 2 * rms_error


def test_precise_odometry_of_an_agile_vehicle_is_neither_changed_nor_delayed():
    times_s = np.arange(0, 30, 0.1)
    route = 5 + np.sin(1.1 * times_s) + 0.7j * np.sin(1.5 * times_s)
    navigation = create_navigation(build_samples(times_s, route))
    positions, stated_errors, _ = query_track(navigation, times_s)
    assert positions == pytest.approx(route, abs=1e-9)
    assert np.median(stated_errors) < 0.05
    assert not navigation.is_pending(round(times_s[-1] * SECOND))


def test_a_reported_drift_is_kept():
    times_s = np.arange(0, 10, 0.1)
    samples = [replace(each, covariance=4 * np.eye(6)) for each in build_samples(times_s, compute_route(times_s))]
    state = create_navigation(samples).get_state(8 * SECOND, TIMEOUT_S)
    assert state.covariance.diagonal() == pytest.approx([4] * 6, abs=0.01)
    assert state.noise_variance < 1e-3


@pytest.mark.parametrize("rate", [1, 20])
def test_a_state_that_is_no_longer_pending_never_changes(rate):
    times_s = np.arange(0, 20, 1 / rate)
    samples = build_samples(times_s, compute_route(times_s) + generate_noise(times_s, 0.5))
    query_times_s = np.arange(0.25, 15, 0.6).tolist()
    expected, expected_errors, _ = query_track(create_navigation(samples), query_times_s)
    navigation = Navigation()
    results = []
    for sample in samples:
        navigation.add_event(sample)
        while query_times_s and not navigation.is_pending(round(query_times_s[0] * SECOND)):
            assert sample.stamp_ns / SECOND - query_times_s[0] < 4.1
            positions, errors, _ = query_track(navigation, [query_times_s.pop(0)])
            results.append((positions[0], errors[0]))
    assert results == list(zip(expected, expected_errors, strict=True))


@pytest.mark.parametrize(
    ("rate", "offset", "duration_s"), [(50, 2, 0.2), (10, 2j, 0.2), (5, 2, 0.2), (10, 100, 0.8), (1, 8, 1), (1, 30, 2)]
)
def test_a_brief_jump_is_an_outlier(rate, offset, duration_s):
    times_s = np.arange(0, 30, 1 / rate)
    is_outlier = (times_s > 15 - 1e-6) & (times_s < 15 + duration_s - 1e-6)
    navigation = create_navigation(build_samples(times_s, compute_route(times_s) + offset * is_outlier))
    positions, _, segment_ids = query_track(navigation, times_s)
    assert segment_ids == {1}
    assert positions == pytest.approx(compute_route(times_s), abs=0.1)


def test_a_brief_flip_of_the_attitude_is_an_outlier():
    times_s = np.arange(0, 3, 0.1)
    samples = build_samples(times_s, compute_route(times_s))
    samples[10] = replace(samples[10], orientation=(0, 0, 1, 0))
    state = create_navigation(samples).get_state(SECOND, TIMEOUT_S)
    assert state.pose.rotation.magnitude() == 0


@pytest.mark.parametrize("rate", [1, 10, 50])
@pytest.mark.parametrize("restart_position", [0, 40j])
def test_a_lasting_jump_starts_a_segment_and_loses_no_sample(rate, restart_position):
    times_s = np.arange(20 * rate) / rate
    route = compute_route(times_s)
    route[10 * rate :] += restart_position - route[10 * rate]
    navigation = create_navigation(build_samples(times_s, route))
    assert query_track(navigation, times_s[: 10 * rate])[2] == {1}
    positions, _, segment_ids = query_track(navigation, times_s[10 * rate :])
    assert segment_ids == {2}
    assert positions == pytest.approx(route[10 * rate :], abs=0.05)


@pytest.mark.parametrize(("restarts", "expected_segment_id"), [(False, 1), (True, 2)])
def test_a_dropout_is_a_reset_only_if_the_pose_returns_to_the_origin(restarts, expected_segment_id):
    times_s = np.concatenate([np.arange(0, 10, 0.1), np.arange(15, 20, 0.1)])
    route = compute_route(times_s)
    route[100:] -= restarts * (route[100] - 0.2)
    navigation = create_navigation(build_samples(times_s, route))
    assert query_track(navigation, [16])[2] == {expected_segment_id}
    assert navigation.get_state(12 * SECOND, TIMEOUT_S) is None


def test_a_jump_in_the_earth_frame_keeps_the_segment():
    times_s = np.arange(0, 20, 0.5)
    route = compute_route(times_s) + 500 * (times_s >= 10)
    positions, _, segment_ids = query_track(create_navigation(build_samples(times_s, route, EARTH_FRAME)), times_s)
    assert segment_ids == {1}
    assert positions == pytest.approx(route, abs=0.01)


def test_a_clock_that_jumps_back_starts_a_segment():
    times_s = np.arange(0, 5, 0.1)
    assert query_track(create_navigation(2 * build_samples(times_s, compute_route(times_s))), [1])[2] == {2}


def test_slow_odometry_is_interpolated_with_a_larger_error_between_samples():
    times_s = np.arange(0, 31, 5.0)
    positions, stated_errors, segment_ids = query_track(
        create_navigation(build_samples(times_s, 3 + times_s + 0j)), [2.5, 20, 22.5]
    )
    assert segment_ids == {1}
    assert positions == pytest.approx([5.5, 23, 25.5])
    assert stated_errors[2] > stated_errors[1]


def test_the_fixes_give_the_heading_of_an_odometry_frame():
    times_s = np.arange(0, 20.0)
    route = compute_route(times_s)
    fixes = [Fix(index * SECOND, enu_to_geodetic(each * 1j, ORIGIN)) for index, each in enumerate(route)]
    navigation = create_navigation(
        event for pair in zip(fixes, build_samples(times_s, route), strict=True) for event in pair
    )
    assert navigation.get_state(SECOND, TIMEOUT_S).segment.heading == pytest.approx(math.pi / 2, abs=1e-4)
    assert navigation.get_fix(round(10.7 * SECOND), TIMEOUT_S) == fixes[10]


def test_fixes_without_odometry_are_smoothed():
    times_s = np.arange(0, 60.0)
    noise = generate_noise(times_s, 1)
    navigation = create_navigation(
        Fix(index * SECOND, enu_to_geodetic(each, ORIGIN)) for index, each in enumerate(noise)
    )
    fixes = [navigation.get_fix(index * SECOND, TIMEOUT_S) for index in range(10, 55)]
    mean_square_error = np.mean([abs(geodetic_to_enu(fix.coordinates, ORIGIN)) ** 2 for fix in fixes])
    assert mean_square_error < 0.5
    assert mean_square_error < 2 * np.median([fix.variance for fix in fixes]) < 0.5


def test_a_geotag_applies_to_its_own_photo_only():
    navigation = create_navigation([Geotag(0, ORIGIN), Geotag(200, (-33.0, 18.0))])
    assert [navigation.get_fix(stamp_ns, TIMEOUT_S) for stamp_ns in (0, 100, 200)] == [
        Fix(0, ORIGIN),
        None,
        Fix(200, (-33.0, 18.0)),
    ]


def test_the_attitude_is_interpolated_across_north():
    headings = [350, 10]
    samples = [
        Odometry(index * SECOND, (0, 0, 0), convert_compass_angles(0, 0, math.radians(heading)))
        for index, heading in enumerate(headings)
    ]
    state = create_navigation(samples).get_state(SECOND // 2, TIMEOUT_S)
    assert state.pose.apply([1, 0, 0]) == pytest.approx([0, 1, 0])
