import json

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.datasets.discovery import load_dataset

BBOX = {"bbox": [40, 15, 20, 10]}
EXPECTED_BOX = [0.4, 0.3, 0.6, 0.5]
# Column-major runs of that box in a 100×50 image.
MASK = {"size": [50, 100], "counts": [40 * 50 + 15, *[10, 40] * 19, 10, 25 + 40 * 50]}


def write_coco(directory, json_name="labels.json", image_name="a.jpg", annotation=BBOX, **image_fields):
    for name in (json_name, image_name):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (100, 50)).save(directory / image_name)
    content = {
        "categories": [{"id": 0, "name": "my-project"}, {"id": 1, "name": "Plastic"}],
        "images": [{"id": 0, "file_name": "a.jpg", "width": 100, "height": 50} | image_fields],
        "annotations": [{"id": 0, "image_id": 0, "category_id": 1} | annotation] if annotation else [],
    }
    (directory / json_name).write_text(json.dumps(content))
    return directory


def load_boxes(directory):
    (image,) = load_dataset(directory, "val", ClassTable()).images
    assert image.path.is_file()
    return image.boxes.round(6).tolist()


@pytest.mark.parametrize(
    ("json_name", "image_name", "file_name"),
    [
        pytest.param("valid/_annotations.coco.json", "valid/a.jpg", "a.jpg", id="roboflow"),
        pytest.param("labels.json", "data/a.jpg", "a.jpg", id="fiftyone"),
        pytest.param("annotations/instances_default.json", "images/default/a.jpg", "a.jpg", id="cvat"),
        pytest.param("annotations/instances_Validation.json", "images/Validation/a.jpg", "a.jpg", id="cvat-subset"),
        pytest.param("result.json", "images/a 1.jpg", "/data/local-files/?d=a%201.jpg", id="label-studio"),
        pytest.param("result.json", "images/a.jpg", "/data/local-files/?d=pond%5Ca.jpg", id="label-studio-windows"),
    ],
)
def test_export_layouts_load(tmp_path, json_name, image_name, file_name):
    assert load_boxes(write_coco(tmp_path, json_name, image_name, file_name=file_name)) == [EXPECTED_BOX]


@pytest.mark.parametrize(
    "annotation",
    [
        {"segmentation": [[40, 15, 60, 15, 50, 25]], "bbox": []},
        {"segmentation": MASK},
        BBOX | {"segmentation": MASK, "iscrowd": 1, "attributes": {"occluded": False}},
        {"bbox": [45, 10, 10, 20], "attributes": {"occluded": False, "rotation": 90.0}},
    ],
)
def test_every_shape_loads_as_its_extent(tmp_path, annotation):
    assert load_boxes(write_coco(tmp_path, annotation=annotation)) == [EXPECTED_BOX]


@pytest.mark.parametrize(("annotation", "expected"), [(BBOX, [EXPECTED_BOX]), (None, [])])
def test_a_missing_size_is_read_from_the_image(tmp_path, annotation, expected):
    assert load_boxes(write_coco(tmp_path, annotation=annotation, width=None, height=None)) == expected


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("is_labeled_upright", [False, True])
def test_boxes_follow_the_exif_orientation(tmp_path, orientation, is_labeled_upright):
    stored = Image.new("L", (100, 50))
    stored.paste(255, (10, 5, 30, 15))
    stored.getexif()[ExifTags.Base.Orientation] = orientation
    upright = ImageOps.exif_transpose(stored)
    labeled = upright if is_labeled_upright else stored
    left, top, right, bottom = labeled.getbbox()
    annotation = {"bbox": [left, top, right - left, bottom - top]}
    write_coco(tmp_path, annotation=annotation, width=labeled.width, height=labeled.height)
    stored.save(tmp_path / "a.jpg", exif=stored.getexif())
    assert load_boxes(tmp_path)[0] == pytest.approx(np.divide(upright.getbbox(), upright.size * 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"annotation": BBOX | {"iscrowd": 1}}, "crowd region"),
        ({"annotation": {"bbox": []}}, "neither a bbox"),
        ({"annotation": {"bbox": [1, 1, -5, 5]}}, "annotations.0.bbox"),
        ({"annotation": BBOX | {"image_id": 7}}, "image 7"),
        ({"width": 50, "height": 100}, "rotated"),
        ({"file_name": "b.jpg"}, "image b.jpg"),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_cause(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        load_boxes(write_coco(tmp_path, **arguments))


def test_xml_labels_are_refused_by_name(tmp_path):
    (tmp_path / "annotations.xml").touch()
    with pytest.raises(InputError, match="CVAT XML"):
        load_boxes(tmp_path)
