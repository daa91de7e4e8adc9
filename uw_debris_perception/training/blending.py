"""Interpolates between the weights of a fine-tuned detector and those of its original."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import nn

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import create_directory_atomically
from uw_debris_perception.datasets.dataset import Dataset, get_image_paths
from uw_debris_perception.networks.detector_network import DetectorNetwork
from uw_debris_perception.networks.graphs import normalize_images
from uw_debris_perception.runtimes.model import Model
from uw_debris_perception.runtimes.weights import load_detector, save_weights
from uw_debris_perception.training.classes import ClassList
from uw_debris_perception.training.config import Part, TrainingConfig
from uw_debris_perception.training.dataset import TrainingDataset
from uw_debris_perception.training.export import export_model
from uw_debris_perception.training.loader import load_batches

_CALIBRATION_IMAGE_COUNT = 512


def blend_models(
    tuned: Model, original: Model, original_weight: float, datasets: Sequence[Dataset], output_directory: Path
) -> None:
    """Create a model directory like `tuned`, whose detector is a weighted mean of the two.

    Args:
        tuned: The fine-tuned model.
        original: The model that it started from.
        original_weight: The weight of `original`, from 0 to 1.
        datasets: The images on which int8, and batch normalization if the two differ in it, are calibrated.
        output_directory: The directory to create.

    Raises:
        InputError: `tuned` was not fine-tuned from `original`, or has other classes.
    """
    _validate_ancestry(tuned, original)
    detector = load_detector(tuned).requires_grad_(False)
    original_detector = load_detector(original).requires_grad_(False)
    for parameter, original_parameter in zip(detector.parameters(), original_detector.parameters(), strict=True):
        parameter.lerp_(original_parameter, original_weight)
    if not all(map(torch.equal, detector.buffers(), original_detector.buffers())):
        _recalibrate_batch_norm(detector, tuned, datasets)
    with create_directory_atomically(output_directory) as directory:
        directory.mkdir()
        record = {"blended_with": {"first_records": len(original.training), "share": original_weight}}
        model = replace(tuned, directory=directory, training=[*tuned.training, record])
        model.save()
        save_weights(detector, model.get_weights_path("detector"))
        if tuned.get_weights_path("enhancer").exists():
            shutil.copyfile(tuned.get_weights_path("enhancer"), model.get_weights_path("enhancer"))
        export_model(model, get_image_paths(datasets))


def _validate_ancestry(tuned: Model, original: Model) -> None:
    """Independently trained networks order their channels differently, so their mean would be meaningless."""
    record_count = len(original.training)
    parts = {record["recipe"]["part"] for record in tuned.training[record_count:] if "recipe" in record}
    if not record_count or tuned.training[:record_count] != original.training or parts != {Part.DETECTOR}:
        raise InputError(f"{tuned.description} was not fine-tuned from {original.description} with --part detector")
    if ClassList.from_model(tuned) != ClassList.from_model(original):
        raise InputError(f"{tuned.description} has other classes than {original.description}")


def _recalibrate_batch_norm(detector: DetectorNetwork, model: Model, datasets: Sequence[Dataset]) -> None:
    for layer in detector.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.reset_running_stats()
            layer.momentum = None  # A cumulative average.
    detector.to(memory_format=torch.channels_last).train()
    config = TrainingConfig(images=_CALIBRATION_IMAGE_COUNT, size=model.input_size)
    for batch in load_batches(TrainingDataset(datasets, config, ClassList()), config, 0, torch.device("cpu")):
        detector.forward_raw(normalize_images(batch.images))
