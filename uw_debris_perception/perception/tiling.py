"""Splits an image into overlapping tiles, in which distant objects are large enough for the network."""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.core.detections import Boxes
from uw_debris_perception.runtimes.interfaces import Size

TILE_OVERLAP = 0.2  # The fraction of a tile's side that it shares with its neighbor.
# In pixels of the whole image at the network's size. Larger objects are found there, and a tile mistakes their parts
# for objects.
MAX_TILE_BOX_SIDE = 64
_EDGE_MARGIN = 0.01  # A box within this fraction of a tile's side from its edge touches that edge.


def compute_magnification(tile_count: int) -> float:
    """Return the image's side as a multiple of a tile's side."""
    return tile_count - (tile_count - 1) * TILE_OVERLAP


def compute_tiles(image_size: Size, tile_count: int) -> list[tuple[int, int, int, int]]:
    """Return `tile_count` × `tile_count` equal tiles that cover the image, as left, top, right and bottom in pixels.

    They have the image's aspect ratio, so that the network that is compiled for the whole image also runs them.
    """
    width, height = (math.ceil(side / compute_magnification(tile_count)) for side in image_size)
    lefts = np.linspace(0, image_size[0] - width, tile_count).round().astype(int).tolist()
    tops = np.linspace(0, image_size[1] - height, tile_count).round().astype(int).tolist()
    return [(left, top, left + width, top + height) for top, left in product(tops, lefts)]


def is_truncated(normalized_boxes: Boxes, normalized_tile: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Return which boxes touch an edge of their tile that lies inside the image.

    Such a box may cover only part of its object. A neighboring tile or the whole image shows all of it.

    Args:
        normalized_boxes: Shape (N, 4), as fractions of the tile.
        normalized_tile: Shape (4,), as fractions of the image.
    """
    outer_edges = (0, 0, 1, 1)
    touches_edge = (normalized_boxes - outer_edges) * (-1, -1, 1, 1) > -_EDGE_MARGIN
    return (touches_edge & (normalized_tile != outer_edges)).any(1)
