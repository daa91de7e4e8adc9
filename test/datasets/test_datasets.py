import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uw_debris_perception.core.detections import CLASSES, LABELS, Detections
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.datasets.dataset import VideoGroups
from uw_debris_perception.datasets.discovery import load_dataset
from uw_debris_perception.datasets.options import DatasetOptions
from uw_debris_perception.datasets.writers import DatasetWriter
from uw_debris_perception.io.images import encode_jpeg

from support.label_sets import write_yolo

NAMES = "names: [paper, plastic]\n"
EXPECTED = [("non_biodegradable", [0.4, 0.3, 0.6, 0.7])]


def load_labels(path, table=None):
    (image,) = load_dataset(path, "val", table or ClassTable()).images
    assert image.path.is_file()
    return [(CLASSES[index], box) for index, box in zip(image.classes, image.boxes.round(6).tolist(), strict=True)]


@pytest.mark.parametrize(
    ("description", "split"),
    [
        ("val: ../valid/images\n" + NAMES, "valid"),
        ("valid: valid/images\n" + NAMES, "valid"),
        ("val: /content/drive/pond/val/images\n" + NAMES, "val"),
        ("path: C:\\Users\\me\\pond\nval: val\\images\n" + NAMES, "val"),
        ("path: ../datasets/pond\nval: [val]\n" + NAMES, "val"),
        ("\ufeffval: val/images\r\nnames:\r\n  0: PAPER\r\n  1: Plastic\r\n", "val"),
        ("val: val/images\nnames: {1: Non-Biodegradable, 0: unused}\ndownload: touch ran\n", "val"),
    ],
)
def test_descriptions_load_as_people_export_them(tmp_path, monkeypatch, description, split):
    monkeypatch.chdir(tmp_path)
    assert load_labels(write_yolo(tmp_path / "set", description, split=split)) == EXPECTED
    assert not list(tmp_path.rglob("ran"))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("\ufeff1.0\t0.5 0.5 0.2 0.4 \r\n\r\n", EXPECTED),
        ("1 0.4 0.3 0.6 0.5 0.5 0.7\n1 0.5 0.5 0.2 0.4", EXPECTED * 2),
        ("", []),
        (None, []),
    ],
)
def test_label_files_load_as_people_export_them(tmp_path, labels, expected):
    assert load_labels(write_yolo(tmp_path, labels=labels)) == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 0.5 0.5 0.2 0.4 0.93", "neither a box"),
        ("1 50 25 20 20", "from 0 to 1"),
        ("1 0,5 0,5 0,2 0,4", "decimal points"),
        ("7 0.5 0.5 0.2 0.4", "class 7"),
        ("1 0.5 0.5 0.2 0.4 0.5 0.5 2 0.4 0.4 2", "kpt_shape"),
        ("1 nan 0.5 0.2 0.4", "from 0 to 1"),
    ],
)
def test_an_ambiguous_label_names_its_file_and_line(tmp_path, line, message):
    with pytest.raises(InputError, match=rf"a\.txt, line 2: .*{message}"):
        load_labels(write_yolo(tmp_path, labels=f"0 0.5 0.5 0.1 0.1\n{line}\n"))


@settings(derandomize=True, deadline=None)
@given(text=st.text("01 .-e\n\r\t,x", max_size=30))
def test_any_label_text_gives_boxes_inside_the_image_or_an_error(tmp_path_factory, text):
    try:
        assert all(
            0 <= value <= 1
            for _, box in load_labels(write_yolo(tmp_path_factory.getbasetemp() / "any", labels=text))
            for value in box
        )
    except InputError as error:
        assert "line" in str(error)


def test_a_set_without_its_labels_directory_is_not_scored_as_empty(tmp_path):
    shutil.rmtree(write_yolo(tmp_path) / "val/labels")
    with pytest.raises(InputError, match="no image has a label file"):
        load_labels(tmp_path)


def test_a_path_that_matches_two_directories_is_refused(tmp_path):
    write_yolo(tmp_path)
    with pytest.raises(InputError, match="ambiguous"):
        load_labels(write_yolo(tmp_path / "set", "val: ../val/images\n" + NAMES))


def test_an_unknown_class_is_an_error_until_the_users_table_has_it(tmp_path):
    write_yolo(tmp_path / "set", "val: val/images\nnames: [paper, Crisp Packet]\n")
    with pytest.raises(InputError, match="unknown class 'Crisp Packet'"):
        load_labels(tmp_path / "set")
    (tmp_path / "mine.yaml").write_text("Non-biodegradable: [crisp_packet]\n")
    assert load_labels(tmp_path / "set", ClassTable(tmp_path / "mine.yaml")) == EXPECTED


def test_jedis_bio_is_life():
    assert CLASSES[ClassTable().get_class_index("bio", "")] == "life"


def test_pose_rows_load_as_their_boxes(tmp_path):
    write_yolo(tmp_path, "val: val/images\nkpt_shape: [2, 2]\n" + NAMES, "1 0.5 0.5 0.2 0.4 0.1 0.1 0.9 0.9\n")
    assert load_labels(tmp_path) == EXPECTED


@pytest.mark.parametrize("class_list", ["classes.txt", "labels/classes.txt"])
def test_a_label_studio_yolo_export_loads(tmp_path, class_list):
    directory = write_yolo(tmp_path) / "val"
    (directory / class_list).write_text("paper\r\nplastic\r\n")
    (directory / "notes.json").write_text('{"categories": []}')
    assert load_labels(directory) == EXPECTED


def test_a_cvat_darknet_export_loads_its_split_only(tmp_path):
    (write_yolo(tmp_path / "yolo") / "val/images").rename(tmp_path / "obj_Validation_data")
    (tmp_path / "yolo/val/labels/a.txt").rename(tmp_path / "obj_Validation_data/a.txt")
    (tmp_path / "obj.names").write_text("paper\nplastic\n")
    (tmp_path / "Validation.txt").write_text("data/obj_Validation_data/a.jpg\n")
    assert load_labels(tmp_path) == EXPECTED
    with pytest.raises(InputError, match="no train split"):
        load_dataset(tmp_path, "train", ClassTable())


@pytest.mark.parametrize("name", ["a.jpg.txt", "b.txt"])
def test_a_label_file_without_an_image_is_refused_by_name(tmp_path, name):
    (write_yolo(tmp_path) / "val/labels" / name).write_text("0 0.5 0.5 0.1 0.1\n")
    with pytest.raises(InputError, match=f"match no image.*{name}"):
        load_labels(tmp_path)


def test_labels_under_another_split_name_are_refused(tmp_path):
    write_yolo(tmp_path, "val: images/val\n" + NAMES)
    shutil.move(tmp_path / "val/images", tmp_path / "images/val")
    shutil.move(tmp_path / "val/labels", tmp_path / "labels/valid")
    with pytest.raises(InputError, match="no image has a label file"):
        load_labels(tmp_path)


def test_the_class_mask_follows_the_class_names_unless_the_sets_file_overrides_it(tmp_path):
    directory = write_yolo(tmp_path / "pond", "val: val/images\nnames: [fish, plastic]\n")
    assert load_dataset(directory, "val", ClassTable()).class_mask == (True, True, True, False)
    (tmp_path / "sets.yaml").write_text("sets:\n  pond: {class_mask: [0, 1, 0, 1], fraction: 2.5}\n")
    dataset = load_dataset(directory, "val", ClassTable(), DatasetOptions(tmp_path / "sets.yaml"))
    assert (dataset.class_mask, dataset.fraction) == ((False, True, False, True), 2.5)
    (tmp_path / "sets.yaml").write_text("sets:\n  pond: {classmask: [0, 1, 0, 1]}\n")
    with pytest.raises(InputError, match="set pond: classmask is not a setting"):
        DatasetOptions(tmp_path / "sets.yaml")


@pytest.mark.parametrize("dataset_format", ["coco", "yolo"])
def test_a_written_dataset_loads_again(tmp_path, dataset_format):
    jpeg = encode_jpeg(np.zeros((50, 100, 3), np.uint8))
    detections = Detections.from_arrays([(40, 15, 60, 35)], [0.9], [1], class_names=["bottle"])
    writer = DatasetWriter(tmp_path / "set", [dataset_format], LABELS, "Model-labeled")
    writer.add_image("dive.1_frame_1", jpeg, (100, 50), detections)
    writer.add_image("dive.1_frame_2", jpeg, (100, 50), Detections.from_arrays())
    writer.write_labels()
    first, second = load_dataset(tmp_path / "set", "train", ClassTable()).images
    assert (first.boxes.round(6).tolist(), first.class_names) == ([EXPECTED[0][1]], ("bottle",))
    assert (len(second.boxes), first.video, second.video) == (0, "dive.1", "dive.1")


def test_frames_of_one_video_are_grouped(tmp_path):
    (tmp_path / "groups.csv").write_text("Group,Video\nvid_2,obj7\n")
    names = ["vid_2_frame0013.jpg", "obj7_frame1.jpg", "pond_mp4-12_jpg.rf.ab12.jpg", "photo3_jpg.rf.ff.jpg"]
    assert [VideoGroups(tmp_path).get_group(tmp_path / name) for name in names] == [
        "vid_2",
        "vid_2",
        "pond_mp4",
        "photo3_jpg",
    ]


def test_every_shared_set_loads(shared_data):
    datasets = [load_dataset(path, "train", ClassTable()) for path in shared_data.glob("*/data.yaml")]
    assert sum(len(each.images) for each in datasets) == 8605
    assert np.concatenate([image.classes for each in datasets for image in each.images]).max() < len(CLASSES)
