import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.datasets.dataset import get_images
from uw_debris_perception.datasets.discovery import load_dataset, load_validation_datasets
from uw_debris_perception.training.splitting import split_by_video

from support.label_sets import write_yolo
from support.training import create_fileless_dataset


def join_videos(datasets):
    return "".join(image.video for image in get_images(datasets))


def test_each_video_is_held_out_once_and_whole_across_datasets():
    datasets = [create_fileless_dataset("aaaabbbcc"), create_fileless_dataset("adef")]
    splits = [tuple(map(join_videos, split_by_video(datasets, index, 3))) for index in range(3)]
    assert splits == [("bbbccdef", "aaaaa"), ("aaaaccadf", "bbbe"), ("aaaabbbae", "ccdf")]
    with pytest.raises(InputError, match="only 1"):
        split_by_video([create_fileless_dataset("aaaa")], 0, 2)


def test_a_split_keeps_class_masks_and_never_holds_out_unlabeled_images():
    mask = (False, True, False, False)
    datasets = [create_fileless_dataset("ab", class_mask=mask), create_fileless_dataset("xxx", class_mask=(False,) * 4)]
    training, held_out = split_by_video(datasets, 0, 2)
    assert (join_videos(training), join_videos(held_out)) == ("bxxx", "a")
    assert training[0].class_mask == held_out[0].class_mask == mask


@pytest.mark.parametrize("val_line", ["", "val: train/images\n"])
def test_training_images_are_never_used_for_validation(tmp_path, val_line):
    write_yolo(tmp_path, f"train: train/images\n{val_line}names: [paper, plastic]\n", split="train")
    assert load_validation_datasets([tmp_path], [load_dataset(tmp_path, "train", ClassTable())], ClassTable()) == []
