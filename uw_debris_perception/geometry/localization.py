"""The result of localizing one frame's detections."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.geometry.arrays import FloatArray
from uw_debris_perception.geometry.camera_model import CameraModel
from uw_debris_perception.geometry.camera_pose import CameraPose
from uw_debris_perception.geometry.footprint import compute_footprint, fit_depth_plane
from uw_debris_perception.geometry.ground_plane import GroundPlane
from uw_debris_perception.geometry.settings import GeometrySettings
from uw_debris_perception.navigation.state import VehicleState


class RangeSource(StrEnum):
    """What a detection's range was measured with, in order of precedence."""

    DEPTH = "depth"
    PLANE = "plane"
    TRIANGULATION = "triangulation"
    NONE = "none"


@dataclass
class Scene:
    """What is known about one frame, apart from its detections. A part that is unknown is None."""

    settings: GeometrySettings
    model: CameraModel | None = None
    pose: CameraPose | None = None
    plane: GroundPlane | None = None
    depth: DepthImage | None = None


@dataclass(frozen=True)
class Localization:
    """The geometry of N detections, as parallel arrays in meters. Unknown values are NaN.

    Attributes:
        scene: The camera model, pose, plane and depth image that were used.
        bearings: Shape (N, 3): unit rays through the boxes' centers, in the optical frame.
        camera_positions: Shape (N, 3), in the optical frame.
        camera_covariances: Shape (N, 3, 3), in the optical frame.
        positions: Shape (N, 3), in the odometry frame.
        covariances: Shape (N, 3, 3), in the odometry frame. They include the covariance of the vehicle's pose.
        sizes: Shape (N, 2): width and height, parallel to the image plane.
        is_truncated: Shape (N,): whether the box touches the image's border, so that its center is uncertain.
        range_sources: Where each range came from.
        errors: Why each detection has no position in the odometry frame, or an empty string if it has one.
    """

    scene: Scene
    bearings: FloatArray
    camera_positions: FloatArray
    camera_covariances: FloatArray
    positions: FloatArray
    covariances: FloatArray
    sizes: FloatArray
    is_truncated: NDArray[np.bool_]
    range_sources: list[RangeSource]
    errors: list[str]

    @classmethod
    def create_unknown(cls, scene: Scene, count: int, error: str) -> "Localization":
        """Return `count` rows without a bearing."""
        vectors = np.full((count, 3), np.nan)
        matrices = np.full((count, 3, 3), np.nan)
        return cls(
            scene,
            bearings=vectors,
            camera_positions=vectors,
            camera_covariances=matrices,
            positions=vectors,
            covariances=matrices,
            sizes=vectors[:, :2],
            is_truncated=np.zeros(count, bool),
            range_sources=[RangeSource.NONE] * count,
            errors=[error] * count,
        )

    @property
    def vehicle_state(self) -> VehicleState | None:
        """The navigation's estimate at the frame's stamp, if the camera's pose is known."""
        return self.scene.pose.vehicle_state if self.scene.pose else None

    @property
    def camera_pose(self) -> FloatArray | None:
        """The 4×4 pose of the optical frame in the odometry frame, if it is known."""
        return self.scene.pose.matrix if self.scene.pose else None

    def compute_footprint(self) -> FloatArray | None:
        """Return the searched part of the plane as a convex polygon of shape (K, 2) in the odometry frame.

        It is None if the camera's pose or the plane is unknown, or if none of the plane is in view.
        """
        scene = self.scene
        if scene.model is None or scene.pose is None:
            return None
        plane = scene.plane or (fit_depth_plane(scene.depth, scene.model, scene.pose) if scene.depth else None)
        return compute_footprint(scene.model, scene.pose, plane, scene.settings) if plane else None
