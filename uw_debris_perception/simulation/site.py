"""What a simulated site provides. The world frame is east, north, up, in meters."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from uw_debris_perception.core.frame import ImageArray
from uw_debris_perception.geometry.arrays import FloatArray

_MIN_DEPTH = 0.1


@dataclass(frozen=True)
class Item:
    """A piece of litter. `outline` has shape (M, 3): points on it at time 0. Ids start at 1."""

    id: int
    label: str
    outline: FloatArray

    @property
    def position(self) -> FloatArray:
        """The center's x and y at time 0."""
        center: FloatArray = (self.outline[:, :2].min(0) + self.outline[:, :2].max(0)) / 2
        return center


class CameraView(NamedTuple):
    """A pinhole camera at one instant. `rotation` is the 3×3 matrix from its optical frame to the world."""

    seconds: float
    position: FloatArray
    rotation: FloatArray
    intrinsics: FloatArray
    size: tuple[int, int]

    def compute_boxes(self, outlines: FloatArray) -> FloatArray:
        """Project outlines of shape (N, M, 3) to unclipped boxes of shape (N, 4), NaN if not wholly in front."""
        projected = (outlines - self.position) @ self.rotation @ self.intrinsics.T
        depths = np.where(projected[..., 2:] > _MIN_DEPTH, projected[..., 2:], np.nan)
        points = projected[..., :2] / depths + 0.5  # Boxes count from pixel edges, and intrinsics from centers.
        return np.concatenate([points.min(1), points.max(1)], 1)

    def compute_homography(self, gradient: FloatArray) -> FloatArray:
        """Return the 3×3 map from (x, y, 1) on the plane z = gradient · (x, y) to pixels times depth."""
        return self.intrinsics @ self.rotation.T @ np.column_stack([np.vstack([np.eye(2), gradient]), -self.position])

    def compute_inverse_depths(self, gradient: FloatArray, size: tuple[int, int]) -> NDArray[np.float32]:
        """Return 1 / depth of the plane z = gradient · (x, y), as an image of `size`. It is negative for the sky."""
        slope_x, slope_y, offset = np.linalg.inv(self.compute_homography(gradient))[2]
        columns, rows = (
            (np.arange(count) + 0.5) * full / count - 0.5 for count, full in zip(size, self.size, strict=True)
        )
        return (slope_y * rows + offset).astype(np.float32)[:, None] + (slope_x * columns).astype(np.float32)


class Site(Protocol):
    """A scene with litter on the plane z = gradient · (x, y), and a vehicle's route through it."""

    items: list[Item]
    gradient: FloatArray

    def get_vehicle_pose(self, seconds: float) -> tuple[FloatArray, Rotation]:
        """Return the true position and attitude of the vehicle, whose frame is forward, left, up."""

    def get_camera_mounting(self, seconds: float) -> tuple[FloatArray, float]:
        """Return the first camera's position on the vehicle, and its tilt in degrees below the horizon."""

    def get_item_positions(self, seconds: float) -> FloatArray:
        """Return the true centers of `items`, with shape (N, 3)."""

    def compute_boxes(self, view: CameraView) -> FloatArray:
        """Return the unclipped boxes of `items`, with shape (N, 4). They are NaN if invisible."""

    def render_image(self, view: CameraView) -> ImageArray:
        """Return the BGR image that the camera sees."""
