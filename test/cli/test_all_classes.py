"""A model that also reports life and vehicle parts, as J-EDI's three classes need."""

import json
import shutil
from dataclasses import replace

import pytest

from uw_debris_perception.core.detections import LABELS, TRAINED_CLASSES
from uw_debris_perception.runtimes.model import DEFAULT_MODEL_DIRECTORY, Model

pytest.importorskip("torch")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """The shipped network, with what it has learnt as biodegradable renamed to life."""
    from uw_debris_perception.training.export import export_float

    directory = shutil.copytree(DEFAULT_MODEL_DIRECTORY, tmp_path_factory.mktemp("models") / "all")
    renamed = ["life", "non_biodegradable", "biodegradable", "vehicle"]
    model = replace(Model.open(directory), classes=list(TRAINED_CLASSES), network_classes=renamed, input_size=224)
    model.save()
    export_float(model, model.get_onnx_path("detector"))
    return directory


def test_life_is_detected_and_scored_but_never_surveyed(uw_debris, model, dive_bag, tmp_path):
    assert uw_debris("detect", dive_bag, "--model", model, "--out", tmp_path / "found", "--video").status == 0
    assert '"life"' in (tmp_path / "found/detections.jsonl").read_text()

    assert uw_debris("survey", dive_bag, "--model", model, "--out", tmp_path / "survey").status == 0
    items = json.loads((tmp_path / "survey/items.geojson").read_text())["features"]
    assert {item["properties"]["label"] for item in items} == {"non_biodegradable"}

    (tmp_path / "classes.yaml").write_text("life: [biodegradable]\n")
    scoring = ["evaluate", dive_bag, "--labels", "/truth/labels", "--model", model, "--json"]
    ended = uw_debris(*scoring, "--classes", tmp_path / "classes.yaml", "--out", tmp_path / "scores")
    classes = json.loads(ended.out)["runs"][0]["sets"]["all"]["classes"]
    assert classes["life"]["ap50"]["value"] > 0.5
    assert classes["class_agnostic"]["objects"] == classes["non_biodegradable"]["objects"]

    compared = json.loads(uw_debris(*scoring, "--against", DEFAULT_MODEL_DIRECTORY).out)["differences"][0]["sets"][
        "all"
    ]
    assert list(compared["classes"]) == [*LABELS, "mean", "class_agnostic"]
