"""Converts a `Localization` to the localizer's messages, all in the camera's optical frame."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.core.detections import LABELS, Detections
from uw_debris_perception.geometry.arrays import normalize_vectors
from uw_debris_perception.geometry.localization import Localization
from uw_debris_perception.io.messages import Message, load_typestore

POSE_ARRAY = "geometry_msgs/msg/PoseArray"
POINT_CLOUD = "sensor_msgs/msg/PointCloud2"

_ORIENTATION_VARIANCE = math.pi**2  # The orientation is not measured.
_CLOUD_FIELDS = ("x", "y", "z", "intensity")
_FLOAT32_DATATYPE = 7
_CLOUD_SPACING = 0.1
_MAX_POINTS_PER_SIDE = 25


class LocalizationMessageBuilder:
    """Builds messages from their classes, since `build_message` takes several times as long for each detection."""

    def __init__(self) -> None:
        self._types: dict[str, Any] = {
            name.rpartition("/")[2]: message_class
            for name, message_class in load_typestore().types.items()
            if name.startswith(("geometry_msgs", "sensor_msgs", "vision_msgs"))
        }
        self._origin = self._types["Point"](0.0, 0.0, 0.0)
        self._identity = self._types["Quaternion"](0.0, 0.0, 0.0, 1.0)
        self._cloud_fields = [
            self._types["PointField"](name, 4 * index, _FLOAT32_DATATYPE, 1) for index, name in enumerate(_CLOUD_FIELDS)
        ]

    def build_messages(
        self, source: Message, detections: Detections, localization: Localization
    ) -> tuple[Message, Message, Message]:
        """Build `bearings`, `detections_3d` and `debris_cloud`.

        Args:
            source: The Detection2DArray, whose header and ids are copied.
            detections: Its content.
            localization: The result for `detections`.
        """
        has_range = np.isfinite(localization.camera_positions[:, 0])
        rows = np.flatnonzero(has_range & (detections.classes < len(LABELS)))
        return (
            self._build_bearings(source.header, localization),
            self._build_detections(source, detections, localization, rows),
            self._build_cloud(source.header, detections, localization, rows),
        )

    def _build_bearings(self, header: Message, localization: Localization) -> Message:
        """Build a PoseArray with one pose for each detection, in order: at the origin, with x along the ray.

        It is empty without a camera model.
        """
        pose_type = self._types["Pose"]
        quaternion_type = self._types["Quaternion"]
        x, y, z = localization.bearings.T
        # The shortest rotation from the x axis to each bearing.
        quaternions = normalize_vectors(np.column_stack([np.zeros_like(x), -z, y, 1 + x]))
        rows = quaternions.tolist() if localization.scene.model else []
        return self._types["PoseArray"](header, [pose_type(self._origin, quaternion_type(*row)) for row in rows])

    def _build_detections(
        self, source: Message, detections: Detections, localization: Localization, rows: NDArray[np.intp]
    ) -> Message:
        """Build a Detection3DArray of `rows`. A box's z extent is not measured: it is the smaller of the others."""
        types = self._types
        covariances = np.zeros((len(detections), 6, 6))
        covariances[:, :3, :3] = localization.camera_covariances
        covariances[:, 3:, 3:] = _ORIENTATION_VARIANCE * np.eye(3)
        positions = localization.camera_positions.tolist()
        sizes = localization.sizes.tolist()
        detection_list = list(detections)
        results = []
        for index in rows.tolist():
            detection = detection_list[index]
            pose = types["Pose"](types["Point"](*positions[index]), self._identity)
            estimate = types["PoseWithCovariance"](pose, covariances[index].ravel())
            hypotheses = [
                types["ObjectHypothesisWithPose"](types["ObjectHypothesis"](name, detection.score), estimate)
                for name in dict.fromkeys([detection.label, detection.class_name])
            ]
            box = types["BoundingBox3D"](pose, types["Vector3"](*sizes[index], min(sizes[index])))
            results.append(types["Detection3D"](source.header, hypotheses, box, source.detections[index].id))
        return types["Detection3DArray"](source.header, results)

    def _build_cloud(
        self, header: Message, detections: Detections, localization: Localization, rows: NDArray[np.intp]
    ) -> Message:
        """Build a PointCloud2 with a line of points across the width of each of `rows`. Intensity is its score."""
        half_widths = localization.sizes[rows, 0] / 2
        side_counts = np.minimum(half_widths // _CLOUD_SPACING, _MAX_POINTS_PER_SIDE).astype(np.intp)
        point_counts = 2 * side_counts + 1
        centers = np.column_stack([localization.camera_positions[rows], detections.scores[rows]]).astype("<f4")
        points = np.repeat(centers, point_counts, 0)
        steps = np.arange(len(points)) - np.repeat(point_counts.cumsum() - side_counts - 1, point_counts)
        points[:, 0] += steps * np.repeat(half_widths / np.maximum(side_counts, 1), point_counts)
        return self._types["PointCloud2"](
            header=header,
            height=1,
            width=len(points),
            fields=self._cloud_fields,
            is_bigendian=False,
            point_step=4 * len(_CLOUD_FIELDS),
            row_step=points.nbytes,
            data=points.view(np.uint8).ravel(),
            is_dense=True,
        )
