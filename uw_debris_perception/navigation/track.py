"""The history of one pose source: without its outliers, split at its resets, and smoothed."""

import math
from dataclasses import dataclass, field

from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.navigation.continuity import Step
from uw_debris_perception.navigation.events import AUTOPILOT_FRAME, EARTH_FRAME, Odometry
from uw_debris_perception.navigation.heading import HeadingEstimator
from uw_debris_perception.navigation.jitter import JitterEstimator
from uw_debris_perception.navigation.smoothing import NoiseEstimate, PositionEstimate, PositionSmoother
from uw_debris_perception.navigation.time_series import CLOCK_JUMP_NS, Neighbors, TimeSeriesBuffer

SMOOTHING_LAG_NS = 3 * SECOND

# A jump that is undone within both limits is an outlier.
_MAX_OUTLIER_NS = SECOND
_MAX_OUTLIER_COUNT = 2
_MIN_DROPOUT_S = 2.0


@dataclass(eq=False)
class OdometrySegment:
    """The interval between two odometry resets. Positions in different segments cannot be compared."""

    id: int
    frame_id: str
    heading_estimator: HeadingEstimator = field(default_factory=HeadingEstimator)

    @property
    def heading(self) -> float | None:
        """The radians counterclockwise from east to the frame's x axis, if known."""
        return 0.0 if self.frame_id in (EARTH_FRAME, AUTOPILOT_FRAME) else self.heading_estimator.estimate_heading()


@dataclass(frozen=True, slots=True)
class TrackSample:
    """An accepted sample, with the noise estimate at its stamp. Samples with one `smoother` are continuous."""

    odometry: Odometry
    segment: OdometrySegment
    smoother: PositionSmoother = field(default_factory=PositionSmoother)
    noise: NoiseEstimate = field(default_factory=NoiseEstimate)

    @property
    def horizon_ns(self) -> int:
        """The stamp up to which later samples affect the positions just before this one."""
        return self.odometry.stamp_ns + SMOOTHING_LAG_NS * self.noise.needs_smoothing


class PoseTrack:
    """Its results depend on the samples' stamps alone, once `is_pending` is False.

    Args:
        last_sample: Where an earlier run ended, so that a reset in between is detected.

    Attributes:
        last_sample: The newest accepted sample.
    """

    def __init__(self, last_sample: TrackSample | None = None) -> None:
        self.last_sample = last_sample
        self._samples: TimeSeriesBuffer[TrackSample] = TimeSeriesBuffer()
        self._jitter = JitterEstimator()
        self._unconfirmed: list[Odometry] = []  # A jump and the samples since: an outlier or a reset.

    def __bool__(self) -> bool:
        return bool(self._samples)

    def add_odometry(self, odometry: Odometry) -> None:
        """Add a sample. One that arrives after a later one is dropped."""
        last = self.last_sample
        if (
            last is None
            or odometry.frame_id != last.odometry.frame_id
            or odometry.stamp_ns < last.odometry.stamp_ns - CLOCK_JUMP_NS
        ):
            self._unconfirmed.clear()
            self._jitter = JitterEstimator()
            self._accept(odometry, is_reset=True)
        elif odometry.stamp_ns > (self._unconfirmed or [last.odometry])[-1].stamp_ns:
            self._classify(odometry)
        else:
            return
        self._jitter.add_position(odometry.stamp_ns, odometry.horizontal_position)

    def find_neighbors(self, stamp_ns: int, timeout_s: float) -> Neighbors[TrackSample] | None:
        """Return the samples around `stamp_ns`, unless a reset or a gap of over `timeout_s` separates them."""
        neighbors = self._samples.find_neighbors(stamp_ns, timeout_s)
        return neighbors if neighbors and neighbors.before.smoother is neighbors.after.smoother else None

    def is_pending(self, stamp_ns: int) -> bool:
        """Return whether samples that have yet to arrive would change the pose at `stamp_ns`."""
        if self.last_sample is None:
            return False
        neighbors = self._samples.find_neighbors(stamp_ns, math.inf)
        return self.last_sample.odometry.stamp_ns < max(stamp_ns, neighbors.after.horizon_ns if neighbors else 0)

    def compute_max_delay(self, timeout_s: float) -> float:
        """Return how many seconds `is_pending` can last while samples keep arriving."""
        if self.last_sample is None:
            return timeout_s
        stamp_ns = self.last_sample.odometry.stamp_ns
        unconfirmed_ns = self._unconfirmed[-1].stamp_ns - stamp_ns if self._unconfirmed else 0
        lag_ns = self.last_sample.horizon_ns - stamp_ns
        return max(timeout_s, self._samples.compute_max_gap(stamp_ns)) + (unconfirmed_ns + lag_ns) / SECOND

    def _classify(self, odometry: Odometry) -> None:
        assert self.last_sample
        last = self.last_sample.odometry
        step = self._create_step(last, odometry)
        if self._unconfirmed:
            jump_step = self._create_step(self._unconfirmed[-1], odometry)
            if not step.is_jump() and step.compute_deviation() < jump_step.compute_deviation():
                self._unconfirmed.clear()
                self._accept(odometry, is_reset=False)
            else:
                self._defer(odometry)
        elif self._is_dropout(step) and step.may_hide_restart():
            self._accept(odometry, is_reset=True)
        elif step.is_jump():
            self._defer(odometry)
        else:
            self._accept(odometry, is_reset=False)

    def _defer(self, odometry: Odometry) -> None:
        assert self.last_sample
        self._unconfirmed.append(odometry)
        first, *others = self._unconfirmed
        if len(others) >= _MAX_OUTLIER_COUNT and odometry.stamp_ns - first.stamp_ns >= _MAX_OUTLIER_NS:
            self._unconfirmed.clear()
            self._accept(first, self._create_step(self.last_sample.odometry, first).is_impossible())
            for other in others:
                self._classify(other)

    def _is_dropout(self, step: Step) -> bool:
        if step.duration_s <= _MIN_DROPOUT_S or step.after.frame_id == EARTH_FRAME:
            return False
        max_gap_s = self._samples.compute_max_gap(step.before.stamp_ns)
        # After a single sample, the source may just be slow. With none, this run is resuming an earlier one.
        return step.duration_s > max_gap_s > 0 or not self._samples

    def _create_step(self, before: Odometry, after: Odometry) -> Step:
        assert self.last_sample
        smoother = self.last_sample.smoother
        return Step(before, after, smoother.velocity, math.sqrt(max(self._jitter.variance, smoother.noise.variance)))

    def _accept(self, odometry: Odometry, is_reset: bool) -> None:
        last = self.last_sample
        smoother = last.smoother if last and not is_reset else PositionSmoother(last.smoother if last else None)
        if last and (not is_reset or odometry.frame_id == last.segment.frame_id == EARTH_FRAME):
            segment = last.segment
        else:
            segment = OdometrySegment(last.segment.id + 1 if last else 1, odometry.frame_id)
        smoother.add_position(odometry.stamp_ns, odometry.horizontal_position, self._jitter.variance)
        self.last_sample = TrackSample(odometry, segment, smoother, smoother.noise)
        self._samples.add_sample(odometry.stamp_ns, self.last_sample)


def interpolate_position(neighbors: Neighbors[TrackSample]) -> complex:
    """Interpolate the measured horizontal position linearly."""
    before, after, fraction = neighbors
    return (1 - fraction) * before.odometry.horizontal_position + fraction * after.odometry.horizontal_position


def estimate_position(neighbors: Neighbors[TrackSample], stamp_ns: int) -> PositionEstimate:
    """Return the smoothed or the interpolated horizontal position, whichever has the lower variance."""
    before, after, fraction = neighbors
    smoothed = None
    if after.noise.needs_smoothing:
        smoothed = after.smoother.estimate_position(stamp_ns, after.horizon_ns)
    noise = smoothed.noise if smoothed else after.noise
    gap_s = (after.odometry.stamp_ns - before.odometry.stamp_ns) / SECOND
    # The error of linear interpolation when the acceleration is white noise.
    variance = noise.variance + noise.acceleration_density * (fraction * (1 - fraction)) ** 2 * gap_s**3 / 3
    if smoothed and noise.variance and smoothed.variance < variance:
        return PositionEstimate(smoothed.position, smoothed.variance + noise.model_variance, noise)
    return PositionEstimate(interpolate_position(neighbors), variance + noise.model_variance, noise)
