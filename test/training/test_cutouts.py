import cv2
import numpy as np
import pytest

from uw_debris_perception.datasets.dataset import LabeledImage
from uw_debris_perception.training.classes import ClassList
from uw_debris_perception.training.cutouts import Cutouts, segment_object

BOX = np.array([0.25, 0.3, 0.75, 0.7])
NO_TARGETS = np.zeros((0, 5))


def draw_ellipse():
    image = np.random.default_rng(0).integers(20, 60, (150, 200, 3), np.uint8)
    return cv2.ellipse(image, (100, 75), (49, 29), 0, 0, 360, (230, 230, 230), -1)


def create_cutouts(directory, class_indices, box=BOX):
    cv2.imwrite(str(directory / "a.png"), draw_ellipse())
    images = [LabeledImage(directory / "a.png", box[None], np.array([index]), "a") for index in class_indices]
    return Cutouts(images, np.ones(len(images)), ClassList())


def test_the_segment_follows_the_object_and_not_its_box():
    assert segment_object(draw_ellipse(), BOX)[..., 3].mean() / 255 == pytest.approx(np.pi / 4, abs=0.03)
    assert segment_object(draw_ellipse(), np.array([0.05, 0.05, 0.95, 0.95])) is None


def test_a_pasted_box_fits_its_object_and_a_rare_class_is_pasted_as_often(tmp_path):
    cutouts = create_cutouts(tmp_path, [0, 1, 1, 1, 1, 1])
    class_indices = []
    for seed in range(100):
        image = np.full((128, 192, 3), 30, np.uint8)
        ((class_index, *box),) = cutouts.paste_object(image, NO_TARGETS, np.random.default_rng(seed))
        left, top, width, height = cv2.boundingRect((image[..., 0] > 40).astype(np.uint8))
        assert box == pytest.approx([left, top, left + width, top + height], abs=1)
        class_indices.append(class_index)
    assert np.mean(class_indices) == pytest.approx(0.5, abs=0.15)


def test_labeled_objects_are_not_occluded(tmp_path):
    cutouts = create_cutouts(tmp_path, [1])
    for seed in range(50):
        image = np.zeros((128, 192, 3), np.uint8)
        cutouts.paste_object(image, np.array([[0.0, 90, 58, 102, 70]]), np.random.default_rng(seed))
        assert (image[58:70, 90:102] > 0).mean() <= 0.25


def test_truncated_objects_are_not_pasted(tmp_path):
    image = np.zeros((128, 192, 3), np.uint8)
    cutouts = create_cutouts(tmp_path, [1], np.array([0, 0.3, 0.75, 0.7]))
    assert len(cutouts.paste_object(image, NO_TARGETS, None)) == 0
    assert not image.any()
