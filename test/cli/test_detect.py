import csv
import json

import cv2
import numpy as np
import pytest
import yaml
from rosbags.highlevel import AnyReader

from uw_debris_perception.core.detections import compute_iou_matrix
from uw_debris_perception.io.discovery import open_recording
from uw_debris_perception.io.messages import SECOND, deserialize_message, get_stamp_and_frame_id

from support.bags import build_camera_entries, truncate_file, write_bare_mcap, write_ros1, write_ros2
from support.results import read_detections
from support.scenes import build_compressed_message, create_scene
from support.video import create_indexed_image, write_video


def test_every_frame_gets_a_line_and_two_runs_agree(uw_debris, dive_bag, tmp_path):
    assert uw_debris("detect", dive_bag, "--out", tmp_path / "a", "--video", "--bag", "--end", 3).status == 0
    assert uw_debris("detect", dive_bag, "--out", tmp_path / "b", "--threads", 1, "--end", 3).status == 0
    lines = read_detections(tmp_path / "a")
    assert lines == read_detections(tmp_path / "b")
    assert [line["frame"] for line in lines] == list(range(24))
    assert list(lines[0]) == ["source", "frame", "stamp_ns", "width", "height", "detections"]
    first_detection = next(each for line in lines for each in line["detections"])
    assert list(first_detection) == ["label", "score", "box", "id", "class_name"]

    directory = tmp_path / "a/per_input/dive"
    assert len(list(open_recording(directory / "annotated.mp4").read_frames())) == 24
    with AnyReader([directory / "bag"]) as reader:  # It knows vision_msgs only from the definitions in the bag.
        arrays = [reader.deserialize(data, connection.msgtype) for connection, _, data in reader.messages()]
    assert [(get_stamp_and_frame_id(each)[0], len(each.detections)) for each in arrays] == [
        (line["stamp_ns"], len(line["detections"])) for line in lines
    ]


@pytest.mark.parametrize("name", ["a.mp4", "a.jpg", "a.mcap"])
def test_boxes_of_a_frame_that_is_decoded_at_a_reduced_size_are_in_full_size_pixels(uw_debris, tmp_path, name):
    image, true_box = create_scene(1920, 1080)
    write_video(tmp_path / "a.mp4", [image])
    cv2.imwrite(str(tmp_path / "a.jpg"), image)
    write_bare_mcap(tmp_path / "a.mcap", [("/camera", SECOND, build_compressed_message(image))])
    uw_debris("detect", tmp_path / name, "--out", tmp_path / "reduced")
    uw_debris("detect", tmp_path / name, "--out", tmp_path / "full", "--video")
    (reduced,) = read_detections(tmp_path / "reduced")
    (full,) = read_detections(tmp_path / "full")
    assert (reduced["width"], reduced["height"]) == (1920, 1080)
    reduced_boxes, full_boxes = (np.array([each["box"] for each in line["detections"]]) for line in (reduced, full))
    assert compute_iou_matrix(true_box[None], reduced_boxes).max() > 0.7
    assert compute_iou_matrix(full_boxes[:1], reduced_boxes).max() > 0.95


def test_export_writes_model_labelled_frames_at_the_interval(uw_debris, dive_bag, tmp_path):
    options = "--export", "coco,yolo", "--every", 2, "--max-rate", 2, "--confidence", 0.1
    assert uw_debris("detect", dive_bag, "--out", tmp_path, *options).status == 0
    directory = tmp_path / "per_input/dive/model_labelled"
    coco = json.loads((directory / "annotations.json").read_text())
    file_names = [f"dive_frame_{index:06}.jpg" for index in (0, 16, 32, 48)]
    assert [image["file_name"] for image in coco["images"]] == file_names
    assert coco["info"]["description"].startswith("Model-labelled")
    assert yaml.safe_load((directory / "data.yaml").read_text())["names"] == ["biodegradable", "non_biodegradable"]
    boxes = np.array([each["box"] for line in read_detections(tmp_path)[::4] for each in line["detections"]])
    assert len(boxes) >= 2
    coco_boxes = np.array([annotation["bbox"] for annotation in coco["annotations"]])
    assert np.hstack([coco_boxes[:, :2], coco_boxes[:, :2] + coco_boxes[:, 2:]]) == pytest.approx(boxes, abs=0.2)
    rows = [row.split() for path in sorted(directory.glob("labels/*")) for row in path.read_text().splitlines()]
    height, width = cv2.imread(str(directory / "images" / file_names[0])).shape[:2]
    assert np.array(rows, float)[:, 3:] * (width, height) == pytest.approx(coco_boxes[:, 2:], abs=0.2)


def read_items(output_directory):
    return list(csv.DictReader((output_directory / "items.csv").read_text("utf-8-sig").splitlines()))


def test_a_survey_is_unchanged_by_separate_bags_and_zero_stamps(uw_debris, dive_bag, tmp_path):
    bag = open_recording(dive_bag)
    entries = {"camera": [], "navigation": []}
    for topic, message_type, recorded_ns, data in bag.read_records(bag.topics):
        message = deserialize_message(message_type, data)
        if hasattr(message, "header"):
            message.header.stamp.sec = message.header.stamp.nanosec = 0
        entries["camera" if topic == bag.camera else "navigation"].append((topic, recorded_ns, message))
    for name, each in entries.items():
        write_ros2(tmp_path / "input" / name, each)
    for name, path in {"expected": dive_bag, "actual": tmp_path / "input"}.items():
        assert uw_debris("survey", path, "--out", tmp_path / name, "--start", 1, "--max-rate", 4).status == 0
    expected, actual = (
        [(row["first_seen"], float(row["x"]), float(row["y"])) for row in read_items(tmp_path / name)]
        for name in ("expected", "actual")
    )
    assert len(expected) >= 2
    assert actual == expected


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_bad_input_loses_nothing_else(uw_debris, tmp_path, jobs):
    (tmp_path / "bad.mcap").write_bytes(b"junk")
    (tmp_path / "other").mkdir()
    videos = [write_video(tmp_path / name, create_indexed_image(2)) for name in ("clip.mp4", "other/clip.mp4")]
    photos = [tmp_path / "1.png", tmp_path / "2.png"]
    for path in photos:
        cv2.imwrite(str(path), create_indexed_image(1)[0])
    result = uw_debris("detect", tmp_path / "bad.mcap", *videos, *photos, "--out", tmp_path / "out", "--jobs", jobs)
    assert (result.status, result.err.count("error:")) == (1, 1)
    expected_sources = [videos[0]] * 2 + [videos[1]] * 2 + photos
    assert [line["source"] for line in read_detections(tmp_path / "out")] == list(map(str, expected_sources))


def test_damage_and_ignored_files_are_reported(uw_debris, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/photo.heic").touch()
    truncate_file(write_ros1(tmp_path / "in/dive.bag", build_camera_entries(20)), 0.6)
    result = uw_debris("detect", tmp_path / "in", "--out", tmp_path / "out")
    assert result.status == 3
    assert "cut short" in result.err
    assert "photo.heic" in result.err
    assert len(read_detections(tmp_path / "out")) == 11


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["nowhere.mcap"], "does not exist"),
        (["clip.mp4", "--model", "nowhere"], "nowhere"),
        (["clip.mp4", "--confidence", "25"], "from 0.0 to 1.0"),
        (["clip.mp4", "--start", "2", "--end", "1"], "must be after start"),
        (["clip.mp4", "--export", "voc"], "Choose from: coco, yolo"),
        (["clip.mp4", "--every", "2"], "--every applies to --export"),
        (["two"], "several camera topics"),
        (["two", "--topic", "/left", "--out", "two/results"], "inside the input"),
        (["clip.mp4", "--out", "clip.mp4"], "clip.mp4"),
    ],
)
def test_an_invalid_command_gives_one_line_and_no_output(uw_debris, tmp_path, monkeypatch, arguments, expected_message):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "clip.mp4", create_indexed_image(1))
    write_ros2(tmp_path / "two", build_camera_entries(1, "/left") + build_camera_entries(1, "/right"))
    result = uw_debris("detect", "--out", "out", *arguments)
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert expected_message in result.err
    assert not (tmp_path / "out").exists()
