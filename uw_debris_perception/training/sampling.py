"""The probability with which each training image is drawn."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.core.detections import LABELS
from uw_debris_perception.datasets.dataset import Dataset
from uw_debris_perception.training.config import TrainingConfig

_MAX_RARITY_WEIGHT = 3


def is_labeled(dataset: Dataset) -> bool:
    """Return whether `dataset` labels at least one class exhaustively."""
    return any(dataset.class_mask)


def compute_sampling_weights(datasets: Sequence[Dataset], config: TrainingConfig) -> NDArray[np.float64]:
    """Return one probability for each image of `datasets`, in order.

    A dataset's total follows its image count, or with `config.by_video` the sum of its image weights. The unlabeled
    datasets together get `config.unlabeled_share`. Those with a `fraction` then divide their joint total in that ratio.
    """
    image_weights = [_compute_image_weights(dataset) for dataset in datasets]
    totals = np.array([weights.sum() if config.by_video else len(weights) for weights in image_weights], float)
    labeled_mask = np.array([is_labeled(dataset) for dataset in datasets])
    if labeled_mask.any() and not labeled_mask.all():
        totals[labeled_mask] *= (1 - config.unlabeled_share) / totals[labeled_mask].sum()
        totals[~labeled_mask] *= config.unlabeled_share / totals[~labeled_mask].sum()
    fractions = np.array([dataset.fraction or 0 for dataset in datasets])
    if fractions.any():
        totals = np.where(fractions > 0, fractions / fractions.sum() * totals[fractions > 0].sum(), totals)
    scaled = [weights * total / weights.sum() for weights, total in zip(image_weights, totals, strict=True)]
    return np.concatenate(scaled) / totals.sum()


def _compute_image_weights(dataset: Dataset) -> NDArray[np.float64]:
    """Weight the frames of long videos down, and the images of a rare label up."""
    frame_counts = Counter(image.video for image in dataset.images)
    has_label = np.array([[index in image.classes for index in range(len(LABELS))] for image in dataset.images])
    label_counts = has_label.sum(0)
    rarity = np.sqrt(label_counts.max() / label_counts.clip(1)).clip(1, _MAX_RARITY_WEIGHT)
    return (has_label * rarity).max(1).clip(1) / np.sqrt([frame_counts[image.video] for image in dataset.images])
