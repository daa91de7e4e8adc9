"""Small datasets and settings for the training tests."""

import cv2
import numpy as np

from uw_debris_perception.datasets.dataset import Dataset, LabeledImage
from uw_debris_perception.training.config import TrainingConfig

TINY_CONFIG = TrainingConfig(images=8, batch=2, size=64, optimiser="adam")


def create_fileless_dataset(videos, classes=(), **fields):
    """One image for each name in `videos`, each with objects of `classes`."""
    return Dataset("set", [LabeledImage(None, None, np.array(classes, int), video) for video in videos], **fields)


def write_rectangle_image(path, normalized_box):
    """A white non-biodegradable rectangle on black."""
    image = np.zeros((120, 200, 3), np.uint8)
    left, top, right, bottom = np.multiply(normalized_box, (200, 120, 200, 120)).round().astype(int)
    image[top:bottom, left:right] = 255
    cv2.imwrite(str(path), image)
    return LabeledImage(path, np.array([normalized_box]), np.array([1]), path.stem, ("bottle",))


def create_batch(datasets, config=TINY_CONFIG, indices=(0, 1)):
    from uw_debris_perception.training.classes import ClassList
    from uw_debris_perception.training.dataset import SampleKey, TrainingDataset
    from uw_debris_perception.training.loader import collate_samples

    dataset = TrainingDataset(datasets, config, ClassList())
    return collate_samples([dataset[SampleKey(index, config.size)] for index in indices])
