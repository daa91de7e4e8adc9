"""The motion model of floating litter."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from uw_debris_perception.geometry.arrays import FloatArray
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.survey.items import Item
from uw_debris_perception.survey.location import Location
from uw_debris_perception.survey.motion_models import Innovation, get_comparable_locations

_MEASUREMENT_CORRELATION_S = 0.5
_ACCELERATION_DENSITY = 2e-5  # m²/s³.
_CURRENT_VARIANCE = 0.3**2  # (m/s)², along one axis.
_WINDAGE_VARIANCE = 0.04**2  # Of an item's velocity about the current.
# Most of a distant position's stated error is the mounting's, which two observations share. This limits the rest.
_MAX_RANGE_STD_FRACTION = 0.25
_MIN_GATE_RANGE_M = 6.0
_MIN_LINEARIZATION_RANGE_M = 1.0  # Nearer than this, the camera looks down, and the range's error is Gaussian.


class DriftingModel:
    """For floating litter: a constant-velocity Kalman filter an item, which starts from the current of the others."""

    def __init__(self) -> None:
        self._current = np.zeros(2)
        self._current_covariance = _CURRENT_VARIANCE * np.eye(2)

    def compute_innovation(self, item: Item, observed: Item) -> Innovation | None:
        """Compare `observed` with the prediction for `item`. Return None unless both are located in one segment."""
        if (locations := get_comparable_locations(item, observed)) is None:
            return None
        first, second = locations
        state, covariance = self._predict_state(first, (observed.last_ns - item.last_ns) / SECOND)
        variances, axes = np.linalg.eigh(covariance[:2, :2] + _linearize_measurement(second, state[:2]).covariance)
        if second.viewpoint:
            range_m = max(math.dist(second.position[:2], second.viewpoint), _MIN_GATE_RANGE_M)
            variances = variances.clip(max=(_MAX_RANGE_STD_FRACTION * range_m) ** 2)
        return Innovation(second.position[:2] - state[:2], axes * variances @ axes.T)

    def merge_items(self, item: Item, observed: Item) -> None:
        """Add the later observations in `observed` to `item`."""
        locations = get_comparable_locations(item, observed)
        elapsed_s = max((observed.last_ns - item.last_ns) / SECOND, 0.0)
        if item.location and item.location.velocity and not observed.location:
            item.location = self.predict_location(item.location, elapsed_s)
        item.merge(observed)
        if locations is None or item.location is None:
            return
        previous, measured = locations
        state, covariance = self._predict_state(previous, elapsed_s)
        # Successive boxes share their errors, so more frames a second add no information.
        inflation = max(1.0, _MEASUREMENT_CORRELATION_S / max(elapsed_s, 0.01))
        offset, noise = _linearize_measurement(measured, state[:2])
        noise = noise * inflation + 1e-6 * np.eye(2)
        gain = covariance[:, :2] @ np.linalg.inv(covariance[:2, :2] + noise)
        state += gain @ offset
        location = replace(item.location, viewpoint=measured.viewpoint)
        item.location = _replace_state(location, state, covariance - gain @ covariance[:2])

    def predict_location(self, location: Location, elapsed_s: float) -> Location:
        """Return where an item is `elapsed_s` after it was at `location`."""
        return _replace_state(location, *self._predict_state(location, elapsed_s))

    def update_current(self, items: Iterable[Item]) -> None:
        """Estimate the current as the weighted mean velocity of the recent `items`."""
        estimates = [
            (location.velocity, location.state_covariance)
            for item in items
            if (location := item.location) and location.velocity and location.state_covariance
        ]
        if estimates:
            velocities, covariances = (np.array(values) for values in zip(*estimates, strict=True))
            informations = np.linalg.inv(covariances[:, 2:, 2:] + _WINDAGE_VARIANCE * np.eye(2))
            self._current = np.linalg.solve(informations.sum(0), np.einsum("nij,nj->i", informations, velocities))
            # Each item started from an earlier estimate, so together they are little better than the best one.
            self._current_covariance = np.linalg.inv(informations[np.linalg.det(informations).argmax()])

    def _predict_state(self, location: Location, elapsed_s: float) -> tuple[FloatArray, FloatArray]:
        """Return x, y and their velocities after `elapsed_s`, with their 4×4 covariance."""
        if location.velocity and location.state_covariance:
            state = np.array([*location.position[:2], *location.velocity])
            covariance = np.array(location.state_covariance)
        else:
            state = np.array([*location.position[:2], *self._current])
            covariance = np.zeros((4, 4))
            covariance[:2, :2] = np.array(location.covariance)[:2, :2]
            covariance[2:, 2:] = self._current_covariance + _WINDAGE_VARIANCE * np.eye(2)
        transition = np.eye(4) + elapsed_s * np.eye(4, k=2)
        duration_s = abs(elapsed_s)
        process_noise = np.diag([duration_s**3 / 3] * 2 + [duration_s] * 2) * _ACCELERATION_DENSITY
        return transition @ state, transition @ covariance @ transition.T + process_noise


def _replace_state(location: Location, state: FloatArray, state_covariance: FloatArray) -> Location:
    covariance = np.diag([0.0, 0.0, location.covariance[2][2]])
    covariance[:2, :2] = state_covariance[:2, :2]
    return replace(
        location,
        position=[*state[:2].tolist(), location.position[2]],
        covariance=covariance.tolist(),
        velocity=state[2:].tolist(),
        state_covariance=state_covariance.tolist(),
    )


def _linearize_measurement(measured: Location, predicted: FloatArray) -> Innovation:
    """Return the offset of a measured x and y from the `predicted` ones, and the measurement's covariance.

    A low camera's errors are Gaussian in the inverse range, not in the range. Weighting by the covariance at the
    measured range would favor the boxes that happen to look near, so it is transferred to the predicted range.
    """
    offset = measured.position[:2] - predicted
    covariance = np.array(measured.covariance)[:2, :2]
    if measured.viewpoint is None:
        return Innovation(offset, covariance)
    measured_ray = np.subtract(measured.position[:2], measured.viewpoint)
    measured_range = float(np.linalg.norm(measured_ray))
    direction = measured_ray / max(measured_range, 1e-9)
    predicted_range = float((predicted - measured.viewpoint) @ direction)
    ratio = max(predicted_range, _MIN_LINEARIZATION_RANGE_M) / max(measured_range, _MIN_LINEARIZATION_RANGE_M)
    radial_projection = np.outer(direction, direction)
    scaling = np.eye(2) + (ratio - 1) * radial_projection
    return Innovation(scaling @ offset, scaling @ scaling @ covariance @ scaling @ scaling)
