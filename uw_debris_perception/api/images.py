"""Converts the images that the Python API accepts to 8-bit BGR."""

from os import PathLike
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.frame import ImageArray, validate_image_size
from uw_debris_perception.io.images import read_image

type ImageSource = str | PathLike[str] | Image.Image | NDArray[Any]

_COLOR_CONVERSIONS = {1: cv2.COLOR_GRAY2BGR, 4: cv2.COLOR_BGRA2BGR}
_HIGH_DEPTH_MODES = ("I", "I;16", "I;16B", "I;16L", "F")
# Smaller 16-bit values could also be a brighter image from a 10-, 12- or 14-bit sensor.
_MIN_16_BIT_PEAK = 2**14


def load_image(source: ImageSource) -> ImageArray:
    """Return `source` as an upright uint8 BGR array of shape (height, width, 3).

    Raises:
        InputError: The file is unreadable, or the array's layout or value range is ambiguous.
    """
    if isinstance(source, str | PathLike):
        path = Path(source).expanduser()
        if not path.is_file():
            raise InputError(f"{path} is not an image file. For a video, bag or directory, use Detector.track")
        return read_image(path)
    if isinstance(source, Image.Image):
        upright = ImageOps.exif_transpose(source)
        is_high_depth = upright.mode in _HIGH_DEPTH_MODES
        source = np.asarray(upright) if is_high_depth else np.asarray(upright.convert("RGB"))[..., ::-1]
    if not isinstance(source, np.ndarray):
        raise InputError(f"expected a path, a PIL image or a NumPy array, not {type(source).__name__}")
    return _convert_array(source)


def _convert_array(array: NDArray[Any]) -> ImageArray:
    description = f"an array of dtype {array.dtype} and shape {array.shape}"
    channel_count = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in (2, 3) or channel_count not in (1, 3, 4) or not array.size:
        raise InputError(f"{description} is not an image: expected (height, width), or that with 1, 3 or 4 channels")
    validate_image_size(array.shape[1], array.shape[0])
    image = np.ascontiguousarray(array if array.dtype == np.uint8 else _convert_to_uint8(array, description))
    return image if channel_count == 3 else cv2.cvtColor(image, _COLOR_CONVERSIONS[channel_count])


def _convert_to_uint8(array: NDArray[Any], description: str) -> ImageArray:
    if array.dtype.kind not in "iuf":
        raise InputError(f"{description} is not an image: expected integers or floats")
    minimum = array.min()
    maximum = array.max()
    if array.dtype.kind == "u" and array.itemsize == 2:
        if maximum >= _MIN_16_BIT_PEAK or maximum == 0:
            return (array >> 8).astype(np.uint8)
    elif minimum >= 0:
        if array.dtype.kind == "f" and maximum <= 1:
            return np.rint(array * 255).astype(np.uint8)
        if maximum <= 255 and np.array_equal(array, np.rint(array)):
            return array.astype(np.uint8)
    raise InputError(
        f"{description} has values from {minimum:g} to {maximum:g}, so its white level is ambiguous. "
        "Scale it to uint8, or to floats from 0 to 1"
    )
