from pathlib import Path

import cv2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.io.discovery import discover_sources, open_recording
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.io.recording import ReadOptions

from support.bags import build_camera_entries, build_odometry_entries, read_indices, write_bare_mcap, write_ros2
from support.video import create_indexed_image, read_image_index, write_video

HOUR = 3600 * SECOND
RELATIVE_PATHS = st.builds(
    lambda parent, stem, suffix: Path(parent, stem + suffix),
    st.sampled_from(["", "a", "a/b", "A"]),
    st.sampled_from(["x", "X", "y 2", "y 10"]),
    st.sampled_from([".jpg", ".PNG", ".mp4", ".MOV", ".mcap", ".txt", ".heic"]),
)


def name_directory(directory, is_glob):
    """Return the arguments that a shell makes of `directory/*` or `directory`."""
    return sorted(directory.iterdir()) if is_glob else [directory]


def get_file_names(*paths):
    return [sorted(file.name for file in source.files) for source in discover_sources(paths).sources]


@pytest.mark.parametrize("is_glob", [False, True])
def test_a_cameras_card_gives_each_video_and_the_photos_and_reports_the_rest(tmp_path, is_glob):
    video = write_video(tmp_path / "GX01.MP4", create_indexed_image(2)).read_bytes()
    for name in ("GX02.MP4", "GL01.LRV"):
        (tmp_path / name).write_bytes(video)
    for name in ("P1.JPG", "P2.JPG"):
        cv2.imwrite(str(tmp_path / name), create_indexed_image(1)[0])
    (tmp_path / "log.csv").touch()
    paths = name_directory(tmp_path, is_glob)
    assert get_file_names(*paths) == [["GX01.MP4"], ["GX02.MP4"], ["P1.JPG", "P2.JPG"]]
    assert [path.name for path in discover_sources(paths).ignored_paths] == ["GL01.LRV", "log.csv"]


def test_a_bag_that_is_named_in_several_ways_is_one_source(tmp_path):
    directory = write_ros2(tmp_path / "dive", build_camera_entries(2))
    (tmp_path / "link").symlink_to(directory)
    sources, ignored_paths = discover_sources([*sorted(directory.iterdir()), directory, tmp_path / "link"])
    assert ([source.files for source in sources], ignored_paths) == ([(directory / "dive.mcap",)], [])


@pytest.mark.parametrize("is_glob", [False, True])
def test_a_navigation_bag_joins_each_dive_that_it_overlaps(tmp_path, is_glob):
    for hour in (1, 2, 9):
        write_bare_mcap(tmp_path / f"{hour}.mcap", build_camera_entries(2, start_ns=hour * HOUR))
    write_bare_mcap(tmp_path / "odom.mcap", build_odometry_entries([SECOND, 3 * HOUR]))
    expected = [["1.mcap", "odom.mcap"], ["2.mcap", "odom.mcap"], ["9.mcap"]]
    assert get_file_names(*name_directory(tmp_path, is_glob)) == expected


def test_two_vehicles_at_the_same_time_keep_their_own_navigation(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        write_bare_mcap(tmp_path / name / f"{name}.mcap", build_camera_entries(5))
        write_bare_mcap(tmp_path / name / f"{name}_odom.mcap", build_odometry_entries([SECOND, 2 * SECOND]))
    expected = [["a.mcap", "a_odom.mcap"], ["b.mcap", "b_odom.mcap"]]
    assert get_file_names(tmp_path / "a", tmp_path / "b") == get_file_names(tmp_path) == expected


def test_splits_that_the_metadata_lists_stay_together_across_a_pause(tmp_path):
    directory = write_ros2(tmp_path / "dive", build_camera_entries(2))
    write_bare_mcap(directory / "later.mcap", build_camera_entries(2, first=2, start_ns=HOUR))
    assert get_file_names(directory) == [["dive.mcap"], ["later.mcap"]]
    metadata = (directory / "metadata.yaml").read_text()
    (directory / "metadata.yaml").write_text(metadata.replace("  - dive.mcap", "  - dive.mcap\n  - later.mcap"))
    assert read_indices(directory) == ([0, 1, 2, 3], [])


@pytest.mark.parametrize("is_glob", [False, True])
def test_earlier_results_are_reported_and_not_read(tmp_path, is_glob):
    write_video(tmp_path / "dive.mp4", create_indexed_image(2))
    (tmp_path / "results/per_input").mkdir(parents=True)
    (tmp_path / "results/per_input/.run.json").touch()
    cv2.imwrite(str(tmp_path / "results/per_input/1.jpg"), create_indexed_image(1)[0])
    sources, ignored_paths = discover_sources(name_directory(tmp_path, is_glob))
    assert ([source.files for source in sources], ignored_paths) == ([(tmp_path / "dive.mp4",)], [tmp_path / "results"])
    with pytest.raises(InputError, match="the results of an earlier run"):
        discover_sources([tmp_path / "results"])


def test_missing_paths_and_ambiguous_directories_are_named(tmp_path):
    with pytest.raises(InputError, match="a and b do not exist"):
        discover_sources([Path("a"), tmp_path, Path("b")])
    with pytest.raises(InputError, match="holds no bag, video or image"):
        discover_sources([tmp_path])
    for name in ("a.mp4", "b.mp4"):
        write_video(tmp_path / name, create_indexed_image(1))
    with pytest.raises(InputError, match="holds 2 recordings"):
        open_recording(tmp_path)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(RELATIVE_PATHS, unique=True), st.data())
def test_every_file_is_used_or_reported_exactly_once(tmp_path_factory, relative_paths, data):
    directory = tmp_path_factory.mktemp("tree")
    files = [directory / path for path in [Path("first.mp4"), *relative_paths]]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    repeated_paths = data.draw(st.lists(st.sampled_from(files), max_size=3))
    sources, ignored_paths = discover_sources([directory, *repeated_paths])
    assert sorted([file for source in sources for file in source.files] + ignored_paths) == sorted(files)
    assert set(ignored_paths) == {file for file in files if file.suffix in (".txt", ".heic")}
    assert len({source.name.casefold() for source in sources}) == len(sources)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.lists(st.lists(st.integers(1, 4), min_size=1, max_size=3), min_size=1, max_size=3), st.permutations(range(12))
)
def test_dives_are_recovered_from_splits_with_any_names(tmp_path_factory, split_lengths_by_dive, names):
    directory = tmp_path_factory.mktemp("splits")
    paths = (directory / f"{name}.mcap" for name in names)
    for hour, split_lengths in enumerate(split_lengths_by_dive, 1):
        entries = build_camera_entries(sum(split_lengths), start_ns=hour * HOUR)
        write_bare_mcap(next(paths), build_odometry_entries([time_ns + 1 for _, time_ns, _ in entries]))
        for length in split_lengths:
            write_bare_mcap(next(paths), entries[:length])
            del entries[:length]
    dives = [
        list(source.open(ReadOptions()).read_frames_and_records(["/odom"]))
        for source in discover_sources([directory]).sources
    ]
    dives.sort(key=lambda events: events[0].recorded_ns)
    for events, split_lengths in zip(dives, split_lengths_by_dive, strict=True):
        assert [event.topic for event in events] == ["/camera/image_raw", "/odom"] * sum(split_lengths)
        assert [read_image_index(frame.image) for frame in events[::2]] == list(range(sum(split_lengths)))
