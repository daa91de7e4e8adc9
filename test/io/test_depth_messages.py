"""Depth images in each encoding that ROS drivers and transports produce."""

import itertools
import struct

import cv2
import numpy as np
import pytest

from uw_debris_perception.core.errors import BadFrameError
from uw_debris_perception.io import messages
from uw_debris_perception.io.depth import decode_depth_message
from uw_debris_perception.io.messages import build_header, build_message

MILLIMETERS = np.array([[0, 0, 1500, 1498, 9000], [0, 300, 0, 0, 2000], [2001, 2002, 700, 0, 0]], np.uint16)
METERS = np.where(MILLIMETERS > 0, MILLIMETERS / 1000, np.nan)


def build_raw(samples, encoding, padding=0):
    rows = np.pad(samples.view(np.uint8), ((0, 0), (0, padding)))
    fields = {"height": 3, "width": 5, "step": rows.shape[1], "is_bigendian": samples.dtype.byteorder == ">"}
    return build_message(
        messages.IMAGE, header=build_header(7, "optical"), encoding=encoding, data=rows.ravel(), **fields
    )


def build_compressed(message_format, payload, quantization=(0, 0)):
    data = np.frombuffer(struct.pack("<iff", 0, *quantization) + payload, np.uint8)
    return build_message(messages.COMPRESSED_IMAGE, header=build_header(7, "optical"), format=message_format, data=data)


def encode_png(samples):
    return cv2.imencode(".png", samples)[1].tobytes()


def encode_rvl(samples):
    runs = [list(run) for _, run in itertools.groupby(samples.ravel().tolist(), bool)]
    values = []
    previous = 0
    for zeros, nonzeros in itertools.zip_longest(runs[::2], runs[1::2], fillvalue=[]):
        values += len(zeros), len(nonzeros)
        for value in nonzeros:
            values.append(2 * (value - previous) if value >= previous else 2 * (previous - value) - 1)
            previous = value
    nibbles = ""
    for value in values:
        *low_digits, high_digit = reversed(f"{value:o}")
        nibbles += "".join(f"{int(digit) + 8:x}" for digit in low_digits) + high_digit
    words = [int(nibbles[start : start + 8].ljust(8, "0"), 16) for start in range(0, len(nibbles), 8)]
    return struct.pack(f"<II{len(words)}I", *samples.shape[::-1], *words)


@pytest.mark.parametrize(
    "message",
    [
        build_raw(MILLIMETERS, "16UC1"),
        build_raw(np.where(MILLIMETERS > 0, MILLIMETERS, 65_535).astype(">u2"), "mono16", padding=3),
        build_raw(METERS.astype(np.float32), "32FC1", padding=4),
        build_compressed("16UC1; compressedDepth", encode_png(MILLIMETERS)),
        build_compressed("16UC1; compressedDepth rvl", encode_rvl(MILLIMETERS)),
        build_compressed(
            "32FC1; compressedDepth png",
            encode_png(np.nan_to_num(10_100 / METERS - 1009).round().astype(np.uint16)),
            (10_100, -1009),
        ),
    ],
)
def test_depth_is_decoded_to_meters(message):
    image = decode_depth_message(message)
    assert (image.stamp_ns, image.frame_id, image.meters.dtype) == (7, "optical", np.float32)
    assert image.meters == pytest.approx(METERS, rel=3e-4, nan_ok=True)


@pytest.mark.parametrize(
    ("message", "expected_error"),
    [
        (build_raw(MILLIMETERS, "bgr8"), "not 'bgr8'"),
        (build_raw(MILLIMETERS, "32FC1"), "step 10 is too small"),
        (build_raw(MILLIMETERS[:2], "16UC1"), "corrupt"),
        (build_compressed("jpeg", b""), "compressedDepth format"),
        (build_compressed("16UC1; compressedDepth png", b""), "corrupt"),
        (build_compressed("16UC1; compressedDepth png", b"not a PNG"), "corrupt"),
        (build_compressed("16UC1; compressedDepth rvl", encode_rvl(MILLIMETERS)[:-8]), "corrupt"),
    ],
)
def test_invalid_depth_message_is_refused(message, expected_error):
    with pytest.raises(BadFrameError, match=expected_error):
        decode_depth_message(message)
