from dataclasses import replace

import numpy as np
import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.datasets.dataset import Dataset

from support.training import TINY_CONFIG, write_rectangle_image

torch = pytest.importorskip("torch")

from uw_debris_perception.training.classes import ClassList
from uw_debris_perception.training.dataset import SampleKey, TrainingDataset
from uw_debris_perception.training.loader import load_batches

CONFIG = TINY_CONFIG.replace(size=256, turbid_share=0)
BOXES = [(0.55, 0.1, 0.95, 0.6), (0.05, 0.5, 0.35, 0.95)]


@pytest.fixture
def images(tmp_path):
    return [write_rectangle_image(tmp_path / f"{index}.png", box) for index, box in enumerate(BOXES)]


def generate_samples(datasets, config=CONFIG):
    dataset = TrainingDataset(datasets, config, ClassList())
    return [dataset[SampleKey(index, config.size)] for index in range(60)]


def test_augmented_boxes_stay_on_their_objects(images):
    box_count = 0
    for sample in generate_samples([Dataset("set", images)]):
        for left, top, right, bottom in sample.targets[:, 1:].round().astype(int):
            assert sample.image[top + 1 : bottom - 1, left + 1 : right - 1].min(initial=255) > 125
            box_count += 1
    assert box_count > 60


def test_source_points_match_the_pixels_and_exclude_pasted_objects(images):
    cell_count = 0
    for sample in generate_samples([Dataset("set", images)], CONFIG.replace(paste_share=0.5)):
        mask = sample.source_points[..., 0] >= 0
        brightnesses = sample.image[8::16, 8::16].mean(-1)[mask]
        for brightness, (index, x, y) in zip(brightnesses, sample.source_points[mask], strict=True):
            left, top, right, bottom = BOXES[int(index)]
            signed_distance = min(x - left, y - top, right - x, bottom - y)
            if abs(signed_distance) > 0.02 and min(x, y, 1 - x, 1 - y) > 0.02:
                assert brightness > 125 if signed_distance > 0 else brightness < 10
                cell_count += 1
    assert cell_count > 4000


def test_each_cell_of_a_mosaic_has_the_class_mask_of_its_dataset(images):
    masks = np.array([[False, True, False, True], [True, True, True, False]])
    samples = generate_samples(
        [Dataset("set", [image], tuple(mask)) for image, mask in zip(images, masks, strict=True)]
    )
    for sample in samples:
        indices = sample.source_points[..., 0].astype(int)
        assert np.array_equal(sample.class_mask[indices >= 0], masks[indices[indices >= 0]])
    assert sum(len(np.unique(sample.class_mask[..., 0])) == 2 for sample in samples) > 15


def test_water_follows_the_dataset_and_spares_the_clean_view(images):
    dataset = Dataset("set", images)
    clear_samples = generate_samples([dataset])
    turbid_samples = generate_samples([replace(dataset, water_probability=1)])
    assert all(sample.is_clear and sample.image.min() == 0 for sample in clear_samples)
    assert all(not sample.is_clear and sample.image.mean(-1).min() > 2 for sample in turbid_samples)
    assert all(sample.clean_image.min() == 0 for sample in turbid_samples)


def test_multi_scale_batches_cover_the_range_and_resume_identically(images):
    config = CONFIG.replace(images=80, size=96, min_size=64, max_size=160)
    dataset = TrainingDataset([Dataset("set", images)], config, ClassList())
    batches = list(load_batches(dataset, config, 0, torch.device("cpu")))
    assert {batch.images.shape[2] for batch in batches} == {64, 96, 128, 160}
    assert torch.equal(next(load_batches(dataset, config, 20, torch.device("cpu"))).images, batches[10].images)


@pytest.mark.parametrize("sizes", [{"size": 32}, {"size": 0, "min_size": 320}, {"size": 0, "max_size": 256}])
def test_inconsistent_sizes_are_rejected(sizes):
    with pytest.raises(InputError, match="64 <= --min-size <= --size <= --max-size"):
        CONFIG.replace(**sizes).resolve(10, 288)
