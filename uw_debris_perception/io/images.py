"""Decodes and encodes still images."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from uw_debris_perception.core.errors import BadFrameError
from uw_debris_perception.core.frame import MAX_SIDE, ImageArray, validate_image_size
from uw_debris_perception.io.bit_depth import BitDepthScaler
from uw_debris_perception.io.paths import list_files
from uw_debris_perception.io.recording import DecodeSizeFunction

IMAGE_SUFFIXES = (".avif", ".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
_JPEG_MAGIC = b"\xff\xd8"
_REDUCTION_FLAGS = {8: cv2.IMREAD_REDUCED_COLOR_8, 4: cv2.IMREAD_REDUCED_COLOR_4, 2: cv2.IMREAD_REDUCED_COLOR_2}


def list_images(directory: Path) -> list[Path]:
    """Return the image files in and below `directory`, in natural order."""
    return [path for path in list_files(directory) if path.suffix.lower() in IMAGE_SUFFIXES]


def open_image_header(file: Path | io.BytesIO) -> Image.Image:
    """Open an image without decoding it.

    Raises:
        BadFrameError: It is not an image, or is too large.
    """
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            return Image.open(file)
    except Image.DecompressionBombError as error:
        raise BadFrameError(f"{file} is too large: its sides must be at most {MAX_SIDE} pixels") from error
    # Once imported, ultralytics patches `Image.open` to import a HEIF plugin for any file that Pillow rejects.
    except (OSError, ValueError, ImportError) as error:
        raise BadFrameError(f"{file} is damaged or not an image") from error


def read_image(path: Path, scaler: BitDepthScaler | None = None) -> ImageArray:
    """Return an image file as uint8 BGR, rotated upright by its EXIF orientation.

    Raises:
        BadFrameError: The file is unreadable, damaged or too large.
    """
    try:
        if path.suffix.lower() == ".avif":  # Not every OpenCV wheel decodes it.
            with open_image_header(path) as file:
                return cv2.cvtColor(np.asarray(ImageOps.exif_transpose(file).convert("RGB")), cv2.COLOR_RGB2BGR)
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    except (OSError, SyntaxError, cv2.error):
        image = None
    if image is None:
        with open_image_header(path) as file:
            validate_image_size(*file.size)
        raise BadFrameError(f"{path} is damaged")
    if image.size > 3 * MAX_SIDE**2:  # OpenCV's own limit is not set if it was imported before this package.
        raise BadFrameError(f"{path} is too large: its sides must be at most {MAX_SIDE} pixels")
    if image.dtype not in (np.uint8, np.uint16):
        raise BadFrameError(f"{path} has {image.dtype} samples. Save it with 8 or 16 bits a channel")
    return (scaler or BitDepthScaler()).convert_to_uint8(image)


def decode_reduced_jpeg(
    data: ImageArray, get_decode_size: DecodeSizeFunction, flags: int = 0
) -> tuple[ImageArray, tuple[int, int]] | None:
    """Decode a JPEG at 1/2, 1/4 or 1/8 of its size, which skips most of the work.

    Returns:
        The BGR image and the full size, or None if `data` is no JPEG or `get_decode_size` allows no reduction.
    """
    if data[:2].tobytes() != _JPEG_MAGIC:
        return None
    with open_image_header(io.BytesIO(data.tobytes())) as header:
        width, height = header.size
    max_factor = min(np.divide((width, height), get_decode_size((width, height))))
    flag = next((flag for factor, flag in _REDUCTION_FLAGS.items() if factor <= max_factor), None)
    if flag is None or (image := cv2.imdecode(data, flag | flags)) is None:
        return None
    is_transposed = (image.shape[1] > image.shape[0]) != (width > height)  # By the EXIF orientation.
    return image, (height, width) if is_transposed else (width, height)


def encode_jpeg(image: ImageArray, quality: int = 85) -> bytes:
    """Encode a BGR image."""
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
