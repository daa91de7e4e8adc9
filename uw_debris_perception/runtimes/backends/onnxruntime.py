"""Runs a model's ONNX files with ONNX Runtime, on the first of its TensorRT, CUDA and CPU providers that loads."""

import onnx
import onnxruntime
from google.protobuf.message import DecodeError

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.frame import ImageArray
from uw_debris_perception.runtimes.cache import compute_file_digest, get_cache_path
from uw_debris_perception.runtimes.dequantization import dequantize_graph, is_quantized
from uw_debris_perception.runtimes.interfaces import InferenceModel, Outputs, RuntimeOptions, Size

TENSORRT = "TensorrtExecutionProvider"
CUDA = "CUDAExecutionProvider"
CPU = "CPUExecutionProvider"
_DEVICE_NAMES = {TENSORRT: "the GPU (TensorRT)", CUDA: "the GPU (CUDA)", CPU: "the CPU"}  # Fastest first.
_LOG_ERRORS_ONLY = 3


class OnnxRuntime:
    """Implements `Runtime`."""

    def __init__(self, model: InferenceModel, part: str, options: RuntimeOptions) -> None:
        path = model.get_onnx_path(part)
        try:
            network = onnx.load_model_from_string(path.read_bytes())
        except DecodeError as error:
            raise InputError(f"{path} is damaged or not an ONNX file") from error
        self._output_names = model.select_outputs(part, [output.name for output in network.graph.output])
        self._model = model
        providers = [name for name in _DEVICE_NAMES if name in onnxruntime.get_available_providers()]
        if providers != [CPU]:
            onnxruntime.preload_dlls()  # Finds the CUDA libraries that pip installed.
            dequantize_graph(network.graph)
        session_options = onnxruntime.SessionOptions()
        session_options.intra_op_num_threads = options.thread_count
        session_options.log_severity_level = _LOG_ERRORS_ONLY
        session_options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Other nodes need the cores.
        self._session = onnxruntime.InferenceSession(
            network.SerializeToString(),
            session_options,
            [(name, build_tensorrt_options(model, part) if name == TENSORRT else {}) for name in providers],
        )
        provider = self._session.get_providers()[0]
        self.name = f"ONNX Runtime {'int8' if is_quantized(network.graph) else 'float'} on {_DEVICE_NAMES[provider]}"
        self.warning = "" if provider == providers[0] else f"{providers[0]} did not load, using {provider}"
        self._input_name = self._session.get_inputs()[0].name

    def __call__(self, image: ImageArray, shape: Size, min_score: float = 0.0) -> Outputs:
        """Run the whole network, whatever `min_score` is."""
        inputs = {self._input_name: self._model.preprocess(image, shape)}
        return [output[0] for output in self._session.run(self._output_names, inputs)]


def build_tensorrt_options(model: InferenceModel, part: str) -> dict[str, str]:
    """Return the provider options that cache the engine, which takes minutes to build on a Jetson."""
    # The provider names an engine after the graph's structure, so other weights need another directory.
    digest = compute_file_digest(model.get_onnx_path(part))
    directory = get_cache_path("tensorrt", digest, onnxruntime.__version__)
    directory.mkdir(parents=True, exist_ok=True)
    return {
        "trt_fp16_enable": str(part == "detector"),  # fp16 would round IFEM's residual of a few gray levels.
        "trt_engine_cache_enable": "True",
        "trt_engine_cache_path": str(directory),
        "trt_timing_cache_enable": "True",
        "trt_timing_cache_path": str(directory.parent),
    }


create_runtime = OnnxRuntime
