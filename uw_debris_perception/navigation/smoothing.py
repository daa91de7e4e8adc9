"""Estimates the noise of horizontal positions from the positions themselves, and smooths them."""

from bisect import bisect_right
from collections import deque
from itertools import pairwise
from operator import attrgetter
from statistics import median_low
from typing import NamedTuple

import numpy as np

from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.navigation import noise_models
from uw_debris_perception.navigation.noise_models import ALL_MODELS, FloatArray, Gaussians

# Faster samples are averaged, so that the filters see the time scale on which noise and motion differ.
_KNOT_INTERVAL_NS = SECOND * 9 // 10
_KNOT_CAPACITY = 128
_MIN_KNOT_COUNT = 3  # Any two positions fit a constant velocity.
_WARM_UP_KNOT_COUNT = 8
_FORGETTING_FACTOR = 0.99  # For each knot.
_MAX_PRECISE_STD_M = 0.08
_JITTER_TOLERANCE = 3.0
_MIN_RESIDUAL_SAMPLE_COUNT = 6
_MAX_SMOOTHED_INTERVAL_S = 2.5  # Between slower samples, motion cannot be told from noise reliably.


class NoiseEstimate(NamedTuple):
    """What the samples so far show.

    Attributes:
        variance: Of one sample's error along one axis, in m².
        model_variance: The further error that other plausible models imply, mostly from correlated noise.
        acceleration_density: The spectral density of the vehicle's acceleration, in m²/s³.
        needs_smoothing: Whether the noise is significant, or may still turn out to be.
    """

    variance: float = 0.0
    model_variance: float = 0.0
    acceleration_density: float = 0.02
    needs_smoothing: bool = False


class PositionEstimate(NamedTuple):
    """A position as x + i·y in meters, its variance along one axis in m², and the noise that it is based on."""

    position: complex
    variance: float
    noise: NoiseEstimate


class _Knot(NamedTuple):
    stamp_ns: int  # The mean stamp of its samples.
    available_ns: int  # The stamp of the sample that completed it.
    states: Gaussians
    best_model: slice
    noise: NoiseEstimate


class PositionSmoother:
    """A fixed-lag smoother for one continuous track, which uses the most probable of `noise_models`' filters.

    Args:
        previous: The smoother of the same sensor's preceding track, whose evidence about the noise carries over.

    Attributes:
        noise: The current estimate.
        velocity: The filtered velocity in m/s, as x + i·y.
    """

    def __init__(self, previous: "PositionSmoother | None" = None) -> None:
        self.noise: NoiseEstimate = previous.noise if previous else NoiseEstimate()
        self.velocity = 0j
        self._log_likelihoods: FloatArray = previous._log_likelihoods if previous else 0 * noise_models.LOG_PRIORS
        self._knot_count: int = previous._knot_count if previous else 0
        self._knots: list[_Knot] = []
        self._samples: list[tuple[int, complex]] = []
        self._knot_start_ns: int | None = None
        self._last_estimate: tuple[tuple[int, int], PositionEstimate] | None = None
        self._intervals_s: deque[float] = deque(maxlen=_WARM_UP_KNOT_COUNT)

    def add_position(self, stamp_ns: int, position: complex, jitter_variance: float) -> None:
        """Add a sample that is later than all others. `jitter_variance` is `JitterEstimator`'s."""
        if self._knot_start_ns is None:
            self._knot_start_ns = stamp_ns
        if self._samples and stamp_ns - self._samples[-1][0] >= _KNOT_INTERVAL_NS:
            self._add_knot(stamp_ns, jitter_variance)
        self._samples.append((stamp_ns, position))
        if stamp_ns - self._knot_start_ns >= _KNOT_INTERVAL_NS:
            self._add_knot(stamp_ns, jitter_variance)
            self._knot_start_ns = stamp_ns
        elif not self._knot_count and len(self._samples) > _MIN_KNOT_COUNT:
            self.noise = NoiseEstimate(jitter_variance, needs_smoothing=jitter_variance > _MAX_PRECISE_STD_M**2)

    def estimate_position(self, stamp_ns: int, horizon_ns: int) -> PositionEstimate | None:
        """Return the position at `stamp_ns` given the samples up to `horizon_ns`, or None if there are too few."""
        end = bisect_right(self._knots, horizon_ns, key=attrgetter("available_ns"))
        start = bisect_right(self._knots, stamp_ns, hi=end, key=attrgetter("stamp_ns")) - 1
        if start < 0:
            return None
        key = stamp_ns, self._knots[end - 1].stamp_ns
        if self._last_estimate is None or self._last_estimate[0] != key:  # A survey asks several times a frame.
            self._last_estimate = key, _smooth_position(stamp_ns, self._knots[start:end])
        return self._last_estimate[1]

    def _add_knot(self, available_ns: int, jitter_variance: float) -> None:
        stamps_ns, positions = zip(*self._samples, strict=True)
        sample_count = len(stamps_ns)
        stamp_ns = sum(stamps_ns) // sample_count
        position = sum(positions) / sample_count
        self._samples.clear()
        if self._knots:
            interval_s = (stamp_ns - self._knots[-1].stamp_ns) / SECOND
            self._intervals_s.append(interval_s)
            prior = noise_models.predict_states(self._knots[-1].states, interval_s, ALL_MODELS)
        else:
            prior = noise_models.create_prior(position)
        white_variances = np.zeros_like(noise_models.LOG_PRIORS)
        log_weights = noise_models.LOG_PRIORS
        if sample_count > 1:  # Between slower samples, jitter includes the vehicle's maneuvers.
            predicted = noise_models.predict_jitter((stamps_ns[-1] - stamps_ns[0]) / (sample_count - 1) / SECOND)
            white_variances = np.maximum(jitter_variance - predicted, 0)
            # Noise that the fast samples do not show is ruled out, so a precise track is never flattened.
            log_weights = np.where(predicted <= _JITTER_TOLERANCE * jitter_variance + 1e-6, log_weights, -np.inf)
        states, log_likelihoods = noise_models.update_states(prior, position, white_variances / sample_count)
        if sample_count >= _MIN_RESIDUAL_SAMPLE_COUNT:
            times_s = (np.array(stamps_ns) - stamp_ns) / SECOND
            log_likelihoods += noise_models.compute_residual_likelihoods(times_s, np.array(positions), white_variances)
        self._log_likelihoods = _FORGETTING_FACTOR * self._log_likelihoods + log_likelihoods
        self._knot_count += 1
        best = self._update_noise(log_weights + self._log_likelihoods, states, white_variances, sample_count == 1)
        if median_low(self._intervals_s or [0]) > _MAX_SMOOTHED_INTERVAL_S:
            self.noise = self.noise._replace(needs_smoothing=False)
        self.velocity = complex(states.means[best, 1, 0])
        self._knots.append(_Knot(stamp_ns, available_ns, states, slice(best, best + 1), self.noise))
        del self._knots[:-_KNOT_CAPACITY]

    def _update_noise(
        self, log_weights: FloatArray, states: Gaussians, white_variances: FloatArray, is_slow: bool
    ) -> int:
        """Set `noise`, and return the index of the most probable model."""
        best = int(np.argmax(log_weights))
        if self._knot_count < _MIN_KNOT_COUNT:
            variance = float(white_variances.max())
            self.noise = NoiseEstimate(variance, needs_smoothing=is_slow or variance > _MAX_PRECISE_STD_M**2)
            return best
        variance = float(white_variances[best] + noise_models.NOISE_STDS_M[best] ** 2)
        weights = np.exp(log_weights - log_weights[best])
        offsets = states.means[:, 0, 0] - states.means[best, 0, 0]
        mixture_variance = np.average(states.covariances[:, 0, 0] + np.abs(offsets) ** 2 / 2, weights=weights)
        self.noise = NoiseEstimate(
            variance,
            model_variance=max(float(mixture_variance - states.covariances[best, 0, 0]), 0),
            acceleration_density=float(noise_models.ACCELERATION_DENSITIES[best] + noise_models.JERK_DENSITIES[best]),
            needs_smoothing=(is_slow and self._knot_count < _WARM_UP_KNOT_COUNT) or variance > _MAX_PRECISE_STD_M**2,
        )
        return best


def _smooth_position(stamp_ns: int, knots: list[_Knot]) -> PositionEstimate:
    """Run the last knot's best model backward to `stamp_ns`, which only the first knot precedes."""
    previous, *following = knots
    model = knots[-1].best_model
    interval_s = (stamp_ns - previous.stamp_ns) / SECOND
    chain = [(stamp_ns, noise_models.predict_states(previous.states.select_models(model), interval_s, model))]
    chain += [(knot.stamp_ns, knot.states.select_models(model)) for knot in following]
    smoothed = chain[-1][1]
    for (later_ns, _), (earlier_ns, states) in pairwise(reversed(chain)):
        smoothed = noise_models.smooth_states(states, smoothed, (later_ns - earlier_ns) / SECOND, model)
    return PositionEstimate(complex(smoothed.means[0, 0, 0]), float(smoothed.covariances[0, 0, 0]), knots[-1].noise)
