"""One image from a depth camera."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class DepthImage(NamedTuple):
    """Distances along the optical axis.

    Attributes:
        stamp_ns: The acquisition time.
        frame_id: The optical frame. For a registered depth image, it is the color camera's.
        meters: Shape (height, width). As in REP 117, NaN is invalid, -inf is too near and +inf is too far.
    """

    stamp_ns: int
    frame_id: str
    meters: NDArray[np.float32]
