from contextlib import closing
from fractions import Fraction
from itertools import accumulate

import numpy as np
import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io.discovery import open_recording
from uw_debris_perception.io.video_writer import VideoWriter

from support.bags import open_source, read_indices, truncate_file
from support.scenes import CHART_COLORS, create_color_chart, get_patch_colors
from support.video import create_indexed_image, read_image_index, write_video


def read_stamps(path):
    """Return the stamp in milliseconds for each index that a frame's content encodes, and the losses."""
    recording = open_recording(path)
    stamps_ms = {read_image_index(frame.image): frame.stamp_ns / 10**6 for frame in recording.read_frames()}
    return stamps_ms, recording.losses


def create_noise(count):
    return list(np.random.default_rng(0).integers(0, 256, (count, 96, 128, 3), np.uint8))


@pytest.mark.parametrize("name", ["a: b.mp4", "a.mkv", "a.avi", "a.ts", "a.flv", "a.h264", "a.nut"])
@pytest.mark.parametrize("b_frames", [0, 2])
def test_every_frame_is_read_once(tmp_path, name, b_frames):
    recording = open_recording(write_video(tmp_path / name, create_indexed_image(12), b_frames))
    actual = [(read_image_index(frame.image), frame.index, frame.stamp_ns) for frame in recording.read_frames()]
    assert actual == [(index, index, index * 10**8) for index in range(12)]
    assert recording.losses == []


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize(
    "intervals_ms",
    [
        [33] * 14 + [67] * 15,  # A camera that halves its rate in the dark.
        [33, 34, 33] * 9,
        np.random.default_rng(0).integers(15, 120, 29).tolist(),  # A browser's recorder.
    ],
)
def test_a_variable_frame_rate_is_no_loss(tmp_path, name, intervals_ms):
    times_ms = [0, *accumulate(intervals_ms)]
    path = write_video(tmp_path / name, create_indexed_image(len(times_ms)), times_ms=times_ms)
    assert read_stamps(path) == (pytest.approx(dict(enumerate(times_ms)), abs=0.1), [])


@pytest.mark.parametrize("name", ["a.mkv", "a.ts", "a.mp4"])
def test_frames_before_the_first_key_frame_are_counted_and_the_others_keep_their_stamps(tmp_path, name):
    stamps_ms, losses = read_stamps(write_video(tmp_path / name, create_indexed_image(12), lost_indices=(0, 1)))
    assert stamps_ms == {index: (index - 2) * 100 for index in range(5, 12)}
    assert len(losses) == 1
    assert ": 3 frame(s)" in losses[0]


@pytest.mark.parametrize("name", ["a.mkv", "a.ts", "a.mp4"])
@pytest.mark.parametrize("frame_count", [12, 30])
def test_a_missing_group_of_frames_is_counted_and_the_others_keep_their_stamps(tmp_path, name, frame_count):
    path = write_video(tmp_path / name, create_indexed_image(frame_count), lost_indices=range(5, 10))
    stamps_ms, losses = read_stamps(path)
    assert stamps_ms == {index: index * 100 for index in range(frame_count) if index not in range(5, 10)}
    assert losses == [f"{path}: 5 frame(s) are missing, as gaps in its timestamps show"]


@pytest.mark.parametrize("b_frames", [0, 2])
@pytest.mark.parametrize("segment_length", [3, 10])
def test_stamps_continue_where_joined_segments_restart(tmp_path, b_frames, segment_length):
    segment = write_video(tmp_path / "segment.ts", create_indexed_image(segment_length), b_frames).read_bytes()
    (tmp_path / "dive.ts").write_bytes(segment * 3)
    recording = open_recording(tmp_path / "dive.ts")
    assert [frame.stamp_ns // 10**8 for frame in recording.read_frames()] == list(range(3 * segment_length))
    assert recording.losses == []


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})])
def test_a_truncated_video_is_read_up_to_the_damage(tmp_path, name, options):
    truncate_file(write_video(tmp_path / name, create_noise(30), **options), 0.5)
    recording = open_recording(tmp_path / name)
    assert 13 <= len(list(recording.read_frames())) <= 15
    assert "cut short" in recording.losses[0]


def test_a_few_frames_missing_from_the_end_are_reported(tmp_path):
    truncate_file(write_video(tmp_path / "a.mkv", create_noise(30)), 0.88)
    assert "cut short" in read_indices(tmp_path / "a.mkv")[1][0]


def test_an_mp4_without_its_index_is_refused_with_the_cause(tmp_path):
    truncate_file(write_video(tmp_path / "a.mp4", create_indexed_image(12)), 0.4)
    with pytest.raises(InputError, match="lacks its index"):
        open_recording(tmp_path / "a.mp4")


def test_metadata_that_is_not_utf_8_is_ignored(tmp_path):
    path = write_video(tmp_path / "a.avi", create_indexed_image(3))
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe4vf"))
    assert read_indices(path) == ([0, 1, 2], [])


def test_a_text_file_is_not_a_video(tmp_path):
    (tmp_path / "notes.txt").write_text("dive notes\n" * 500)
    with pytest.raises(InputError, match=r"notes\.txt"):
        open_recording(tmp_path / "notes.txt")


@pytest.mark.parametrize(("rotation", "size", "ratio"), [(0, (192, 128), 4 / 3), (90, (128, 192), 3 / 4)])
def test_rotation_applies_to_the_scaled_image_and_to_the_pixel_aspect_ratio(tmp_path, rotation, size, ratio):
    def configure(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        stream.set_display_rotation(rotation)

    path = write_video(tmp_path / "a.mp4", [create_color_chart(192, 128)], configure=configure)
    (frame,) = open_source(path, get_decode_size=lambda size: (size[0] // 2, size[1] // 2)).read_frames()
    assert (frame.size, frame.pixel_aspect_ratio) == (size, pytest.approx(ratio))
    stored_image = np.rot90(frame.image, -rotation // 90)
    assert stored_image.shape == (64, 96, 3)
    assert np.abs(get_patch_colors(stored_image) - CHART_COLORS).max() <= 4


def test_the_writer_accepts_odd_sizes_a_change_of_size_and_repeated_times(tmp_path):
    with closing(VideoWriter(tmp_path / "out.mp4")) as writer:
        for image in [*create_indexed_image(2, 65, 47), create_indexed_image(3, 30, 30)[2]]:
            writer.write(Frame(image, pixel_aspect_ratio=4 / 3))
    frames = list(open_recording(tmp_path / "out.mp4").read_frames())
    assert [read_image_index(frame.image) for frame in frames] == [0, 1, 2]
    assert frames[0].pixel_aspect_ratio == pytest.approx(4 / 3)


@pytest.mark.parametrize(("name", "frame_count"), [("2K0167OUTUM109.mp4", 826), ("2K1140OTHDB1012.mp4", 1130)])
def test_a_frame_that_an_edit_list_hides_is_no_loss(shared_data, name, frame_count):
    recording = open_recording(shared_data / "clips" / name)
    assert [frame.index for frame in recording.read_frames()] == list(range(frame_count))
    assert recording.losses == []
