"""Areas of the image in which nothing is reported."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.core.detections import Boxes, compute_sizes
from uw_debris_perception.core.errors import InputError

# An 8×8 grid of sample points in a unit box, with shape (64, 1, 2).
_SAMPLE_POINTS = (np.stack(np.meshgrid(range(8), range(8)), -1).reshape(-1, 1, 2) + 0.5) / 8


@lru_cache(8)
def parse_mask(text: str) -> Boxes:
    """Parse the `mask` setting into normalized boxes with shape (N, 4).

    Raises:
        InputError: An area is not `left,top,right,bottom` in fractions of the image.
    """
    areas = []
    for area in filter(str.strip, text.split(";")):
        try:
            left, top, right, bottom = map(float, area.split(","))
            if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
                raise ValueError
        except ValueError:
            raise InputError(
                f"mask {area.strip()!r} is not left,top,right,bottom from 0 to 1, like 0,0.8,1,1"
            ) from None
        areas.append((left, top, right, bottom))
    return np.array(areas).reshape(-1, 4)


def is_masked(normalized_boxes: Boxes, areas: Boxes) -> NDArray[np.bool_]:
    """Return which boxes lie more than half inside the union of `areas`. Both are in fractions of the image.

    Boxes are dropped rather than pixels painted over, since a painted patch has edges that look like an object.
    """
    points = normalized_boxes[:, None, None, :2] + _SAMPLE_POINTS * compute_sizes(normalized_boxes)[:, None, None]
    is_inside = ((points >= areas[:, :2]) & (points <= areas[:, 2:])).all(-1).any(-1)
    return is_inside.mean(-1) > 0.5
