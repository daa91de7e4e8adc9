"""Loads a network on the backend that the settings name, or on the fastest one that gives correct results."""

import platform
import threading
import timeit
from importlib import import_module
from pathlib import Path
from weakref import WeakValueDictionary

import cv2
import numpy as np

from uw_debris_perception.core.errors import InputError, format_error
from uw_debris_perception.core.requirements import report_missing_modules
from uw_debris_perception.runtimes.interfaces import InferenceModel, Runtime, RuntimeOptions, Size
from uw_debris_perception.runtimes.settings import ModelSettings, RuntimeName

BACKEND_NAMES = tuple(name for name in RuntimeName if name != RuntimeName.AUTO)

# The device files of a desktop's driver, a Jetson's, an older Jetson's, and WSL's.
_NVIDIA_FILES = ("/dev/nvidiactl", "/dev/nvgpu", "/dev/nvhost-gpu", "/usr/lib/wsl/lib/libcuda.so")
_RELATIVE_TOLERANCE = 0.1  # Of an output's mean magnitude. int8 and fp16 differ by far less.
_ABSOLUTE_TOLERANCE = 0.002
_TEST_IMAGE_SIZE = (1280, 720)

_shared_runtimes: WeakValueDictionary[tuple[object, ...], Runtime] = WeakValueDictionary()
_shared_runtimes_lock = threading.Lock()


def has_nvidia_gpu() -> bool:
    """Return whether an NVIDIA driver is loaded, without importing a GPU library."""
    return any(Path(name).exists() for name in _NVIDIA_FILES)


def create_runtime(model: InferenceModel, part: str, settings: ModelSettings, request_count: int = 1) -> Runtime:
    """Load `detector` or `enhancer`. Callers in one process that pass equal arguments share one runtime.

    Args:
        model: The opened model.
        part: `detector` or `enhancer`.
        settings: The backend and the thread count.
        request_count: The number of concurrent calls to optimize for.

    Raises:
        InputError: The model's file is missing or invalid, or the backend is not installed or has no device.
    """
    path = model.get_onnx_path(part)
    options = RuntimeOptions(settings.threads, request_count)
    if not path.is_file() and settings.runtime != RuntimeName.CUDA:  # That one reads the torch weights.
        raise InputError(f"{path.parent} has no {path.name}. `uw-debris export` writes it from trained weights")
    modified_ns = path.stat().st_mtime_ns if path.is_file() else None
    key = (path.resolve(), modified_ns, part, settings.runtime, options)
    with _shared_runtimes_lock:
        if (runtime := _shared_runtimes.get(key)) is None:
            if settings.runtime == RuntimeName.AUTO:
                runtime = _select_runtime(model, part, options, settings.input_size or model.input_size)
            else:
                runtime = _load_backend(settings.runtime, model, part, options)
            _shared_runtimes[key] = runtime
        return runtime


def measure_runtime(runtime: Runtime, shape: Size, reference: Runtime | None = None) -> float:
    """Return the runtime's shortest time for a 720p test image, in seconds.

    Raises:
        InputError: Its outputs differ from those of `reference`.
    """
    image = cv2.resize(np.random.default_rng(0).integers(0, 256, (9, 16, 3), np.uint8), _TEST_IMAGE_SIZE)
    outputs = runtime(image, shape)
    if reference is not None:
        for actual, expected in zip(outputs, reference(image, shape), strict=True):
            # End-to-end networks order their rows by score, and rounding reorders the rows that score alike.
            error = np.abs(np.sort(actual, 0).astype(float) - np.sort(expected, 0)).mean()
            if not error <= _RELATIVE_TOLERANCE * np.abs(expected).mean() + _ABSOLUTE_TOLERANCE:
                raise InputError(f"{runtime.name} gives other results than {reference.name}")
    return min(timeit.repeat(lambda: runtime(image, shape), number=1, repeat=5))


def _load_backend(name: RuntimeName, model: InferenceModel, part: str, options: RuntimeOptions) -> Runtime:
    with report_missing_modules():
        return import_module(f"uw_debris_perception.runtimes.backends.{name}").create_runtime(model, part, options)


def _select_runtime(model: InferenceModel, part: str, options: RuntimeOptions, input_size: int) -> Runtime:
    reference = _load_backend(RuntimeName.OPENVINO, model, part, options)
    # No other backend is faster on an x86 CPU, so the comparison would only delay the start.
    if platform.machine() == "x86_64" and not has_nvidia_gpu():
        return reference
    shape = model.compute_input_shape(_TEST_IMAGE_SIZE, input_size)
    durations = {reference: measure_runtime(reference, shape)}
    problems = []
    for name in BACKEND_NAMES:
        if name == RuntimeName.OPENVINO or (name == RuntimeName.CUDA and not has_nvidia_gpu()):
            continue
        try:
            runtime = _load_backend(name, model, part, options)
            durations[runtime] = measure_runtime(runtime, shape, reference)
            problems.append(f"{name}: {runtime.warning or 'not the fastest'}")
        except Exception as error:  # Whatever is wrong with a GPU's installation, the CPU can still run the model.
            problems.append(f"{name}: {format_error(error)}")
    fastest = min(durations, key=durations.__getitem__)
    if has_nvidia_gpu() and fastest.name.endswith("on the CPU"):
        fastest.warning = f"GPU runtimes unavailable, using {fastest.name}. {'. '.join(problems)}"
    return fastest
