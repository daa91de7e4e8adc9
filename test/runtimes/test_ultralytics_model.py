"""Ultralytics' own models, against Ultralytics' own `predict`."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.perception.detector import Detector
from uw_debris_perception.perception.enhancer import Enhancer
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.runtimes import loading
from uw_debris_perception.runtimes.model import DEFAULT_MODEL_DIRECTORY

from support.scenes import create_scene

torch = pytest.importorskip("torch")
import onnx

from support.checkpoints import INPUT_SIZE, export_checkpoint, predict_with_ultralytics, write_random_checkpoint

pytestmark = pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")

CLASS_NAMES = ["bottle", "wood", "tyre"]
LABELS = {"bottle": "non_biodegradable", "wood": "biodegradable", "tyre": "non_biodegradable"}


def assert_equal_to_predict(model_path, reference_path, image_size=(301, 170), runtime="openvino", **options):
    image = create_scene(*image_size)[0]
    confidence, boxes, scores, class_names = predict_with_ultralytics(reference_path, image, **options)
    detections = Detector(DetectorSettings(model=str(model_path), confidence=confidence, runtime=runtime))(image)
    assert len(scores) >= 3
    assert detections.class_names.tolist() == class_names
    assert detections.labels == [LABELS[name] for name in class_names]
    assert detections.scores == pytest.approx(scores, abs=1e-3)
    assert detections.boxes == pytest.approx(boxes, abs=0.1)


@pytest.fixture(scope="module")
def checkpoint_path(tmp_path_factory):
    return write_random_checkpoint(tmp_path_factory.mktemp("yolov8n") / "best.pt", "yolov8n", CLASS_NAMES)


@pytest.fixture(scope="module")
def onnx_path(checkpoint_path):
    return export_checkpoint(checkpoint_path)


@pytest.mark.parametrize(
    ("architecture", "options"),
    [
        ("yolov10n", {"nms": False}),
        ("yolo11n-seg", {}),
        ("yolo12n", {"imgsz": (96, 160), "batch": 2}),
        ("yolo26n", {"nms": False, "dynamic": True}),
        ("yolo26n-seg", {"nms": False}),
        ("yolov8n", {"nms": True, "conf": 0.01}),
        ("rtdetr", {}),
    ],
)
def test_an_export_gives_the_boxes_of_predict(tmp_path, architecture, options):
    path = export_checkpoint(write_random_checkpoint(tmp_path / "best.pt", architecture, CLASS_NAMES), **options)
    task = "segment" if architecture.endswith("-seg") else "detect"
    imgsz = options.get("imgsz", INPUT_SIZE)
    assert_equal_to_predict(path, path, imgsz=imgsz, batch_size=options.get("batch", 1), task=task)


@pytest.mark.parametrize("runtime", ["openvino", "onnxruntime"])
@pytest.mark.parametrize("image_size", [(301, 170), (97, 143), (1280, 720)])
def test_the_letterbox_is_that_of_predict(onnx_path, image_size, runtime):
    assert_equal_to_predict(onnx_path, onnx_path, image_size, runtime)


def test_a_checkpoint_is_converted_once_and_runs_without_torch(checkpoint_path, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    path = shutil.copy(checkpoint_path, tmp_path / "dive's best.PT")
    assert_equal_to_predict(path, checkpoint_path)
    program = f"""
import sys
from uw_debris_perception.perception.detector import Detector, DetectorSettings
print(Detector(DetectorSettings(model={str(path)!r})).model.description, "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "dive's best.PT False\n"
    monkeypatch.setattr(loading.subprocess, "run", None)
    assert_equal_to_predict(path, checkpoint_path, (170, 301))


class CodePayload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_checkpoint_cannot_run_code(tmp_path):
    torch.save({"model": CodePayload(tmp_path / "executed")}, tmp_path / "best.pt")
    with pytest.raises(InputError, match="holds more than an Ultralytics model"):
        Detector(DetectorSettings(model=str(tmp_path / "best.pt")))
    assert not (tmp_path / "executed").exists()


def copy_with_metadata(source, path, **changes):
    network = onnx.load(source)
    onnx.helper.set_model_props(network, {entry.key: entry.value for entry in network.metadata_props} | changes)
    onnx.save(network, path)
    return str(path)


def test_the_line_in_the_unknown_class_error_maps_the_class(onnx_path, tmp_path):
    model = copy_with_metadata(onnx_path, tmp_path / "own.onnx", names=str({0: "crab pot", 1: "fish", 2: "bøje"}))
    with pytest.raises(InputError, match=r"own\.onnx: unknown class 'crab pot'.*Also unknown: bøje") as error:
        Detector(DetectorSettings(model=model))
    line = str(error.value).split("`")[-2]
    (tmp_path / "classes.yaml").write_text(f"{line}\nbackground: [bøje]", encoding="utf-8")
    image = create_scene(301, 170)[0]
    detections = Detector(DetectorSettings(model=model, classes=str(tmp_path / "classes.yaml"), confidence=0.01))(image)
    assert {(detection.class_name, detection.label) for detection in detections} == {("crab pot", "non_biodegradable")}


def test_unusable_models_are_refused_with_the_reason(onnx_path, tmp_path):
    (tmp_path / "truncated.onnx").write_bytes(onnx_path.read_bytes()[:1000])
    (tmp_path / "empty.onnx").touch()
    reasons = {
        tmp_path / "missing.pt": "does not exist",
        tmp_path / "truncated.onnx": "damaged",
        tmp_path / "empty.onnx": "damaged",
        DEFAULT_MODEL_DIRECTORY / "enhancer.onnx": "lacks the metadata",
        copy_with_metadata(onnx_path, tmp_path / "obb.onnx", task="obb"): "the task 'obb'",
    }
    for path, reason in reasons.items():
        with pytest.raises(InputError, match=reason):
            Detector(DetectorSettings(model=str(path)))
    with pytest.raises(InputError, match="fixed input of 160×160"):
        Detector(DetectorSettings(model=str(onnx_path), input_size=320))
    with pytest.raises(InputError, match="has no enhancer"):
        Enhancer(DetectorSettings(model=str(onnx_path)))


def test_an_older_rt_detr_export_has_a_score_for_each_class(onnx_path, tmp_path):
    model = loading.open_model(copy_with_metadata(onnx_path, tmp_path / "a.onnx", names=str({0: "can", 1: "wood"})))
    model._is_rt_detr = model.is_end_to_end = True
    rows = np.array([[0.5, 0.5, 0.2, 0.4, 0.1, 0.8], [0.1, 0.1, 0.1, 0.1, 0.2, 0.1]])
    boxes, scores, class_indices = model.decode([rows], (640, 360), (160, 160), 0.25)
    assert (boxes.round(6).tolist(), scores.tolist(), class_indices.tolist()) == ([[0.4, 0.3, 0.6, 0.7]], [0.8], [1])
