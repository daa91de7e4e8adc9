import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import zstandard
from mcap.writer import CompressionType

from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.io.bags.sqlite_file import SqliteFile
from uw_debris_perception.io.bags.storage import CorruptBagError
from uw_debris_perception.io.depth import build_depth_message
from uw_debris_perception.io.discovery import open_recording
from uw_debris_perception.io.messages import SECOND

from support.bags import (
    build_camera_entries,
    build_odometry_entries,
    open_source,
    read_indices,
    truncate_file,
    write_bare_mcap,
    write_ros1,
    write_ros2,
)
from support.results import read_files
from support.scenes import CHART_COLORS, build_compressed_message, create_color_chart, get_patch_colors


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("compression", [None, "FILE", "MESSAGE"])
def test_every_storage_opens_as_a_directory_and_as_a_bare_file(tmp_path, storage, compression):
    directory = write_ros2(tmp_path / "a bag", build_camera_entries(6), storage, compression).rename(
        tmp_path / "dive #1?"
    )
    original_files = read_files(directory)
    assert read_indices(directory) == read_indices(next(directory.glob("a bag*"))) == (list(range(6)), [])
    assert read_files(directory) == original_files


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_ros1_bags_open(tmp_path, compression):
    path = write_ros1(tmp_path / "old.bag", build_camera_entries(6), compression)
    assert read_indices(path) == (list(range(6)), [])
    assert open_recording(path).expected_frame_count == 6


def test_splits_are_read_in_order_and_a_missing_one_is_named(tmp_path):
    directory = write_ros2(tmp_path / "dive", build_camera_entries(2))
    for split, first in ((10, 4), (2, 2)):
        write_bare_mcap(directory / f"dive_{split}.mcap", build_camera_entries(2, first=first))
    (directory / "dive.mcap").rename(directory / "dive_0.mcap")
    indices, losses = read_indices(directory)
    assert indices == list(range(6))
    assert losses == [f"{directory} lacks its file dive.mcap"]
    assert [frame.source for frame in open_recording(directory).read_frames()][-1] == str(directory / "dive_10.mcap")


def write_large_bag(tmp_path, file_format):
    entries = build_camera_entries(25, width=160, height=120)
    if file_format == "db3":
        return write_ros2(tmp_path / "dive", entries, "SQLITE3") / "dive.db3"
    if file_format == "ros1":
        return write_ros1(tmp_path / "dive.bag", entries)
    path = write_bare_mcap(tmp_path / "dive.mcap", entries, chunk_size=60_000, compression=CompressionType.NONE)
    if file_format == "mcap.zstd":
        (tmp_path / "dive.mcap.zstd").write_bytes(zstandard.compress(path.read_bytes()))
        return tmp_path / "dive.mcap.zstd"
    return path


@pytest.mark.parametrize("file_format", ["mcap", "mcap.zstd", "db3", "ros1"])
def test_a_bag_cut_short_is_read_up_to_the_damage(tmp_path, file_format):
    path = write_large_bag(tmp_path, file_format)
    truncate_file(path, 0.6)
    indices, losses = read_indices(path)
    assert 8 <= len(indices) < 25
    assert indices == list(range(len(indices)))
    assert "cut short" in losses[0]


@pytest.mark.parametrize("byte_count", [20, 100, 2000, 4000])
@pytest.mark.parametrize("storage_error", ["truncated", "zeroed"])
def test_db3_messages_lost_from_the_last_page_are_reported(tmp_path, storage_error, byte_count):
    path = tmp_path / "dive.db3"
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            "CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type);"
            "CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id NOT NULL, timestamp NOT NULL, data NOT NULL);"
            "INSERT INTO topics VALUES (1, '/depth', 'std_msgs/msg/Bool');"
        )
        database.executemany("INSERT INTO messages VALUES (NULL, 1, ?, x'0001000001')", [(n,) for n in range(400)])
    content = path.read_bytes()
    path.write_bytes(content[:-byte_count] + (bytes(byte_count) if storage_error == "zeroed" else b""))
    records = []
    with pytest.raises(CorruptBagError):
        records.extend(SqliteFile(path).read_records(["/depth"]))
    assert [record.recorded_ns for record in records[:200]] == list(range(200))


def test_an_invalid_db3_row_is_reported_as_damage(tmp_path):
    path = write_ros2(tmp_path / "dive", build_camera_entries(3), "SQLITE3") / "dive.db3"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE messages SET data = 0 WHERE id = 3")
    indices, losses = read_indices(path)
    assert indices == [0, 1]
    assert "damaged" in losses[0]


def test_metadata_tells_how_many_frames_were_lost(tmp_path):
    path = write_large_bag(tmp_path, "db3")
    truncate_file(path, 0.6)
    indices, losses = read_indices(path.parent)
    assert f"holds {len(indices)} of its 25 frames" in losses[-1]


def test_messages_still_in_sqlites_log_are_read_without_changing_the_bag(tmp_path):
    directory = write_ros2(tmp_path / "live", build_camera_entries(1), "SQLITE3")
    recorder = sqlite3.connect(directory / "live.db3")
    recorder.execute("PRAGMA journal_mode = WAL")
    recorder.execute(
        "INSERT INTO messages (topic_id, timestamp, data) SELECT topic_id, timestamp + 1, data FROM messages"
    )
    recorder.commit()
    after_power_cut = shutil.copytree(directory, tmp_path / "cut", ignore=shutil.ignore_patterns("metadata.yaml"))
    recorder.close()
    original_files = read_files(after_power_cut)
    assert read_indices(after_power_cut) == ([0, 0], [])
    assert read_files(after_power_cut) == original_files


@pytest.mark.parametrize("name", ["junk.mcap", "junk.db3", "junk.bag", "junk.db3.zstd"])
def test_a_file_that_is_no_bag_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes(b"not a bag" * 100)
    with pytest.raises(InputError, match="damaged before its first message"):
        open_recording(tmp_path / name)


def test_several_cameras_are_listed_and_one_can_be_chosen(tmp_path):
    directory = write_ros2(
        tmp_path / "two", build_camera_entries(2, "/left") + build_camera_entries(1, "/right", first=5)
    )
    with pytest.raises(InputError, match=r"--topic: /left .*/right"):
        open_recording(directory)
    assert read_indices(directory, "right") == ([5], [])


def test_a_bad_frame_is_skipped_and_reported(tmp_path):
    entries = build_camera_entries(3)
    entries[1][2].step = 1
    indices, losses = read_indices(write_ros2(tmp_path / "dive", entries))
    assert indices == [0, 2]
    assert "frame 1: step is 1" in losses[0]


def test_an_mcap_summary_without_schemas_is_read_indices(tmp_path):
    path = write_bare_mcap(tmp_path / "dive.mcap", build_camera_entries(5), use_chunking=False, repeat_schemas=False)
    assert read_indices(path) == (list(range(5)), [])


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3", "unchunked", "zstd"])
def test_a_topic_written_after_the_camera_is_merged_by_time(tmp_path, storage):
    entries = build_camera_entries(3) + build_odometry_entries([SECOND + index * 10**8 + 1 for index in range(3)])
    if storage == "unchunked":
        path = write_bare_mcap(tmp_path / "dive.mcap", entries, use_chunking=False)
    else:
        path = write_ros2(tmp_path / "dive", entries, *(["MCAP", "FILE"] if storage == "zstd" else [storage]))
    events = open_recording(path).read_frames_and_records(["/odom"])
    assert [event.topic for event in events] == ["/camera/image_raw", "/odom"] * 3


def test_a_depth_topic_is_not_a_second_camera(tmp_path):
    depth = build_depth_message(DepthImage(SECOND, "optical", np.ones((4, 4), np.float32)))
    bag = open_recording(write_ros2(tmp_path / "dive", [*build_camera_entries(1), ("/aligned", SECOND, depth)]))
    assert (bag.camera, bag.depth_topics) == ("/camera/image_raw", ["/aligned"])


def test_a_jpeg_topic_is_decoded_at_a_reduced_size(tmp_path):
    entries = [("/camera", SECOND, build_compressed_message(create_color_chart(192, 128)))]
    (frame,) = open_source(write_ros2(tmp_path / "dive", entries), get_decode_size=lambda _: (80, 60)).read_frames()
    assert (frame.size, frame.image.shape) == ((192, 128), (64, 96, 3))
    assert np.abs(get_patch_colors(frame.image) - CHART_COLORS).max() <= 4


def test_real_bags_open(shared_data):
    bags = shared_data / "bags"
    aruco = open_recording(bags / "aruco_images.bag")
    assert len([frame for frame in aruco.read_frames() if frame.image.std() > 10]) == aruco.expected_frame_count > 0
    assert aruco.losses == []
    assert [frame.size for frame in open_recording(bags / "ros2_images").read_frames()] == [(2, 2)] * 3
    for name in ("talker-mcap", "talker-sqlite3"):
        with pytest.raises(InputError, match=r"no camera topic.*std_msgs/msg/String"):
            open_recording(bags / name)
