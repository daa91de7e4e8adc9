"""The camera model must match the image. OpenCV's forward projection is the reference."""

import cv2
import numpy as np
import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.geometry.calibration import Calibration
from uw_debris_perception.geometry.localizer import ImageMetadata

from support.geometry import FRAME_ID, build_camera_info, create_detections, create_localizer

INTRINSICS = np.array([[800, 0, 650], [0, 810, 470], [0, 0, 1.0]])
POINT = np.array([0.45, -0.3, 1.0])
BEARING = POINT / np.linalg.norm(POINT)
BARREL_DISTORTION = [-0.3, 0.1, 0.001, -0.002, 0]
CALIBRATION_TEXT = f"image_width: 1280\nimage_height: 960\ncamera_matrix:\n  data: {INTRINSICS.ravel().tolist()}\n"


def project_point(coefficients=(0, 0, 0, 0), project=cv2.projectPoints):
    """Return POINT's pixel on the sensor, measured from the corner as boxes are."""
    zero = np.zeros(3)
    return project(POINT[None, None], zero, zero, INTRINSICS, np.array(coefficients, float))[0].ravel() + 0.5


def build_info(**fields):
    return build_camera_info(**{"width": 1280, "height": 960, "k": INTRINSICS.ravel()} | fields)


def localize_with_camera(infos, center, size, pixel_aspect_ratio=1.0, topic="", **settings):
    localizer = create_localizer(**{"field_of_view": 0.0} | settings)
    for info in infos:
        localizer.add_camera_info(info)
    return localizer.localize(create_detections(center), ImageMetadata(0, FRAME_ID, size, pixel_aspect_ratio, topic))


@pytest.mark.parametrize("image_size", [(500, 300), None])
@pytest.mark.parametrize(
    ("model", "coefficients", "padding", "project"),
    [
        ("plumb_bob", BARREL_DISTORTION, [], cv2.projectPoints),
        ("plumb_bob", [0.35, 0.2, 0, 0], [], cv2.projectPoints),
        ("rational_polynomial", [0.2, 0, 0, 0, 0, 0.5, 0, 0], [], cv2.projectPoints),
        ("equidistant", [0.1, 0.01, 0, 0], [], cv2.fisheye.projectPoints),
        ("equidistant", [0, 0, 0, 0], [0], cv2.fisheye.projectPoints),
        ("fisheye", [-0.05, 0.01, 0.002, -0.001], [], cv2.fisheye.projectPoints),
    ],
)
def test_distortion_binning_and_roi(model, coefficients, padding, project, image_size):
    roi = {"x_offset": 200, "y_offset": 100, "width": 1000, "height": 600}
    info = build_info(d=coefficients + padding, distortion_model=model, roi=roi, binning_x=2, binning_y=2)
    center = (project_point(coefficients, project) - (200, 100)) / 2
    assert localize_with_camera([info], center, image_size).bearings[0] == pytest.approx(BEARING, abs=1e-5)


def test_fisheye_sees_behind_its_image_plane():
    info = build_camera_info(focal_length=150.0, distortion_model="equidistant", d=np.zeros(4))
    bearing = localize_with_camera([info], (320 + 150 * 1.8, 240), (640, 480)).bearings[0]
    assert bearing == pytest.approx([np.sin(1.8), 0, np.cos(1.8)], abs=1e-6)


@pytest.mark.parametrize(
    ("fields", "size", "pixel_aspect_ratio"),
    [
        ({}, (640, 480), 1.0),
        ({}, (1920, 1440), 1.0),
        ({}, (720, 576), 16 / 15),
        ({"binning_x": 1, "binning_y": 2}, (1280, 480), 1.0),
        ({"width": 0, "height": 0}, (1280, 960), 1.0),
    ],
)
def test_image_at_another_resolution(fields, size, pixel_aspect_ratio):
    center = project_point() * size / (1280, 960)
    assert localize_with_camera([build_info(**fields)], center, size, pixel_aspect_ratio).bearings[0] == pytest.approx(
        BEARING
    )


def test_field_of_view_with_non_square_pixels():
    # 720×576 samples show 1024×576 square pixels, so the top edge is 288 / 512 off the axis.
    bearing = localize_with_camera([], (720, 0), (720, 576), 64 / 45, field_of_view=90.0).bearings[0]
    assert bearing / bearing[2] == pytest.approx([1, -288 / 512, 1])


@pytest.mark.parametrize(
    ("topic", "rectification", "is_rectified"),
    [
        ("/camera/image_rect_color/compressed", "auto", True),
        ("/camera/infra1/image_rect_raw", "auto", True),
        ("/zed/left/color/rect/image", "auto", True),
        ("/direct_camera/image_corrected", "auto", False),
        ("/camera/image", "rectified", True),
        ("/camera/image_rect", "raw", False),
    ],
)
def test_rectified_image_uses_projection_and_rectification(topic, rectification, is_rectified):
    rotation = cv2.Rodrigues(np.array([0.01, 0.02, 0.005]))[0]
    projection = np.array([[700, 0, 630, 0], [0, 700, 480, 0], [0, 0, 1, 0.0]])
    info = build_info(d=BARREL_DISTORTION, distortion_model="plumb_bob", r=rotation.ravel(), p=projection.ravel())
    raw_center = project_point(BARREL_DISTORTION)
    rectified_center = cv2.undistortPoints(
        raw_center[None, None] - 0.5, INTRINSICS, np.array(BARREL_DISTORTION), R=rotation, P=projection
    )
    center = rectified_center.ravel() + 0.5 if is_rectified else raw_center
    localization = localize_with_camera([info], center, (1280, 960), topic=topic, rectification=rectification)
    assert localization.bearings[0] == pytest.approx(BEARING, abs=1e-4)


def test_camera_info_is_selected_by_frame_id():
    other = build_camera_info("gripper_optical", focal_length=100.0)
    expected = np.array([1, 0, 2]) / np.sqrt(5)
    assert localize_with_camera([build_camera_info(), other], (480, 240), (640, 480)).bearings[0] == pytest.approx(
        expected
    )
    assert localize_with_camera([other], (480, 240), (640, 480), field_of_view=90.0).bearings[0] == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("info", "size", "expected_error"),
    [
        (build_info(frame_id="gripper_optical"), (1280, 960), "frame_id gripper_optical, but the image has optical"),
        (build_info(), (1280, 720), "another aspect ratio"),
        (build_info(), (640, 320), "another aspect ratio"),
        (build_info(width=640, height=480), (640, 480), "belongs to another resolution"),
        (build_info(k=np.zeros(9)), (1280, 960), "no CameraInfo"),
        (build_info(distortion_model="double_sphere", d=[0.2, 0.5]), (1280, 960), "not supported"),
        (build_info(binning_x=4, binning_y=4), None, "outside the calibrated 320×240"),
        (build_camera_info(distortion_model="plumb_bob", d=[-0.5, 0, 0, 0, 0]), (640, 480), "lens model is valid"),
    ],
)
def test_mismatched_calibration_is_refused(info, size, expected_error):
    localization = localize_with_camera([info], (590, 300), size)
    assert expected_error in localization.errors[0]
    assert np.isnan(localization.bearings).all()


def test_calibration_file_takes_precedence(tmp_path):
    path = tmp_path / "ost.yaml"
    path.write_text(CALIBRATION_TEXT + f"distortion_coefficients:\n  data: {BARREL_DISTORTION}\n")
    localization = localize_with_camera(
        [build_camera_info()], project_point(BARREL_DISTORTION), (1280, 960), calibration=str(path)
    )
    assert localization.bearings[0] == pytest.approx(BEARING, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "expected_error"),
    [
        (CALIBRATION_TEXT, "lacks 'distortion_coefficients'"),
        (CALIBRATION_TEXT + "distortion_coefficients: none\n", "not a usable calibration"),
        ("%YAML:1.0\n", "OpenCV's format"),
    ],
)
def test_invalid_calibration_file_is_refused(tmp_path, text, expected_error):
    (tmp_path / "ost.yaml").write_text(text)
    with pytest.raises(InputError, match=expected_error):
        Calibration.from_file(tmp_path / "ost.yaml")
