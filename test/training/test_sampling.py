import pytest

from uw_debris_perception.training.config import TrainingConfig
from uw_debris_perception.training.sampling import compute_sampling_weights

from support.training import create_fileless_dataset


def test_a_video_is_weighted_by_the_square_root_of_its_length():
    weights = compute_sampling_weights([create_fileless_dataset("a" * 16 + "b")], TrainingConfig())
    assert weights[-1] == pytest.approx(1 / (4 + 1))


@pytest.mark.parametrize(("by_video", "expected"), [(False, 0.2), (True, 0.5)])
def test_by_video_weights_photos_above_video_frames(by_video, expected):
    datasets = [create_fileless_dataset("a" * 16), create_fileless_dataset("bcde")]
    assert compute_sampling_weights(datasets, TrainingConfig(by_video=by_video))[-4:].sum() == pytest.approx(expected)


def test_datasets_with_a_fraction_divide_their_joint_probability():
    datasets = [create_fileless_dataset("a", fraction=30), create_fileless_dataset("b", fraction=10)]
    weights = compute_sampling_weights([*datasets, create_fileless_dataset("cd")], TrainingConfig())
    assert weights == pytest.approx([0.375, 0.125, 0.25, 0.25])


def test_unlabeled_images_get_their_share_whatever_their_number():
    datasets = [create_fileless_dataset("a"), create_fileless_dataset("bcdef", class_mask=(False,) * 4)]
    assert compute_sampling_weights(datasets, TrainingConfig(unlabeled_share=0.25)) == pytest.approx(
        [0.75, *[0.05] * 5]
    )
