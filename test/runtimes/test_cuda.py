import numpy as np
import pytest

from uw_debris_perception.perception.detector import Detector
from uw_debris_perception.perception.enhancer import Enhancer
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.runtimes.model import Model

from support.references import assert_same_objects
from support.scenes import create_scene

torch = pytest.importorskip("torch")

from uw_debris_perception.runtimes.backends.cuda import TorchRuntime

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]
OPENVINO_SETTINGS = DetectorSettings(runtime="openvino")


@pytest.mark.parametrize("device", DEVICES)
def test_the_detector_agrees_with_openvino(device):
    detector = Detector(OPENVINO_SETTINGS, TorchRuntime(Model.open(), "detector", device))
    reference = Detector(OPENVINO_SETTINGS)
    for size in [(1920, 1080), (360, 640)]:
        image = create_scene(*size)[0]
        assert_same_objects(detector(image), reference(image))


@pytest.mark.parametrize("device", DEVICES)
def test_the_enhancer_agrees_with_openvino(device):
    runtimes = TorchRuntime(Model.open(), "enhancer", device), Enhancer(OPENVINO_SETTINGS).runtime
    actual, expected = (runtime(create_scene()[0], (288, 160))[0].astype(int) for runtime in runtimes)
    assert np.abs(actual - expected).mean() < 0.6
