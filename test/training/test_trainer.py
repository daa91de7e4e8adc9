from itertools import islice

import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.runtimes.model import Model

from support.training import TINY_CONFIG

torch = pytest.importorskip("torch")

from uw_debris_perception.networks.ifem import IFEM
from uw_debris_perception.runtimes.weights import load_detector, load_enhancer
from uw_debris_perception.training.initialization import WeightSource
from uw_debris_perception.training.trainer import Trainer

NEW_NETWORK = WeightSource(architecture="yolov8n")


@pytest.fixture
def source(small_model):
    return WeightSource(str(small_model.directory))


def list_changed_keys(first_model, second_model):
    first, second = (load_detector(model).state_dict() for model in (first_model, second_model))
    return [key for key in first if not torch.equal(first[key], second[key])]


@pytest.mark.parametrize(("option", "first_layer", "retention"), [("freeze", 5, 0), ("freeze_backbone", 12, 1)])
def test_frozen_layers_and_retained_statistics_do_not_change(
    datasets, small_model, source, tmp_path, option, first_layer, retention
):
    config = TINY_CONFIG.replace(images=4, rate=0.001, retention=retention, **{option: True})
    list(Trainer(datasets, config, source, tmp_path).run())
    changed_keys = list_changed_keys(small_model, Model.open(tmp_path))
    assert min(int(key.split(".")[1]) for key in changed_keys) == first_layer
    assert any("running_mean" in key for key in changed_keys) == (retention == 0)


def test_original_share_interpolates_the_saved_weights(datasets, small_model, source, tmp_path):
    weights = []
    for share in (0, 0.25):
        trainer = Trainer(
            datasets, TINY_CONFIG.replace(images=2, rate=1, original_share=share), source, tmp_path / str(share)
        )
        list(trainer.run())
        weights.append(load_detector(trainer.directory.model).model[0].conv.weight)
    original = load_detector(small_model).model[0].conv.weight
    assert (weights[0] - original).abs().mean() > 0.005
    assert torch.allclose(weights[1], 0.75 * weights[0] + 0.25 * original, atol=3e-4)


def test_a_resumed_run_equals_an_uninterrupted_one(datasets, tmp_path):
    config = TINY_CONFIG.replace(images=6, optimiser="muon")
    expected = list(islice(Trainer(datasets, config, NEW_NETWORK, tmp_path / "whole").run(), 3))
    directory = tmp_path / "resumed"
    losses = list(Trainer(datasets, config, NEW_NETWORK, directory).run(deadline=0))
    assert len(losses) == 1
    with pytest.raises(InputError, match="--optimiser muon"):
        Trainer(datasets, TINY_CONFIG, NEW_NETWORK, directory)
    assert [*losses, *Trainer(datasets, config, NEW_NETWORK, directory).run()] == pytest.approx(expected, rel=1e-3)
    list(Trainer(datasets, config.replace(images=8), NEW_NETWORK, directory).run())
    assert [(each["from_image"], each["to_image"]) for each in Model.open(directory).training] == [(0, 6), (6, 8)]
    assert (directory / "loss.csv").read_text().splitlines()[:2] == ["images,loss", f"2,{expected[0]:.3f}"]


@pytest.mark.parametrize("part", ["enhancer", "both"])
def test_the_enhancer_trains_alone_or_with_the_detector(datasets, small_model, source, tmp_path, part):
    list(Trainer(datasets, TINY_CONFIG.replace(part=part, images=4, rate=0.001), source, tmp_path).run())
    model = Model.open(tmp_path)
    assert load_enhancer(model).fusion[3].weight.any()
    assert not IFEM().fusion[3].weight.any()
    assert bool(list_changed_keys(small_model, model)) == (part == "both")
    assert model.input_size == (64 if part == "both" else 96)


def test_early_stopping_keeps_the_best_epoch_across_a_restart(datasets, tmp_path, monkeypatch):
    scores = iter([0.2, 0.5, 0.4, 0.5])
    monkeypatch.setattr("uw_debris_perception.training.trainer.compute_map50_95", lambda *_: next(scores))
    config = TINY_CONFIG.replace(epochs=50, patience=2, batch=8, rate=0.01)
    weights_path = tmp_path / "detector.safetensors"
    trainer = Trainer(datasets, config, NEW_NETWORK, tmp_path, datasets)
    weights = [weights_path.read_bytes() for _ in trainer.run()]
    assert trainer.validation_scores == [0.2, 0.5, 0.4, 0.5]
    assert weights[0] != weights[1] == weights_path.read_bytes()
    assert list(Trainer(datasets, config, NEW_NETWORK, tmp_path, datasets).run()) == []


def test_the_validation_score_agrees_with_the_evaluator(datasets):
    from uw_debris_perception.evaluation.evaluator import evaluate_model
    from uw_debris_perception.training.validation import compute_map50_95

    model = Model.open()
    expected = evaluate_model(model.directory, datasets, enhance=False).classes["mean"]["ap50_95"].value
    assert expected > 0.2
    score = compute_map50_95(model, load_detector(model), torch.nn.Identity(), datasets)
    assert score == pytest.approx(expected, abs=0.06)  # The evaluator runs int8.


def test_a_finished_model_is_never_overwritten(datasets, small_model):
    with pytest.raises(InputError, match="not empty"):
        Trainer(datasets, TINY_CONFIG, NEW_NETWORK, small_model.directory)
