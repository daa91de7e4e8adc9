"""Aligns two images of one scene by their features, however far the camera has moved between them."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.core.detections import Boxes, compute_centers, compute_sizes
from uw_debris_perception.core.frame import ImageArray, get_image_size
from uw_debris_perception.core.resizing import compute_input_shape, resize_image

type Homography = NDArray[np.float64]  # Shape (3, 3): from one image's pixels to another's.

_THUMBNAIL_SIZE = 160
_FEATURE_IMAGE_SIZE = 320
_MAX_FEATURES = 500
_MAX_DISTANCE_RATIO = 0.85
_MIN_INLIERS = 10
_MAX_MODELS = 2  # Overlaid text or the vehicle's own parts may have more inliers than the scene.
_MAX_REPROJECTION_ERROR = 0.01  # As a fraction of the image's width.
_MIN_TEXTURE_CORRELATION = 0.3
_MIN_OVERLAP_FRACTION = 0.05


class Keypoints(NamedTuple):
    """N features: `points` of shape (N, 2) in the full image's pixels, and their descriptors."""

    points: NDArray[np.float32]
    descriptors: ImageArray


class ImageFeatures:
    """What registration needs of one image. Each part is computed on first use.

    Args:
        image: The BGR image.
        size: The width and height that coordinates refer to, if `image` was scaled down from it.
    """

    def __init__(self, image: ImageArray, size: tuple[int, int] | None = None) -> None:
        self.image = image
        self.size = size or get_image_size(image)

    @cached_property
    def thumbnail(self) -> ImageArray:
        """A small gray image."""
        return self._resize_to_gray(_THUMBNAIL_SIZE)

    @cached_property
    def texture(self) -> ImageArray:
        """A gray image with uniform local contrast, so that lamps and overlaid text do not dominate the bed."""
        gray = self._resize_to_gray(_FEATURE_IMAGE_SIZE).astype(np.float32)
        detail = cv2.GaussianBlur(gray, (0, 0), 1.0) - cv2.blur(gray, (17, 17))
        contrast = cv2.blur(np.abs(detail), (25, 25)) + 0.3
        return cv2.convertScaleAbs((detail / contrast).clip(-3, 3), alpha=42, beta=127)

    @cached_property
    def keypoints(self) -> Keypoints:
        """The ORB features of `texture`."""
        detector = cv2.ORB.create(_MAX_FEATURES, scaleFactor=1.25, nlevels=4, edgeThreshold=8, patchSize=25)
        keypoints, descriptors = detector.detectAndCompute(self.texture, None)
        points = np.array([keypoint.pt for keypoint in keypoints]).reshape(-1, 2)
        scale = np.divide(self.size, get_image_size(self.texture))
        return Keypoints(((points + 0.5) * scale).astype(np.float32), descriptors)

    def _resize_to_gray(self, longer_side: int) -> ImageArray:
        return cv2.cvtColor(resize_image(self.image, compute_input_shape(self.size, longer_side)), cv2.COLOR_BGR2GRAY)


def register_images(first: ImageFeatures, second: ImageFeatures) -> Homography | None:
    """Return the homography from `first` to `second`, or None unless they evidently show the same scene."""
    if min(len(first.keypoints.points), len(second.keypoints.points)) < _MIN_INLIERS:
        return None
    neighbors = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(first.keypoints.descriptors, second.keypoints.descriptors, k=2)
    matches = [best for best, runner_up in neighbors if best.distance < _MAX_DISTANCE_RATIO * runner_up.distance]
    sources = first.keypoints.points[[match.queryIdx for match in matches]]
    targets = second.keypoints.points[[match.trainIdx for match in matches]]
    max_error = _MAX_REPROJECTION_ERROR * second.size[0]
    for _ in range(_MAX_MODELS):
        if len(sources) < _MIN_INLIERS:
            break
        matrix, inliers = cv2.findHomography(sources, targets, cv2.USAC_DEFAULT, max_error, maxIters=1000)
        if matrix is None or inliers.sum() < _MIN_INLIERS:
            break
        if is_texture_aligned(first, second, homography := np.asarray(matrix, float)):
            return homography
        sources = sources[inliers.ravel() == 0]
        targets = targets[inliers.ravel() == 0]
    return None


def is_texture_aligned(first: ImageFeatures, second: ImageFeatures, homography: Homography) -> bool:
    """Return whether the images' textures correlate where `homography` makes them overlap."""
    first_scale, second_scale = (
        np.diag([*np.divide(get_image_size(features.texture), features.size), 1]) for features in (first, second)
    )
    warp = second_scale @ homography @ np.linalg.inv(first_scale)
    warped = cv2.warpPerspective(first.texture, warp, get_image_size(second.texture), flags=cv2.INTER_NEAREST)
    overlap_mask = warped > 0
    if overlap_mask.mean() < _MIN_OVERLAP_FRACTION:
        return False
    return compute_correlation(warped[overlap_mask], second.texture[overlap_mask]) > _MIN_TEXTURE_CORRELATION


def compute_correlation(first: ImageArray, second: ImageArray) -> float:
    """Return the Pearson correlation of two arrays of equal size, or 0 if either is constant."""
    first_values, second_values = (values.ravel() - np.float32(values.mean()) for values in (first, second))
    norms = float(np.linalg.norm(first_values) * np.linalg.norm(second_values))
    return float(first_values @ second_values / max(norms, 1e-6))


def transform_boxes(boxes: Boxes, homography: Homography) -> Boxes:
    """Move and scale boxes of shape (N, 4). A box that falls behind the camera becomes NaN."""
    projected = compute_centers(boxes) @ homography[:, :2].T + homography[:, 2]
    area_scales = np.linalg.det(homography) / (projected[:, 2:] ** 3 + 1e-30)
    centers = projected[:, :2] / (projected[:, 2:] + 1e-30)
    half_sizes = compute_sizes(boxes) / 2 * np.sqrt(np.where(area_scales > 0, area_scales, np.nan))
    return np.column_stack([centers - half_sizes, centers + half_sizes])
