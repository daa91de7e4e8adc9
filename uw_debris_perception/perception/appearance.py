"""Compares the colors of boxes."""

import cv2
import numpy as np

from uw_debris_perception.core.detections import Boxes
from uw_debris_perception.core.frame import ImageArray

PATCH_SIDE = 8


def sample_patch(image: ImageArray, box: Boxes) -> ImageArray:
    """Return a grid of the box's colors, with shape (PATCH_SIDE², 3)."""
    left, top, right, bottom = (max(int(value), 0) for value in box.tolist())
    crop = image[min(top, image.shape[0] - 1) : bottom + 1, min(left, image.shape[1] - 1) : right + 1]
    return cv2.resize(crop, (PATCH_SIDE, PATCH_SIDE)).reshape(-1, 3)


def compute_appearance_distance(first_patch: ImageArray, second_patch: ImageArray) -> float:
    """Compare two patches' color distributions, whatever their rotation and overall brightness."""
    first, second = (np.sort(patch, axis=0) / (patch.mean() + 1) for patch in (first_patch, second_patch))
    return float(np.abs(first - second).mean())
