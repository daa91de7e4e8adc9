import cv2
import numpy as np
import pytest

from uw_debris_perception.perception.detector import Detector
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.perception.tiling import compute_tiles


def find_white_regions(image, shape, min_score):
    """A runtime that finds the white regions that are at least 6 pixels wide at the network's size."""
    is_white = cv2.resize(image, shape, interpolation=cv2.INTER_AREA)[..., 0] > 127
    rectangles = cv2.connectedComponentsWithStats(is_white.astype(np.uint8))[2][1:, :4]
    rectangles = rectangles[rectangles[:, 2] >= 6]
    boxes = np.hstack([rectangles[:, :2], rectangles[:, :2] + rectangles[:, 2:]])
    return boxes, np.tile([0.0, 0.9], (len(boxes), 1))


def detect_boxes(boxes, tile_count):
    image = np.zeros((1080, 1920, 3), np.uint8)
    for left, top, right, bottom in boxes:
        image[top:bottom, left:right] = 255
    detector = Detector(DetectorSettings(input_size=288, tiles=tile_count), find_white_regions)
    return np.array(sorted(detector(image).boxes.tolist()))


def test_tiles_overlap_and_cover_the_image():
    assert compute_tiles((1800, 900), 2) == [
        (0, 0, 1000, 500),
        (800, 0, 1800, 500),
        (0, 400, 1000, 900),
        (800, 400, 1800, 900),
    ]
    assert set(compute_tiles((1, 1), 3)) == {(0, 0, 1, 1)}


def test_a_tile_contributes_only_small_boxes():
    def find_boxes_in_tiles(image, shape, min_score):
        boxes = np.array([[10, 10, 40, 40], [100, 10, 250, 150]])[: 2 * (image.shape[1] < 1800)]
        return boxes, np.tile([0.0, 0.9], (len(boxes), 1))

    detector = Detector(DetectorSettings(input_size=288, tiles=2), find_boxes_in_tiles)
    boxes = detector(np.zeros((1000, 1800, 3), np.uint8)).boxes
    assert boxes[:, 2] - boxes[:, 0] == pytest.approx([30 * 1000 / 288] * 4)


@pytest.mark.parametrize("tile_count", [2, 3])
def test_small_objects_appear_and_an_object_across_tiles_keeps_one_box(tile_count):
    # In a corner, across several tiles, and inside the overlap of two tiles.
    boxes = [(0, 0, 28, 28), (300, 300, 1500, 800), (940, 100, 968, 128), (1892, 1052, 1920, 1080)]
    assert detect_boxes(boxes, 1) == pytest.approx(np.array([boxes[1]]), abs=7)
    assert detect_boxes(boxes, tile_count) == pytest.approx(np.array(boxes), abs=7)
