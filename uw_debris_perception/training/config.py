"""The settings of a training run. The field names are the options of `uw-debris train`, and keys of `model.json`."""

import math
import random
from enum import StrEnum
from typing import Self

from pydantic import Field

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.resizing import STRIDE
from uw_debris_perception.core.settings import Settings

DEFAULT_INPUT_SIZE = 320
MAX_SMALL_DATASET_SIZE = 300
_MIN_INPUT_SIZE = 64


class Part(StrEnum):
    """The networks to train."""

    DETECTOR = "detector"
    ENHANCER = "enhancer"
    BOTH = "both"


class OptimizerName(StrEnum):
    """The optimizer of the convolution kernels. All other parameters use Adam."""

    MUON = "muon"
    ADAM = "adam"


class Decay(StrEnum):
    """The learning rate schedule after the warmup."""

    LINEAR = "linear"
    COSINE = "cosine"


class TrainingConfig(Settings):
    """The hyperparameters of one run."""

    part: Part = Field(
        default=Part.DETECTOR,
        description="What to train: the detector, the enhancer in front of the frozen detector, or both jointly.",
    )
    images: int = Field(default=20_000, ge=1, le=10**9, description="The number of augmented images to train on.")
    epochs: int = Field(default=0, ge=0, le=10**5, description="Set --images to this multiple of the input images.")
    patience: int = Field(
        default=0,
        ge=0,
        le=10**5,
        description="Keep the epoch with the best validation mAP50-95, and stop after this many worse ones.",
    )
    size: int = Field(
        default=0,
        ge=0,
        le=1280,
        description=f"The model's input size in pixels. 0 keeps that of --model, or is {DEFAULT_INPUT_SIZE}.",
    )
    min_size: int = Field(
        default=0, ge=0, le=1280, description="Multi-scale training: the smallest size of a batch. 0 means --size."
    )
    max_size: int = Field(
        default=0, ge=0, le=1280, description="Multi-scale training: the largest size of a batch. 0 means --size."
    )
    small_share: float = Field(
        default=0.0, ge=0.0, le=1.0, description="The initial fraction of the run that uses two thirds of the size."
    )
    batch: int = Field(default=32, ge=2, le=1024, description="The batch size, summed over all devices.")
    rate: float = Field(default=0.0005, ge=0.0, le=1.0, description="The peak learning rate. Use 0.002 from scratch.")
    optimiser: OptimizerName = Field(
        default=OptimizerName.MUON, description="Muon on the convolutions, or Adam on all parameters."
    )
    decay: Decay = Field(default=Decay.LINEAR, description="The learning rate schedule.")
    focal: bool = Field(default=False, description="Use the class-balanced focal loss of IFEM's paper.")
    all_classes: bool = Field(default=False, description="Let the model report life and vehicle parts too.")
    keep_classes: bool = Field(
        default=False, description="Learn the datasets' own classes, such as bottle, and report them as class_name."
    )
    freeze: bool = Field(default=False, description="Freeze the detector's backbone up to P3, which trains faster.")
    freeze_backbone: bool = Field(default=False, description="Freeze the whole backbone, which also forgets less.")
    retention: float = Field(
        default=1.0,
        ge=0.0,
        le=100.0,
        description="The weight of the loss that holds a fine-tuned model to its original outputs. 0 disables it.",
    )
    original_share: float = Field(
        default=0.0, ge=0.0, le=1.0, description="With --retention, the weight of the original in the saved detector."
    )
    by_video: bool = Field(
        default=False, description="Sample less from datasets of long videos, and more from datasets of photos."
    )
    turbid_share: float = Field(
        default=0.15, ge=0.0, le=1.0, description="The probability that an image gets simulated water."
    )
    paste_share: float = Field(
        default=0.0, ge=0.0, le=1.0, description="The probability that an image gets objects pasted in from others."
    )
    unlabeled_share: float = Field(
        default=0.3, ge=0.0, le=0.9, description="The fraction of samples from unlabeled images, if there are any."
    )
    teacher: str = Field(
        default="",
        description="A model to distill: a built-in name or model directory, or a DINOv2 hub name or directory.",
    )
    seed: int = Field(default=0, ge=0, le=2**31 - 1, description="The seed of the initial weights and augmentation.")

    def resolve(self, image_count: int, input_size: int) -> Self:
        """Return a copy with `images` and `size` determined.

        Args:
            image_count: The number of images in one epoch.
            input_size: The model's input size in pixels.

        Raises:
            InputError: A size is too small, or `size` is not between `min_size` and `max_size`.
        """
        size = self.size or input_size
        if not _MIN_INPUT_SIZE <= (self.min_size or size) <= size <= (self.max_size or size):
            raise InputError(f"expected {_MIN_INPUT_SIZE} <= --min-size <= --size <= --max-size, with --size {size}")
        return self.replace(images=self.epochs * image_count or self.images, size=size)

    def select_input_size(self, images_seen: int) -> int:
        """Return the input size of the batch that starts at `images_seen`. It is log-uniform over the size range."""
        size = self.size
        if self.min_size or self.max_size:
            bounds = math.log(self.min_size or size), math.log(self.max_size or size)
            exponent = random.Random(f"{self.seed}/{images_seen}").uniform(*bounds)
            size = round(math.exp(exponent) / STRIDE) * STRIDE
        return size * 2 // 3 if images_seen < self.small_share * self.images else size


# The defaults for fine-tuning on at most MAX_SMALL_DATASET_SIZE labeled images, which the general ones would overfit.
SMALL_DATASET_DEFAULTS = TrainingConfig(
    images=1200,
    batch=4,
    rate=0.0001,
    optimiser=OptimizerName.ADAM,
    freeze_backbone=True,
    retention=4.0,
    original_share=0.3,
)
