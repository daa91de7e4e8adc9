"""Runs a model's ONNX files on the CPU with OpenVINO."""

import hashlib
import platform
import threading
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np
import openvino as ov
from numpy.typing import NDArray

from uw_debris_perception.core.frame import ImageArray
from uw_debris_perception.runtimes.cache import get_cache_path, write_cache_entry
from uw_debris_perception.runtimes.interfaces import InferenceModel, Outputs, RuntimeOptions, Size
from uw_debris_perception.runtimes.model import OUTPUT_NAMES
from uw_debris_perception.runtimes.openvino_graphs import (
    get_core,
    list_operation_types,
    parse_graph,
    protect_gather_slices,
    split_box_branches,
)

_CACHED_SHAPE_COUNT = 8  # A directory of photos has about this many aspect ratios.
_CACHE_VERSION = 1  # Increase it when the graphs that are compiled for a file change.

# The bindings initialize their dtype tables on first use, and release the GIL while they hold a C++ static guard.
# Two threads that convert their first arrays at once would deadlock, so both directions are converted here.
_ = ov.Tensor(np.zeros(1, np.uint8), shared_memory=True).data


class _CompiledNetwork(NamedTuple):
    """The network for one input shape: one graph, or the trunk and its box branches. Each call takes idle requests."""

    graphs: list[ov.CompiledModel]
    idle_requests: deque[list[ov.InferRequest]]


class OpenVinoRuntime:
    """Implements `Runtime`. It compiles the network for each input shape, since static shapes run much faster."""

    warning = ""

    def __init__(self, model: InferenceModel, part: str, options: RuntimeOptions) -> None:
        path = model.get_onnx_path(part)
        content = path.read_bytes()
        self._graph = parse_graph(content, path)
        if platform.machine() == "aarch64" and "FakeQuantize" in list_operation_types(self._graph):
            # On ARM, OpenVINO 2026.5 runs int8 convolutions on unoptimized fp16 kernels, which a Cortex-A72 lacks.
            from uw_debris_perception.runtimes.dequantization import dequantize_model

            content = dequantize_model(content)
            self._graph = parse_graph(content, path)
        self._digest = hashlib.sha256(content).hexdigest()
        self._output_names = model.select_outputs(part, [output.any_name for output in self._graph.outputs])
        self._model = model
        precision = "int8" if "FakeQuantize" in list_operation_types(self._graph) else "float32"
        self.name = f"OpenVINO {precision} on the CPU"
        self._stream_count = min(options.request_count, options.thread_count or options.request_count)
        self._config = {
            "NUM_STREAMS": self._stream_count,
            "INFERENCE_NUM_THREADS": options.thread_count,
            # The default is bf16 or fp16 where the CPU has it, which is too coarse for box coordinates.
            "INFERENCE_PRECISION_HINT": "f32",
            "ENABLE_CPU_PINNING": False,  # Pinned threads would wait for a core that another node is using.
        }
        self._networks: dict[tuple[int, ...], _CompiledNetwork] = {}  # Least recently used first.
        self._lock = threading.Lock()

    def __call__(self, image: ImageArray, shape: Size, min_score: float = 0.0) -> Outputs:
        """Run the network. The boxes of a pyramid level whose scores are all below `min_score` are left at zero."""
        tensor = self._model.preprocess(image, shape)
        with self._lock:
            network = self._networks.pop(tensor.shape, None) or _CompiledNetwork(self._load_graphs(tensor), deque())
            self._networks[tensor.shape] = network
            if len(self._networks) > _CACHED_SHAPE_COUNT:
                del self._networks[next(iter(self._networks))]
            if not network.idle_requests:
                network.idle_requests.append([graph.create_infer_request() for graph in network.graphs])
            requests = network.idle_requests.pop()
        trunk, *branches = requests
        outputs = self._infer(trunk, tensor)
        if branches:
            outputs = [self._compute_boxes(branches, outputs[1:], outputs[0], min_score), outputs[0]]
        outputs = [output[0].copy() for output in outputs]  # The next call overwrites the requests' memory.
        network.idle_requests.append(requests)
        return outputs

    def _infer(self, request: ov.InferRequest, tensor: NDArray[Any]) -> Outputs:
        if self._stream_count == 1:  # In the calling thread, which saves a context switch.
            request.infer([tensor], share_inputs=True, share_outputs=True)
        else:  # On whichever stream is idle.
            request.start_async([tensor], share_inputs=True)
            request.wait()
        return [output.data for output in request.output_tensors]

    def _compute_boxes(
        self, branches: list[ov.InferRequest], all_features: Outputs, scores: NDArray[np.float32], min_score: float
    ) -> NDArray[np.float32]:
        boxes = np.zeros((*scores.shape[:2], 4), np.float32)
        start = 0
        for branch, features in zip(branches, all_features, strict=True):
            end = start + features[0, 0].size
            if scores[0, start:end].max() >= min_score:
                (boxes[:, start:end],) = self._infer(branch, features)
            start = end
        return boxes

    def _load_graphs(self, tensor: NDArray[Any]) -> list[ov.CompiledModel]:
        """Import the compiled graphs from the cache, or compile and store them.

        OpenVINO's own cache has no size limit and no checksum, and it needs the transformed graphs to find an entry.
        """
        core = get_core()
        device = [core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
        key = (_CACHE_VERSION, ov.get_version(), device, self._digest, tensor.shape, self._config)
        path = get_cache_path("openvino", *key)
        with suppress(OSError, BadZipFile, RuntimeError), ZipFile(path) as archive:
            # A tensor is imported with fewer copies than a stream. It must own writable memory.
            blobs = (ov.Tensor(np.frombuffer(archive.read(name), np.uint8).copy()) for name in archive.namelist())
            return [core.import_model(blob, "CPU", self._config) for blob in blobs]
        graphs = [core.compile_model(graph, "CPU", self._config) for graph in self._build_graphs(tensor.shape)]
        # A full or read-only disk only makes the next start slower.
        with suppress(OSError), write_cache_entry(path) as temporary_path, ZipFile(temporary_path, "w") as archive:
            for index, graph in enumerate(graphs):
                archive.writestr(str(index), graph.export_model().getvalue())
        return graphs

    def _build_graphs(self, input_shape: tuple[int, ...]) -> list[ov.Model]:
        graph = self._graph.clone()
        graph.reshape(list(input_shape))
        if self._output_names == OUTPUT_NAMES["detector"]:
            return split_box_branches(graph)
        protect_gather_slices(graph)
        return [ov.Model([graph.output(name).get_node() for name in self._output_names], graph.get_parameters())]


create_runtime = OpenVinoRuntime
