import sys
import time
from weakref import WeakValueDictionary, ref

import numpy as np
import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.runtimes import selection
from uw_debris_perception.runtimes.model import Model
from uw_debris_perception.runtimes.settings import ModelSettings


class FakeRuntime:
    warning = ""

    def __init__(self, name, duration_s, value=1.0):
        self.name = name
        self.duration_s = duration_s
        self.value = value

    def __call__(self, image, shape, min_score=0.0):
        time.sleep(self.duration_s)
        return [np.full((10, 4), self.value)]


@pytest.fixture(autouse=True)
def clear_shared_runtimes(monkeypatch):
    monkeypatch.setattr(selection, "_shared_runtimes", WeakValueDictionary())


@pytest.mark.parametrize(
    ("duration_s", "value", "expected_name", "expected_warning"),
    [
        (0.0, 1.01, "on the GPU", ""),
        (0.2, 1.0, "on the CPU", "onnxruntime: not the fastest. cuda: no device"),
        (0.0, 2.0, "on the CPU", "onnxruntime: on the GPU gives other results than on the CPU. cuda: no device"),
        (0.0, np.nan, "on the CPU", "onnxruntime: on the GPU gives other results than on the CPU. cuda: no device"),
    ],
)
def test_auto_selects_the_fastest_runtime_that_agrees(monkeypatch, duration_s, value, expected_name, expected_warning):
    def load_backend(name, *_):
        if name == "cuda":
            raise InputError("no device")
        return FakeRuntime("on the CPU", 0.02) if name == "openvino" else FakeRuntime("on the GPU", duration_s, value)

    monkeypatch.setattr(selection, "_NVIDIA_FILES", [__file__])
    monkeypatch.setattr(selection, "_load_backend", load_backend)
    runtime = selection.create_runtime(Model.open(), "detector", ModelSettings())
    assert runtime.name == expected_name
    assert runtime.warning.partition(". ")[2] == expected_warning


def test_cuda_without_a_device_is_an_error():
    if pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a machine without a usable GPU")
    with pytest.raises(InputError, match="no CUDA device"):
        selection.create_runtime(Model.open(), "detector", ModelSettings(runtime="cuda"))


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "uw_debris_perception.runtimes.backends.onnxruntime", raising=False)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r'onnxruntime not found.*pip install "\.\[onnxruntime\]"'):
        selection.create_runtime(Model.open(), "detector", ModelSettings(runtime="onnxruntime"))


def test_a_runtime_is_shared_until_its_last_user_releases_it():
    runtimes = [selection.create_runtime(Model.open(), "enhancer", ModelSettings(threads=n)) for n in (1, 1, 2)]
    assert runtimes[0] is runtimes[1] is not runtimes[2]
    reference = ref(runtimes[0])
    runtimes.clear()
    assert reference() is None
