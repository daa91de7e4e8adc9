import shutil

import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.training.inputs import EMPTY_CLASS_MASK, InputLoader


@pytest.fixture
def loader(tmp_path_factory):
    return InputLoader(tmp_path_factory.mktemp("extracted"))


def test_a_bag_gives_one_unlabeled_frame_per_second(loader, dive_bag):
    dataset = loader.load_training_dataset(dive_bag)
    assert (dataset.name, dataset.class_mask) == ("dive", EMPTY_CLASS_MASK)
    assert (len(dataset.images), len({image.video for image in dataset.images})) == (8, 1)
    assert loader.load_validation_datasets([dive_bag], [dataset]) == []


def test_a_directory_without_label_files_gives_its_readable_images(loader, dataset_directory, tmp_path):
    directory = shutil.copytree(dataset_directory / "train/images", tmp_path / "photos")
    (directory / "broken.jpg").write_bytes(b"no image")
    dataset = loader.load_training_dataset(directory)
    assert (len(dataset.images), dataset.class_mask) == (8, EMPTY_CLASS_MASK)
    assert "broken.jpg" in loader.warnings[0]


def test_labels_without_a_class_list_are_an_error_and_not_ignored(loader, dataset_directory):
    with pytest.raises(InputError, match=r"no data\.yaml"):
        loader.load_training_dataset(dataset_directory / "train")
