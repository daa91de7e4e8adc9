import numpy as np
import pytest

from uw_debris_perception.core.detections import compute_iou_matrix
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.resizing import compute_input_shape
from uw_debris_perception.perception.detector import Detector
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.runtimes.model import Model

from support.scenes import contains_box, create_scene


@pytest.fixture(scope="module")
def loaded_detector():
    return Detector(DetectorSettings())


@pytest.fixture
def detector(loaded_detector):
    loaded_detector.settings = DetectorSettings()
    return loaded_detector


def test_boxes_are_right_at_every_shape_and_when_it_changes(detector):
    for size in [(1920, 1080), (640, 480), (360, 640), (333, 333), (3840, 2160), (1000, 560), (1920, 1080)]:
        image, tire_box = create_scene(*size)
        assert contains_box(detector(image), tire_box), size


def test_a_mono_camera_finds_the_same_object(detector):
    image, tire_box = create_scene()
    assert contains_box(detector(image.mean(2, keepdims=True).astype(np.uint8).repeat(3, 2)), tire_box)


def test_one_object_gets_one_box(detector):
    detector.settings = DetectorSettings(confidence=0.001)
    detections = detector(create_scene()[0])
    assert len(detections) > 1
    assert (
        compute_iou_matrix(detections.boxes, detections.boxes) - np.eye(len(detections))
    ).max() <= detector.settings.overlap + 1e-6


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (3, 2000), (2000, 3)])
def test_tiny_and_thin_images_give_boxes_inside_them(detector, shape):
    detector.settings = DetectorSettings(confidence=0.0)
    detections = detector(np.zeros((*shape, 3), np.uint8))
    assert 0 < len(detections) <= 300
    assert (detections.boxes >= 0).all()
    assert (detections.boxes <= shape[::-1] * 2).all()


def test_a_mask_hides_what_lies_mostly_inside_it(detector):
    image, tire_box = create_scene()
    left, top, right, bottom = tire_box / [640, 360, 640, 360]
    center_x = (left + right) / 2
    detector.settings = DetectorSettings(mask=f"{left},{top},{center_x},{bottom}; {center_x},{top},{right},{bottom}")
    assert not contains_box(detector(image), tire_box)
    detector.settings = DetectorSettings(mask=f"0,0,{left + (right - left) / 4},1")
    assert contains_box(detector(image), tire_box)


@pytest.mark.parametrize(
    "values", [{"mask": "0,0,640,480"}, {"mask": "1,2"}, {"confidence": 1.5}, {"overlap": float("nan")}]
)
def test_bad_settings_are_refused(values):
    with pytest.raises(InputError, match=next(iter(values))):
        DetectorSettings(**values)


def test_the_input_follows_the_cameras_shape():
    assert [compute_input_shape(size, 512) for size in [(1920, 1080), (640, 480), (720, 1280)]] == [
        (512, 288),
        (512, 384),
        (288, 512),
    ]


def test_a_class_table_overrides_the_labels_that_a_model_stores(tmp_path):
    Model(tmp_path, "yolov8n", 64, network_classes=["life", "biodegradable"], class_names=["kelp", "pallet"]).save()
    (tmp_path / "classes.yaml").write_text("non_biodegradable: [pallet]")

    def run_network(*_):
        return np.array([[0, 0, 20, 20], [0, 0, 21, 21]]), np.array([[0.9, 0.3], [0.1, 0.8]])

    for classes, label in [("", "biodegradable"), (str(tmp_path / "classes.yaml"), "non_biodegradable")]:
        detector = Detector(DetectorSettings(model=str(tmp_path), classes=classes), run_network)
        assert list(detector(np.zeros((64, 64, 3), np.uint8))) == [(label, 0.8, [0, 0, 21, 21], "", "pallet")]
