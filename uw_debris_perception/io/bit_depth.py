"""Scales 16-bit samples to 8 bits. Machine-vision cameras leave their 10, 12 or 14 bits unshifted in them."""

import cv2
import numpy as np

from uw_debris_perception.core.frame import ImageArray

_BIT_DEPTHS = (8, 10, 12, 14, 16)


class BitDepthScaler:
    """Infers one camera's bit depth from the largest sample so far, so that a dark frame is not amplified."""

    def __init__(self) -> None:
        self._max_sample = 0

    def convert_to_uint8(self, samples: ImageArray) -> ImageArray:
        """Scale uint16 samples to uint8, and return uint8 samples unchanged."""
        if samples.dtype == np.uint8:
            return samples
        self._max_sample = max(self._max_sample, int(samples.max()))
        bit_depth = next(bits for bits in _BIT_DEPTHS if self._max_sample < 2**bits)
        return cv2.convertScaleAbs(samples, alpha=255 / (2**bit_depth - 1))
