"""Splits labeled images by video, because the frames of one video are too similar to validate each other."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.datasets.dataset import Dataset, get_images
from uw_debris_perception.training.sampling import is_labeled


class DatasetSplit(NamedTuple):
    """Two groups of datasets that share no video."""

    training: list[Dataset]
    held_out: list[Dataset]


def count_video_frames(datasets: Sequence[Dataset]) -> Counter[str]:
    """Return the number of labeled images of each video or photo."""
    return Counter(image.video for image in get_images(list(filter(is_labeled, datasets))))


def split_by_video(datasets: Sequence[Dataset], fold_index: int, fold_count: int) -> DatasetSplit:
    """Partition the labeled videos into `fold_count` folds of similar size, and hold out one.

    Raises:
        InputError: There are fewer videos than folds.
    """
    frame_counts = count_video_frames(datasets)
    if len(frame_counts) < fold_count:
        raise InputError(
            f"splitting by video needs {fold_count} videos or photos, and there are only {len(frame_counts)}"
        )
    fold_sizes = [0] * fold_count
    held_out_videos = set()
    for video, frame_count in frame_counts.most_common():
        smallest_index = fold_sizes.index(min(fold_sizes))
        fold_sizes[smallest_index] += frame_count
        if smallest_index == fold_index:
            held_out_videos.add(video)
    training_videos = {image.video for image in get_images(datasets)} - held_out_videos
    held_out = _select_videos(list(filter(is_labeled, datasets)), held_out_videos)
    return DatasetSplit(_select_videos(datasets, training_videos), held_out)


def _select_videos(datasets: Sequence[Dataset], videos: set[str]) -> list[Dataset]:
    subsets = (replace(each, images=[image for image in each.images if image.video in videos]) for each in datasets)
    return [subset for subset in subsets if subset.images]
