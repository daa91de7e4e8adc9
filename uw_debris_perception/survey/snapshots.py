"""Rates and crops the views of an item."""

from collections.abc import Sequence

import cv2
import numpy as np

from uw_debris_perception.core.frame import ImageArray, get_image_size
from uw_debris_perception.io.images import encode_jpeg
from uw_debris_perception.perception.drawing import LABEL_COLORS

_CROP_SIZE = np.array([320, 240])
_CONTEXT_FACTOR = 1.6
_MIN_CROP_SCALE = 0.25
_BORDER_FRACTION = 0.005
_TRUNCATED_QUALITY_FACTOR = 0.3


def is_box_truncated(box: Sequence[float], image_size: tuple[int, int]) -> bool:
    """Return whether a box (left, top, right, bottom) touches the image's border."""
    width, height = image_size
    return min(box[0], box[1], width - box[2], height - box[3]) < _BORDER_FRACTION * max(image_size)


def compute_view_quality(box: Sequence[float], score: float, image_size: tuple[int, int]) -> float:
    """Return a positive number that is highest for confident, large and untruncated boxes."""
    left, top, right, bottom = box
    area_fraction = max((right - left) * (bottom - top), 1) / (image_size[0] * image_size[1])
    factor = _TRUNCATED_QUALITY_FACTOR if is_box_truncated(box, image_size) else 1
    return float((score + 0.01) * area_fraction**0.25 * factor)


def encode_crop(image: ImageArray, box: Sequence[float], label: str) -> bytes:
    """Return a JPEG of at most 320×240 pixels that shows a box, outlined in its label's color, with its context."""
    corners = np.array(box).reshape(2, 2)
    image_size = np.array(get_image_size(image))
    context_scale = max((np.ptp(corners, axis=0) / _CROP_SIZE).max() * _CONTEXT_FACTOR, _MIN_CROP_SCALE)
    extent = np.minimum(_CROP_SIZE * context_scale, image_size).astype(int)
    origin = (corners.mean(0) - extent / 2).clip(0, image_size - extent).astype(int)
    scale = (_CROP_SIZE / extent).min()
    crop = image[origin[1] : origin[1] + extent[1], origin[0] : origin[0] + extent[0]]
    crop = cv2.resize(crop, (extent * scale).round().clip(1).astype(int).tolist(), interpolation=cv2.INTER_AREA)
    top_left, bottom_right = ((corners - origin) * scale).astype(int).tolist()
    return encode_jpeg(cv2.rectangle(crop, top_left, bottom_right, LABEL_COLORS[label], 1))
