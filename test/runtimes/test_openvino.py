"""The built-in ONNX files on OpenVINO, against the torch networks that they came from."""

import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openvino as ov
import pytest

from uw_debris_perception.core.detections import Detections
from uw_debris_perception.io.images import list_images, read_image
from uw_debris_perception.perception.detector import Detector
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.runtimes import cache
from uw_debris_perception.runtimes.backends.openvino import OpenVinoRuntime
from uw_debris_perception.runtimes.interfaces import RuntimeOptions
from uw_debris_perception.runtimes.model import Model, list_built_in_models
from uw_debris_perception.runtimes.openvino_graphs import get_core

from support.references import assert_same_objects, create_torch_detector
from support.scenes import create_scene

SHAPE = (288, 160)


@pytest.fixture(scope="module", params=list_built_in_models())
def detectors(request):
    return Detector(DetectorSettings(model=request.param)), create_torch_detector(request.param)


@pytest.mark.parametrize("size", [(1280, 720), (640, 480), (480, 854)])
def test_int8_finds_what_torch_finds(detectors, size):
    assert_same_objects(*(detector(create_scene(*size)[0]) for detector in detectors))


def test_int8_scores_are_close_to_float_on_real_images(detectors, shared_data):
    images = [read_image(path) for path in list_images(shared_data / "ocean-waste/val")]
    actual, expected = (np.array([each.runtime(image, SHAPE)[1].max() for image in images]) for each in detectors)
    assert np.abs(actual - expected).mean() < 0.03


def test_int8_is_correct_on_a_cpu_without_vnni(tmp_path):
    image = create_scene()[0]
    np.save(tmp_path / "scene.npy", image)
    program = """
import numpy as np
from uw_debris_perception.perception.detector import Detector, DetectorSettings
np.savez("detections.npz", **vars(Detector(DetectorSettings())(np.load("scene.npy"))))
"""
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    assert_same_objects(Detections(**np.load(tmp_path / "detections.npz")), create_torch_detector()(image))


def test_box_branches_run_only_where_a_score_passes(detectors):
    detector = detectors[0]
    tensor = detector.model.preprocess(create_scene()[0], SHAPE)
    graph = get_core().read_model(detector.model.get_onnx_path("detector"))
    graph.reshape(list(tensor.shape))
    expected_boxes, expected_scores = ov.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(
        tensor
    ).values()
    assert detector.runtime(tensor[0], SHAPE)[0] == pytest.approx(expected_boxes[0], abs=0.01)

    boxes, scores = detector.runtime(tensor[0], SHAPE, min_score=expected_scores.max() - 1e-4)
    best_index = scores.max(1).argmax()
    assert scores == pytest.approx(expected_scores[0], abs=1e-5)
    assert boxes[best_index] == pytest.approx(expected_boxes[0, best_index], abs=0.01)
    assert boxes.any(1).sum() in (36 * 20, 18 * 10, 9 * 5)  # The anchors of one pyramid level.


@pytest.mark.parametrize("request_count", [1, 2])
def test_concurrent_calls_do_not_mix_their_outputs(request_count):
    runtime = OpenVinoRuntime(Model.open(), "detector", RuntimeOptions(request_count=request_count))
    images = [np.roll(create_scene(*SHAPE)[0], 20 * index, 1) for index in range(12)]
    expected = [runtime(image, SHAPE)[0] for image in images]
    with ThreadPoolExecutor(4) as executor:
        actual = list(executor.map(lambda image: runtime(image, SHAPE)[0], images))
    assert np.array_equal(actual, expected)
    assert not np.array_equal(actual[0], actual[1])


def run_new_enhancer():
    return OpenVinoRuntime(Model.open(), "enhancer", RuntimeOptions())(create_scene()[0], SHAPE)[0]


def test_the_cache_replaces_compilation_and_recovers_from_corruption(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    expected = run_new_enhancer()
    (path,) = tmp_path.glob("*/openvino/*")
    content = path.read_bytes()
    path.write_bytes(content[:20_000] + bytes(range(256)) + content[20_256:])
    assert np.array_equal(run_new_enhancer(), expected)
    monkeypatch.setattr(OpenVinoRuntime, "_build_graphs", None)
    assert np.array_equal(run_new_enhancer(), expected)


def test_an_unwritable_cache_is_skipped(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", __file__)
    assert run_new_enhancer().shape == (160, 288, 3)


def test_the_least_recently_used_entry_is_evicted(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 250)
    for name in "abac":
        if not (path := cache.get_cache_path("test", name)).exists():
            with cache.write_cache_entry(path) as temporary_path:
                temporary_path.write_text(name * 100)
    assert sorted(path.read_text()[0] for path in tmp_path.glob("*/test/*")) == ["a", "c"]


def test_arm_runs_the_int8_weights_in_float(monkeypatch):
    pytest.importorskip("onnx")
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    runtime = OpenVinoRuntime(Model.open(), "detector", RuntimeOptions())
    assert runtime.name == "OpenVINO float32 on the CPU"
    image = create_scene()[0]
    assert_same_objects(Detector(DetectorSettings(), runtime)(image), create_torch_detector()(image))
