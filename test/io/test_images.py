import subprocess
import sys
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from uw_debris_perception.io.discovery import open_recording
from uw_debris_perception.io.messages import SECOND

from support.bags import open_source, read_indices
from support.scenes import CHART_COLORS, create_color_chart, get_patch_colors
from support.video import create_indexed_image, read_image_index

NOON_S = int(datetime(2024, 5, 31, 12, tzinfo=UTC).timestamp())


def write_photo(path, index=0, exif_tags=(), gps_tags=()):
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif).update(exif_tags)
    exif.get_ifd(IFD.GPSInfo).update(gps_tags)
    Image.fromarray(create_indexed_image(index + 1)[index]).save(path, exif=exif)
    return path


def test_a_directory_is_read_in_natural_order_around_a_bad_file(tmp_path):
    for name, image in zip(["f2.png", "f10.JPG", "ü11.png"], create_indexed_image(3), strict=True):
        cv2.imwrite(str(tmp_path / name), image)
    for name in ("f3.jpg", "._f2.png", "notes.txt"):
        (tmp_path / name).write_bytes(b"")
    indices, losses = read_indices(tmp_path)
    assert indices == [0, 1, 2]
    assert losses == [f"{tmp_path}: skipped 1 bad frame(s). First: {tmp_path}/f3.jpg is damaged or not an image"]


@pytest.mark.parametrize("suffix", [".avif", ".bmp", ".jpg", ".png", ".tif", ".webp"])
def test_every_format_keeps_its_colors(tmp_path, suffix):
    Image.fromarray(create_color_chart()[..., ::-1]).save(tmp_path / f"a{suffix}", quality=95)
    (frame,) = open_recording(tmp_path).read_frames()
    assert np.abs(get_patch_colors(frame.image) - CHART_COLORS).max() <= 4


def test_12_bit_samples_in_a_16_bit_file_keep_their_brightness(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), create_color_chart().astype(np.uint16) << 4)
    (frame,) = open_recording(tmp_path).read_frames()
    assert np.abs(get_patch_colors(frame.image) - CHART_COLORS).max() <= 1


@pytest.mark.parametrize(("name", "width"), [("a.jpg", 192), ("a.avif", 192), ("reduced.jpg", 48)])
def test_a_photo_is_rotated_upright(tmp_path, name, width):
    exif = Image.Exif()
    exif[Base.Orientation] = 6
    Image.fromarray(np.rot90(create_color_chart(192, 128))[..., ::-1]).save(tmp_path / name, exif=exif, quality=95)

    def get_decode_size(size):
        return size[0] * width // 192, size[1] * width // 192

    (frame,) = open_source(tmp_path, get_decode_size=get_decode_size).read_frames()
    assert (frame.size, frame.image.shape[1]) == ((192, 128), width)
    assert np.abs(get_patch_colors(frame.image) - CHART_COLORS).max() <= 4


def test_an_oversized_image_is_reported_with_the_limit(tmp_path):
    """OpenCV reads its pixel limit on import, so this needs a process that has not imported it yet."""
    Image.new("1", (17_000, 17_000)).save(tmp_path / "mosaic.png", compress_level=1)
    command = [sys.executable, "-m", "uw_debris_perception.cli", "detect", tmp_path / "mosaic.png"]
    result = subprocess.run([*command, "--out", tmp_path / "out"], capture_output=True, text=True)
    assert result.returncode == 1
    assert "at most 16384 pixels" in result.stderr


def test_photos_are_ordered_and_stamped_by_exif_despite_a_damaged_file(tmp_path):
    write_photo(tmp_path / "IMG_9999.jpg", 0, {Base.DateTimeOriginal: "2024:05:31 12:00:00"})
    write_photo(tmp_path / "IMG_0001.jpg", 1, {Base.DateTimeOriginal: "2024:05:31 12:00:07"})
    write_photo(tmp_path / "IMG_0002.jpg", 2, {Base.DateTimeOriginal: "2024:05:31 12:00:07"})
    zoned_tags = {Base.DateTimeOriginal: "2024:05:31 14:01:00", Base.OffsetTimeOriginal: "+02:00"}
    write_photo(tmp_path / "IMG_0003.jpg", 3, zoned_tags | {Base.SubsecTimeOriginal: "25"})
    (tmp_path / "IMG_0004.jpg").write_bytes(b"")
    frames = list(open_recording(tmp_path).read_frames())
    assert [read_image_index(frame.image) for frame in frames] == [0, 1, 2, 3]
    assert [(frame.stamp_ns - NOON_S * SECOND) / SECOND for frame in frames] == [0, 7, 7.5, 60.25]


def test_photos_without_a_valid_time_count_as_10_hz(tmp_path):
    write_photo(tmp_path / "1.jpg", 0, {Base.DateTimeOriginal: "2024:05:31 12:00:00"})
    write_photo(tmp_path / "2.jpg", 1, {Base.DateTimeOriginal: "0000:00:00 00:00:00"})
    assert [frame.stamp_ns for frame in open_recording(tmp_path).read_frames()] == [0, 10**8]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, (-33.51, -70.25)),
        ({GPS.GPSLatitudeRef: "N", GPS.GPSLongitudeRef: "E"}, (33.51, 70.25)),
        ({GPS.GPSStatus: "V"}, None),
        ({GPS.GPSLatitude: (0, 0, 0), GPS.GPSLongitude: (0, 0, 0)}, None),
    ],
)
def test_exif_coordinates_are_read_if_there_was_a_fix(tmp_path, changes, expected):
    tags = {
        GPS.GPSLatitude: (33, 30, 36),
        GPS.GPSLatitudeRef: "S",
        GPS.GPSLongitude: (70, 15, 0),
        GPS.GPSLongitudeRef: "W",
    }
    (frame,) = open_recording(write_photo(tmp_path / "a.jpg", gps_tags=tags | changes)).read_frames()
    assert frame.coordinates == (expected and pytest.approx(expected))
