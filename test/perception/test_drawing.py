import numpy as np

from uw_debris_perception.core.detections import Detections
from uw_debris_perception.perception.drawing import LABEL_COLORS, draw_detections


def test_a_neighbours_caption_hides_no_text():
    white = np.full((360, 640, 3), 255, np.uint8)
    found = Detections.from_arrays(
        np.array([[100.0, 100, 150, 200], [160, 103, 220, 200]]), np.array([0.9, 0.8]), np.ones(2)
    )

    def ink(detections):
        return (draw_detections(white, detections).max(2) < 128).sum()

    assert ink(found) == ink(found[found.scores > 0.85]) + ink(found[found.scores < 0.85]) > 0


def test_the_better_outline_lies_on_top():
    found = Detections.from_arrays(np.array([[100.0, 100, 300, 300]] * 2), np.array([0.9, 0.8]), np.array([0, 1]))
    assert tuple(draw_detections(np.zeros((360, 640, 3), np.uint8), found)[200, 100]) == LABEL_COLORS["biodegradable"]
