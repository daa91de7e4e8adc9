"""An unbounded, reproducible sequence of augmented training samples."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from numpy.typing import ArrayLike, NDArray
from torch.utils import data

from uw_debris_perception.core.detections import TRAINED_CLASSES
from uw_debris_perception.core.frame import ImageArray
from uw_debris_perception.core.resizing import compute_input_shape
from uw_debris_perception.datasets.dataset import Dataset, get_images
from uw_debris_perception.io.images import read_image
from uw_debris_perception.simulation.water import Water
from uw_debris_perception.training.augmentation import (
    MAX_ZOOM,
    crop_randomly,
    degrade_sensor,
    jitter_colors,
    limit_image_size,
)
from uw_debris_perception.training.classes import ClassList
from uw_debris_perception.training.config import Part, TrainingConfig
from uw_debris_perception.training.cutouts import Cutouts
from uw_debris_perception.training.sampling import compute_sampling_weights

CELL_SIZE = 16  # In pixels: the stride of the detector's middle feature map.
_ASPECT_RATIO = (3, 2)  # Like a camera's frames. A square would spend a third of the computation on padding.
_STUDENT_BLUR_PROBABILITY = 0.3


class SampleKey(NamedTuple):
    """Identifies a sample. `input_size` is the length of its longer side in pixels."""

    sample_index: int
    input_size: int


class Sample(NamedTuple):
    """One augmented image, on a grid of cells of `CELL_SIZE` pixels.

    Attributes:
        image: The BGR input of the network in training.
        clean_image: The same view without simulated water and sensor degradation.
        targets: Shape (N, 5): the network's class index, then left, top, right and bottom in pixels.
        class_mask: Shape (rows, columns, len(TRAINED_CLASSES)): whether the cell's dataset labels that class.
        source_points: Shape (rows, columns, 3): the index of the cell's source image, and the normalized x and y in
            it. -1 for padding and pasted objects.
        is_clear: Whether no part has simulated water.
    """

    image: ImageArray
    clean_image: ImageArray
    targets: NDArray[np.float64]
    class_mask: NDArray[np.bool_]
    source_points: NDArray[np.float32]
    is_clear: bool


class TrainingDataset(data.Dataset[Sample]):
    """A sample depends only on its key and the seed, so a resumed run sees the samples of an uninterrupted one.

    Args:
        datasets: The source images.
        config: The resolved settings.
        classes: The network's classes.
        process_count: The number of processes that share the machine's memory for their image caches.
    """

    def __init__(
        self, datasets: Sequence[Dataset], config: TrainingConfig, classes: ClassList, process_count: int = 1
    ) -> None:
        self._config = config
        self._images = get_images(datasets)
        self._datasets = [dataset for dataset in datasets for _ in dataset.images]
        self._class_indices = [classes.get_indices(image) for image in self._images]
        weights = compute_sampling_weights(datasets, config)
        self._cumulative_weights = weights.cumsum()
        self._cutouts = Cutouts(self._images, weights, classes) if config.paste_share else None
        # The enhancer estimates the water from the whole image, which mosaics and padding would distort.
        self._uses_whole_scenes = config.part == Part.ENHANCER
        self._max_side = round(MAX_ZOOM * max(config.size, config.max_size))
        cache_bytes = psutil.virtual_memory().available // (3 * process_count)
        self._cache_capacity = cache_bytes // (2 * self._max_side**2)
        self._read_cached = lru_cache(self._cache_capacity)(self._read_image)

    def prepare_for_fork(self, worker_count: int) -> None:
        """Decode all images once for the workers to share, or divide the cache among them if they do not fit."""
        if len(self._images) > self._cache_capacity:
            self._read_cached = lru_cache(self._cache_capacity // worker_count)(self._read_image)
        else:
            with ThreadPoolExecutor() as pool:
                list(pool.map(self._read_cached, [image.path for image in self._images]))

    def __getitem__(self, key: SampleKey) -> Sample:
        rng = np.random.default_rng([self._config.seed, key.sample_index])
        width, height = compute_input_shape(_ASPECT_RATIO, key.input_size)
        tiles = [(0, 0, width, height)]
        if not self._uses_whole_scenes and rng.random() < 0.5:
            x, y = (rng.uniform(0.3, 0.7, 2) * (width, height)).astype(int).tolist()
            tiles = [(0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height)]
        centers = np.dstack(np.meshgrid(*(np.arange(CELL_SIZE / 2, side, CELL_SIZE) for side in (width, height))))
        image, clean_image = np.empty((2, height, width, 3), np.uint8)
        class_mask = np.empty((*centers.shape[:2], len(TRAINED_CLASSES)), bool)
        source_points = np.empty((*centers.shape[:2], 3), np.float32)
        targets = []
        is_clear = True
        for left, top, right, bottom in tiles:
            in_tile = _is_inside(centers, (left, top, right, bottom))
            tile_size = np.array([right - left, bottom - top])
            tile = self._render_tile(tile_size, centers[in_tile] - (left, top), key.input_size, len(tiles) > 1, rng)
            image[top:bottom, left:right] = tile.image
            clean_image[top:bottom, left:right] = tile.clean_image
            class_mask[in_tile] = tile.class_mask
            source_points[in_tile] = tile.source_points
            targets.append(tile.targets + np.array([0, left, top, left, top]))
            is_clear &= tile.is_clear
        return Sample(image, clean_image, np.concatenate(targets), class_mask, source_points, is_clear)

    def _render_tile(
        self,
        tile_size: NDArray[np.int64],
        centers: NDArray[np.float64],
        input_size: int,
        in_mosaic: bool,
        rng: np.random.Generator,
    ) -> Sample:
        """Render one random source image. The cell arrays of the result follow `centers`, of shape (cells, 2)."""
        index = min(int(self._cumulative_weights.searchsorted(rng.random())), len(self._images) - 1)
        source = self._images[index]
        crop = crop_randomly(
            self._read_cached(source.path),
            source.boxes,
            tile_size,
            input_size,
            rng,
            in_mosaic=in_mosaic,
            allow_padding=not self._uses_whole_scenes,
        )
        class_indices = self._class_indices[index]
        targets = np.column_stack([class_indices, crop.boxes])[crop.is_visible & (class_indices >= 0)]
        points = centers @ crop.to_source[:, :2].T + crop.to_source[:, 2]
        shows_source = _is_inside(points, (0, 0, 1, 1))
        if self._cutouts and rng.random() < self._config.paste_share:
            labeled_count = len(targets)
            for _ in range(rng.integers(1, 4)):
                targets = self._cutouts.paste_object(crop.image, targets, rng)
            for box in targets[labeled_count:, 1:]:
                shows_source &= ~_is_inside(centers, box)
        source_points = np.where(shows_source[:, None], np.insert(points, 0, index, axis=1), -1)

        dataset = self._datasets[index]
        image = clean_image = jitter_colors(crop.image, rng)
        probability = self._config.turbid_share if dataset.water_probability is None else dataset.water_probability
        if has_water := rng.random() < probability:
            image = Water.random_sea(rng).apply(image, rng.uniform(0.2, 1.8 if self._uses_whole_scenes else 1.0), rng)
        image = degrade_sensor(image, _STUDENT_BLUR_PROBABILITY if self._config.teacher else 0, rng)
        return Sample(image, clean_image, targets, np.array(dataset.class_mask), source_points, not has_water)

    def _read_image(self, path: Path) -> ImageArray:
        return limit_image_size(read_image(path), self._max_side)


def _is_inside(points: NDArray[np.float64], box: ArrayLike) -> NDArray[np.bool_]:
    top_left, bottom_right = np.reshape(box, (2, 2))
    return ((points >= top_left) & (points < bottom_right)).all(-1)
