from dataclasses import replace

import numpy as np
import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.datasets.dataset import Dataset, LabeledImage
from uw_debris_perception.training.config import TrainingConfig

torch = pytest.importorskip("torch")

from uw_debris_perception.runtimes.weights import load_detector, save_weights
from uw_debris_perception.training.classes import ClassList
from uw_debris_perception.training.initialization import WeightSource


def test_uwad_net_starts_from_all_of_yolov8s_but_its_class_scores(tmp_path):
    from ultralytics.nn.tasks import DetectionModel

    path = tmp_path / "yolov8s.pt"
    source = DetectionModel("yolov8s.yaml", nc=80, verbose=False).half()
    torch.save({"model": source, "ema": None, "train_args": {"imgsz": 320}}, path)
    model, detector, _ = WeightSource(str(path)).load(TrainingConfig(), [], tmp_path / "out")
    assert (model.architecture, model.training) == ("uwad-net", [{"started_from": "yolov8s.pt", "tensors": 349}])
    assert torch.equal(detector.model[21].cv2.conv.weight, source.model[21].cv2.conv.weight.float())
    with pytest.raises(InputError, match=r"only \d+ of the 355"):
        WeightSource(str(path), "yolov8n").load(TrainingConfig(), [], tmp_path / "out")


@pytest.mark.parametrize(("size", "expected"), [(0, 96), (160, 160)])
def test_fine_tuning_keeps_the_input_size_by_default(small_model, tmp_path, size, expected):
    initial = WeightSource(str(small_model.directory)).load(TrainingConfig(size=size), [], tmp_path)
    assert initial.model.input_size == expected


@pytest.mark.parametrize(
    ("settings", "message"), [({"freeze": True}, "early layers random"), ({"part": "enhancer"}, "a trained detector")]
)
def test_a_new_network_cannot_be_frozen(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        WeightSource(architecture="yolov8n").load(TrainingConfig(**settings), [], tmp_path)


def test_own_classes_start_from_the_scores_of_their_name_or_label(small_model, tmp_path):
    config = TrainingConfig(keep_classes=True)
    image = LabeledImage(None, None, np.array([1, 2, 1, 4]), "a", ("plastic bag", "fish", "Plastic_Bag", "rock"))
    model, detector, _ = WeightSource(str(small_model.directory)).load(config, [Dataset("set", [image])], tmp_path)
    assert model.output_classes == [("Plastic_Bag", "non_biodegradable"), ("fish", "life")]
    assert ClassList.from_model(model).get_indices(image).tolist() == [0, 1, 0, -1]
    original_weights = load_detector(small_model).model[-1].cv3[0][-1].weight
    assert torch.equal(detector.model[-1].cv3[0][-1].weight, original_weights[[1, 2]])

    model.save()
    save_weights(detector, model.get_weights_path("detector"))
    datasets = [Dataset("set", [replace(image, classes=np.array([1]), class_names=("can",))])]
    model, detector, _ = WeightSource(str(tmp_path)).load(config, datasets, tmp_path / "second")
    assert model.class_names == ["Plastic_Bag", "fish", "can"]
    assert torch.equal(detector.model[-1].cv3[0][-1].weight, original_weights[[1, 2, 1]])
