import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from uw_debris_perception.runtimes.model import Model
from uw_debris_perception.survey.decisions import ItemChanges, Status
from uw_debris_perception.survey.repository import SurveyRepository

from support.training import TINY_CONFIG, create_batch

torch = pytest.importorskip("torch")

from safetensors.torch import load_file

from uw_debris_perception.training.initialization import WeightSource
from uw_debris_perception.training.objective import Objective
from uw_debris_perception.training.teachers import Teachers

TINY_OPTIONS = ["--architecture", "yolov8n", "--optimiser", "adam", "--images", 4, "--batch", 2, "--size", 64]
MAIN_WITHOUT_NETWORK = """
import sys

def reject_network_access(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print("NETWORK", event, arguments, flush=True)
        raise OSError("no network in this test")

sys.addaudithook(reject_network_access)
from uw_debris_perception.cli import main
main()
"""


def test_one_command_creates_a_model_with_its_own_classes_without_the_network(uw_debris, dataset_directory, tmp_path):
    directory = shutil.copytree(dataset_directory, tmp_path / "pond")
    (directory / "data.yaml").write_text("train: train/images\nnames: [wood, plastic]\n")
    home = tmp_path / "home"
    home.mkdir()
    output_directory = tmp_path / "model"
    # Some libraries send nothing when they see CI's variables.
    command = ["env", "-u", "CI", "-u", "OPENVINO_TELEMETRY_OPTOUT", "-u", "YOLO_OFFLINE", f"HOME={home}"]
    command += [sys.executable, "-c", MAIN_WITHOUT_NETWORK, "train", directory, "--out", output_directory]
    result = subprocess.run(map(str, [*command, *TINY_OPTIONS, "--keep-classes"]), capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    assert [*home.glob(".config/Ultralytics"), *home.glob("intel")] == []
    expected_files = {"detector.onnx", "detector.safetensors", "loss.csv", "loss.png", "model.json"}
    assert {path.name for path in output_directory.iterdir()} == expected_files
    assert Model.open(output_directory).training[-1]["sets"] == {"pond": 8}

    options = ["--model", output_directory, "--confidence", 0.001, "--out", tmp_path / "detections"]
    assert uw_debris("detect", directory / "train/images", *options).status == 0
    rows = map(json.loads, (tmp_path / "detections/detections.jsonl").read_text().splitlines())
    classes = {(each["class_name"], each["label"]) for row in rows for each in row["detections"]}
    assert classes
    assert classes <= {("plastic", "non_biodegradable"), ("wood", "biodegradable")}


@pytest.mark.usefixtures("skip_quantization")
def test_a_reviewed_survey_is_fine_tuned_with_the_small_dataset_defaults(
    uw_debris, dataset_directory, small_model, tmp_path
):
    survey_directory = tmp_path / "harbor"
    assert uw_debris("survey", dataset_directory / "train/images", "--out", survey_directory).status == 0
    command = ["train", survey_directory, "--model", small_model.directory, "--out", tmp_path / "model", "--images", 4]
    assert "run `uw-debris review` on it first" in uw_debris(*command).err
    repository = SurveyRepository(survey_directory)
    repository.update_items([repository.items[0].key], ItemChanges(status=Status.ACCEPTED))
    repository.set_frame_complete(repository.list_views(repository.items[0])[0].frame)

    result = uw_debris(*command, "--rate", 0.0005)  # An explicit value that equals the general default.
    assert result.status == 0, result.err
    model = Model.open(tmp_path / "model")
    assert model.input_size == small_model.input_size
    assert model.training[-1]["sets"] == {"harbor": 1}
    expected = {"images": 4, "rate": 0.0005, "batch": 4, "optimiser": "adam", "freeze_backbone": True}
    assert expected.items() <= model.training[-1]["recipe"].items()


@pytest.mark.parametrize(
    ("options", "message"),
    [([], "no input has labels"), (["--architecture", "yolov8n"], "images has no labels: give a --teacher")],
)
def test_unlabeled_images_need_a_teacher(uw_debris, dataset_directory, tmp_path, options, message):
    assert message in uw_debris("train", dataset_directory / "train/images", "--out", tmp_path / "model", *options).err
    assert not (tmp_path / "model").exists()


@pytest.mark.usefixtures("skip_quantization")
def test_cross_validation_keeps_finished_folds_and_rejects_other_settings(uw_debris, dataset_directory, tmp_path):
    directory = shutil.copytree(dataset_directory, tmp_path / "set")
    for subdirectory in ("images", "labels"):
        for index, path in enumerate(sorted((directory / "train" / subdirectory).iterdir())):
            path.rename(path.with_stem(f"dive{index % 2}_frame{index}"))
    output_directory = tmp_path / "out"
    command = ["train", directory, "--out", output_directory, *TINY_OPTIONS, "--focal", "--folds", 2]
    summary = json.loads(uw_debris(*command).out)
    assert summary == json.loads((output_directory / "folds.json").read_text())
    assert Model.open(output_directory / "fold-2").training[-1]["sets"] == {"set": 4}
    assert "no cross-validation like this one" in uw_debris(*command, "--seed", 1).err

    plan = json.loads((output_directory / "plan.json").read_text())
    del plan["recipe"]["retention"]  # As a release without that setting wrote it.
    (output_directory / "plan.json").write_text(json.dumps(plan))
    result = uw_debris(*command)
    assert "Exporting" not in result.err
    assert json.loads(result.out) == summary


def test_the_summary_skips_folds_in_which_a_metric_is_undefined():
    from uw_debris_perception.evaluation.metrics import METRICS
    from uw_debris_perception.training.cross_validation import CrossValidationSummary

    summary = CrossValidationSummary.from_folds([dict.fromkeys(METRICS, value) for value in (0.2, None, 0.6)])
    assert (summary.mean["ap50"], summary.deviation["ap50"]) == pytest.approx((0.4, 0.08**0.5))


def test_two_processes_average_the_gradients_of_their_halves_of_a_batch(
    uw_debris, dataset_directory, datasets, tmp_path, monkeypatch
):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    options = [*TINY_OPTIONS, "--images", 8, "--batch", 4, "--devices", 2, "--minutes", 0]
    assert uw_debris("train", dataset_directory, "--out", tmp_path, *options).status == 0
    assert Model.open(tmp_path).training[-1]["to_image"] == 4

    torch.manual_seed(TINY_CONFIG.seed)
    initial = WeightSource(architecture="yolov8n").load(TINY_CONFIG, datasets, tmp_path)
    objective = Objective(initial, Teachers(), TINY_CONFIG, datasets, torch.device("cpu")).train()
    weight = next(initial.detector.parameters())
    gradients = [
        torch.autograd.grad(objective(create_batch(datasets, indices=[rank, rank + 2])), weight)[0] for rank in (0, 1)
    ]
    first_moment = load_file(tmp_path / "checkpoint.safetensors")["optimiser/adam.0.exp_avg"]
    candidates = [gradients[0] + gradients[1], *gradients]
    similarities = [torch.cosine_similarity(first_moment.flatten(), each.flatten(), 0).item() for each in candidates]
    assert similarities[0] == pytest.approx(1, abs=0.01)
    assert np.argmax(similarities) == 0
