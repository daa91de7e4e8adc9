"""Random geometric and photometric transforms of one image."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.core.detections import Boxes, compute_sizes
from uw_debris_perception.core.frame import ImageArray, get_image_size
from uw_debris_perception.core.resizing import resize_image

MAX_ZOOM = 1.6
_MIN_VISIBLE_FRACTION = 0.2
_PADDING_COLOR = (114, 114, 114)
_GRAYSCALE_MATRIX = np.tile([0.114, 0.587, 0.299], (3, 1))


class Crop(NamedTuple):
    """A view of a source image that has N boxes.

    Attributes:
        image: The BGR view.
        boxes: Shape (N, 4), in the view's pixels and clipped to it.
        is_visible: Shape (N,): whether enough of each box remains to train on.
        to_source: The 2×3 affine map from the view's pixels to normalized source coordinates.
    """

    image: ImageArray
    boxes: Boxes
    is_visible: NDArray[np.bool_]
    to_source: NDArray[np.float64]


def crop_randomly(
    image: ImageArray,
    normalized_boxes: Boxes,
    crop_size: NDArray[np.int64],
    input_size: int,
    rng: np.random.Generator,
    *,
    in_mosaic: bool,
    allow_padding: bool,
) -> Crop:
    """Zoom, flip, transpose and shift an image.

    Args:
        image: The BGR source.
        normalized_boxes: Shape (N, 4).
        crop_size: The view's width and height in pixels.
        input_size: The length of the source's longer side at zoom 1, in pixels.
        rng: The source of randomness.
        in_mosaic: Zoom out further, and center the view near an object, which a small tile would mostly miss.
        allow_padding: Whether the source may be smaller than the view.
    """
    corners = normalized_boxes.reshape(-1, 2, 2)
    if is_transposed := rng.random() < 0.15:
        image = cv2.transpose(image)
        corners = corners[..., ::-1]
    source_size = np.array(get_image_size(image))
    zoom = np.exp(rng.uniform(*np.log((0.45, 1.2) if in_mosaic else (0.65, MAX_ZOOM))))
    extent = source_size / source_size.max() * input_size * zoom * rng.uniform(0.88, 1.12, 2)
    if not allow_padding:
        extent *= max(1, (crop_size / extent).max())
    is_flipped = rng.random(2) < (0.5, 0.2)
    corners = np.sort(np.where(is_flipped, 1 - corners, corners), axis=1) * extent

    slack = crop_size - extent
    shift = rng.random(2) * slack
    if in_mosaic and len(corners):
        shift = rng.uniform(0.2, 0.8, 2) * crop_size - corners[rng.integers(len(corners))].mean(0)
        shift = shift.clip(np.minimum(slack, 0), np.maximum(slack, 0))
    origin = shift + is_flipped * extent
    signed_extent = np.where(is_flipped, -extent, extent)
    scale = signed_extent / source_size
    # OpenCV maps pixel centers, while boxes are measured from pixel edges.
    matrix = np.column_stack([np.diag(scale), origin + (scale - 1) / 2])
    view = cv2.warpAffine(image, matrix, crop_size.tolist(), borderValue=_PADDING_COLOR)

    boxes = (corners + shift).clip(0, crop_size).reshape(-1, 4)
    sizes = compute_sizes(boxes)
    full_areas = np.minimum(compute_sizes(corners.reshape(-1, 4)).prod(1), crop_size.prod())
    is_visible = (sizes.prod(1) > _MIN_VISIBLE_FRACTION * full_areas) & (sizes.min(1) > 2)
    to_source = np.column_stack([np.diag(1 / signed_extent), -origin / signed_extent])
    return Crop(view, boxes, is_visible, to_source[::-1] if is_transposed else to_source)


def jitter_colors(image: ImageArray, rng: np.random.Generator) -> ImageArray:
    """Vary the saturation, white balance and exposure of a BGR image."""
    saturation = rng.uniform(0.4, 1.5)
    gains = rng.uniform(0.65, 1.35) * rng.uniform(0.85, 1.15, (3, 1))
    return cv2.transform(image, gains * (saturation * np.eye(3) + (1 - saturation) * _GRAYSCALE_MATRIX))


def degrade_sensor(image: ImageArray, blur_probability: float, rng: np.random.Generator) -> ImageArray:
    """Add blur and noise with `blur_probability`, and convert one image in ten to grayscale, for mono cameras."""
    if rng.random() < blur_probability:
        noise = rng.integers(-8, 9, image.shape, np.int16)
        image = cv2.add(cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 1.2)), noise, dtype=cv2.CV_8U)
    return cv2.transform(image, _GRAYSCALE_MATRIX) if rng.random() < 0.1 else image


def limit_image_size(image: ImageArray, max_side: int) -> ImageArray:
    """Scale `image` down so that neither side exceeds `max_side` pixels."""
    width, height = get_image_size(image)
    scale = min(1, max_side / max(width, height))
    return resize_image(image, (max(1, round(width * scale)), max(1, round(height * scale))))
