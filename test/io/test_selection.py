import cv2
import numpy as np
import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.io.selection import FrameSelector, Selection

from support.bags import build_camera_entries, open_source, write_ros2
from support.video import create_indexed_image, read_image_index, write_video


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """The same 3 s at 10 Hz in each format."""
    directory = tmp_path_factory.mktemp("recordings")
    images = create_indexed_image(30)
    write_ros2(directory / "bag", build_camera_entries(30))
    for name in ("a.mp4", "a.ts", "a.avi", "a.h264"):
        write_video(directory / name, images, b_frames=2)
    (directory / "images").mkdir()
    for index, image in enumerate(images):
        cv2.imwrite(str(directory / f"images/{index}.png"), image)
    return directory


@pytest.mark.parametrize("name", ["bag", "images", "a.mp4", "a.ts", "a.avi", "a.h264"])
@pytest.mark.parametrize(
    ("selection", "expected_indices"),
    [
        ({"start": 1.2, "end": 1.8}, range(12, 18)),
        ({"start": 1.5}, range(15, 30)),
        ({"start": 2.9}, [29]),
        ({"end": 0.25}, range(3)),
        ({"max_rate": 1}, [0, 10, 20]),
        ({"start": 0.7, "max_rate": 2}, range(7, 30, 5)),
        ({"start": 60}, []),
    ],
)
def test_selected_frames_keep_their_index_and_stamp(recordings, name, selection, expected_indices):
    recording = open_source(recordings / name, **selection)
    start_ns = 10**9 if name == "bag" else 0
    actual = [(read_image_index(frame.image), frame.index, frame.stamp_ns) for frame in recording.read_frames()]
    assert actual == [(index, index, start_ns + index * 10**8) for index in expected_indices]
    assert recording.losses == []


@pytest.mark.parametrize(("max_rate", "expected_count"), [(60, 600), (30, 600), (25, 500), (20, 400), (7, 140)])
def test_max_rate_is_met_despite_jitter(max_rate, expected_count):
    times = (np.arange(600) + np.random.default_rng(0).uniform(-0.1, 0.1, 600)) / 30
    selector = FrameSelector(Selection(max_rate=max_rate))
    assert sum(selector.select_frame(round(time * 1e9)) for time in times) == pytest.approx(expected_count, abs=1)


def test_end_must_be_after_start():
    with pytest.raises(InputError, match=r"end \(2\) must be after start \(3\)"):
        Selection(start=3, end=2)
