"""The bed or surface plane near the vehicle, and the intersection of rays with it."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from uw_debris_perception.geometry.arrays import FloatArray
from uw_debris_perception.geometry.camera_pose import CameraPose
from uw_debris_perception.geometry.errors import NoPositionError
from uw_debris_perception.geometry.rays import RangeEstimates
from uw_debris_perception.geometry.settings import GeometrySettings, Plane
from uw_debris_perception.navigation.state import Navigation

# Standard deviations of the plane's height. Fractions are of the height above it.
_MEASURED_STD_FRACTION = 0.05
_ALTITUDE_SETTING_STD_FRACTION = 0.25
_BED_DEPTH_SETTING_STD = 0.4  # Tide, relief and the pressure sensor's offset.
_WAVE_STD = 0.05
# Standard deviations of the bed's gradient: before any measurement, and at best, since no bed is a plane.
_PRIOR_GRADIENT_STD = 0.1
_MIN_GRADIENT_STD = 0.03
_BED_ROUGHNESS_STD = 0.08
_BED_POINT_SPACING = 0.25
_BED_POINT_COUNT = 24
_INDEPENDENT_POINT_COUNT = 8  # Neighboring bed points share their errors.
_MIN_BEAM_DESCENT = 0.3
_MAX_INFLATION = 3.0
# For a rangefinder that tf does not know: its x axis is the vehicle's −z.
_DOWNWARD_MOUNTING = np.array([[0.0, 0, 1, 0], [0, 1, 0, 0], [-1, 0, 0, 0], [0, 0, 0, 1]])


class GroundPlane(NamedTuple):
    """The plane z = point[2] + gradient · ((x, y) - point[:2]) in the odometry frame, in meters."""

    point: FloatArray
    height_variance: float
    gradient: FloatArray = np.zeros(2)
    gradient_covariance: FloatArray = np.zeros((2, 2))

    @property
    def normal(self) -> FloatArray:
        """The upward normal, scaled so that its z is 1."""
        return np.array([-self.gradient[0], -self.gradient[1], 1.0])

    def compute_height(self, position: FloatArray) -> float:
        """Return the vertical distance in meters from the plane up to `position`."""
        return float(self.normal @ (position - self.point))

    def intersect_rays(self, bearings: FloatArray, pose: CameraPose, min_grazing_angle: float) -> RangeEstimates:
        """Intersect unit rays of shape (N, 3), in the optical frame, with the plane.

        A ray that meets it at less than `min_grazing_angle` radians gets no range.
        """
        normal = self.normal @ pose.rotation
        descents = -bearings @ normal
        descents[descents < math.sin(min_grazing_angle) * np.linalg.norm(normal)] = np.nan
        ranges = self.compute_height(pose.position) / descents
        offsets = (pose.position - self.point)[:2] + ranges[:, None] * (bearings @ pose.rotation[:2].T)
        height_variances = self.height_variance + (offsets @ self.gradient_covariance * offsets).sum(1)
        # The range is convex in the angle, so at grazing angles its tangent understates the error on the far side.
        tilt_std = math.sqrt(pose.attitude_variances[:2].max() + self.gradient_covariance.trace() / 2)
        inflations = 1 / np.maximum(1 - tilt_std / descents, 1 / _MAX_INFLATION)
        gradients = (inflations * ranges / descents)[:, None] * normal
        return RangeEstimates(ranges, height_variances * (inflations / descents) ** 2, gradients)


class GroundPlaneEstimator:
    """Estimates the plane that litter lies on. The bed's gradient is fitted to the recent range measurements."""

    def __init__(self, navigation: Navigation) -> None:
        self._navigation = navigation
        self._segment_id = 0
        self._bed_points: deque[FloatArray] = deque(maxlen=_BED_POINT_COUNT)
        self._gradient, self._gradient_covariance = fit_gradient(np.zeros((1, 3)))

    def estimate_plane(self, pose: CameraPose, settings: GeometrySettings) -> GroundPlane:
        """Return the surface, or else the bed from a range measurement, `altitude` or `bed_depth`.

        Raises:
            NoPositionError: The plane is unknown, or not below the camera.
        """
        plane = self._estimate_surface(pose, settings) if settings.plane == Plane.SURFACE else None
        plane = plane or self._estimate_bed(pose, settings)
        if plane.compute_height(pose.position) <= 0:
            raise NoPositionError(f"the camera is not above the {settings.plane}")
        return plane

    @staticmethod
    def _estimate_surface(pose: CameraPose, settings: GeometrySettings) -> GroundPlane:
        point = pose.vehicle_matrix[:3, 3] + (0, 0, settings.waterline)
        return GroundPlane(point, _WAVE_STD**2 + (_MEASURED_STD_FRACTION * (pose.position[2] - point[2])) ** 2)

    def _estimate_bed(self, pose: CameraPose, settings: GeometrySettings) -> GroundPlane:
        x, y, z = pose.vehicle_matrix[:3, 3]
        if (point := self._measure_bed_point(pose, settings.navigation_timeout)) is not None:
            self._add_bed_point(point, pose)
            variance = (_MEASURED_STD_FRACTION * (pose.position[2] - point[2])) ** 2
            return GroundPlane(point, variance, self._gradient, self._gradient_covariance)
        if settings.altitude:
            height = z - settings.altitude
            variance = (_ALTITUDE_SETTING_STD_FRACTION * settings.altitude) ** 2
        elif settings.bed_depth:
            height = -settings.bed_depth
            variance = _BED_DEPTH_SETTING_STD**2 + pose.position_variances[2]
        else:
            raise NoPositionError(
                "no valid range to the bed is close enough in time to the image, and neither altitude nor bed_depth "
                "is set"
            )
        return GroundPlane(np.array([x, y, height]), variance, np.zeros(2), _PRIOR_GRADIENT_STD**2 * np.eye(2))

    def _measure_bed_point(self, pose: CameraPose, timeout: float) -> FloatArray | None:
        """Return where the rangefinder's beam meets the bed, in the odometry frame."""
        if (measurement := self._navigation.get_range(pose.stamp_ns, timeout)) is None:
            return None
        if measurement.is_vertical:
            return pose.vehicle_matrix[:3, 3] - (0, 0, measurement.distance_m)
        vehicle_frame = pose.vehicle_state.vehicle_frame
        mounting = self._navigation.transforms.lookup_matrix(
            vehicle_frame, measurement.frame_id, pose.stamp_ns, timeout
        )
        if mounting is None or measurement.frame_id == vehicle_frame:
            mounting = _DOWNWARD_MOUNTING
        sensor = pose.vehicle_matrix @ mounting  # A range is measured along its frame's x axis.
        if sensor[2, 0] > -_MIN_BEAM_DESCENT:
            raise NoPositionError(f"the x axis of the range's frame, {measurement.frame_id}, doesn't point at the bed")
        return sensor[:3, 3] + sensor[:3, 0] * measurement.distance_m

    def _add_bed_point(self, point: FloatArray, pose: CameraPose) -> None:
        # Without a depth sensor z stays 0, and the vehicle's own heave would be taken for a slope.
        if pose.vehicle_state.segment.id != self._segment_id or pose.vehicle_matrix[2, 3] == 0:
            self._segment_id = pose.vehicle_state.segment.id
            self._bed_points.clear()
        if not self._bed_points or math.dist(point[:2], self._bed_points[-1][:2]) >= _BED_POINT_SPACING:
            self._bed_points.append(point)
            self._gradient, self._gradient_covariance = fit_gradient(np.array(self._bed_points))


def fit_gradient(points: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Fit a plane to points of shape (N, 3), with a prior that keeps it level in unobserved directions.

    Returns:
        The gradient (dz/dx, dz/dy) and its 2×2 covariance.
    """
    centered = points - points.mean(0)
    scatter = centered.T @ centered / len(points)
    sample_count = min(len(points), _INDEPENDENT_POINT_COUNT)
    gradient = np.zeros(2)
    noise_variance = _BED_ROUGHNESS_STD**2
    for _ in range(2):  # The second pass weights the points by the residuals of the first.
        weight = sample_count / noise_variance
        covariance = np.linalg.inv(weight * scatter[:2, :2] + np.eye(2) / _PRIOR_GRADIENT_STD**2)
        gradient = weight * covariance @ scatter[:2, 2]
        noise_variance = _BED_ROUGHNESS_STD**2 + np.var(centered[:, 2] - centered[:, :2] @ gradient)
    return gradient, covariance + _MIN_GRADIENT_STD**2 * np.eye(2)
