import numpy as np
import pytest

from uw_debris_perception.perception.detector import Detector
from uw_debris_perception.perception.enhancer import Enhancer
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.runtimes.model import Model

from support.references import assert_same_objects, create_torch_detector
from support.scenes import create_scene

onnxruntime = pytest.importorskip("onnxruntime")

from uw_debris_perception.runtimes.backends.onnxruntime import CPU, CUDA, build_tensorrt_options

SETTINGS = DetectorSettings(runtime="onnxruntime")


def test_the_detector_agrees_with_torch():
    detector = Detector(SETTINGS)
    reference = create_torch_detector()
    for size in [(1920, 1080), (360, 640)]:
        image = create_scene(*size)[0]
        assert_same_objects(detector(image), reference(image))


def test_the_enhancer_agrees_with_openvino():
    image = create_scene()[0]
    expected = Enhancer(DetectorSettings(runtime="openvino"))(image)
    assert np.abs(Enhancer(SETTINGS)(image).astype(int) - expected).mean() < 0.3


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.skipif(CUDA in onnxruntime.get_available_providers(), reason="needs a build without the CUDA provider")
def test_a_gpu_gets_the_float_graph_and_a_provider_that_does_not_load_is_reported(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    detector = Detector(SETTINGS.replace(threads=1))
    assert detector.runtime.name == "ONNX Runtime float on the CPU"
    assert detector.runtime.warning == f"{CUDA} did not load, using {CPU}"
    image = create_scene()[0]
    assert_same_objects(detector(image), create_torch_detector()(image))


def test_each_network_has_its_own_engine_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    options = [build_tensorrt_options(Model.open(), part) for part in ("detector", "enhancer", "detector")]
    assert [each["trt_fp16_enable"] for each in options] == ["True", "False", "True"]
    assert {each["trt_engine_cache_path"] for each in options} == set(map(str, tmp_path.glob("*/tensorrt/*")))
    assert options[0] == options[2] != options[1]
