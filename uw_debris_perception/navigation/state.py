"""The vehicle's pose, coordinates and range to the bed at any recent stamp."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import RigidTransform

from uw_debris_perception.navigation.events import (
    EARTH_FRAME,
    IDENTITY,
    Attitude,
    Depth,
    Fix,
    Geotag,
    NavigationEvent,
    Odometry,
    Range,
    Transform,
)
from uw_debris_perception.navigation.geodesy import Geodetic, enu_to_geodetic, geodetic_to_enu
from uw_debris_perception.navigation.time_series import TimeSeriesBuffer
from uw_debris_perception.navigation.track import (
    OdometrySegment,
    PoseTrack,
    TrackSample,
    estimate_position,
    interpolate_position,
)
from uw_debris_perception.navigation.transforms import (
    TransformTree,
    compute_angle,
    create_pose,
    interpolate_quaternions,
)

_MAX_FIX_AGE_S = 3.0
_MAX_UNPAIRED_FIX_COUNT = 256
_MIN_LOG_TIMEOUT_S = 10.0  # The earth frame cannot be reset during a gap, so only the variance grows.


class VehicleState(NamedTuple):
    """The estimate at one stamp.

    Attributes:
        pose: Of `vehicle_frame` in the segment's frame.
        covariance: 6×6, of position in m² and attitude in rad². It includes the noise that was estimated.
        has_depth: Whether z is measured from the water's surface.
        noise_variance: The part of the variance of x or y that is noise rather than drift, in m².
    """

    stamp_ns: int
    pose: RigidTransform
    covariance: NDArray[np.float64]
    vehicle_frame: str
    segment: OdometrySegment
    has_depth: bool
    noise_variance: float


class Navigation:
    """Buffers events, and answers queries by stamp. Each `timeout_s` is the longest gap to interpolate across.

    Args:
        last_sample: Where a resumed survey ended, so that a reset in between is detected.

    Attributes:
        odometry: The vehicle's track. It is falsy until a sample has arrived.
        transforms: The tf tree.
    """

    def __init__(self, last_sample: TrackSample | None = None) -> None:
        self.odometry = PoseTrack(last_sample)
        self.transforms = TransformTree()
        self._attitudes: TimeSeriesBuffer[Attitude] = TimeSeriesBuffer()
        self._depths: TimeSeriesBuffer[Depth] = TimeSeriesBuffer()
        self._ranges: TimeSeriesBuffer[Range] = TimeSeriesBuffer()
        self._fixes: TimeSeriesBuffer[Fix] = TimeSeriesBuffer()
        self._geotags: TimeSeriesBuffer[Geotag] = TimeSeriesBuffer()
        self._fix_track = PoseTrack()
        self._fix_origin: Geodetic | None = None
        self._unpaired_fixes: deque[Fix] = deque(maxlen=_MAX_UNPAIRED_FIX_COUNT)

    def add_event(self, event: NavigationEvent) -> None:
        """Store an event."""
        match event:
            case Odometry():
                self.odometry.add_odometry(event)
                self._pair_fixes()
            case Transform():
                self.transforms.add_transform(event)
            case Range():
                self._ranges.add_sample(event.stamp_ns, event)
            case Attitude():
                self._attitudes.add_sample(event.stamp_ns, event)
            case Depth():
                self._depths.add_sample(event.stamp_ns, event)
            case Fix():
                self._add_fix(event)
            case Geotag():
                self._geotags.add_sample(event.stamp_ns, event)

    def is_pending(self, stamp_ns: int) -> bool:
        """Return whether events that have yet to arrive would change the vehicle's position at `stamp_ns`."""
        return self._get_position_track().is_pending(stamp_ns)

    def compute_max_delay(self, timeout_s: float) -> float:
        """Return how many seconds it is worth waiting for `is_pending` to become False."""
        return self._get_position_track().compute_max_delay(timeout_s)

    def get_state(self, stamp_ns: int, timeout_s: float) -> VehicleState | None:
        """Return the vehicle's pose, or None if there is no continuous odometry around `stamp_ns`."""
        timeout_s = self._extend_timeout(timeout_s)
        if (neighbors := self.odometry.find_neighbors(stamp_ns, timeout_s)) is None:
            return None
        before = neighbors.before.odometry
        after = neighbors.after.odometry
        position, variance, noise = estimate_position(neighbors, stamp_ns)
        depth_m = self.get_depth(stamp_ns, timeout_s)
        z = before.position[2] + neighbors.fraction * (after.position[2] - before.position[2])
        attitudes = self._attitudes.find_neighbors(stamp_ns, timeout_s)
        first, second, fraction = attitudes or (before, after, neighbors.fraction)
        orientation = interpolate_quaternions(first.orientation, second.orientation, fraction)
        pose = create_pose([position.real, position.imag, z if depth_m is None else -depth_m], orientation)
        covariance = np.zeros((6, 6)) if before.covariance is None else before.covariance.copy()
        for axis in 0, 1:  # What the source reports beyond the visible noise is drift, which smoothing leaves.
            covariance[axis, axis] = variance + max(covariance[axis, axis] - noise.variance, 0)
        # A turn may have happened at any time between the two samples.
        covariance[5, 5] += (compute_angle(first.orientation, second.orientation) * fraction * (1 - fraction)) ** 2
        return VehicleState(
            stamp_ns, pose, covariance, before.child_frame_id, neighbors.before.segment, before.has_depth, variance
        )

    def get_fix(self, stamp_ns: int, timeout_s: float) -> Fix | None:
        """Return the vehicle's coordinates at or near `stamp_ns`.

        Beside independent odometry, this is a measured fix with its own stamp, so that the two can be paired.
        Otherwise it is smoothed and interpolated. A variance that the source omits is estimated if it is significant.
        """
        if geotag := self._geotags.find_nearest(stamp_ns, 0):
            return Fix(stamp_ns, geotag.coordinates)
        poses = self.odometry.find_neighbors(stamp_ns, self._extend_timeout(timeout_s))
        if poses and (origin := poses.before.odometry.origin):  # Its noise is already in the pose's covariance.
            return Fix(stamp_ns, enu_to_geodetic(estimate_position(poses, stamp_ns).position, origin))
        max_age_s = max(_MAX_FIX_AGE_S, self._fixes.compute_max_gap(stamp_ns))
        fix = self._fixes.find_previous(stamp_ns, max_age_s) or self._fixes.find_nearest(stamp_ns, _MAX_FIX_AGE_S)
        if self.odometry:
            return fix and self._estimate_fix_variance(fix)
        neighbors = self._fix_track.find_neighbors(stamp_ns, max(timeout_s, _MIN_LOG_TIMEOUT_S))
        if neighbors is None or self._fix_origin is None:
            return self._fixes.find_nearest(stamp_ns, _MAX_FIX_AGE_S)
        position, variance, _ = estimate_position(neighbors, stamp_ns)
        variance = max(variance, (fix and fix.variance) or 0)
        return Fix(stamp_ns, enu_to_geodetic(position, self._fix_origin), variance or None)

    def get_range(self, stamp_ns: int, timeout_s: float) -> Range | None:
        """Return the interpolated range to the bed, or else the nearest one within `timeout_s`."""
        if (neighbors := self._ranges.find_neighbors(stamp_ns, self._extend_timeout(timeout_s))) is None:
            return self._ranges.find_nearest(stamp_ns, max(timeout_s, self._ranges.compute_max_gap(stamp_ns) / 3))
        before, after, fraction = neighbors
        distance_m = before.distance_m + fraction * (after.distance_m - before.distance_m)
        return Range(stamp_ns, distance_m, before.frame_id, before.is_vertical)

    def get_depth(self, stamp_ns: int, timeout_s: float) -> float | None:
        """Return the vehicle's depth in meters from `Depth` events, which need no position."""
        if (neighbors := self._depths.find_neighbors(stamp_ns, timeout_s)) is None:
            return None
        before, after, fraction = neighbors
        return before.depth_m + fraction * (after.depth_m - before.depth_m)

    def _get_position_track(self) -> PoseTrack:
        return self.odometry if self.odometry.last_sample else self._fix_track

    def _extend_timeout(self, timeout_s: float) -> float:
        last = self.odometry.last_sample
        return max(timeout_s, _MIN_LOG_TIMEOUT_S) if last and last.segment.frame_id == EARTH_FRAME else timeout_s

    def _add_fix(self, fix: Fix) -> None:
        self._fixes.add_sample(fix.stamp_ns, fix)
        if (last := self.odometry.last_sample) and last.odometry.origin:  # The odometry is these fixes.
            return
        self._fix_origin = self._fix_origin or fix.coordinates
        offset = geodetic_to_enu(fix.coordinates, self._fix_origin)
        self._fix_track.add_odometry(Odometry(fix.stamp_ns, (offset.real, offset.imag, 0), IDENTITY))
        self._unpaired_fixes.append(fix)

    def _estimate_fix_variance(self, fix: Fix) -> Fix:
        neighbors = self._fix_track.find_neighbors(fix.stamp_ns, 0)
        if fix.variance is None and neighbors and neighbors.before.noise.needs_smoothing:
            return replace(fix, variance=neighbors.before.noise.variance or None)
        return fix

    def _pair_fixes(self) -> None:
        """Pass the fixes that the odometry has reached to their segment's heading estimator."""
        last = self.odometry.last_sample
        while last and self._unpaired_fixes and self._unpaired_fixes[0].stamp_ns <= last.odometry.stamp_ns:
            fix = self._unpaired_fixes.popleft()
            neighbors = self.odometry.find_neighbors(fix.stamp_ns, _MAX_FIX_AGE_S)
            if neighbors:
                neighbors.before.segment.heading_estimator.add_pair(interpolate_position(neighbors), fix.coordinates)
