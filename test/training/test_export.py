import cv2
import numpy as np
import pytest

from uw_debris_perception.perception.detector import Detector
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.runtimes.model import Model

from support.scenes import create_scene

torch = pytest.importorskip("torch")

from uw_debris_perception.networks.checkpoints import read_checkpoint
from uw_debris_perception.networks.factory import create_detector
from uw_debris_perception.networks.graphs import EnhancerGraph, normalize_images
from uw_debris_perception.runtimes.weights import load_detector, load_enhancer, save_weights
from uw_debris_perception.training.export import export_float

from support.checkpoints import INPUT_SIZE, write_random_checkpoint


def test_a_checkpoint_becomes_an_int8_model_with_its_class_names(uw_debris, tmp_path):
    path = write_random_checkpoint(tmp_path / "dive's best.pt", "yolov8n", ["Plastic", "wood", "rov"])
    image = create_scene(INPUT_SIZE, 96)[0]
    (tmp_path / "images").mkdir()
    cv2.imwrite(str(tmp_path / "images/a.png"), image)
    assert uw_debris("export", tmp_path / "images", "--model", path, "--out", tmp_path / "converted").status == 0

    detector = Detector(DetectorSettings(model=str(tmp_path / "converted")))
    expected = read_checkpoint(path).network.eval()(normalize_images(torch.tensor(image[None])))[0][0, 4:].T
    assert detector.runtime.name == "OpenVINO int8 on the CPU"
    assert np.abs(detector.runtime(image, (INPUT_SIZE, 96))[1] - expected.detach().numpy()).mean() < 0.01
    names_and_labels = {(detection.class_name, detection.label) for detection in detector(image)}
    assert names_and_labels == {("Plastic", "non_biodegradable"), ("wood", "biodegradable")}


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [([], "name directories"), ([".", "--model", "uwad-net"], "copy it"), ([".", "--model", ".", "--out", "a"], ".pt")],
)
def test_incomplete_options_are_refused(uw_debris, arguments, reason):
    result = uw_debris("export", *arguments)
    assert result.status == 1
    assert reason in result.err


@pytest.mark.parametrize("architecture", ["yolov10n", "yolo11n"])
def test_stock_architectures_are_recognized(tmp_path, architecture):
    path = write_random_checkpoint(tmp_path / "best.pt", architecture, ["plastic"])
    assert read_checkpoint(path).architecture == architecture


def test_yolov13n_runs_at_shapes_that_it_was_not_traced_at(tmp_path):
    model = Model(tmp_path, "yolov13n", 128)
    network = create_detector("yolov13n")
    image = create_scene(96, 128)[0]
    images = normalize_images(torch.tensor(image[None]))
    network.model[0].gates.data.fill_(0.5)
    for layer in network.modules():  # Without batch statistics the signal vanishes.
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    network.forward_decoded(images)
    model.save()
    save_weights(network, model.get_weights_path("detector"))
    export_float(model, model.get_onnx_path("detector"))
    expected = load_detector(model).forward_decoded(images)[0][0].detach().numpy()
    assert np.abs(Detector(DetectorSettings(model=str(tmp_path))).runtime(image, (96, 128))[0] - expected).max() < 0.1


@torch.no_grad()
def test_the_enhancer_graph_computes_the_residual_of_ifem():
    network = load_enhancer(Model.open())
    torch.manual_seed(0)
    network.fusion[3].weight.normal_(std=0.2)  # The built-in enhancer may leave this image almost unchanged.
    pixels = torch.tensor(create_scene(96, 64)[0][None])
    expected = network(normalize_images(pixels)).flip(1).permute(0, 2, 3, 1) * 255
    assert (expected - pixels).abs().mean() > 2
    assert (EnhancerGraph(network)(pixels) - 128.0 + pixels - expected).abs().max() < 0.51
