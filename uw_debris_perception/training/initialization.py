"""The initial weights of a run: from a model directory, an Ultralytics `.pt` file, a pretrained DINOv2, or random."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import torch

from uw_debris_perception.core.architectures import DINOV2_DETECTORS
from uw_debris_perception.core.detections import TRAINED_CLASSES
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.datasets.dataset import Dataset
from uw_debris_perception.networks.checkpoints import read_checkpoint, transfer
from uw_debris_perception.networks.detector_network import DetectorNetwork
from uw_debris_perception.networks.dinov2 import Dinov2Detector
from uw_debris_perception.networks.factory import create_detector
from uw_debris_perception.networks.ifem import IFEM
from uw_debris_perception.runtimes.model import Model, is_checkpoint
from uw_debris_perception.runtimes.weights import load_detector, load_enhancer
from uw_debris_perception.training.classes import ClassList
from uw_debris_perception.training.config import DEFAULT_INPUT_SIZE, Part, TrainingConfig


class InitialModel(NamedTuple):
    """The metadata of the model to be trained, and its networks."""

    model: Model
    detector: DetectorNetwork
    enhancer: IFEM


@dataclass(frozen=True)
class WeightSource:
    """The `--model` and `--architecture` options. With neither, a run fine-tunes the default built-in model.

    Raises:
        InputError: `architecture` is given with a model directory.
    """

    model: str = ""
    architecture: str = ""

    def __post_init__(self) -> None:
        if self.model and self.architecture not in ("", *DINOV2_DETECTORS) and not is_checkpoint(self.model):
            raise InputError("a model directory has its own architecture: give --architecture alone, or with a .pt")

    def open_original(self) -> Model | None:
        """Return the model to fine-tune, or None if the run creates a new one."""
        return None if self.architecture or is_checkpoint(self.model) else Model.open(self.model)

    def load(self, config: TrainingConfig, datasets: Sequence[Dataset], output_directory: Path) -> InitialModel:
        """Create the networks, with the class scores that `config` and `datasets` need.

        Raises:
            InputError: The weights cannot be loaded, or do not suit `config`.
        """
        original = self.open_original()
        if original is None and config.part == Part.ENHANCER:
            raise InputError("--part enhancer needs a trained detector: give a model directory as --model")
        model = replace(original, directory=output_directory) if original else self._create_metadata(output_directory)
        original_classes = ClassList.from_model(model)
        classes = original_classes.extend(datasets) if config.keep_classes else ClassList()
        if config.part != Part.ENHANCER:
            model.input_size = config.size or model.input_size
        elif classes != original_classes:
            raise InputError(
                "--part enhancer cannot change the detector's classes. Give --keep-classes exactly if the model has "
                "its own class names, with datasets that use those"
            )
        model.network_classes = list(classes.labels)
        model.class_names = list(classes.names) if classes.names else None
        if config.all_classes:
            model.classes = list(TRAINED_CLASSES)

        if original is None:
            return InitialModel(model, self._create_detector(model, config), IFEM())
        detector = load_detector(original)
        if classes != original_classes:
            detector = _replace_classes(detector, original_classes, classes, model.architecture)
        enhancer = load_enhancer(original) if original.get_weights_path("enhancer").exists() else IFEM()
        return InitialModel(model, detector, enhancer)

    def _create_metadata(self, output_directory: Path) -> Model:
        return Model(output_directory, self.architecture or "uwad-net", DEFAULT_INPUT_SIZE)

    def _create_detector(self, model: Model, config: TrainingConfig) -> DetectorNetwork:
        detector = create_detector(model.architecture, len(model.network_classes))
        if isinstance(detector, Dinov2Detector):
            detector.load_backbone(self.model or f"facebook/{model.architecture}")
            model.training.append({"started_from": Path(self.model).name or f"facebook/{model.architecture}"})
        elif self.model:
            tensor_count = transfer(read_checkpoint(Path(self.model)).network, detector)
            model.training.append({"started_from": Path(self.model).name, "tensors": tensor_count})
        elif config.freeze or config.freeze_backbone:
            raise InputError("--freeze would leave a new network's early layers random: start from a --model")
        return detector


@torch.no_grad()
def _replace_classes(
    source: DetectorNetwork, source_classes: ClassList, classes: ClassList, architecture: str
) -> DetectorNetwork:
    """Return a copy of `source` that scores `classes`. Each score starts as that of the same name, or else label."""
    detector = create_detector(architecture, len(classes.labels))
    transfer(source, detector)
    source_names = source_classes.names or source_classes.labels
    for source_branch, branch in zip(source.model[-1].cv3, detector.model[-1].cv3, strict=True):
        for index, (name, label) in enumerate(zip(classes.names or classes.labels, classes.labels, strict=True)):
            if label in source_classes.labels and source_branch[-1].in_channels == branch[-1].in_channels:
                source_index = source_names.index(name) if name in source_names else source_classes.labels.index(label)
                branch[-1].weight[index] = source_branch[-1].weight[source_index]
                branch[-1].bias[index] = source_branch[-1].bias[source_index]
    return detector
