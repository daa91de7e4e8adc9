"""Estimates the range of each box from a registered depth image."""

import math
from collections import defaultdict, deque

import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.core.detections import Boxes, compute_centers, compute_sizes
from uw_debris_perception.geometry.arrays import FloatArray
from uw_debris_perception.geometry.camera_model import Size
from uw_debris_perception.geometry.errors import NoPositionError
from uw_debris_perception.geometry.rays import RangeEstimates
from uw_debris_perception.io.messages import SECOND

MAX_DEPTH_OFFSET_NS = SECOND * 15 // 100  # Between the stamps of a color image and its depth image.

_MAX_BUFFERED_COUNT = 128
_MAX_BUFFERED_WIDTH = 640
_GRID_SIDE = 8
_CENTRAL_FRACTION = 0.5  # Of each side. The corners of a box are mostly background.
_MIN_VALID_COUNTS = np.array([16, 4])  # Of the samples in the central region, and in the whole box.
_QUANTILES = np.array([0.16, 0.5, 0.84])
_SENSOR_STD_FRACTION = 0.02
_RELATIVE_SPEED_STD = 0.5  # In m/s, for the motion between the two stamps.


def create_grid(side: int) -> FloatArray:
    """Return the centers of side × side cells over the square from -0.5 to 0.5, with shape (side², 2)."""
    steps = (np.arange(side) + 0.5) / side - 0.5
    return np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)


_BOX_GRIDS = np.stack([_CENTRAL_FRACTION * create_grid(_GRID_SIDE).T, create_grid(_GRID_SIDE).T], 1)[:, None]


class DepthBuffer:
    """Holds each camera's depth images, by `frame_id`, until the detections of their stamp have passed."""

    def __init__(self) -> None:
        self.latest_stamp_ns = 0
        self._images: defaultdict[str, deque[DepthImage]] = defaultdict(lambda: deque(maxlen=_MAX_BUFFERED_COUNT))

    def __bool__(self) -> bool:
        return bool(self._images)

    def add_image(self, image: DepthImage) -> None:
        """Store a depth image. A large one is subsampled, to bound the memory."""
        if (stride := math.ceil(image.meters.shape[1] / _MAX_BUFFERED_WIDTH)) > 1:
            image = image._replace(meters=image.meters[stride // 2 :: stride, stride // 2 :: stride].copy())
        images = self._images[image.frame_id.lstrip("/")]
        if images and image.stamp_ns < images[-1].stamp_ns - SECOND:  # The clock has jumped back.
            images.clear()
        images.append(image)
        self.latest_stamp_ns = image.stamp_ns

    def find_image(self, stamp_ns: int, frame_id: str) -> DepthImage:
        """Return the camera's depth image nearest to `stamp_ns`, and drop those that are too old for later stamps.

        Raises:
            NoPositionError: No depth image is registered to the camera, or none is close in time.
        """
        images = self._images.get(frame_id.lstrip("/"), self._images.get(""))
        if images is None:
            raise NoPositionError(
                f"the depth image has frame_id {', '.join(self._images)}, so it is not registered to {frame_id}"
            )
        while images and images[0].stamp_ns < stamp_ns - MAX_DEPTH_OFFSET_NS:
            images.popleft()
        nearest = min(images, key=lambda image: abs(image.stamp_ns - stamp_ns), default=None)
        if nearest is None or abs(nearest.stamp_ns - stamp_ns) > MAX_DEPTH_OFFSET_NS:
            raise NoPositionError("no depth image is close enough in time to the image")
        return nearest


def sample_depths(image: DepthImage, columns: FloatArray, rows: FloatArray, color_size: Size) -> NDArray[np.float32]:
    """Return the depths in meters at pixel coordinates of a color image of `color_size`."""
    height, width = image.meters.shape
    column_indices = (columns * (width / color_size[0])).clip(0, width - 1).astype(np.intp)
    row_indices = (rows * (height / color_size[1])).clip(0, height - 1).astype(np.intp)
    return image.meters.ravel()[row_indices * width + column_indices]


def estimate_depth_ranges(
    image: DepthImage, stamp_ns: int, boxes: Boxes, bearings: FloatArray, color_size: Size
) -> RangeEstimates:
    """Estimate ranges from the median depth in each box's central region, or in the whole box if that is a hole.

    Args:
        image: Depths along the optical axis, covering the same view as the color image at any resolution.
        stamp_ns: The color image's stamp.
        boxes: Shape (N, 4), in the color image's pixels.
        bearings: Shape (N, 3): the unit rays through the boxes' centers.
        color_size: The color image's width and height.
    """
    boxes = np.where(np.isfinite(boxes), boxes, 0)
    # Shape (N, 2, samples): the central region, then the whole box.
    columns, rows = compute_centers(boxes).T[..., None, None] + compute_sizes(boxes).T[..., None, None] * _BOX_GRIDS
    samples = sample_depths(image, columns, rows, color_size)
    is_infinite = np.isinf(samples)
    sorted_depths = np.sort(np.where(~is_infinite & (samples > 0), samples, np.inf))
    valid_counts = (sorted_depths < np.inf).sum(2)
    # REP 117's infinities mean that the object is out of range: any valid samples are of something else.
    is_in_range = is_infinite.sum(2) <= valid_counts
    is_usable = is_in_range & is_in_range[:, :1] & (valid_counts >= _MIN_VALID_COUNTS)
    indices = np.arange(len(boxes))[:, None], is_usable.argmax(1)[:, None]
    quantiles = sorted_depths[*indices, (valid_counts[indices] * _QUANTILES).astype(np.intp)]
    lower, depths, upper = np.where(is_usable[indices], quantiles, np.nan).T
    spreads = (upper - lower) / 2
    secants = 1 / np.where(bearings[:, 2] > 0, bearings[:, 2], np.nan)
    motion_std = _RELATIVE_SPEED_STD * (image.stamp_ns - stamp_ns) / SECOND
    variances = (spreads**2 + (_SENSOR_STD_FRACTION * depths) ** 2) * secants**2 + motion_std**2
    return RangeEstimates(depths * secants, variances, np.zeros((len(boxes), 3)))
