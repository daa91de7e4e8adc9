"""Runs a model directory's weights with torch on an NVIDIA GPU: in fp16, including the resize, as one CUDA graph."""

import threading
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.frame import ImageArray
from uw_debris_perception.core.resizing import compute_resize_steps
from uw_debris_perception.networks.graphs import EnhancerGraph
from uw_debris_perception.runtimes.interfaces import InferenceModel, Outputs, RuntimeOptions, Size
from uw_debris_perception.runtimes.model import Model
from uw_debris_perception.runtimes.weights import load_detector_graph, load_enhancer

type _Forward = Callable[[Tensor], list[Tensor]]

_CACHED_SHAPE_COUNT = 4
_WARM_UP_RUN_COUNT = 3
_gpu_lock = threading.Lock()  # Another thread's kernels would invalidate a graph capture.


class TorchRuntime:
    """Implements `Runtime`. With `device="cpu"` it runs the same code in float32, without the graph capture."""

    warning = ""

    def __init__(self, model: Model, part: str, device: str = "cuda") -> None:
        self._device = torch.device(device)
        self._is_on_gpu = self._device.type == "cuda"
        if self._is_on_gpu and not torch.cuda.is_available():
            raise InputError("torch finds no CUDA device. It may be a CPU build, or too new for the driver")
        # IFEM's residual is a few gray levels of a value near 1, which fp16 would round.
        self._is_half = self._is_on_gpu and part == "detector"
        graph = load_detector_graph(model) if part == "detector" else EnhancerGraph(load_enhancer(model))
        self._graph = graph.to(self._device).to(memory_format=torch.channels_last)
        device_name = torch.cuda.get_device_name(self._device) if self._is_on_gpu else "the CPU"
        self.name = f"torch {'fp16' if self._is_half else 'float32'} on {device_name}"
        self._forwards: dict[tuple[torch.Size, Size], _Forward] = {}

    def __call__(self, image: ImageArray, shape: Size, min_score: float = 0.0) -> Outputs:
        """Run the whole network, whatever `min_score` is."""
        # `from_numpy` warns about read-only arrays, such as the view of a message, and rejects negative strides.
        tensor = torch.from_numpy(image if image.flags.writeable and image.flags.c_contiguous else image.copy())
        key = (tensor.shape, shape)
        with _gpu_lock, torch.no_grad():
            if key not in self._forwards:
                if len(self._forwards) == _CACHED_SHAPE_COUNT:
                    del self._forwards[next(iter(self._forwards))]
                forward = partial(self._forward, shape=shape)
                self._forwards[key] = _capture_graph(forward, tensor.to(self._device)) if self._is_on_gpu else forward
            return [output[0].cpu().numpy() for output in self._forwards[key](tensor)]

    def _forward(self, image: Tensor, shape: Size) -> list[Tensor]:
        images = image[None].permute(0, 3, 1, 2).float()
        for width, height in compute_resize_steps(image.shape[1], shape):
            images = functional.interpolate(images, (height, width), mode="bilinear")
        # A graph can't be captured with autocast's cache of cast weights.
        with torch.autocast(self._device.type, torch.float16, enabled=self._is_half, cache_enabled=False):
            outputs = self._graph(images.permute(0, 2, 3, 1))
        return list(outputs) if isinstance(outputs, tuple) else [outputs]


def _capture_graph(forward: _Forward, static_input: Tensor) -> _Forward:
    """Record `forward` as a CUDA graph. Launching its hundreds of small kernels takes longer than running them."""
    side_stream = torch.cuda.Stream()
    side_stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side_stream):
        for _ in range(_WARM_UP_RUN_COUNT):
            forward(static_input)
    torch.cuda.current_stream().wait_stream(side_stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        static_outputs = forward(static_input)

    def replay_graph(image: Tensor) -> list[Tensor]:
        static_input.copy_(image)
        graph.replay()
        return static_outputs

    return replay_graph


def create_runtime(model: InferenceModel, part: str, options: RuntimeOptions) -> TorchRuntime:
    """Load the weights of `detector` or `enhancer` on the GPU."""
    if not isinstance(model, Model):
        raise InputError(f"runtime cuda needs a model directory. Run {model.description} with runtime onnxruntime")
    return TorchRuntime(model, part)
