"""Decodes depth images: sensor_msgs/Image, and the PNG and RVL formats of the compressedDepth transport."""

import struct

import cv2
import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.core.errors import BadFrameError
from uw_debris_perception.core.frame import validate_image_size
from uw_debris_perception.io.messages import (
    COMPRESSED_IMAGE,
    IMAGE,
    Message,
    build_header,
    build_message,
    get_stamp_and_frame_id,
)

_SAMPLE_TYPES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4", "64fc1": "f8"}
_MAX_MILLIMETERS = 65_535  # Some drivers saturate to this.
_COMPRESSED_HEADER = struct.Struct("<iff")  # The format, and the two parameters of the inverse depth's quantization.
_RVL_HEADER = struct.Struct("<II")  # Width and height.


def decode_depth_message(message: Message) -> DepthImage:
    """Convert a depth message to meters. Integers are millimeters, as in REP 118.

    Raises:
        BadFrameError: The message is corrupt, or is not a depth image.
    """
    try:
        if message.__msgtype__ == IMAGE:
            samples = _decode_raw(message)
        elif message.__msgtype__ == COMPRESSED_IMAGE and "compressedDepth" in message.format:
            samples = _decode_compressed(message)
        else:
            raise BadFrameError("a depth image must be an Image, or a CompressedImage in the compressedDepth format")
    except (ValueError, TypeError, IndexError, struct.error, cv2.error) as error:
        raise BadFrameError(f"the depth image is corrupt: {error}") from error
    meters = samples.astype(np.float32)
    if samples.dtype.kind == "u":
        meters /= 1000
        meters[(samples == 0) | (samples == _MAX_MILLIMETERS)] = np.nan
    return DepthImage(*get_stamp_and_frame_id(message), meters)


def build_depth_message(image: DepthImage) -> Message:
    """Build a 16UC1 Image in millimeters, in which 0 is invalid."""
    millimeters = (image.meters * 1000).round()
    samples = np.where((millimeters > 0) & (millimeters < _MAX_MILLIMETERS), millimeters, 0).astype("<u2")
    return build_message(
        IMAGE,
        header=build_header(image.stamp_ns, image.frame_id),
        height=samples.shape[0],
        width=samples.shape[1],
        encoding="16UC1",
        step=samples.strides[0],
        data=samples.view(np.uint8).ravel(),
    )


def _decode_raw(message: Message) -> NDArray[np.generic]:
    if (sample_type := _SAMPLE_TYPES.get(message.encoding.lower())) is None:
        raise BadFrameError(f"a depth image's encoding must be 16UC1 or 32FC1, not {message.encoding!r}")
    validate_image_size(message.width, message.height)
    dtype = np.dtype((">" if message.is_bigendian else "<") + sample_type)
    if message.step < message.width * dtype.itemsize:
        raise ValueError(f"step {message.step} is too small for width {message.width}")
    return np.ndarray((message.height, message.width), dtype, message.data, strides=(message.step, dtype.itemsize))


def _decode_compressed(message: Message) -> NDArray[np.generic]:
    _, numerator, offset = _COMPRESSED_HEADER.unpack_from(message.data)
    payload = message.data[_COMPRESSED_HEADER.size :]
    samples = _decode_rvl(payload) if message.format.endswith("rvl") else cv2.imdecode(payload, cv2.IMREAD_UNCHANGED)
    if samples is None or samples.dtype != np.uint16 or samples.ndim != 2:
        raise ValueError("its data is not a 16-bit, single-channel PNG")
    if not message.format.startswith("32F"):
        return samples
    return numerator / (np.where(samples > 0, samples.astype(np.float32), np.nan) - offset)


def _decode_rvl(payload: NDArray[np.uint8]) -> NDArray[np.uint16]:
    """Decode Wilson's RVL: repeated (zero count, nonzero count, zigzag deltas), as variable-length integers."""
    width, height = _RVL_HEADER.unpack_from(payload)
    validate_image_size(width, height)
    # Each little-endian word holds eight nibbles, from its top: a continuation bit and three bits of a value.
    octets = payload[_RVL_HEADER.size :].reshape(-1, 4)[:, ::-1].ravel()
    nibbles = np.column_stack([octets >> 4, octets & 15]).ravel()
    starts = np.flatnonzero(np.append(True, nibbles[:-1] < 8))
    digit_indices = np.arange(len(nibbles)) - np.repeat(starts, np.diff(starts, append=len(nibbles)))
    values = np.add.reduceat((nibbles & 7).astype(np.int64) << 3 * digit_indices, starts)

    count_indices: list[int] = []
    index = 0
    pixel_count = 0
    while pixel_count < width * height:
        count_indices += index, index + 1
        pixel_count += values[index] + values[index + 1]
        index += 2 + abs(values[index + 1])
    if pixel_count != width * height:
        raise ValueError(f"its RVL data has {pixel_count} pixels, not {width}×{height}")
    deltas = np.delete(values[:index], count_indices)
    is_nonzero = np.repeat(np.arange(len(count_indices)) % 2 == 1, values[count_indices])
    samples = np.zeros((height, width), np.uint16)
    samples[is_nonzero.reshape(height, width)] = np.cumsum((deltas >> 1) ^ -(deltas & 1))
    return samples
