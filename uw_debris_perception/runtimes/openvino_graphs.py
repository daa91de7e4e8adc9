"""Reads ONNX files into OpenVINO graphs, and transforms them before they are compiled."""

from functools import cache
from pathlib import Path

import numpy as np
import openvino as ov
from openvino import opset13

from uw_debris_perception.core.errors import InputError


@cache
def get_core() -> ov.Core:
    """Return the process's OpenVINO core."""
    return ov.Core()


def parse_graph(content: bytes, path: Path) -> ov.Model:
    """Parse the content of the ONNX file `path`.

    Raises:
        InputError: The content is not a valid ONNX model.
    """
    try:
        return get_core().read_model(content)
    except RuntimeError as error:
        raise InputError(f"{path} is damaged or not an ONNX file") from error


def list_operation_types(graph: ov.Model) -> set[str]:
    """Return the types of the graph's operations, such as `Convolution`."""
    return {operation.get_type_name() for operation in graph.get_ops()}


def protect_gather_slices(graph: ov.Model) -> None:
    """Keep OpenVINO 2026.5 from deleting a Slice from index 0 before GatherElements, and then rejecting the shapes.

    YOLO26's segmentation head has that pattern. A start far below zero is clamped to the same index.
    """
    for operation in graph.get_ops():
        if operation.get_type_name() != "GatherElements":
            continue
        if (source := operation.input_value(0).get_node()).get_type_name() == "Slice":
            start = source.input_value(1).get_node()
            if start.get_type_name() == "Constant" and not start.data.any():
                lowest_start = opset13.constant(np.full_like(start.data, np.iinfo(np.int32).min))
                source.input(1).replace_source_output(lowest_start.output(0))


def split_box_branches(graph: ov.Model) -> list[ov.Model]:
    """Split an int8 detector, so that a pyramid level's boxes need only be computed if one of its scores passes.

    Args:
        graph: A detector with a static input shape and the outputs `boxes` and `scores`. It is modified.

    Returns:
        The trunk, which outputs the scores and then each level's quantized features, followed by one graph for each
        level from those features to its boxes. Only `graph` if it does not have that structure.
    """
    for operation in graph.get_ops():
        if operation.get_type_name() == "ShapeOf":  # These would connect every branch to the image.
            operation.output(0).replace(opset13.constant(np.array(operation.get_input_shape(0), np.int64)).output(0))
    boxes, scores = (result.input_value(0) for result in graph.get_results())
    parameters = graph.get_parameters()
    trunk_ids = {operation.get_instance_id() for operation in ov.Model([scores], parameters).get_ops()}
    all_features = []
    branches = []
    for level_boxes in boxes.get_node().input_values():
        level_graph = ov.Model([level_boxes], parameters)
        shared_operations = [
            operation
            for operation in level_graph.get_ordered_ops()
            if operation.get_instance_id() in trunk_ids
            and operation.get_type_name() == "Convert"
            and operation.get_output_element_type(0) == ov.Type.u8
        ]
        if not shared_operations:
            return [graph]
        all_features.append(shared_operations[-1].output(0))
        try:
            branches.append(_cut_graph(level_graph, shared_operations[-1].get_friendly_name()))
        except RuntimeError:  # The branch reads more than one tensor of the trunk.
            return [graph]
    return [ov.Model([scores, *all_features], parameters), *branches]


def _cut_graph(graph: ov.Model, operation_name: str) -> ov.Model:
    """Return a copy of the part of `graph` after the named operation, whose output becomes the input."""
    graph = graph.clone()
    output = next(each for each in graph.get_ops() if each.get_friendly_name() == operation_name).output(0)
    parameter = opset13.parameter(output.get_shape(), output.get_element_type())
    output.replace(parameter.output(0))
    return ov.Model(graph.get_results(), [parameter])
