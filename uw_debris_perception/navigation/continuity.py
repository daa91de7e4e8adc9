"""Tests whether one odometry sample can follow another."""

from typing import NamedTuple

from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.navigation.events import Odometry
from uw_debris_perception.navigation.transforms import compute_angle

# Two samples of one position are this many standard deviations apart once in 200,000 pairs.
_NOISE_SIGMAS = 7.0
_OUTLIER_DISTANCE_M = 0.5
_MAX_VELOCITY_ERROR = 1.5
_RESET_DISTANCE_M = 1.0
_MAX_SPEED = 5.0
_RESET_ANGLE = 0.5
_MAX_TURN_RATE = 3.0
_ORIGIN_RADIUS_M = 1e-3
_MIN_ORIGIN_JUMP_M = 0.3
_MAX_DROPOUT_S = 10.0


class Step(NamedTuple):
    """The change from one sample to a later one.

    Attributes:
        velocity: The vehicle's estimated velocity at `before` in m/s, as x + i·y.
        noise_std_m: The standard deviation of a sample's horizontal position.
    """

    before: Odometry
    after: Odometry
    velocity: complex
    noise_std_m: float

    @property
    def duration_s(self) -> float:
        """The time between the samples."""
        return (self.after.stamp_ns - self.before.stamp_ns) / SECOND

    @property
    def angle(self) -> float:
        """The rotation between the samples, in radians."""
        return compute_angle(self.before.orientation, self.after.orientation)

    def compute_distance(self, velocity: complex = 0j) -> float:
        """Return the meters from `after` to the position that `before` would have reached at `velocity`."""
        offset = self.after.horizontal_position - self.before.horizontal_position - velocity * self.duration_s
        return abs(complex(abs(offset), self.after.position[2] - self.before.position[2]))

    def compute_deviation(self) -> float:
        """Return the deviation from the predicted pose, with a radian counted as a meter."""
        return self.compute_distance(self.velocity) + self.angle

    def is_jump(self) -> bool:
        """Return whether `after` is too far from the predicted pose to be trusted on its own."""
        tolerance_m = _OUTLIER_DISTANCE_M + _MAX_VELOCITY_ERROR * self.duration_s + _NOISE_SIGMAS * self.noise_std_m
        return self.compute_distance(self.velocity) > tolerance_m or self.is_impossible()

    def is_impossible(self) -> bool:
        """Return whether no vehicle could have made this step, or it ends exactly at the frame's origin."""
        is_at_origin = abs(self.after.horizontal_position) < _ORIGIN_RADIUS_M
        unexplained_m = abs(self.before.horizontal_position + self.velocity * self.duration_s)
        if is_at_origin and min(unexplained_m, abs(self.before.horizontal_position)) > _MIN_ORIGIN_JUMP_M:
            return True
        return self._exceeds_limits(self.duration_s)

    def may_hide_restart(self) -> bool:
        """Return whether the odometry may have restarted during this step, given that it is an unusually long one."""
        if not self._exceeds_limits(0):
            return False
        is_nearer_to_origin = abs(self.after.horizontal_position) < self.compute_distance(self.velocity)
        return self.duration_s > _MAX_DROPOUT_S or is_nearer_to_origin or self.is_impossible()

    def _exceeds_limits(self, duration_s: float) -> bool:
        max_distance_m = _RESET_DISTANCE_M + _MAX_SPEED * duration_s + _NOISE_SIGMAS * self.noise_std_m
        return self.compute_distance() > max_distance_m or self.angle > _RESET_ANGLE + _MAX_TURN_RATE * duration_s
