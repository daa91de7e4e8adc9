"""Estimates how the camera's motion moved the image from one frame to the next."""

import cv2
import numpy as np

from uw_debris_perception.perception.registration import (
    Homography,
    ImageFeatures,
    compute_correlation,
    is_texture_aligned,
    register_images,
)

# Over a longer interval, optical flow locks onto the lamps' pattern, which moves with the camera.
_MAX_FLOW_INTERVAL_S = 0.18
_MIN_FLOW_POINTS = 8
_MIN_THUMBNAIL_CORRELATION = 0.7
_MAX_THUMBNAIL_DIFFERENCE = 4  # Gray levels. Uniform images differ by less, but do not correlate.


def estimate_image_motion(previous: ImageFeatures, current: ImageFeatures, interval_s: float) -> Homography | None:
    """Return the homography from the previous frame to the current one.

    Args:
        previous: The earlier frame.
        current: The later frame.
        interval_s: The time between them, or infinity for photos.

    Returns:
        The identity for open water in a video, and None if the frames show no common scene.
    """
    if previous.size != current.size:
        return None
    if interval_s <= _MAX_FLOW_INTERVAL_S:
        if (motion := _fit_optical_flow(previous, current)) is not None:
            return motion
        if _are_thumbnails_similar(previous, current):
            return np.eye(3)
    if (motion := register_images(previous, current)) is not None:
        return motion
    return np.eye(3) if is_texture_aligned(previous, current, np.eye(3)) else None


def _fit_optical_flow(previous: ImageFeatures, current: ImageFeatures) -> Homography | None:
    """Fit a translation, rotation and scale."""
    # A grid, since corners would crowd onto overlaid text and the vehicle's own parts.
    height, width = previous.thumbnail.shape
    starts = np.mgrid[10 : width - 8 : 20, 10 : height - 8 : 19].reshape(2, -1).T.astype(np.float32)
    ends, status, _ = cv2.calcOpticalFlowPyrLK(
        previous.thumbnail,
        current.thumbnail,
        starts,
        starts.copy(),
        winSize=(13, 13),
        criteria=(cv2.TERM_CRITERIA_COUNT, 6, 0),
    )
    is_tracked = status.ravel() == 1
    if is_tracked.sum() < _MIN_FLOW_POINTS:
        return None
    scale = np.divide(current.size, (width, height))
    affine, inliers = cv2.estimateAffinePartial2D(
        starts[is_tracked] * scale, ends[is_tracked] * scale, ransacReprojThreshold=1.5 * scale[0], maxIters=100
    )
    return np.vstack([affine, [0, 0, 1]]) if affine is not None and inliers.sum() >= _MIN_FLOW_POINTS else None


def _are_thumbnails_similar(first: ImageFeatures, second: ImageFeatures) -> bool:
    return bool(
        cv2.absdiff(first.thumbnail, second.thumbnail).mean() < _MAX_THUMBNAIL_DIFFERENCE
        or compute_correlation(first.thumbnail, second.thumbnail) > _MIN_THUMBNAIL_CORRELATION
    )
