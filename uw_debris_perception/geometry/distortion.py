"""Inverts the lens distortion models of sensor_msgs/CameraInfo."""

import cv2
import numpy as np
from numpy.polynomial import polynomial

from uw_debris_perception.geometry.arrays import FloatArray, normalize_vectors
from uw_debris_perception.geometry.errors import NoPositionError

_FISHEYE_MODELS = {"equidistant", "fisheye", "kannala_brandt"}
_PINHOLE_MODELS = {"", "none", "pinhole", "plumb_bob", "radtan", "rational_polynomial"}
_FISHEYE_COEFFICIENT_COUNT = 4
_PINHOLE_COEFFICIENT_COUNT = 14
# OpenCV's default of five iterations is too few for a wide lens.
_TERMINATION_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-7)
_MAX_REPROJECTION_ERROR = 1e-3  # In focal lengths.
_FISHEYE_ANGLES = np.linspace(0, np.pi, 2048)


def undistort_points(points: FloatArray, model: str, coefficients: FloatArray) -> FloatArray:
    """Convert distorted image points to rays.

    Args:
        points: Shape (N, 2), relative to the principal point, in focal lengths.
        model: CameraInfo's `distortion_model`.
        coefficients: CameraInfo's `d`. Trailing zeros may be missing or extra.

    Returns:
        Unit rays of shape (N, 3) in the optical frame. A ray is NaN where the model has no inverse.

    Raises:
        NoPositionError: The model is unknown, or has too many coefficients.
    """
    model = model.lower()
    if model in _FISHEYE_MODELS and not coefficients[_FISHEYE_COEFFICIENT_COUNT:].any():
        return _undistort_fisheye(points, coefficients[:_FISHEYE_COEFFICIENT_COUNT])
    if model in _PINHOLE_MODELS and len(coefficients) <= _PINHOLE_COEFFICIENT_COUNT:
        return _undistort_pinhole(points, coefficients)
    raise NoPositionError(f"distortion model {model!r} with {len(coefficients)} coefficients is not supported")


def _undistort_pinhole(points: FloatArray, coefficients: FloatArray) -> FloatArray:
    rays = np.ones((len(points), 3))
    rays[:, :2] = points
    if coefficients.any() and len(points):
        padded = np.zeros(_PINHOLE_COEFFICIENT_COUNT)
        padded[: len(coefficients)] = coefficients
        identity = np.eye(3)
        undistorted = cv2.undistortImagePoints(points[:, None], identity, padded, None, _TERMINATION_CRITERIA)
        rays[:, :2] = undistorted.reshape(-1, 2)
        # Outside the calibrated region the iteration diverges without an error.
        reprojected = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), identity, padded)[0].reshape(-1, 2)
        rays[np.abs(reprojected - points).max(1) > _MAX_REPROJECTION_ERROR] = np.nan
    return normalize_vectors(rays)


def _undistort_fisheye(points: FloatArray, coefficients: FloatArray) -> FloatArray:
    """Invert the Kannala-Brandt polynomial by a lookup table. cv2.fisheye is limited to 90° off the axis."""
    table = _FISHEYE_ANGLES * polynomial.polyval(_FISHEYE_ANGLES**2, [1.0, *coefficients])
    monotonic_count = int(np.argmax(np.append(np.diff(table), 0) <= 0)) + 1
    radii = np.hypot(points[:, 0], points[:, 1]).clip(1e-12)
    angles = np.interp(radii, table[:monotonic_count], _FISHEYE_ANGLES[:monotonic_count], right=np.nan)
    return np.column_stack([points * (np.sin(angles) / radii)[:, None], np.cos(angles)])
