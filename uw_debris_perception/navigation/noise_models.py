"""A bank of Kalman filters, one for each hypothesis about a vehicle's agility and its position sensor's noise.

Each filter's state is position, velocity, acceleration and the sensor's error, which is a Gauss-Markov process. Both
horizontal axes share one covariance, so a mean is complex: x + i·y.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.float64]

ALL_MODELS = slice(None)

_NOISE_STDS_M = np.geomspace(0.005, 10, 23)
_CORRELATION_TIMES_S = 1e-3, 2.0, 6.0, 18.0
# The spectral densities of white acceleration in m²/s³, for abrupt maneuvers, and of white jerk in m²/s⁵.
_MOTION_DENSITIES = [(density, 1e-9) for density in (0.002, 0.02, 0.2)]
_MOTION_DENSITIES += [(1e-4, density) for density in (0.002, 0.01, 0.05, 0.25, 1.5)]
NOISE_STDS_M, CORRELATION_TIMES_S, ACCELERATION_DENSITIES, JERK_DENSITIES = np.transpose(
    [(*noise, *motion) for *noise, motion in product(_NOISE_STDS_M, _CORRELATION_TIMES_S, _MOTION_DENSITIES)]
)
# Large correlated noise could explain any route, and violent maneuvers any noise, so both need strong evidence.
LOG_PRIORS = (
    -1.0 * (CORRELATION_TIMES_S > 1)
    - np.maximum(np.log(NOISE_STDS_M), 0) * np.where(CORRELATION_TIMES_S > 1, 15, 1)
    - 2 * np.maximum(np.log((ACCELERATION_DENSITIES + JERK_DENSITIES) / 0.05), 0)
)

_INITIAL_POSITION_STD_M = 100.0
_INITIAL_SPEED_STD = 1.0
_ACCELERATION_DURATION_S = 3.0
_MIN_VARIANCE = 1e-6
_MIN_RESIDUAL_VARIANCE = 1e-4
_RESIDUAL_DEGREES_OF_FREEDOM = 8
_DEGREES_OF_FREEDOM = 8  # Of the Student's t likelihood, which limits the influence of one sample.
# The covariance that white noise of unit density gives its integrals is t ** exponents / divisors.
_EXPONENTS = np.array([[5, 4, 3], [4, 3, 2], [3, 2, 1]])
_DIVISORS = np.array([[20, 8, 6], [8, 3, 2], [6, 2, 1]])


class Gaussians(NamedTuple):
    """The states of M filters: means of shape (M, 4, 1) and covariances of shape (M, 4, 4)."""

    means: NDArray[np.complex128]
    covariances: FloatArray

    def select_models(self, models: slice) -> "Gaussians":
        """Return the states of some of the filters."""
        return Gaussians(self.means[models], self.covariances[models])


def create_prior(position: complex) -> Gaussians:
    """Return all filters' states before the first measurement, which is near `position`."""
    means = np.zeros((len(LOG_PRIORS), 4, 1), complex)
    means[:, 0] = position
    covariances = np.zeros((len(LOG_PRIORS), 4, 4))
    covariances[:, 0, 0] = _INITIAL_POSITION_STD_M**2
    covariances[:, 1, 1] = _INITIAL_SPEED_STD**2
    covariances[:, 2, 2] = JERK_DENSITIES * _ACCELERATION_DURATION_S
    covariances[:, 3, 3] = NOISE_STDS_M**2
    return Gaussians(means, covariances)


def predict_states(states: Gaussians, interval_s: float, models: slice) -> Gaussians:
    """Advance the states of `models` by `interval_s`."""
    transitions = _build_transitions(interval_s, models)
    covariances = transitions @ states.covariances @ transitions.swapaxes(1, 2)
    integrals = interval_s**_EXPONENTS / _DIVISORS
    covariances[:, :3, :3] += JERK_DENSITIES[models, None, None] * integrals
    covariances[:, :2, :2] += ACCELERATION_DENSITIES[models, None, None] * integrals[1:, 1:]
    covariances[:, 3, 3] += NOISE_STDS_M[models] ** 2 * (1 - transitions[:, 3, 3] ** 2)
    return Gaussians(transitions @ states.means, covariances)


def update_states(states: Gaussians, position: complex, white_variances: FloatArray) -> tuple[Gaussians, FloatArray]:
    """Apply a measurement that has `white_variances` in m², of shape (M,), on top of each filter's own noise.

    Returns:
        The new states, and each filter's log-likelihood of the measurement.
    """
    cross_covariances = states.covariances[:, :, :1] + states.covariances[:, :, 3:]
    variances = cross_covariances[:, :1] + cross_covariances[:, 3:] + white_variances[:, None, None] + _MIN_VARIANCE
    innovations = position - states.means[:, :1] - states.means[:, 3:]
    gains = cross_covariances / variances
    covariances = states.covariances - gains * cross_covariances.swapaxes(1, 2)
    distances = np.abs(innovations) ** 2 / variances
    log_likelihoods = -np.log(variances) - (_DEGREES_OF_FREEDOM / 2 + 1) * np.log1p(distances / _DEGREES_OF_FREEDOM)
    symmetric_covariances = (covariances + covariances.swapaxes(1, 2)) / 2
    return Gaussians(states.means + gains * innovations, symmetric_covariances), log_likelihoods.ravel()


def smooth_states(states: Gaussians, later: Gaussians, interval_s: float, models: slice) -> Gaussians:
    """Apply one Rauch-Tung-Striebel step, given the smoothed states that are `interval_s` later."""
    predicted = predict_states(states, interval_s, models)
    cross_covariances = _build_transitions(interval_s, models) @ states.covariances
    gains = np.linalg.solve(predicted.covariances, cross_covariances).swapaxes(1, 2)
    return Gaussians(
        states.means + gains @ (later.means - predicted.means),
        states.covariances + gains @ (later.covariances - predicted.covariances) @ gains.swapaxes(1, 2),
    )


def predict_jitter(interval_s: float) -> FloatArray:
    """Return the variance that `JitterEstimator` would find in each model's noise at this sample interval."""
    decays = np.exp(-interval_s / CORRELATION_TIMES_S)
    return np.asarray(NOISE_STDS_M**2 * (1 - decays) * (1 - decays / 3))


def compute_residual_likelihoods(
    times_s: FloatArray, positions: NDArray[np.complex128], white_variances: FloatArray
) -> FloatArray:
    """Return each model's log-likelihood of how far about a second of fast samples lies from a parabola.

    Over so short a time a vehicle's path is smooth, while correlated noise is not.
    """
    basis = np.linalg.qr(np.vander(times_s, 3)).Q
    projection = (np.eye(len(times_s)) - basis @ basis.T) / (len(times_s) - 3)
    offsets = positions - positions[0]
    observed = (offsets.conj() @ projection @ offsets).real / 2
    lags_s = np.abs(times_s[:, None] - times_s)
    correlation_times_s, indices = np.unique(CORRELATION_TIMES_S, return_inverse=True)
    fractions = np.array([np.sum(projection * np.exp(-lags_s / each)) for each in correlation_times_s])
    expected = white_variances + fractions[indices] * NOISE_STDS_M**2 + _MIN_RESIDUAL_VARIANCE
    return np.asarray(-_RESIDUAL_DEGREES_OF_FREEDOM / 2 * (np.log(expected) + np.minimum(observed / expected, 10)))


def _build_transitions(interval_s: float, models: slice) -> FloatArray:
    decays = np.exp(-interval_s / CORRELATION_TIMES_S[models])
    transitions = np.zeros((len(decays), 4, 4))
    transitions[:, :3, :3] = (1, interval_s, interval_s**2 / 2), (0, 1, interval_s), (0, 0, 1)
    transitions[:, 3, 3] = decays
    return transitions
