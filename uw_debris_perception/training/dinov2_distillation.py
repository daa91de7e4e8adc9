"""Distills the features of a pretrained DINOv2 into the detector's feature pyramid."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import psutil
import torch
from torch import Tensor, nn
from torch.nn import functional

from uw_debris_perception.core.resizing import resize_image
from uw_debris_perception.io.images import read_image
from uw_debris_perception.networks.detector_network import DetectorNetwork
from uw_debris_perception.networks.dinov2 import create_input_normalization, load_dinov2
from uw_debris_perception.networks.graphs import normalize_images
from uw_debris_perception.training.distributed import get_world_size

_GAIN = 6.0  # Relative to the detection loss, which ends near 3 per image.
_COLUMN_COUNT = 24
_ROW_COUNT = 18
_MEAN_IMAGE_COUNT = 128


class Dinov2Features:
    """The patch features of unaugmented images. They are cached, because computing them costs as much as training.

    Args:
        name: A model on the Hugging Face hub, or a directory.
        image_paths: The source images.
        device: The device to run the model on.
        dtype: The model's precision.

    Raises:
        InputError: The model cannot be loaded or is no DINOv2.
    """

    def __init__(self, name: str, image_paths: Sequence[Path], device: torch.device, dtype: torch.dtype) -> None:
        self._network = load_dinov2(name).to(device, dtype)
        self.channel_count: int = self._network.config.hidden_size
        self._normalization = create_input_normalization()
        self._image_paths = image_paths
        self._device = device
        cache_bytes = psutil.virtual_memory().available // (3 * get_world_size())
        image_bytes = 2 * self.channel_count * _ROW_COUNT * _COLUMN_COUNT
        self._get_features = lru_cache(cache_bytes // image_bytes)(self._compute_features)
        # The mean over images encodes a patch's position rather than its content.
        paths = image_paths[:: max(1, len(image_paths) // _MEAN_IMAGE_COUNT)]
        self._mean = torch.stack([self._get_features(path) for path in paths]).to(device).mean(0, dtype=torch.float32)

    def sample_features(self, points: Tensor) -> Tensor:
        """Return the (N, channels) features at (N, 3) `points`: an image index, and the normalized x and y."""
        features = points.new_empty(len(points), self.channel_count)
        for index in points[:, 0].unique().int().tolist():
            mask = points[:, 0] == index
            feature_map = self._get_features(self._image_paths[index]).to(self._device) - self._mean
            grid = 2 * points[None, None, mask, 1:] - 1
            sampled = functional.grid_sample(feature_map, grid, padding_mode="border", align_corners=False)
            features[mask] = sampled[0, :, 0].T
        return features

    @torch.no_grad()
    def _compute_features(self, path: Path) -> Tensor:
        patch_size = self._network.config.patch_size
        image = resize_image(read_image(path), (_COLUMN_COUNT * patch_size, _ROW_COUNT * patch_size))
        inputs = self._normalization(normalize_images(torch.tensor(image[None])))
        tokens = self._network(inputs.to(self._device, self._network.dtype)).last_hidden_state
        patches = tokens[:, -_ROW_COUNT * _COLUMN_COUNT :].unflatten(1, (_ROW_COUNT, _COLUMN_COUNT))
        return patches.permute(0, 3, 1, 2).half().cpu()


class Dinov2FeatureLoss(nn.Module):
    """The cosine distance between a linear projection of the detector's pyramid and the features of `teacher`."""

    def __init__(self, detector: DetectorNetwork, teacher: Dinov2Features) -> None:
        super().__init__()
        self._teacher = teacher
        self.projection = nn.Conv2d(sum(detector.pyramid_channels), teacher.channel_count, 1)

    def forward(self, pyramid: Sequence[Tensor], source_points: Tensor) -> Tensor:
        """Return the loss per image. `source_points` is as in `Batch`."""
        p3, p4, p5 = pyramid
        features = torch.cat([functional.avg_pool2d(p3, 2), p4, functional.interpolate(p5, scale_factor=2)], 1)
        mask = source_points[..., 0] >= 0
        predicted = self.projection(features).permute(0, 2, 3, 1)[mask]
        similarity = functional.cosine_similarity(predicted, self._teacher.sample_features(source_points[mask]))
        return _GAIN * (1 - similarity).sum() / max(1, len(similarity))
