"""Pose interpolation, and the tree of frames that /tf and /tf_static describe."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import RigidTransform, Rotation

from uw_debris_perception.navigation.events import Quaternion, Transform
from uw_debris_perception.navigation.time_series import TimeSeriesBuffer


def interpolate_quaternions(first: Quaternion, second: Quaternion, fraction: float) -> Quaternion:
    """Interpolate along the shorter arc. Up to 90° this is within 1° of `Slerp`, and far cheaper."""
    weight = math.copysign(fraction, math.sumprod(first, second))
    x, y, z, w = ((1 - fraction) * start + weight * end for start, end in zip(first, second, strict=True))
    norm = math.hypot(x, y, z, w)
    return x / norm, y / norm, z / norm, w / norm


def create_pose(position: Sequence[float], orientation: Quaternion) -> RigidTransform:
    """Do what `RigidTransform.from_components` does, without its costly normalization of the matrix."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat(orientation).as_matrix()
    matrix[:3, 3] = position
    return RigidTransform(matrix, normalize=False, copy=False)


def compute_angle(first: Quaternion, second: Quaternion) -> float:
    """Return the angle in radians of the rotation from one orientation to the other."""
    return 2 * math.acos(min(abs(math.sumprod(first, second)), 1))


class TransformTree:
    """Each frame's pose in its parent, over time."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._links: dict[str, NDArray[np.float64] | TimeSeriesBuffer[Transform]] = {}

    def add_transform(self, transform: Transform) -> None:
        """Store a transform. A new parent replaces the child frame's history."""
        child = transform.child_frame_id
        if transform.is_static:
            self._links[child] = _interpolate_matrix(transform, transform, 0)
        else:
            link = self._links.get(child)
            if self._parents.get(child) != transform.frame_id or not isinstance(link, TimeSeriesBuffer):
                link = self._links[child] = TimeSeriesBuffer()
            link.add_sample(transform.stamp_ns, transform)
        self._parents[child] = transform.frame_id

    def lookup_matrix(self, target: str, source: str, stamp_ns: int, timeout_s: float) -> NDArray[np.float64] | None:
        """Return the 4×4 pose of the frame `source` in the frame `target`.

        Returns:
            None if the frames are not connected, or if a link between them has a gap of over `timeout_s` there.
        """
        chains = self._list_ancestors(target.lstrip("/")), self._list_ancestors(source.lstrip("/"))
        if (root := next((frame for frame in chains[1] if frame in chains[0]), None)) is None:
            return None
        target_pose, source_pose = (self._compose(chain[: chain.index(root)], stamp_ns, timeout_s) for chain in chains)
        if target_pose is None or source_pose is None:
            return None
        return np.asarray(np.linalg.solve(target_pose, source_pose), np.float64)

    def _compose(self, frames: list[str], stamp_ns: int, timeout_s: float) -> NDArray[np.float64] | None:
        matrix = np.eye(4)
        for frame in frames:
            link = self._links[frame]
            if isinstance(link, TimeSeriesBuffer):
                if (neighbors := link.find_neighbors(stamp_ns, timeout_s)) is None:
                    return None
                link = _interpolate_matrix(*neighbors)
            matrix = link @ matrix
        return matrix

    def _list_ancestors(self, frame: str) -> list[str]:
        frames = [frame]
        while (parent := self._parents.get(frames[-1])) is not None and parent not in frames:
            frames.append(parent)
        return frames


def _interpolate_matrix(before: Transform, after: Transform, fraction: float) -> NDArray[np.float64]:
    position = [start + fraction * (end - start) for start, end in zip(before.position, after.position, strict=True)]
    return create_pose(position, interpolate_quaternions(before.orientation, after.orientation, fraction)).as_matrix()
