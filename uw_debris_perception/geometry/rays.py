"""The rays through detection boxes, and the propagation of their errors to 3D positions."""

from typing import NamedTuple

import numpy as np

from uw_debris_perception.core.detections import Boxes, compute_centers
from uw_debris_perception.geometry.arrays import FloatArray, compute_outer_products
from uw_debris_perception.geometry.camera_model import CameraModel
from uw_debris_perception.geometry.camera_pose import CameraPose
from uw_debris_perception.geometry.errors import NoPositionError

# The standard deviation of a box's center: a fraction of the box's size, plus a constant in pixels.
_CENTER_STD_FRACTION = 0.06
_CENTER_STD_PIXELS = 1.0
_TRUNCATED_STD_FRACTION = 0.5  # Of the longer side: the object continues outside the image.
_BORDER_MARGIN_PIXELS = 2.0
_MAX_OVERHANG_FRACTION = 0.1
_MIN_FRONTAL_COSINE = 0.3
_SAMPLE_OFFSETS = np.array([(0, 0), (-0.5, 0), (0, -0.5), (0.5, 0), (0, 0.5)])  # The center, and the edges' midpoints.
_LEVI_CIVITA = np.cross(np.eye(3)[:, None], np.eye(3))


class RangeEstimates(NamedTuple):
    """Distances along N rays.

    Attributes:
        ranges: Shape (N,), in meters from the camera's center. NaN where there is no estimate.
        variances: Shape (N,), in m²: the part of the error that is independent of the ray's direction.
        gradients: Shape (N, 3): the range's derivative by the unit ray, in the optical frame.
    """

    ranges: FloatArray
    variances: FloatArray
    gradients: FloatArray

    @classmethod
    def create_empty(cls, count: int) -> "RangeEstimates":
        """Return `count` rows without an estimate."""
        return cls(np.full(count, np.nan), np.full(count, np.nan), np.zeros((count, 3)))


class BoxRays:
    """The rays through N boxes, in the optical frame.

    Attributes:
        bearings: Shape (N, 3): unit rays through the centers. NaN outside the lens model's domain.
        is_truncated: Shape (N,): whether the box touches the image's border.
        bearing_factors: Shape (N, 3, 2): the bearing's change for one standard deviation of each center coordinate.
        unit_sizes: Shape (N, 2): the width and height in meters at a range of 1 m.
    """

    def __init__(self, boxes: Boxes, model: CameraModel) -> None:
        """Cast the rays through `boxes`, of shape (N, 4) in pixels.

        Raises:
            NoPositionError: A box lies outside the image that `model` describes, or the model is not supported.
        """
        centers = compute_centers(boxes)
        if (centers > np.array(model.size) * (1 + _MAX_OVERHANG_FRACTION)).any():
            raise NoPositionError(f"a box lies outside the calibrated {model.size[0]}×{model.size[1]} image")
        sizes = (boxes[:, 2:] - boxes[:, :2]).clip(1e-3)
        points = centers[:, None] + _SAMPLE_OFFSETS * sizes[:, None]
        rays = model.compute_rays(points.reshape(-1, 2)).reshape(-1, 5, 3)
        self.bearings = rays[:, 0]
        # Where an edge is outside the lens model's domain, the center stands in for it.
        edges = np.where(np.isnan(rays[:, 1:]), rays[:, :1], rays[:, 1:])

        is_at_border = (boxes[:, :2] < _BORDER_MARGIN_PIXELS) | (boxes[:, 2:] + _BORDER_MARGIN_PIXELS > model.size)
        self.is_truncated = is_at_border.any(1)
        center_stds = _CENTER_STD_PIXELS + np.where(
            is_at_border, _TRUNCATED_STD_FRACTION * sizes.max(1, keepdims=True), _CENTER_STD_FRACTION * sizes
        )
        spans = edges[:, 2:] - edges[:, :2]
        self.bearing_factors = (spans * (center_stds / sizes)[..., None]).transpose(0, 2, 1)

        # Sizes are parallel to the image plane, except far off a fisheye's axis, where they are across the ray.
        normals = np.where(self.bearings[:, 2:] > _MIN_FRONTAL_COSINE, (0.0, 0.0, 1.0), self.bearings)[:, None]
        corners = edges * ((rays[:, :1] * normals).sum(2) / (edges * normals).sum(2).clip(0.05))[..., None]
        self.unit_sizes: FloatArray = np.linalg.norm(corners[:, 2:] - corners[:, :2], axis=2)


def propagate_covariances(
    rays: BoxRays, estimates: RangeEstimates, pose: CameraPose | None
) -> tuple[FloatArray, FloatArray]:
    """Propagate the errors of the boxes, the ranges and the pose to first order.

    Returns:
        The positions' covariances in the optical frame and in the odometry frame, each of shape (N, 3, 3), in m².
        They are NaN without a range, and the second is also NaN without a pose.
    """
    bearings = rays.bearings
    ranges = estimates.ranges[:, None, None]
    # Each column of a factor is the effect of one independent error, so that the covariance is factor × factorᵀ.
    box_factors = ranges * rays.bearing_factors + _compute_range_factors(bearings, estimates, rays.bearing_factors)
    covariances = box_factors @ box_factors.transpose(0, 2, 1)
    covariances += estimates.variances[:, None, None] * compute_outer_products(bearings, bearings)
    if pose is None:
        return covariances, np.full_like(covariances, np.nan)
    axes = pose.rotation * np.sqrt(pose.attitude_variances)[:, None]  # One rotation vector a row, in the optical frame.
    rotated_bearings = (bearings @ (_LEVI_CIVITA @ axes.T).reshape(3, 9)).reshape(-1, 3, 3)  # np.cross is slower.
    # An attitude error changes a plane's range in both frames, but moves the ray in the odometry frame only.
    camera_factors = _compute_range_factors(bearings, estimates, rotated_bearings)
    world_factors = camera_factors + ranges * rotated_bearings
    world_covariances = covariances + world_factors @ world_factors.transpose(0, 2, 1)
    return (
        covariances + camera_factors @ camera_factors.transpose(0, 2, 1),
        pose.rotation @ world_covariances @ pose.rotation.T + np.diag(pose.position_variances),
    )


def _compute_range_factors(bearings: FloatArray, estimates: RangeEstimates, bearing_changes: FloatArray) -> FloatArray:
    """Return the displacement along each ray that `bearing_changes`, of shape (N, 3, K), cause through the range."""
    return bearings[:, :, None] * (estimates.gradients[:, None] @ bearing_changes)
