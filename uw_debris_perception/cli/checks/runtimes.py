"""Times a model on each inference backend."""

from collections.abc import Iterator
from importlib.util import find_spec

from uw_debris_perception.cli.checks import Finding, Problem, Result
from uw_debris_perception.core.errors import InputError, format_error
from uw_debris_perception.runtimes.interfaces import Runtime
from uw_debris_perception.runtimes.loading import open_model
from uw_debris_perception.runtimes.selection import BACKEND_NAMES, create_runtime, has_nvidia_gpu, measure_runtime
from uw_debris_perception.runtimes.settings import ModelSettings, RuntimeName

_FRAME_SIZE = (1280, 720)
_SLOW_FRAME_SECONDS = 0.2  # Below 5 frames a second, a moving vehicle passes items before a track confirms them.
_GPU_FIX = "Install the `gpu` extra or onnxruntime-gpu, as docs/vehicles.md describes"


def check_runtimes(settings: ModelSettings) -> Iterator[Result]:
    """Report each backend's time for one frame, and the backend that `settings` select."""
    try:
        model = open_model(settings.model)
    except InputError as error:
        yield Problem(str(error), "Correct --model, or leave it out to check the default model")
        return
    shape = model.compute_input_shape(_FRAME_SIZE, settings.input_size or model.input_size)
    yield Finding("Model", f"{model.description} at {shape[0]}×{shape[1]}")
    reference: Runtime | None = None
    durations = {}
    for name in BACKEND_NAMES:
        if reason := _explain_unavailability(name):
            yield Finding(name, reason)
            continue
        try:
            runtime = create_runtime(model, "detector", settings.replace(runtime=name))
            durations[runtime.name] = measure_runtime(runtime, shape, reference)
        except Exception as error:  # A broken installation can fail in any way, and the other backends may work.
            yield Finding(name, "failed")
            fix = "Reinstall openvino, or export the model again"
            if name != RuntimeName.OPENVINO:
                fix = "Leave `runtime` at `auto`, which skips this backend, or reinstall its library"
            yield Problem(f"{name}: {format_error(error)}", fix)
            continue
        reference = reference or runtime
        yield Finding(name, f"{durations[runtime.name] * 1000:.1f} ms a frame, {runtime.name}")
    try:
        selected = create_runtime(model, "detector", settings)
    except InputError as error:
        if durations:  # Otherwise the failure has been reported above.
            yield Problem(f"runtime {settings.runtime}: {error}", "Set `runtime` to `auto`")
        return
    yield Finding("Selected", f"{selected.name} (runtime: {settings.runtime})")
    if selected.warning:
        yield Problem(selected.warning, _GPU_FIX)
    if (seconds := durations.get(selected.name, 0)) > _SLOW_FRAME_SECONDS:
        yield Problem(
            f"The detector reaches only {1 / seconds:.1f} frames a second",
            "Lower `input_size`, or stop other programs",
        )


def _explain_unavailability(name: RuntimeName) -> str | None:
    if name == RuntimeName.CUDA and not has_nvidia_gpu():
        return "needs an NVIDIA GPU"
    if name == RuntimeName.CUDA and find_spec("torch") is None:
        return "not installed (the `gpu` extra)"
    if name == RuntimeName.ONNXRUNTIME and find_spec("onnxruntime") is None:
        return "not installed (the `onnxruntime` extra)"
    return None
