import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.runtimes.model import Model

from support.training import TINY_CONFIG

torch = pytest.importorskip("torch")

from uw_debris_perception.runtimes.weights import load_detector
from uw_debris_perception.training.blending import blend_models
from uw_debris_perception.training.initialization import WeightSource
from uw_debris_perception.training.trainer import Trainer


def train_model(datasets, source, output_directory, **settings):
    list(Trainer(datasets, TINY_CONFIG.replace(images=4, **settings), source, output_directory).run())
    return Model.open(output_directory)


@pytest.mark.usefixtures("skip_quantization")
@pytest.mark.parametrize("retention", [0, 1])
def test_a_blend_is_the_weighted_mean(
    uw_debris, dataset_directory, datasets, small_model, tmp_path, monkeypatch, retention
):
    monkeypatch.setattr("uw_debris_perception.training.blending._CALIBRATION_IMAGE_COUNT", 32)
    tuned = train_model(datasets, WeightSource(str(small_model.directory)), tmp_path / "tuned", retention=retention)
    options = ["--model", tuned.directory, "--original", small_model.directory, "--share", 0.75]
    assert uw_debris("blend", dataset_directory, *options, "--out", tmp_path / "blend").status == 0
    blend = Model.open(tmp_path / "blend")
    first, second, blended = (load_detector(model).model[0] for model in (small_model, tuned, blend))
    assert not torch.equal(first.conv.weight, second.conv.weight)
    assert torch.equal(blended.conv.weight, (0.75 * first.conv.weight + 0.25 * second.conv.weight).half().float())
    assert torch.equal(blended.bn.running_var, second.bn.running_var) == bool(retention)
    assert blend.get_onnx_path("detector").exists()


@pytest.mark.parametrize(
    ("is_new", "settings", "message"),
    [
        (True, {}, "not fine-tuned from"),
        (False, {"part": "both"}, "not fine-tuned from"),
        (False, {"keep_classes": True}, "other classes"),
    ],
)
def test_only_a_fine_tuned_detector_is_blended(datasets, small_model, tmp_path, is_new, settings, message):
    source = WeightSource(architecture="yolov8n") if is_new else WeightSource(str(small_model.directory))
    tuned = train_model(datasets, source, tmp_path / "tuned", **settings)
    with pytest.raises(InputError, match=message):
        blend_models(tuned, small_model, 0.5, datasets, tmp_path / "blend")
    assert not (tmp_path / "blend").exists()
