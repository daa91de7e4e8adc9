"""Converts an int8 ONNX graph back to float, for GPUs and for OpenVINO on ARM.

TensorRT rejects the unsigned activations that CPUs need, and the CUDA provider would emulate each quantizer.
"""

import numpy as np
import onnx
from onnx.helper import get_attribute_value
from onnx.numpy_helper import from_array, to_array

_QUANTIZER_TYPES = ("QuantizeLinear", "DequantizeLinear")


def is_quantized(graph: onnx.GraphProto) -> bool:
    """Return whether the graph has quantizer nodes."""
    return any(node.op_type in _QUANTIZER_TYPES for node in graph.node)


def dequantize_graph(graph: onnx.GraphProto) -> None:
    """Replace the integer weights by their float values, and the activations' quantizers by identities, in place."""
    initializers = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type not in _QUANTIZER_TYPES:
            continue
        if node.op_type == "DequantizeLinear" and node.input[0] in initializers:
            weights, scales, *zero_points = (to_array(initializers[name]) for name in node.input)
            axis = next((get_attribute_value(each) for each in node.attribute if each.name == "axis"), 1)
            shape = [-1 if index == axis % weights.ndim else 1 for index in range(weights.ndim)]
            offsets = zero_points[0].reshape(shape) if zero_points else 0
            values = (weights.astype(np.float32) - offsets) * scales.reshape(shape)
            initializers[node.input[0]].CopyFrom(from_array(values.astype(scales.dtype), node.input[0]))
        node.op_type = "Identity"
        del node.input[1:]
        del node.attribute[:]
    del graph.value_info[:]  # It still names the integer types.


def dequantize_model(content: bytes) -> bytes:
    """Apply `dequantize_graph` to the content of an ONNX file."""
    network = onnx.load_model_from_string(content)
    dequantize_graph(network.graph)
    return network.SerializeToString()
