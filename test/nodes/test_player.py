import socket
from itertools import islice

import numpy as np
import pytest
from PIL import ExifTags, Image

from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.io import messages
from uw_debris_perception.io.bags.writer import open_bag_writer
from uw_debris_perception.io.depth import build_depth_message
from uw_debris_perception.io.detection_messages import parse_detections_message
from uw_debris_perception.io.discovery import open_recording
from uw_debris_perception.io.encodings import build_jpeg_message
from uw_debris_perception.nodes.detector import DetectorNode
from uw_debris_perception.nodes.player import PlayerNode

from support.bags import build_camera_entries, write_ros2
from support.results import read_detections
from support.ros import get_stamp_ns, wait_until
from support.scenes import create_scene
from support.video import (
    create_indexed_image,
    find_free_port,
    read_image_index,
    run_rtsp_camera,
    run_udp_camera,
    write_video,
)


def test_it_waits_for_a_subscriber_plays_every_frame_and_exits(harness, tmp_path):
    player = harness.start_node("player", source=write_video(tmp_path / "a.mp4", create_indexed_image(6)))
    harness.wait_for_diagnostics(lambda _, message, __: "Waiting" in message, "player")
    images = harness.subscribe(messages.IMAGE, "image_raw")
    assert player.wait(30) == 0
    assert [read_image_index(np.array(each.data)) for each in images] == list(range(6))
    assert set(np.diff([get_stamp_ns(each) for each in images])) == {10**8}


def test_a_missing_source_exits_with_the_error(harness):
    player = harness.start_node("player", source="nowhere.mp4")
    assert player.wait(60) == 1
    assert "nowhere.mp4 does not exist" in player.log.read_text()


def test_a_bags_navigation_stays_in_the_players_namespace(harness, dive_bag):
    player = harness.add_node(PlayerNode, source=str(dive_bag), readers=0, loop=True)
    wait_until(harness.subscribe(messages.ODOMETRY, "odom").copy)
    topics = {name for name, _ in player.get_publisher_names_and_types_by_node("player", harness.namespace)}
    assert {f"{harness.namespace}/{name}" for name in ("tf", "tf_static", "fix", "range", "camera_info")} < topics
    assert {name for name in topics if not name.startswith(harness.namespace)} <= {
        "/diagnostics",
        "/rosout",
        "/parameter_events",
    }


def test_a_bags_depth_images_are_replayed(harness, tmp_path):
    depth = build_depth_message(DepthImage(10**9, "optical", np.array([[1.5, np.nan]], np.float32)))
    bag = write_ros2(tmp_path / "dive", [("/aligned", 10**9, depth), *build_camera_entries(3)])
    depth_images = harness.subscribe(messages.IMAGE, "depth")
    harness.add_node(PlayerNode, source=str(bag), readers=0, loop=True)
    wait_until(depth_images.copy)
    message = depth_images[0]
    assert (get_stamp_ns(message), message.encoding) == (10**9, "16UC1")
    assert np.frombuffer(message.data, "<u2").tolist() == [1500, 0]


def test_photos_with_an_exif_time_are_stamped_with_the_nodes_clock(harness, tmp_path):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2024:05:31 12:00:00"
    Image.new("RGB", (64, 48)).save(tmp_path / "photo.jpg", exif=exif)
    images = harness.subscribe(messages.IMAGE, "image_raw")
    start_ns = harness.node.get_clock().now().nanoseconds
    harness.add_node(PlayerNode, source=str(tmp_path / "photo.jpg"), loop=True)
    wait_until(images.copy)
    assert start_ns < get_stamp_ns(images[0]) < harness.node.get_clock().now().nanoseconds


def test_a_real_clip_as_a_bag_gives_the_same_detections_live_and_offline(harness, uw_debris, shared_data, tmp_path):
    with open_bag_writer(tmp_path / "clip") as write:
        for frame in islice(open_recording(shared_data / "clips/2K0167OUTUM109.mp4").read_frames(), 0, 300, 15):
            write("/camera/compressed", frame.recorded_ns, build_jpeg_message(frame))
    uw_debris("detect", tmp_path / "clip", "--out", tmp_path / "out", "--confidence", 0.1)
    offline = {line["stamp_ns"]: line["detections"] for line in read_detections(tmp_path / "out")}
    arrays = harness.subscribe(messages.DETECTIONS, "detections")
    harness.add_node(DetectorNode, confidence=0.1)
    harness.add_node(PlayerNode, source=str(tmp_path / "clip"), rate=3.0, loop=True)
    wait_until(lambda: sum(len(array.detections) for array in arrays.copy()) >= 10)
    for array in arrays.copy():
        live = [
            (label, round(score, 4), pytest.approx(box, abs=0.006))
            for label, score, box, *_ in parse_detections_message(array)
        ]
        assert live == [(each["label"], each["score"], each["box"]) for each in offline[get_stamp_ns(array)]]


@pytest.mark.parametrize(
    ("url", "socket_type", "run_camera"),
    [
        ("udp://127.0.0.1:{}", socket.SOCK_DGRAM, run_udp_camera),
        ("rtsp://pilot:secret@127.0.0.1:{}/video", socket.SOCK_STREAM, run_rtsp_camera),
    ],
)
def test_a_network_stream_is_stamped_on_arrival_and_reconnects(harness, url, socket_type, run_camera):
    port = find_free_port(socket_type)
    images = harness.subscribe(messages.IMAGE, "image_raw")
    image, _ = create_scene()
    player = harness.start_node("player", source=url.format(port))
    for _ in range(2):
        harness.wait_for_diagnostics(lambda level, message, _: level == 1 and "Reconnecting" in message, "player")
        images.clear()
        start_ns = harness.node.get_clock().now().nanoseconds
        with run_camera(port, [image] * 10):
            wait_until(lambda: len(images) >= 5)
        assert start_ns < get_stamp_ns(images[-1]) < harness.node.get_clock().now().nanoseconds
        assert np.abs(np.array(images[-1].data, float) - image.ravel()).mean() < 4
    assert "secret" not in player.log.read_text()
