import json
import shutil

import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.perception.detector import Detector
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.runtimes.model import DEFAULT_MODEL_DIRECTORY, Model

# As release 0.1.0 wrote it.
FORMAT_1 = {
    "format_version": 1,
    "architecture": "yolov8s",
    "input_size": 288,
    "confidence": 0.4,
    "classes": ["biodegradable", "non_biodegradable"],
    "network_classes": ["non_biodegradable", "life", "non_biodegradable"],
    "training": [{"converted_from": "best.pt", "names": ["can", "fish", "bag"], "patience": None}],
}


def test_format_1_survives_a_round_trip(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps(FORMAT_1), encoding="utf-8-sig")
    Model.open(tmp_path).save()
    assert json.loads((tmp_path / "model.json").read_text()) == FORMAT_1


def test_class_names_are_stored_with_their_labels(tmp_path):
    Model(tmp_path, "yolov8n", 320, network_classes=["life", "biodegradable"], class_names=["fish", "kelp"]).save()
    assert Model.open(tmp_path).output_classes == [("fish", "life"), ("kelp", "biodegradable")]


def test_a_name_opens_the_built_in_model_unless_it_is_a_local_model_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "uwad-net").mkdir()
    assert Model.open("uwad-net").directory == Model.open("").directory == DEFAULT_MODEL_DIRECTORY
    (tmp_path / "uwad-net/model.json").write_text(json.dumps(FORMAT_1))
    assert Model.open("uwad-net").description == "uwad-net (yolov8s)"
    with pytest.raises(InputError, match=r"uwadnet is neither .* nor a built-in model \(.*uwad-net"):
        Model.open("uwadnet")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (json.dumps(FORMAT_1 | {"format_version": 2}), "upgrade"),
        (json.dumps(FORMAT_1 | {"classes": ["cat", "dog"]}), "the classes must be"),
        (json.dumps(FORMAT_1 | {"network_classes": ["cat"]}), r"network_classes must be among .* not \['cat'\]"),
        (json.dumps(FORMAT_1 | {"class_names": ["can"]}), "must have the same length"),
        (json.dumps(FORMAT_1 | {"input_size": "big"}), "not valid model metadata: input_size"),
        (json.dumps(FORMAT_1 | {"confidense": 0.5}), "not valid model metadata: confidense"),
        (json.dumps(FORMAT_1)[:-1], "not valid model metadata: Invalid JSON"),
        (json.dumps(FORMAT_1), "has no detector.onnx"),
    ],
    ids=lambda value: value[-20:],
)
def test_an_invalid_model_is_refused_with_the_reason(tmp_path, text, reason):
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(InputError, match=reason):
        Detector(DetectorSettings(model=str(tmp_path)))


def test_another_network_in_the_directory_is_refused(tmp_path):
    shutil.copy(DEFAULT_MODEL_DIRECTORY / "model.json", tmp_path)
    shutil.copy(DEFAULT_MODEL_DIRECTORY / "enhancer.onnx", tmp_path / "detector.onnx")
    with pytest.raises(InputError, match="not written by"):
        Detector(DetectorSettings(model=str(tmp_path)))
