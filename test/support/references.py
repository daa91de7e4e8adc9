"""The torch networks behind the Detector's interface, with Ultralytics' own box decoding."""

import pytest

from uw_debris_perception.core.detections import compute_iou_matrix
from uw_debris_perception.core.resizing import resize_image
from uw_debris_perception.perception.detector import Detector
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.runtimes.model import Model


def create_torch_detector(model="", enhance=False):
    """With `enhance`, IFEM's float output goes directly into the detector."""
    torch = pytest.importorskip("torch")
    from uw_debris_perception.networks.graphs import normalize_images
    from uw_debris_perception.runtimes.weights import load_detector, load_enhancer

    opened_model = Model.open(model)
    network = torch.nn.Sequential(*([load_enhancer(opened_model)] if enhance else []), load_detector(opened_model))

    def run_network(image, shape, min_score=0.0):
        with torch.no_grad():
            rows = network(normalize_images(torch.tensor(resize_image(image, shape)[None])))[0][0].T
        centers = rows[:, :2]
        half_sizes = rows[:, 2:4] / 2
        scores = rows[:, 4 : 4 + len(opened_model.output_classes)]
        return torch.cat([centers - half_sizes, centers + half_sizes], 1).numpy(), scores.numpy()

    return Detector(DetectorSettings(model=str(model)), run_network)


def assert_same_objects(first, second, score_tolerance=0.1):
    """Each one's confident boxes are in the other too, at the same position and with the same label."""
    for detections, other in ((first, second), (second, first)):
        confident = detections[detections.scores > 0.55]
        iou_matrix = compute_iou_matrix(confident.boxes, other.boxes)
        assert len(confident)
        assert iou_matrix.max(1).min() > 0.9
        assert (other.classes[iou_matrix.argmax(1)] == confident.classes).all()
        assert abs(other.scores[iou_matrix.argmax(1)] - confident.scores).max() < score_tolerance
