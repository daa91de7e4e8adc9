"""A simulated dive: a site, a vehicle and its cameras, with the ground truth at any time."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.core.detections import LABELS, Detections, compute_sizes
from uw_debris_perception.core.frame import ImageArray
from uw_debris_perception.geometry.arrays import FloatArray
from uw_debris_perception.geometry.camera_pose import OPTICAL_ROTATION
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.simulation.litter import create_noise
from uw_debris_perception.simulation.sea_surface import SeaSurface
from uw_debris_perception.simulation.seabed import Seabed
from uw_debris_perception.simulation.settings import DiveSettings, Vehicle
from uw_debris_perception.simulation.site import CameraView, Site

START_NS = 1_700_000_000 * SECOND
ORIGIN = (30.0, -40.0, 0.0)  # The world frame's latitude, longitude and height: the open Atlantic.

_DAY_NS = 86_400 * SECOND
_FIELD_OF_VIEW = math.radians(75)
_MIN_VISIBLE_FRACTION = 0.3
_MAX_DEPTH = 10.0


class Camera(NamedTuple):
    """A camera. `offset` in meters and `yaw` in degrees are relative to the site's mounting."""

    namespace: str
    frame_id: str
    offset: tuple[float, float, float] = (0.0, 0.0, 0.0)
    yaw: float = 0.0
    phase: float = 0.0  # The delay of its frames, as a fraction of the frame period.

    @property
    def image_topic(self) -> str:
        """The topic of its JPEG images."""
        return f"{self.namespace}/image_raw/compressed"


FIRST_CAMERA = Camera("/camera", "simulated_camera_optical")
SECOND_CAMERA = Camera("/camera2", "simulated_camera2_optical", offset=(-0.1, 0.25, 0.0), yaw=25.0, phase=0.4)


class Dive:
    """The ground truth of one dive. Times are in seconds from its start, and positions in the world frame.

    Attributes:
        size: Each camera's width and height in pixels.
        intrinsics: Each camera's 3×3 matrix.
        items: The litter, in the order of `get_item_positions`.
        odometry_rotation: From the world frame to the odometry frame. The first visit's is the identity.
    """

    def __init__(self, settings: DiveSettings) -> None:
        self.settings = settings
        self.size = settings.width, settings.width * 9 // 32 * 2
        focal_length = settings.width / 2 / math.tan(_FIELD_OF_VIEW / 2)
        center_x, center_y = (np.array(self.size) - 1) / 2
        self.intrinsics = np.array([[focal_length, 0, center_x], [0, focal_length, center_y], [0, 0, 1]])
        self.cameras = [FIRST_CAMERA, SECOND_CAMERA] if settings.second_camera else [FIRST_CAMERA]
        self.site: Site = SeaSurface(settings) if settings.vehicle == Vehicle.ASV else Seabed(settings)
        self.items = self.site.items
        self.odometry_rotation = Rotation.from_euler("z", 0.9 * settings.visit)
        self._odometry_origin = np.array(
            [3 * math.sin(settings.visit), 2 * math.sin(2 * settings.visit), settings.bed_depth]
        )
        self._classes = np.array([LABELS.index(item.label) for item in self.items], np.int64)
        self._ids = np.array([item.id for item in self.items], np.int64)

    def get_stamp_ns(self, seconds: float) -> int:
        """Convert a time in the dive to a stamp."""
        return START_NS + self.settings.visit * _DAY_NS + round(seconds * SECOND)

    def get_frame_times(self, camera: Camera = FIRST_CAMERA) -> Iterator[float]:
        """Yield the acquisition time of each of the camera's frames."""
        frame_count = max(1, round(self.settings.seconds * self.settings.rate))
        return ((index + camera.phase) / self.settings.rate for index in range(frame_count))

    def get_item_positions(self, seconds: float = 0.0) -> FloatArray:
        """Return the centers of `items`, with shape (N, 3)."""
        return self.site.get_item_positions(seconds)

    def transform_to_odometry(self, points: FloatArray) -> FloatArray:
        """Transform points of shape (..., 3) from the world frame to the odometry frame."""
        return np.asarray(self.odometry_rotation.apply(points - self._odometry_origin), float)

    def get_camera_mounting(self, seconds: float, camera: Camera = FIRST_CAMERA) -> tuple[FloatArray, Rotation]:
        """Return the position and attitude of the camera's optical frame on the vehicle."""
        position, tilt = self.site.get_camera_mounting(seconds)
        return position + camera.offset, Rotation.from_euler("ZY", [camera.yaw, tilt], degrees=True) * OPTICAL_ROTATION

    def get_view(
        self, seconds: float, camera: Camera = FIRST_CAMERA, vehicle_pose: tuple[FloatArray, Rotation] | None = None
    ) -> CameraView:
        """Return the camera's true pose. A `vehicle_pose` replaces the site's route, for closed-loop control."""
        position, attitude = vehicle_pose or self.site.get_vehicle_pose(seconds)
        offset, rotation = self.get_camera_mounting(seconds, camera)
        matrix = attitude.as_matrix()
        return CameraView(
            seconds, position + matrix @ offset, matrix @ rotation.as_matrix(), self.intrinsics, self.size
        )

    def render_image(self, seconds: float, camera: Camera = FIRST_CAMERA) -> ImageArray:
        """Return the camera's BGR image."""
        return self.site.render_image(self.get_view(seconds, camera))

    def get_true_detections(self, seconds: float, camera: Camera = FIRST_CAMERA) -> Detections:
        """Return the true boxes in the camera's image, with the items' ids."""
        return self.project_items(self.get_view(seconds, camera))

    def project_items(self, view: CameraView) -> Detections:
        """Return the true boxes of the items that are at least 30 % inside the view, with the items' ids."""
        boxes = self.site.compute_boxes(view)
        clipped = boxes.clip(0, self.size * 2)
        is_visible = compute_sizes(clipped).prod(1) > _MIN_VISIBLE_FRACTION * compute_sizes(boxes).prod(1)
        return Detections.from_arrays(clipped, np.ones(len(boxes)), self._classes, self._ids)[is_visible]

    def render_depth_image(self, view: CameraView) -> DepthImage:
        """Return the first camera's depth at half resolution, with a stereo camera's noise, holes and outliers."""
        size = self.size[0] // 2, self.size[1] // 2
        rng = np.random.default_rng([self.settings.seed, 6, round(view.seconds * 1000)])
        scale_error = np.random.default_rng([self.settings.seed, 6]).normal(1, 0.01)
        # Stereo noise is constant in disparity, and correlated over the matching window.
        inverse_depths = view.compute_inverse_depths(self.site.gradient, size) + 0.005 * create_noise(
            rng, size, (40, 24)
        )
        meters = (scale_error / inverse_depths.clip(1e-3)).astype(np.float32)
        meters[meters > _MAX_DEPTH] = np.inf
        defects = cv2.resize(rng.random((45, 80), np.float32), size, interpolation=cv2.INTER_NEAREST)
        meters[defects < 0.02] *= 0.4
        meters[(defects > 0.95) | (create_noise(rng, size, (16, 9)) > 1.3)] = np.nan
        return DepthImage(self.get_stamp_ns(view.seconds), FIRST_CAMERA.frame_id, meters)
