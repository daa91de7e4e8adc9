"""Unlabeled images on which a fine-tuned model is held to its original outputs.

The original training images cannot be distributed, and a user's frames show only the new site. Simulated dives
activate the features of other sites: sea beds, litter, and the colors of deep water.
"""

from pathlib import Path

import numpy as np

from uw_debris_perception.datasets.dataset import Dataset, LabeledImage
from uw_debris_perception.io.images import encode_jpeg
from uw_debris_perception.simulation.dive import Dive
from uw_debris_perception.simulation.settings import LAP_SECONDS, DiveSettings
from uw_debris_perception.training.inputs import EMPTY_CLASS_MASK

_FIRST_SEED = 9000
_IMAGES_PER_DIVE = 12
_MAX_IMAGE_COUNT = 96
_IMAGE_WIDTH = 512
_WATER_PROBABILITY = 0.5


def generate_replay_dataset(directory: Path, sample_count: int) -> Dataset:
    """Render simulated frames into `directory`, which is created: enough for a run of `sample_count` samples."""
    directory.mkdir()
    images = []
    for index in range(min(sample_count, _MAX_IMAGE_COUNT)):
        dive_index, frame_index = divmod(index, _IMAGES_PER_DIVE)
        if frame_index == 0:
            settings = DiveSettings(seed=_FIRST_SEED + dive_index, width=_IMAGE_WIDTH, items=30)
            dive = Dive(settings.replace(turbidity=np.random.default_rng(dive_index).uniform(0, 0.6)))
        path = directory / f"{index}.jpg"
        path.write_bytes(encode_jpeg(dive.render_image(frame_index * LAP_SECONDS / _IMAGES_PER_DIVE)))
        images.append(LabeledImage.from_annotations(path, [], str(path)))
    return Dataset("replay", images, EMPTY_CLASS_MASK, water_probability=_WATER_PROBABILITY)
