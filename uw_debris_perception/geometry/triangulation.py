"""Triangulates static objects from their tracks, over the vehicle's own motion."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.geometry.arrays import FloatArray, compute_outer_products
from uw_debris_perception.geometry.camera_pose import CameraPose
from uw_debris_perception.geometry.rays import BoxRays, RangeEstimates
from uw_debris_perception.io.messages import SECOND

_KEYFRAME_SPACING = 0.1  # In meters, so that neither hovering nor the frame rate adds weight.
_DECAY_SECONDS = 10.0  # Odometry drifts, so old rays lose weight.
_TRACK_TIMEOUT_NS = 30 * SECOND
_MIN_PARALLAX_STD = math.radians(2)
_MIN_BEARING_STD = math.radians(1)
_MIN_POSITION_STD = 0.02
_MAX_POSITION_STD = 0.25  # The rest of a larger one is accumulated drift, which the rays of a track share.
_INDEPENDENT_VIEW_COUNT = 3  # Successive views share their errors.
_MIN_RELATIVE_STD = 0.03
_MAX_RELATIVE_STD = 0.25


@dataclass(slots=True)
class _Track:
    """`quadric` is the 4×4 form whose value at (x, y, z, 1) is the weighted sum of squared distances to the rays."""

    quadric: FloatArray
    keyframe_position: list[float]
    keyframe_ns: int


class Triangulator:
    """Accumulates the rays of one camera's tracks, in constant memory for each track."""

    def __init__(self) -> None:
        self._tracks: dict[int, _Track] = {}
        self._segment_id = 0
        self._origin = np.zeros(3)  # Keeps the quadrics precise in frames with large coordinates, such as UTM.
        self._stamp_ns = 0

    def estimate_ranges(self, track_ids: NDArray[np.int64], rays: BoxRays, pose: CameraPose) -> RangeEstimates:
        """Add a frame's rays, solve for the point nearest to each track's rays, and project it onto the latest.

        A track gets no range if its parallax is too small for its errors, or if its rays don't meet ahead.
        """
        quadrics = self._add_rays(track_ids, rays, pose)
        directions = rays.bearings @ pose.rotation.T
        normal_matrices = quadrics[:, :3, :3] + 1e-9 * np.eye(3)
        view_counts = np.trace(normal_matrices, axis1=1, axis2=2) / 2
        inverses = np.linalg.inv(normal_matrices)
        points = -(inverses @ quadrics[:, :3, 3:])[..., 0]
        offsets = points - (pose.position - self._origin)
        ranges = (offsets * directions).sum(1)
        parallax_variances = 1 / (view_counts * (directions[:, None] @ inverses @ directions[..., None]).ravel() + 1e-9)

        # The error across the rays is the expected one, unless they miss the point by more, as a moving object's do.
        position_std = min(max(math.sqrt(pose.position_variances.max()), _MIN_POSITION_STD), _MAX_POSITION_STD)
        box_variances = (rays.bearing_factors**2).sum((1, 2)) / 2
        expected_variances = position_std**2 + ranges**2 * (_MIN_BEARING_STD**2 + box_variances)
        squared_residuals = quadrics[:, 3, 3] + (points * quadrics[:, 3, :3]).sum(1)
        current_residuals = ((offsets**2).sum(1) - ranges**2) * ~rays.is_truncated
        residual_variances = np.maximum(squared_residuals / (2 * view_counts - 3).clip(1), current_residuals / 4)
        lateral_variances = np.maximum(expected_variances, residual_variances)

        variances = lateral_variances / (parallax_variances * np.minimum(view_counts, _INDEPENDENT_VIEW_COUNT))
        is_valid = (view_counts > 1.5) & (parallax_variances > _MIN_PARALLAX_STD**2)
        is_valid &= np.sqrt(variances) < _MAX_RELATIVE_STD * ranges
        variances += (_MIN_RELATIVE_STD * ranges) ** 2
        return RangeEstimates(np.where(is_valid, ranges, np.nan), variances, np.zeros_like(directions))

    def _add_rays(self, track_ids: NDArray[np.int64], rays: BoxRays, pose: CameraPose) -> FloatArray:
        """Add a frame's rays to their tracks. Untracked and truncated boxes add nothing.

        Returns:
            Each track's quadric including this frame, with shape (N, 4, 4).
        """
        self._expire_tracks(pose)
        position = pose.position - self._origin
        directions = rays.bearings @ pose.rotation.T
        to_offset = np.column_stack([np.eye(3), -position])
        quadrics: FloatArray = to_offset.T @ (np.eye(3) - compute_outer_products(directions, directions)) @ to_offset
        is_usable = ~rays.is_truncated & np.isfinite(directions[:, 0])
        quadrics[~is_usable] = 0
        coordinates = position.tolist()
        for track_id, quadric, is_ray_usable in zip(track_ids.tolist(), quadrics, is_usable.tolist(), strict=True):
            if track := self._tracks.get(track_id):
                quadric += track.quadric * math.exp((track.keyframe_ns - pose.stamp_ns) / SECOND / _DECAY_SECONDS)
            is_keyframe = not track or math.dist(coordinates, track.keyframe_position) >= _KEYFRAME_SPACING
            if track_id and is_ray_usable and is_keyframe:
                self._tracks[track_id] = _Track(quadric.copy(), coordinates, pose.stamp_ns)
        return quadrics

    def _expire_tracks(self, pose: CameraPose) -> None:
        if pose.vehicle_state.segment.id != self._segment_id or pose.stamp_ns < self._stamp_ns:
            self._tracks.clear()
        elif pose.stamp_ns // SECOND != self._stamp_ns // SECOND:
            oldest_ns = pose.stamp_ns - _TRACK_TIMEOUT_NS
            self._tracks = {key: track for key, track in self._tracks.items() if track.keyframe_ns > oldest_ns}
        if not self._tracks:
            self._origin = pose.position
        self._segment_id = pose.vehicle_state.segment.id
        self._stamp_ns = pose.stamp_ns
