import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from uw_debris_perception import Detector, InputError

from support.scenes import contains_box, create_scene

MANUAL_PAGE = Path(__file__).resolve().parents[2] / "docs/python-api.md"


@pytest.fixture(scope="module")
def detector():
    return Detector()


def rotate_with_exif(image):
    rotated = Image.fromarray(image[..., ::-1]).transpose(Image.Transpose.ROTATE_90)
    rotated.getexif()[ExifTags.Base.Orientation] = 6
    return rotated


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: Image.fromarray(image[..., ::-1]),
        lambda image: Image.fromarray(image[..., ::-1]).convert("RGBA"),
        rotate_with_exif,
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
        lambda image: np.asfortranarray(image),
        lambda image: image / 255,
        lambda image: image.astype(np.float32),
        lambda image: image.astype(np.int64),
        lambda image: image.astype(np.uint16) * 257,
    ],
)
def test_every_form_of_an_image_gives_the_same_boxes(detector, convert):
    image, box = create_scene()
    expected = detector.detect(image)
    assert contains_box(expected, box)
    assert detector.detect(convert(image)).boxes.tolist() == expected.boxes.tolist()


def test_a_gray_image_equals_its_three_channel_copy(detector):
    gray = cv2.cvtColor(create_scene()[0], cv2.COLOR_BGR2GRAY)
    expected = detector.detect(np.dstack([gray] * 3)).boxes.tolist()
    assert expected
    for image in (gray, gray[..., None], Image.fromarray(gray), Image.fromarray(gray.astype(np.uint16) * 257)):
        assert detector.detect(image).boxes.tolist() == expected


@pytest.mark.parametrize(
    "array",
    [
        np.full((8, 8, 3), 4095, np.uint16),
        np.full((8, 8, 3), -0.5, np.float32),
        np.full((8, 8, 3), 1.5),
        np.full((8, 8), np.nan),
        np.zeros((8, 8), bool),
        np.zeros((3, 8, 8), np.uint8),
        np.zeros((1, 8, 8, 3), np.uint8),
        np.zeros((0, 8, 3), np.uint8),
    ],
)
def test_an_ambiguous_array_is_refused_with_its_dtype_and_shape(detector, array):
    with pytest.raises(InputError, match=re.escape(f"dtype {array.dtype} and shape {array.shape}")):
        detector.detect(array)


def test_invalid_arguments_are_named(detector):
    with pytest.raises(InputError, match="confidense is not a setting"):
        Detector(confidense=0.5)
    with pytest.raises(InputError, match=r"missing\.jpg is not an image file"):
        detector.detect("missing.jpg")
    with pytest.raises(InputError, match="not NoneType"):
        detector.detect(None)


def test_importing_the_package_imports_no_heavy_library():
    program = "import sys, uw_debris_perception; print(*sys.modules.keys() & {'numpy', 'rclpy', 'torch'})"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "\n"


def test_the_manuals_examples_agree_with_the_command_line(uw_debris, dive_bag, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("dive").symlink_to(dive_bag)
    cv2.imwrite("photo.jpg", create_scene()[0])
    assert uw_debris("survey", "dive", "--out", "report").status == 0
    assert uw_debris("detect", "dive", "--out", "detected", "--confidence", 0.5).status == 0
    namespace = {}
    for example in re.findall(r"```python\n(.*?)```", MANUAL_PAGE.read_text(), re.DOTALL):
        exec(example, namespace)

    assert cv2.imread("annotated.jpg").shape == (360, 640, 3)
    (jsonl_path,) = Path("detected").glob("detections.jsonl")
    records = [json.loads(line) for line in jsonl_path.read_text().splitlines()]
    assert namespace["track_ids"] == {int(each["id"]) for record in records for each in record["detections"]}
    last_row = list(csv.DictReader(Path("report/items.csv").read_text("utf-8-sig").splitlines()))[-1]
    assert capsys.readouterr().out.splitlines()[-1].startswith(f"{last_row['id']} {last_row['label']} unreviewed")
