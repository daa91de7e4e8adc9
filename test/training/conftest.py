import pytest

from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.datasets.discovery import load_dataset
from uw_debris_perception.runtimes.model import Model
from uw_debris_perception.simulation.recorder import write_dataset
from uw_debris_perception.simulation.settings import DiveSettings

from support.training import create_batch


@pytest.fixture(scope="session")
def dataset_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("datasets") / "simulated"
    write_dataset(DiveSettings(seed=500, width=320), 8, directory)
    return directory


@pytest.fixture(scope="session")
def datasets(dataset_directory):
    return [load_dataset(dataset_directory, "train", ClassTable())]


@pytest.fixture(scope="session")
def small_model(tmp_path_factory, datasets):
    """A YOLOv8n model directory without ONNX files. Its weights are random, but its outputs depend on the image."""
    torch = pytest.importorskip("torch")
    from uw_debris_perception.networks.factory import create_detector
    from uw_debris_perception.networks.graphs import normalize_images
    from uw_debris_perception.runtimes.weights import save_weights

    torch.manual_seed(0)
    detector = create_detector("yolov8n").train().requires_grad_(False)
    for layer in detector.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    detector.forward_raw(normalize_images(create_batch(datasets, indices=range(16)).images))
    model = Model(tmp_path_factory.mktemp("small_model"), "yolov8n", 96, training=[{"started_from": "random"}])
    model.save()
    save_weights(detector, model.get_weights_path("detector"))
    return model


@pytest.fixture
def skip_quantization(monkeypatch):
    """Export in float32, because int8 calibration takes longer than all the training in a test."""
    monkeypatch.setattr("uw_debris_perception.training.export.quantize_detector", lambda network, _: network)
