"""Collates samples into batches, in worker processes if the network runs on a GPU."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader
from ultralytics.utils.ops import xyxy2xywhn

from uw_debris_perception.training.config import TrainingConfig
from uw_debris_perception.training.dataset import Sample, SampleKey, TrainingDataset
from uw_debris_perception.training.distributed import get_rank, get_world_size

_MAX_WORKER_COUNT = 16


class Batch(NamedTuple):
    """The stacked fields of `Sample`.

    `targets` has shape (objects, 6): the index in the batch, the class index, and the normalized center and size.
    """

    images: Tensor
    clean_images: Tensor
    targets: Tensor
    class_mask: Tensor
    source_points: Tensor
    is_clear: Tensor

    def to(self, device: torch.device) -> Self:
        """Return the batch on `device`."""
        return type(self)(*(tensor.to(device, non_blocking=True) for tensor in self))


def collate_samples(samples: Sequence[Sample]) -> Batch:
    """Stack samples of one size. The images stay BGR bytes."""
    images, clean_images, targets, *other_fields = zip(*samples, strict=True)
    height, width, _ = images[0].shape
    rows = np.concatenate([np.insert(each, 0, index, axis=1) for index, each in enumerate(targets)], dtype=np.float32)
    rows[:, 2:] = xyxy2xywhn(rows[:, 2:], width, height)
    return Batch(*(torch.from_numpy(np.asarray(field)) for field in (images, clean_images, rows, *other_fields)))


def load_batches(
    dataset: TrainingDataset, config: TrainingConfig, images_seen: int, device: torch.device
) -> Iterator[Batch]:
    """Yield this process's part of each batch from `images_seen` to `config.images`."""
    rank = get_rank()
    world_size = get_world_size()
    keys = (
        [
            SampleKey(index, config.select_input_size(start))
            for index in range(start + rank, start + config.batch, world_size)
        ]
        for start in range(images_seen, config.images, config.batch)
    )
    # On a CPU, workers would only take cores from the network.
    worker_count = min(len(os.sched_getaffinity(0)) // world_size, _MAX_WORKER_COUNT) if device.type == "cuda" else 0
    if worker_count:
        dataset.prepare_for_fork(worker_count)
    yield from DataLoader(
        dataset,
        batch_sampler=keys,
        collate_fn=collate_samples,
        num_workers=worker_count,
        multiprocessing_context="fork" if worker_count else None,  # Shares the decoded images.
        pin_memory=bool(worker_count),
    )
