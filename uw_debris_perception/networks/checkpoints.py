"""Reads Ultralytics' `.pt` files without running code from them."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from torch import Tensor
from ultralytics.nn.tasks import BaseModel, torch_safe_load

from uw_debris_perception.core.architectures import STOCK_ARCHITECTURES
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.networks.detector_network import DetectorNetwork
from uw_debris_perception.networks.factory import create_detector

_DEFAULT_INPUT_SIZE = 640  # Ultralytics' own.


@dataclass(frozen=True)
class Checkpoint:
    """A detector from a `.pt` file.

    Attributes:
        architecture: A member of `STOCK_ARCHITECTURES`.
        network: A newly built network. Only its tensors come from the file.
        names: The name of each class.
        input_size: The longer side of the training images, in pixels.
    """

    architecture: str
    network: DetectorNetwork
    names: list[str]
    input_size: int


def load_checkpoint(path: Path) -> tuple[BaseModel, int]:
    """Return the stored network and its input size. Unpickling is restricted to torch's and Ultralytics' modules.

    Raises:
        InputError: The file is damaged or holds other objects.
    """
    # Ultralytics rewrites some file names, and downloads what it then can't find.
    with tempfile.TemporaryDirectory() as directory:
        link_path = Path(directory, "checkpoint.pt")
        link_path.symlink_to(path.expanduser().resolve(strict=True))
        try:
            content, _ = torch_safe_load(link_path, safe_only=True)
            network = content.get("ema") or content["model"]
            if not isinstance(network, BaseModel):
                raise TypeError(type(network))
            return network, int(np.max((content.get("train_args") or {}).get("imgsz", _DEFAULT_INPUT_SIZE)))
        except Exception as error:  # An untrusted pickle can fail in any way.
            raise InputError(f"{path} is damaged, or holds more than an Ultralytics model") from error


def read_checkpoint(path: Path) -> Checkpoint:
    """Load a checkpoint's tensors into the stock architecture that they fit, for training or quantization.

    Raises:
        InputError: The file is damaged, or no architecture fits.
    """
    stored_network, input_size = load_checkpoint(path)
    tensors = {name: value for name, value in stored_network.state_dict().items() if "one2one" not in name}
    names = [str(stored_network.names[index]) for index in range(len(stored_network.names))]
    for architecture in STOCK_ARCHITECTURES:
        network = create_detector(architecture, len(names))
        if _get_shapes(network.state_dict()) == _get_shapes(tensors):
            network.load_state_dict(tensors)
            return Checkpoint(architecture, network, names, input_size)
    raise InputError(
        f"{path} is not one of these detectors, as training saves them: {', '.join(STOCK_ARCHITECTURES)}. "
        "Other architectures can be run with --model, but not trained or quantized"
    )


def transfer(source: DetectorNetwork, target: DetectorNetwork) -> int:
    """Copy all tensors but those that depend on the classes, and return their number.

    Raises:
        InputError: A tensor outside the class branch does not fit `target`.
    """
    source_tensors = source.state_dict()
    class_branch = f"model.{len(source.model) - 1}.cv3."
    # The last layers may fit by chance, but they would score other classes.
    score_layers = tuple(f"{class_branch}{level}.2." for level in range(3))
    common_shapes = _get_shapes(target.state_dict()) & _get_shapes(source_tensors)
    names = {name for name, _ in common_shapes if not name.startswith(score_layers)}
    if not all(name in names or name.startswith(class_branch) for name in source_tensors):
        raise InputError(f"only {len(names)} of the {len(source_tensors)} starting tensors fit this architecture")
    target.load_state_dict({name: source_tensors[name] for name in names}, strict=False)
    return len(names)


def _get_shapes(tensors: dict[str, Tensor]) -> set[tuple[str, tuple[int, ...]]]:
    return {(name, tuple(value.shape)) for name, value in tensors.items()}
