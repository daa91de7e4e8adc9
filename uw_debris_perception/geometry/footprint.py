"""The part of the bed or surface that an image covers."""

import math

import cv2
import numpy as np

from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.geometry.arrays import FloatArray
from uw_debris_perception.geometry.camera_model import CameraModel
from uw_debris_perception.geometry.camera_pose import CameraPose
from uw_debris_perception.geometry.depth import create_grid, sample_depths
from uw_debris_perception.geometry.ground_plane import GroundPlane, fit_gradient
from uw_debris_perception.geometry.settings import GeometrySettings

# The image's border in order, in fractions of its size. Distortion bends the edges, so each has four points.
_BORDER = np.column_stack(
    [np.interp(np.arange(16) / 4, range(5), values) for values in ([0, 1, 1, 0, 0], [0, 0, 1, 1, 0])]
)
_DEPTH_GRID = create_grid(12) + 0.5
_MIN_DEPTH_SAMPLE_COUNT = 12
_CIRCLE = np.exp(2j * np.pi * np.arange(32) / 32).view(float).reshape(-1, 2)


def fit_depth_plane(image: DepthImage, model: CameraModel, pose: CameraPose) -> GroundPlane | None:
    """Fit the bed to a grid of depth samples. Return None if too few are valid."""
    pixels = _DEPTH_GRID * model.size
    rays = model.compute_rays(pixels)
    depths = sample_depths(image, pixels[:, 0], pixels[:, 1], model.size)
    is_valid = np.isfinite(depths) & (depths > 0) & (rays[:, 2] > 0)
    if is_valid.sum() < _MIN_DEPTH_SAMPLE_COUNT:
        return None
    points = pose.position + (rays[is_valid] * (depths[is_valid] / rays[is_valid, 2])[:, None]) @ pose.rotation.T
    return GroundPlane(points.mean(0), 0.0, *fit_gradient(points))


def compute_footprint(
    model: CameraModel, pose: CameraPose, plane: GroundPlane, settings: GeometrySettings
) -> FloatArray | None:
    """Project the image onto the plane, out to `search_range` and `min_ray_angle`.

    Returns:
        A convex polygon of shape (K, 2), x and y in the odometry frame, or None if none of the plane is in view.
    """
    height = plane.compute_height(pose.position)
    directions = model.compute_rays(_BORDER * model.size) @ pose.rotation.T
    directions = directions[np.isfinite(directions[:, 0])]
    descents = -directions @ plane.normal
    if height <= 0 or not (descents > 0).any():
        return None
    radius = min(settings.search_range, height / math.tan(settings.min_grazing_angle))
    # Cut the border where it rises above a descent that lies far outside the circle.
    min_descent = height / (4 * radius + height)
    next_directions = np.roll(directions, -1, 0)
    next_descents = np.roll(descents, -1)
    is_crossing = (descents > min_descent) != (next_descents > min_descent)
    fractions = (min_descent - descents[is_crossing]) / (next_descents - descents)[is_crossing]
    crossings = directions[is_crossing] + fractions[:, None] * (next_directions - directions)[is_crossing]
    visible = np.concatenate([directions[descents > min_descent], crossings])
    if len(visible) < 3:
        return None
    offsets = visible[:, :2] * (height / (-visible @ plane.normal))[:, None]
    hull = cv2.convexHull(offsets.astype(np.float32))
    if np.linalg.norm(offsets, axis=1).max() > radius:
        area, hull = cv2.intersectConvexConvex(hull, (radius * _CIRCLE).astype(np.float32))
        if area <= 0:
            return None
    polygon: FloatArray = hull.reshape(-1, 2) + pose.position[:2]
    return polygon
