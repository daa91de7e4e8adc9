"""Post-training int8 quantization of the exported graphs."""

import io
import logging
from collections.abc import Sequence
from contextlib import redirect_stdout

import nncf
import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx.numpy_helper import from_array, to_array

from uw_debris_perception.core.frame import ImageArray
from uw_debris_perception.runtimes.model import INPUT_NAME

_MAX_WEIGHT = 64  # 7-bit weights can't saturate the 16-bit sums of x86 CPUs without VNNI.
_PATCH_STRIDE = 8
# Box decoding, which is traced at the top level, and the attention maps.
_DETECTOR_FLOAT_NODES = [r"/[^/]+$", r"/P\d/.*"]
# All but the predictor's two wide convolutions. The other layers compute a residual of a few gray levels.
_ENHANCER_FLOAT_NODES = [r"^(?!.*/predictor/features/features\.[2-7]/).*"]


def quantize_detector(network: onnx.ModelProto, images: Sequence[ImageArray]) -> onnx.ModelProto:
    """Return the int8 version of a float detector graph.

    Args:
        network: The traced `DetectorGraph`.
        images: BGR images of the network's input size, on which the activation ranges are measured.
    """
    _, weight_name, bias_name = _get_stem(network.graph).input
    initializers = _get_initializers(network.graph)
    float_weights = to_array(initializers[weight_name])
    float_biases = to_array(initializers[bias_name])
    network = _quantize(network, images, _DETECTOR_FLOAT_NODES)
    _refit_stem(network.graph, float_weights, float_biases, images)
    return network


def quantize_enhancer(network: onnx.ModelProto, images: Sequence[ImageArray]) -> onnx.ModelProto:
    """Return the traced `EnhancerGraph` with its filter predictor in int8, calibrated on `images`."""
    return _quantize(network, images, _ENHANCER_FLOAT_NODES)


def _quantize(network: onnx.ModelProto, images: Sequence[ImageArray], float_nodes: list[str]) -> onnx.ModelProto:
    nncf.set_log_level(logging.ERROR)
    with redirect_stdout(io.StringIO()):
        network = nncf.quantize(
            network,
            nncf.Dataset([{INPUT_NAME: image[None]} for image in images]),
            preset=nncf.QuantizationPreset.MIXED,
            subset_size=len(images),
            ignored_scope=nncf.Scope(patterns=float_nodes, validate=False),
            advanced_parameters=nncf.AdvancedQuantizationParameters(overflow_fix=nncf.OverflowFix.ENABLE),
        )
    _make_activations_unsigned(network.graph)
    return network


def _get_initializers(graph: onnx.GraphProto) -> dict[str, onnx.TensorProto]:
    return {tensor.name: tensor for tensor in graph.initializer}


def _get_stem(graph: onnx.GraphProto) -> onnx.NodeProto:
    return next(node for node in graph.node if node.op_type == "Conv")


def _round_with_error_feedback(weights: NDArray[np.float64], covariance: NDArray[np.float64]) -> NDArray[np.int8]:
    """Round the columns in order. Later columns compensate each error, as far as their inputs are correlated."""
    weights = weights.copy()
    inverse = np.linalg.inv(covariance)
    for column in range(len(covariance)):
        error = weights[:, column] - weights[:, column].round().clip(-_MAX_WEIGHT, _MAX_WEIGHT)
        coefficients = inverse[column] / inverse[column, column]
        weights -= np.outer(error, coefficients)
        inverse -= np.outer(inverse[column], coefficients)
    return weights.round().astype(np.int8)


def _refit_stem(
    graph: onnx.GraphProto, weights: NDArray[np.float32], biases: NDArray[np.float32], images: Sequence[ImageArray]
) -> None:
    """Requantize the first convolution. It finds faint edges in bright pixels, so plain rounding hurts it most."""
    initializers = _get_initializers(graph)
    producers = {node.output[0]: node for node in graph.node}
    input_name, weight_name, bias_name = _get_stem(graph).input
    integer_weight_name, scale_name = producers[weight_name].input[:2]
    scales = to_array(initializers[scale_name]).astype(float)[:, None]

    windows = sliding_window_view(np.stack(images), weights.shape[2:], axis=(1, 2))
    patches = windows[:, ::_PATCH_STRIDE, ::_PATCH_STRIDE].reshape(-1, weights[0].size)
    flat_weights = weights.reshape(len(weights), -1)
    # One gray level of noise keeps the covariance of gray or blank images invertible.
    rounded = _round_with_error_feedback(flat_weights / scales, np.cov(patches.T) + np.eye(weights[0].size))
    new_values = {
        integer_weight_name: rounded.reshape(weights.shape),
        bias_name: (biases + (flat_weights - rounded * scales) @ patches.mean(0)).astype(np.float32),
    }
    # The pixels are bytes already. A measured range would round them again, and clip those that are brighter.
    dequantize_node = producers[input_name]
    for node in (dequantize_node, producers[dequantize_node.input[0]]):
        new_values |= {node.input[1]: np.array(1, np.float32), node.input[2]: np.array(0, np.uint8)}
    for name, value in new_values.items():
        initializers[name].CopyFrom(from_array(value, name))


def _make_activations_unsigned(graph: onnx.GraphProto) -> None:
    """Shift the zero points by 128, which changes no value. OpenVINO 2026.5 computes the signed form incorrectly."""
    initializers = _get_initializers(graph)
    for node in graph.node:
        if node.op_type == "QuantizeLinear" and node.input[0] not in initializers:
            zero_point = initializers[node.input[2]]
            if zero_point.data_type == onnx.TensorProto.INT8:
                shifted = to_array(zero_point).astype(int) + 128
                zero_point.CopyFrom(from_array(np.asarray(shifted, np.uint8), zero_point.name))
    del graph.value_info[:]  # It still names the signed types.
