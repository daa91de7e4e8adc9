"""Loads and saves the torch weights of a model directory."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import write_atomically
from uw_debris_perception.networks.detector_network import DetectorNetwork
from uw_debris_perception.networks.factory import create_detector
from uw_debris_perception.networks.graphs import DetectorGraph
from uw_debris_perception.networks.ifem import IFEM
from uw_debris_perception.runtimes.model import Model


def load_detector(model: Model) -> DetectorNetwork:
    """Return the model's detector in evaluation mode."""
    network = create_detector(model.architecture, len(model.network_classes))
    _load_weights(network, model.get_weights_path("detector"))
    return network.eval()


def load_detector_graph(model: Model) -> DetectorGraph:
    """Return the model's detector with one score for each of `model.output_classes`."""
    network_names = model.class_names or model.network_classes
    score_groups = [
        [index for index, network_name in enumerate(network_names) if network_name == name]
        for name, _ in model.output_classes
    ]
    return DetectorGraph(load_detector(model), score_groups)


def load_enhancer(model: Model) -> IFEM:
    """Return the model's enhancer in evaluation mode."""
    network = IFEM()
    _load_weights(network, model.get_weights_path("enhancer"))
    return network.eval()


def save_weights(network: nn.Module, path: Path) -> None:
    """Write the network's state in fp16, atomically."""
    state = network.state_dict()
    save_tensors({name: value.half() if value.is_floating_point() else value for name, value in state.items()}, path)


def save_tensors(tensors: dict[str, Tensor], path: Path) -> None:
    """Write a safetensors file atomically."""
    contiguous = {name: value.cpu().clone(memory_format=torch.contiguous_format) for name, value in tensors.items()}
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(save(contiguous))


def _load_weights(network: nn.Module, path: Path) -> None:
    try:
        network.load_state_dict(load_file(path))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise InputError(f"can't load the weights in {path}: {str(error).splitlines()[0]}") from error
