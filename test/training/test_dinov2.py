from itertools import islice

import cv2
import numpy as np
import pytest

from uw_debris_perception.core.architectures import DINOV2_DETECTORS
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.datasets.dataset import get_image_paths
from uw_debris_perception.perception.detector import Detector
from uw_debris_perception.perception.settings import DetectorSettings

from support.training import TINY_CONFIG, create_batch

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from safetensors.torch import load_file

from uw_debris_perception.networks.dinov2 import load_dinov2
from uw_debris_perception.networks.factory import create_detector
from uw_debris_perception.networks.graphs import normalize_images
from uw_debris_perception.runtimes.weights import load_detector
from uw_debris_perception.training.dinov2_distillation import Dinov2FeatureLoss, Dinov2Features
from uw_debris_perception.training.export import export_model
from uw_debris_perception.training.initialization import WeightSource
from uw_debris_perception.training.trainer import Trainer

CPU = torch.device("cpu")
DIMENSIONS = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


def write_dinov2(directory, **dimensions):
    torch.manual_seed(0)
    transformers.Dinov2Model(transformers.Dinov2Config(**dimensions)).save_pretrained(directory)
    return str(directory)


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    """Untrained, so each patch's features depend mostly on that patch."""
    return write_dinov2(tmp_path_factory.mktemp("teacher"), **DIMENSIONS)


def test_features_are_sampled_at_their_patch(teacher, tmp_path):
    paths = [tmp_path / f"{index}.png" for index in range(3)]
    for path, brightness in zip(paths, (128, 255, 128), strict=True):
        image = np.full((64, 96, 3), 128, np.uint8)
        image[16:32, 64:80] = brightness
        cv2.imwrite(str(path), image)
    points = torch.cartesian_prod(torch.arange(3.0), (torch.arange(6) + 0.5) / 6, (torch.arange(4) + 0.5) / 4)
    features = Dinov2Features(teacher, paths, CPU, torch.float32).sample_features(points)
    assert points[features.norm(dim=1).argmax()].tolist() == [1, 72 / 96, 24 / 64]


def test_the_feature_loss_trains_the_detector(datasets, teacher):
    torch.manual_seed(0)
    detector = create_detector("yolov8n")
    batch = create_batch(datasets)
    feature_loss = Dinov2FeatureLoss(detector, Dinov2Features(teacher, get_image_paths(datasets), CPU, torch.float32))
    optimizer = torch.optim.Adam(detector.parameters(), fused=True)
    losses = []
    for _ in range(10):
        optimizer.zero_grad()
        losses.append(feature_loss(detector.forward_pyramid(normalize_images(batch.images)), batch.source_points))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < 0.8 * losses[0]


def test_a_run_with_a_teacher_resumes_and_saves_a_plain_detector(datasets, teacher, tmp_path):
    config = TINY_CONFIG.replace(images=6, teacher=teacher)
    source = WeightSource(architecture="yolov8n")
    expected = list(islice(Trainer(datasets, config, source, tmp_path / "whole").run(), 3))
    losses = list(Trainer(datasets, config, source, tmp_path / "resumed").run(deadline=0))
    with pytest.raises(InputError, match=r"unfinished run with .* --teacher"):
        Trainer(datasets, config.replace(teacher=""), source, tmp_path / "resumed")
    trainer = Trainer(datasets, config, source, tmp_path / "resumed")
    assert [*losses, *trainer.run()] == pytest.approx(expected, rel=1e-3)
    assert load_detector(trainer.directory.model).pyramid_channels == [64, 128, 256]


def test_a_dinov2_detector_is_fine_tuned_exported_and_distilled(datasets, teacher, tmp_path, monkeypatch):
    monkeypatch.setitem(DINOV2_DETECTORS, "dinov2-small", 64)
    with pytest.raises(InputError, match="has hidden_size 32, but this --architecture needs 64"):
        WeightSource(teacher, "dinov2-small").load(TINY_CONFIG, datasets, tmp_path)
    backbone = write_dinov2(tmp_path / "backbone", hidden_size=64, num_attention_heads=1, image_size=518)
    config = TINY_CONFIG.replace(images=4, rate=0.01)
    trainer = Trainer(datasets, config, WeightSource(backbone, "dinov2-small"), tmp_path / "teacher")
    list(trainer.run())
    model = trainer.directory.model
    network = load_detector(model)
    layers = [
        next(layer for layer in each.modules() if isinstance(layer, torch.nn.Linear))
        for each in (load_dinov2(backbone), network)
    ]
    assert torch.equal(layers[1].parametrizations.weight.original, layers[0].weight.half().float())
    assert layers[1].parametrizations.weight[0].up.any()

    export_model(model, get_image_paths(datasets))
    image = cv2.resize(cv2.imread(str(datasets[0].images[0].path)), (96, 64))
    _, scores = Detector(DetectorSettings(model=str(model.directory), runtime="openvino")).runtime(image, (96, 64))
    _, expected = network.forward_decoded(normalize_images(torch.tensor(image[None])))
    assert scores == pytest.approx(expected[0, :, :2].detach().numpy(), rel=0.05)

    student_config = config.replace(teacher=str(model.directory))
    student = Trainer(datasets, student_config, WeightSource(architecture="yolov8n"), tmp_path / "student")
    list(student.run())
    projection = load_file(tmp_path / "student/checkpoint.safetensors")["trained/distillation.projections.0.weight"]
    assert projection.shape == (128, 64, 1, 1)
    assert projection.any()


def test_an_unusable_teacher_is_rejected(tmp_path):
    with pytest.raises(InputError, match="cannot load"):
        load_dinov2(str(tmp_path))
    transformers.ViTModel(transformers.ViTConfig(**DIMENSIONS, intermediate_size=8)).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="must be a DINOv2 model, not vit"):
        load_dinov2(str(tmp_path))
