"""Localizes detections in 3D. The localizer node, the surveyor and offline surveys all use `Localizer`."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.core.detections import Detections
from uw_debris_perception.geometry.calibration import CameraRegistry, ImageMetadata
from uw_debris_perception.geometry.camera_pose import compute_camera_pose
from uw_debris_perception.geometry.depth import DepthBuffer, estimate_depth_ranges
from uw_debris_perception.geometry.errors import NoPositionError
from uw_debris_perception.geometry.ground_plane import GroundPlaneEstimator
from uw_debris_perception.geometry.localization import Localization, RangeSource, Scene
from uw_debris_perception.geometry.rays import BoxRays, RangeEstimates, propagate_covariances
from uw_debris_perception.geometry.settings import GeometrySettings, Plane
from uw_debris_perception.geometry.triangulation import Triangulator
from uw_debris_perception.io.messages import SECOND, Message
from uw_debris_perception.navigation.state import Navigation

__all__ = ["ImageMetadata", "Localizer"]

_SAME_STAMP_NS = SECOND // 200  # The color and depth sensors of one camera are stamped a little apart.


class Localizer:
    """Gives each detection a bearing and, where a range can be measured, a position, a size and a covariance.

    The range comes from a depth image, else from the bed or surface plane, else from triangulating the detection's
    track. One instance serves any number of cameras, which it tells apart by `frame_id`.

    Attributes:
        settings: May be replaced between frames. `calibration` is read once, on construction.
    """

    def __init__(self, navigation: Navigation, settings: GeometrySettings) -> None:
        """Create a localizer that reads `navigation`, which the caller keeps up to date.

        Raises:
            InputError: The `calibration` file is not usable.
        """
        self.settings = settings
        self._navigation = navigation
        self._cameras = CameraRegistry(settings.calibration)
        self._depth_images = DepthBuffer()
        self._plane_estimator = GroundPlaneEstimator(navigation)
        self._triangulators: defaultdict[str, Triangulator] = defaultdict(Triangulator)

    def add_camera_info(self, info: Message) -> None:
        """Store a deserialized CameraInfo for the camera that its `frame_id` names."""
        self._cameras.add_camera_info(info)

    def add_depth_image(self, image: DepthImage) -> None:
        """Store a depth image that is registered to the camera that its `frame_id` names."""
        self._depth_images.add_image(image)

    def is_input_pending(self, stamp_ns: int, expects_depth: bool) -> bool:
        """Return whether an image's depth image, or else the pose that follows it, has yet to arrive."""
        if expects_depth:
            return self._depth_images.latest_stamp_ns < stamp_ns - _SAME_STAMP_NS
        latest = self._navigation.odometry.last_sample
        lag = (stamp_ns - latest.odometry.stamp_ns) / SECOND + self.settings.time_offset if latest else 0.0
        return 0 < lag < self.settings.navigation_timeout

    def end_tracks(self) -> None:
        """Forget all tracks. Call this when the tracker restarts, since its ids then refer to other objects."""
        self._triangulators.clear()

    def localize(self, detections: Detections, image: ImageMetadata) -> Localization:
        """Localize one frame's detections. Call this for each frame of a camera, in stamp order.

        Missing inputs raise no error: the result has NaN values, and names the cause in `errors`.
        """
        scene = Scene(self.settings)
        errors: list[str] = []
        with _record_error(errors):
            stamp_ns = image.stamp_ns + round(self.settings.time_offset * SECOND)
            scene.pose = compute_camera_pose(self._navigation, stamp_ns, image.frame_id, self.settings)
            scene.plane = self._plane_estimator.estimate_plane(scene.pose, self.settings)
        if self._depth_images:
            with _record_error(errors):
                scene.depth = self._depth_images.find_image(image.stamp_ns, image.frame_id)
        try:
            model = self._cameras.get_model(image, self.settings)
            rays = BoxRays(detections.boxes, model)
        except NoPositionError as error:
            pose_errors: list[str] = [] if scene.pose else errors[:1]
            return Localization.create_unknown(scene, len(detections), "; ".join([*pose_errors, str(error)]))
        scene.model = model
        if not len(detections):
            return Localization.create_unknown(scene, 0, "")

        estimates = RangeEstimates.create_empty(len(detections))
        sources = [RangeSource.NONE] * len(detections)
        for source, candidates in self._estimate_ranges(detections, image, rays, scene, estimates):
            rows = np.flatnonzero(np.isnan(estimates.ranges) & np.isfinite(candidates.ranges))
            for values, candidate_values in zip(estimates, candidates, strict=True):
                values[rows] = candidate_values[rows]
            for row in rows.tolist():
                sources[row] = source
        return _build_localization(scene, rays, estimates, sources, errors)

    def _estimate_ranges(
        self, detections: Detections, image: ImageMetadata, rays: BoxRays, scene: Scene, accepted: RangeEstimates
    ) -> Iterator[tuple[RangeSource, RangeEstimates]]:
        """Yield each available source's estimates in order of precedence, while `accepted` still lacks a range."""
        if scene.depth and scene.model:
            size = scene.model.size
            yield (
                RangeSource.DEPTH,
                estimate_depth_ranges(scene.depth, image.stamp_ns, detections.boxes, rays.bearings, size),
            )
        if scene.pose is None:
            return
        if scene.plane and np.isnan(accepted.ranges).any():
            min_angle = self.settings.min_grazing_angle
            yield RangeSource.PLANE, scene.plane.intersect_rays(rays.bearings, scene.pose, min_angle)
        # Floating litter drifts, which triangulation would take for parallax.
        if self.settings.plane == Plane.BED and np.isnan(accepted.ranges).any():
            triangulator = self._triangulators[image.frame_id]
            yield RangeSource.TRIANGULATION, triangulator.estimate_ranges(detections.ids, rays, scene.pose)


@contextmanager
def _record_error(errors: list[str]) -> Iterator[None]:
    try:
        yield
    except NoPositionError as error:
        errors.append(str(error))


def _build_localization(
    scene: Scene, rays: BoxRays, estimates: RangeEstimates, sources: list[RangeSource], errors: list[str]
) -> Localization:
    camera_positions = rays.bearings * estimates.ranges[:, None]
    camera_covariances, covariances = propagate_covariances(rays, estimates, scene.pose)
    if scene.pose:
        positions = scene.pose.position + camera_positions @ scene.pose.rotation.T
    else:
        positions = np.full_like(camera_positions, np.nan)
    has_bearings = np.isfinite(rays.bearings[:, 0]).tolist()
    return Localization(
        scene,
        bearings=rays.bearings,
        camera_positions=camera_positions,
        camera_covariances=camera_covariances,
        positions=positions,
        covariances=covariances,
        sizes=rays.unit_sizes * estimates.ranges[:, None],
        is_truncated=rays.is_truncated,
        range_sources=sources,
        errors=[_explain_result(scene, *row, errors) for row in zip(sources, has_bearings, strict=True)],
    )


def _explain_result(scene: Scene, source: RangeSource, has_bearing: bool, input_errors: list[str]) -> str:
    """Return why a detection has no position in the odometry frame, or an empty string if it has one."""
    if source != RangeSource.NONE:
        return "" if scene.pose else input_errors[0]
    if not has_bearing:
        return "its box is outside the region where the lens model is valid"
    box_errors = ["the depth image has no valid values in its box"] if scene.depth else []
    if scene.plane:
        box_errors.append("it was seen too near the horizon")
    return "; ".join(box_errors + input_errors)
