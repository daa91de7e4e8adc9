import json

import pytest

from uw_debris_perception.io.detection_messages import parse_detections_message
from uw_debris_perception.io.discovery import open_recording
from uw_debris_perception.io.messages import deserialize_message

from support.bags import write_ros2
from support.label_sets import write_yolo


def run_evaluate(uw_debris, *arguments):
    process = uw_debris("evaluate", *arguments, "--json")
    assert process.status == 0, process.err
    return json.loads(process.out)


def get_ap50(run):
    return run["sets"]["all"]["classes"]["class_agnostic"]["ap50"]["value"]


def read_entries(directory, topics):
    return [
        (each.topic, each.recorded_ns, deserialize_message(each.message_type, each.data))
        for each in open_recording(directory).read_records(topics)
    ]


def test_a_bags_labels_can_be_a_topic_or_a_coco_file(uw_debris, dive_bag, tmp_path):
    labels = [parse_detections_message(message) for _, _, message in read_entries(dive_bag, ["/truth/labels"])]
    content = {
        "categories": [{"id": name, "name": name} for name in ("biodegradable", "non_biodegradable")],
        "images": [
            {"id": n, "file_name": f"frame_{n:06}.PNG", "width": 480, "height": 270} for n in range(len(labels))
        ],
        "annotations": [
            {"image_id": number, "category_id": label, "bbox": [left, top, right - left, bottom - top]}
            for number, truth in enumerate(labels)
            for label, _, (left, top, right, bottom), *_ in truth
        ],
    }
    (tmp_path / "labels.json").write_text(json.dumps(content))
    by_topic, by_file = (
        run_evaluate(uw_debris, dive_bag, "--labels", each) for each in ("/truth/labels", tmp_path / "labels.json")
    )
    assert get_ap50(by_topic["runs"][0]) == get_ap50(by_file["runs"][0]) > 0.8


def test_frames_without_recorded_detections_are_counted_and_not_scored(uw_debris, dive_bag, tmp_path):
    entries = read_entries(dive_bag, ["/truth/labels", "/camera/image_raw/compressed"])[:40]
    recorded_entries = [
        ("/detections", time_ns, message) for topic, time_ns, message in entries if topic == "/truth/labels"
    ][::4]
    result = run_evaluate(
        uw_debris,
        write_ros2(tmp_path / "live", entries + recorded_entries),
        "--labels",
        "/truth/labels",
        "--recorded",
        "/detections",
    )
    assert result["unanswered"]["frames"] == 15
    assert [run["sets"]["all"]["frames"] for run in result["runs"]] == [5, 5]
    assert get_ap50(result["runs"][1]) == 1


def test_differences_are_the_second_run_minus_the_first_at_each_turbidity(uw_debris, dive_bag):
    arguments = ["--compare-enhance", "--turbidity", 0, "--turbidity", 1.5]
    result = run_evaluate(uw_debris, dive_bag, "--labels", "/truth/labels", *arguments)
    assert [run["turbidity"] for run in result["runs"]] == [0, 0, 1.5, 1.5]
    clear, clear_enhanced, turbid, turbid_enhanced = map(get_ap50, result["runs"])
    assert clear > turbid != turbid_enhanced
    expected = [clear_enhanced - clear, turbid_enhanced - turbid]
    assert [get_ap50(difference) for difference in result["differences"]] == pytest.approx(expected)


def test_the_report_is_self_contained_and_escapes_names(uw_debris, tmp_path):
    datasets = [write_yolo(tmp_path / name) for name in ("<b>pond", "harbor")]
    result = run_evaluate(uw_debris, *datasets, "--against", "uwad-net", "--out", tmp_path / "out")
    assert list(result["runs"][0]["sets"]) == ["all", "<b>pond", "harbor"]
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "&lt;b&gt;pond" in page
    assert page.count('src="') == page.count('src="data:') == 6
    assert "--overwrite" in uw_debris("evaluate", *datasets, "--out", tmp_path / "out").err


def test_a_bag_without_labels_names_the_missing_option(uw_debris, dive_bag):
    assert "--labels" in uw_debris("evaluate", dive_bag).err
