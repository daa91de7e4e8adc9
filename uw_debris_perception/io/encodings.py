"""Converts Image and CompressedImage messages, in every camera encoding, to BGR arrays and back."""

from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np

from uw_debris_perception.core.errors import BadFrameError
from uw_debris_perception.core.frame import Frame, ImageArray, validate_image_size
from uw_debris_perception.io.bit_depth import BitDepthScaler
from uw_debris_perception.io.images import decode_reduced_jpeg, encode_jpeg
from uw_debris_perception.io.messages import COMPRESSED_IMAGE, IMAGE, Message, build_header, build_message
from uw_debris_perception.io.recording import DecodeSizeFunction


class _Layout(NamedTuple):
    channels: int
    sample_bytes: int
    to_bgr: int | None


_FAMILIES = {
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "mono": (1, cv2.COLOR_GRAY2BGR),
    # OpenCV names a Bayer pattern by its second row, and ROS by its first.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
_PACKED = {
    f"{family}{bits}": _Layout(channels, bits // 8, code)
    for family, (channels, code) in _FAMILIES.items()
    for bits in (8, 16)
}
_PACKED |= {"8uc1": _PACKED["mono8"], "8uc3": _PACKED["bgr8"], "8uc4": _PACKED["bgra8"]}
_PACKED |= dict.fromkeys(("yuv422", "uyvy"), _Layout(2, 1, cv2.COLOR_YUV2BGR_UYVY))
_PACKED |= dict.fromkeys(("yuv422_yuy2", "yuyv"), _Layout(2, 1, cv2.COLOR_YUV2BGR_YUY2))
_HALF_CHROMA = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
ENCODINGS = (*_PACKED, *_HALF_CHROMA, "nv24")

# BT.601 in video range, as OpenCV takes the other YUV encodings. It has no such conversion at full chroma.
_YUV_TO_BGR = np.array([[1.164, 2.018, 0], [1.164, -0.391, -0.813], [1.164, 0, 1.596]])
_YUV_TO_BGR = np.column_stack([_YUV_TO_BGR, -_YUV_TO_BGR @ [16, 128, 128]])


def decode_image(message: Message, scaler: BitDepthScaler | None = None) -> ImageArray:
    """Convert an Image to uint8 BGR, or raise `BadFrameError`. `scaler` keeps the camera's bit depth."""
    encoding = message.encoding.lower()
    width = message.width
    height = message.height
    step = message.step
    if encoding not in ENCODINGS:
        raise BadFrameError(f"{message.encoding!r} is not a camera encoding such as bgr8, mono16 or yuv422")
    validate_image_size(width, height)
    if encoding == "nv24":
        luma = _get_rows(message.data, height, step, width)
        chroma = _get_rows(message.data[height * step :], height, 2 * step, 2 * width).reshape(height, width, 2)
        return cv2.transform(cv2.merge([luma, chroma]), _YUV_TO_BGR)
    if encoding in _HALF_CHROMA:
        if width % 2 or height % 2:
            raise BadFrameError(f"{encoding} needs an even width and height, not {width}×{height}")
        return _convert_to_bgr(_get_rows(message.data, height * 3 // 2, step, width), _HALF_CHROMA[encoding])
    channels, sample_bytes, code = _PACKED[encoding]
    if channels == 2 and width % 2:
        raise BadFrameError(f"{encoding} needs an even width, not {width}")
    samples = _get_rows(message.data, height, step, width * channels * sample_bytes)
    if sample_bytes == 2:
        samples = np.ascontiguousarray(samples).view(">u2" if message.is_bigendian else "<u2").astype(np.uint16)
    return _convert_to_bgr(samples.reshape(height, width, channels), code, scaler)


def decode_compressed_image(message: Message, scaler: BitDepthScaler | None = None) -> ImageArray:
    """Convert a CompressedImage to uint8 BGR, or raise `BadFrameError`.

    Its format is `jpeg`, `png`, or `<original encoding>; <codec> compressed <stored encoding>`.
    """
    original, _, storage = message.format.lower().partition(";")
    if "compresseddepth" in storage or "zstd" in storage or original == "zstd":
        raise BadFrameError(f"format {message.format!r} is not a JPEG or PNG camera image")
    try:
        samples = cv2.imdecode(message.data, cv2.IMREAD_UNCHANGED)
    except cv2.error:
        samples = None
    if samples is None or samples.dtype not in (np.uint8, np.uint16):
        raise BadFrameError(f"the {message.data.size} bytes of a {message.format!r} image can't be decoded")
    validate_image_size(samples.shape[1], samples.shape[0])
    if samples.ndim == 2:
        is_bayer = original.startswith("bayer") and original in _PACKED
        return _convert_to_bgr(samples, _PACKED[original if is_bayer else "mono8"].to_bgr, scaler)
    return _convert_to_bgr(samples[..., :3], cv2.COLOR_RGB2BGR if _is_stored_as_rgb(message) else None, scaler)


def decode_reduced_image(
    message: Message, get_decode_size: DecodeSizeFunction
) -> tuple[ImageArray, tuple[int, int]] | None:
    """Decode a CompressedImage as `decode_reduced_jpeg` does, or return None if it needs its full size."""
    if message.format.lower().startswith("bayer") or _is_stored_as_rgb(message):
        return None
    with suppress(BadFrameError):  # `decode_compressed_image` then reports the cause.
        return decode_reduced_jpeg(message.data, get_decode_size, cv2.IMREAD_IGNORE_ORIENTATION)
    return None


def convert_single_channel(samples: ImageArray, encoding: str) -> ImageArray:
    """Convert one plane in a Bayer or monochrome ROS encoding to BGR, or raise `BadFrameError`."""
    if encoding not in _PACKED:
        raise BadFrameError(f"{encoding!r} is not a Bayer or monochrome encoding")
    return _convert_to_bgr(samples, _PACKED[encoding].to_bgr)


def build_image_message(frame: Frame) -> Message:
    """Build a bgr8 Image that shares the frame's memory."""
    width, height = frame.size
    fields = {"width": width, "height": height, "step": 3 * width, "encoding": "bgr8", "data": frame.image.ravel()}
    return build_message(IMAGE, header=build_header(frame.stamp_ns, frame.frame_id), **fields)


def build_jpeg_message(frame: Frame) -> Message:
    """Build a JPEG CompressedImage."""
    data = np.frombuffer(encode_jpeg(frame.image), np.uint8)
    header = build_header(frame.stamp_ns, frame.frame_id)
    return build_message(COMPRESSED_IMAGE, header=header, format="bgr8; jpeg compressed bgr8", data=data)


def _is_stored_as_rgb(message: Message) -> bool:
    original, _, storage = message.format.lower().partition(";")
    return bool(storage) and original.startswith(("rgb", "bgr")) and "compressed bgr" not in storage


def _get_rows(data: ImageArray, count: int, step: int, row_bytes: int) -> ImageArray:
    """Return a view of `count` rows without their padding."""
    if step < row_bytes:
        raise BadFrameError(f"step is {step}, but a row needs {row_bytes} bytes")
    if data.size < count * step:
        raise BadFrameError(f"the image has {data.size} bytes, but {count} rows of {step} need {count * step}")
    return data[: count * step].reshape(count, step)[:, :row_bytes]


def _convert_to_bgr(samples: ImageArray, code: int | None, scaler: BitDepthScaler | None = None) -> ImageArray:
    if code is not None:
        samples = cv2.cvtColor(samples, code)
    return (scaler or BitDepthScaler()).convert_to_uint8(samples)
