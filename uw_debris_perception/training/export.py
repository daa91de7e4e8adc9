"""Writes a model's ONNX files from its weights."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from uw_debris_perception.core.architectures import DINOV2_DETECTORS
from uw_debris_perception.core.detections import CLASSES
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import create_directory_atomically, write_atomically
from uw_debris_perception.core.resizing import compute_input_shape, resize_image
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.io.images import read_image
from uw_debris_perception.networks.checkpoints import read_checkpoint
from uw_debris_perception.networks.graphs import EnhancerGraph
from uw_debris_perception.runtimes.model import INPUT_NAME, OUTPUT_NAMES, Model
from uw_debris_perception.runtimes.weights import load_detector_graph, load_enhancer, save_weights
from uw_debris_perception.training.quantization import quantize_detector, quantize_enhancer

_CALIBRATION_IMAGE_COUNT = 200


def export_model(model: Model, image_paths: Sequence[Path]) -> None:
    """Write the int8 detector, and the enhancer if the model has one, calibrated on a sample of `image_paths`.

    A DINOv2 detector stays in float32: it is a teacher, so its accuracy matters and its speed does not.
    """
    indices = np.random.default_rng(0).permutation(len(image_paths))[:_CALIBRATION_IMAGE_COUNT]
    shape = compute_input_shape((3, 2), model.input_size)
    images = [resize_image(read_image(image_paths[index]), shape) for index in indices]
    detector = _trace_graph(load_detector_graph(model), "detector")
    if model.architecture not in DINOV2_DETECTORS:
        detector = quantize_detector(detector, images)
    _save_onnx(detector, model.get_onnx_path("detector"))
    if model.get_weights_path("enhancer").exists():
        enhancer = _trace_graph(EnhancerGraph(load_enhancer(model)), "enhancer")
        _save_onnx(quantize_enhancer(enhancer, images), model.get_onnx_path("enhancer"))


def export_float(model: Model, path: Path) -> None:
    """Write the detector in float32, for runtimes that quantize it themselves."""
    _save_onnx(_trace_graph(load_detector_graph(model), "detector"), path)


def convert_checkpoint(source: Path, table: ClassTable, image_paths: Sequence[Path], output_directory: Path) -> None:
    """Create an int8 model directory from a detector that Ultralytics has trained on debris.

    Raises:
        InputError: The file is not one of `STOCK_ARCHITECTURES`, or `table` lacks one of its class names.
    """
    checkpoint = read_checkpoint(source)
    try:
        labels = [CLASSES[table.get_class_index(name, str(source))] for name in checkpoint.names]
    except InputError as error:
        raise InputError(f"{error}. If it has not been trained on debris, give it to `uw-debris train`") from error
    with create_directory_atomically(output_directory) as directory:
        directory.mkdir()
        model = Model(
            directory,
            checkpoint.architecture,
            checkpoint.input_size,
            network_classes=labels,
            class_names=checkpoint.names,
            training=[{"converted_from": source.name}],
        )
        model.save()
        save_weights(checkpoint.network, model.get_weights_path("detector"))
        export_model(model, image_paths)


def _trace_graph(graph: nn.Module, part: str) -> onnx.ModelProto:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The tracing exporter announces its successor, which needs another package.
        torch.onnx.export(
            graph.eval(),
            (torch.zeros(1, 160, 256, 3, dtype=torch.uint8),),
            buffer,  # type: ignore[arg-type]
            input_names=[INPUT_NAME],
            output_names=OUTPUT_NAMES[part],
            dynamic_axes={INPUT_NAME: {1: "height", 2: "width"}},
            opset_version=17,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def _save_onnx(network: onnx.ModelProto, path: Path) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(network.SerializeToString())
