import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uw_debris_perception.core.errors import BadFrameError
from uw_debris_perception.io import messages
from uw_debris_perception.io.camera_decoder import CameraDecoder
from uw_debris_perception.io.encodings import ENCODINGS, decode_compressed_image, decode_image
from uw_debris_perception.io.messages import build_message, deserialize_message, serialize_message

from support.scenes import (
    CHART_COLORS,
    build_compressed_message,
    build_raw_message,
    create_color_chart,
    get_patch_colors,
    is_grayscale,
)

GRAYS = cv2.cvtColor(CHART_COLORS[None], cv2.COLOR_BGR2GRAY).T.repeat(3, 1)
SPELLINGS = [encoding.upper() if encoding.startswith("8") else encoding for encoding in ENCODINGS]


@pytest.mark.parametrize("encoding", SPELLINGS)
@pytest.mark.parametrize(("padding", "big_endian"), [(0, False), (7, True)])
def test_a_color_chart_survives_every_encoding(encoding, padding, big_endian):
    message = build_raw_message(create_color_chart(), encoding, padding=padding, big_endian=big_endian)
    image = decode_image(deserialize_message(messages.IMAGE, serialize_message(message)))
    assert image.shape == (64, 96, 3)
    assert np.abs(get_patch_colors(image) - (GRAYS if is_grayscale(encoding) else CHART_COLORS)).max() <= 2


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 33), st.integers(1, 9), st.integers(0, 9), st.sampled_from(["bgr8", "rgb8", "rgba16", "8UC3"]))
def test_padded_rows_of_any_width_are_not_sheared(width, height, padding, encoding):
    image = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    assert np.array_equal(decode_image(build_raw_message(image, encoding, padding=padding)), image)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.sampled_from(ENCODINGS), st.integers(0, 9), st.integers(0, 9), st.integers(0, 60), st.integers(0, 600))
def test_any_header_gives_its_size_or_an_error(encoding, width, height, step, length):
    message = build_message(
        messages.IMAGE, encoding=encoding, width=width, height=height, step=step, data=np.zeros(length)
    )
    try:
        assert decode_image(message).shape == (height, width, 3)
    except BadFrameError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("field", "value", "expected_message"),
    [
        ("encoding", "32FC1", "not a camera encoding"),
        ("step", 5, "step is 5"),
        ("height", 65, "bytes"),
        ("width", 10**6, "sides"),
    ],
)
def test_a_malformed_image_names_the_invalid_field(field, value, expected_message):
    message = build_raw_message(create_color_chart())
    setattr(message, field, value)
    with pytest.raises(BadFrameError, match=expected_message):
        decode_image(message)


@pytest.mark.parametrize(
    ("format", "suffix", "stored_image"),
    [
        ("jpeg", ".jpg", create_color_chart()),
        ("", ".png", create_color_chart()),
        ("rgb8; jpeg compressed bgr8", ".jpg", create_color_chart()),
        ("rgb8; jpeg compressed ", ".jpg", create_color_chart()[..., ::-1]),
        ("rgb16; png compressed bgr16", ".png", create_color_chart().astype(np.uint16) * 257),
        ("bgra8; png compressed bgra8", ".png", cv2.cvtColor(create_color_chart(), cv2.COLOR_BGR2BGRA)),
        (
            "bayer_grbg8; png compressed ",
            ".png",
            build_raw_message(create_color_chart(), "bayer_grbg8").data.reshape(64, 96),
        ),
    ],
)
def test_compressed_formats_keep_their_colors(format, suffix, stored_image):
    image = decode_compressed_image(build_compressed_message(stored_image, format, suffix))
    assert np.abs(get_patch_colors(image) - CHART_COLORS).max() <= 4


@pytest.mark.parametrize("fraction", [0, 0.1, 0.7])
def test_a_jpeg_cut_short_is_refused(fraction):
    message = build_compressed_message(np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8))
    message.data = message.data[: int(fraction * message.data.size)]
    with pytest.raises(BadFrameError):
        decode_compressed_image(message)


@pytest.mark.parametrize("bit_depth", [10, 12, 14, 16])
@pytest.mark.parametrize("encoding", ["bgr16", "bayer_rggb16", "png"])
def test_unshifted_samples_in_a_16_bit_encoding_keep_their_brightness(bit_depth, encoding):
    if encoding == "png":
        samples = create_color_chart().astype(np.uint16) << bit_depth - 8
        message = build_compressed_message(samples, "bgr16; png compressed bgr16", ".png")
    else:
        message = build_raw_message(create_color_chart(), encoding)
        message.data = (message.data.view("<u2") >> 16 - bit_depth).view(np.uint8)
    (frame,) = CameraDecoder().decode(message)
    assert np.abs(get_patch_colors(frame.image) - CHART_COLORS).max() <= 2


def test_a_dark_frame_keeps_the_bit_depth_of_earlier_frames():
    decoder = CameraDecoder()
    images = [np.full((4, 4, 3), level, np.uint8) for level in (200, 3)]
    assert [decoder.decode(build_raw_message(image, "bgr16"))[0].image.mean() for image in images] == [200, 3]


def test_a_range_from_before_iron_is_read():
    for frame_id in ("", "a", "abc", "sonar"):
        data = serialize_message(build_message(messages.RANGE, header={"frame_id": frame_id}, range=2.5, variance=0.25))
        assert deserialize_message(messages.RANGE, data).variance == 0.25
        assert deserialize_message(messages.RANGE, data[:-4]).range == 2.5


CV_BRIDGE_SCRIPT = """
import json, sys, types
from cv_bridge import CvBridge, CvBridgeError
results = {}
for fields in json.load(sys.stdin):
    message = types.SimpleNamespace(**fields | {"data": bytes(fields["data"])})
    try:
        results[message.encoding] = CvBridge().imgmsg_to_cv2(message, "bgr8").tolist()
    except (CvBridgeError, ValueError):
        pass
json.dump(results, sys.stdout)
"""


def test_conversion_equals_cv_bridge():
    """cv_bridge runs in a subprocess, since distro builds of cv_bridge need the distro's NumPy."""
    pythons = (sys.executable, "/usr/bin/python3")
    check = "from cv_bridge.boost.cv_bridge_boost import cvtColor2"
    python = next(
        (each for each in pythons if not subprocess.run(["env", each, "-c", check], capture_output=True).returncode),
        None,
    )
    if python is None:
        pytest.skip("needs cv_bridge, from ROS or from Debian's python3-cv-bridge")
    image = np.random.default_rng(0).integers(0, 256, (16, 24, 3), np.uint8)
    images = {encoding: build_raw_message(image, encoding) for encoding in SPELLINGS}
    names = "encoding", "width", "height", "step", "is_bigendian"
    request = [{name: getattr(each, name) for name in names} | {"data": each.data.tolist()} for each in images.values()]
    process = subprocess.run(
        [python, "-c", CV_BRIDGE_SCRIPT], input=json.dumps(request), capture_output=True, text=True, check=True
    )
    references = json.loads(process.stdout)
    assert len(references) >= 19
    for encoding, reference in references.items():
        assert np.array_equal(decode_image(images[encoding]), reference), encoding
