"""What another frame shows at the position of a box."""

import math
from enum import Enum, auto

import cv2
import numpy as np

from uw_debris_perception.core.detections import compute_intersection_matrix, compute_iou_matrix, compute_sizes
from uw_debris_perception.geometry.arrays import FloatArray
from uw_debris_perception.perception.motion import estimate_image_motion
from uw_debris_perception.perception.registration import transform_boxes
from uw_debris_perception.survey.tracks import SurveyFrame, View

_MIN_VISIBLE_FRACTION = 0.5
_MIN_IOU = 0.3


class Evidence(Enum):
    """A frame's evidence about a box in another frame."""

    DETECTED = auto()
    MISSED = auto()
    OUT_OF_VIEW = auto()
    UNRELATED = auto()  # Neither the images nor the navigation relate the two frames.


def find_evidence(view: View, frame: SurveyFrame) -> Evidence:
    """Look for `view`'s box in `frame`, by image registration or else by its position."""
    source = view.frame.features
    target = frame.features
    if not source or not target or (motion := estimate_image_motion(source, target, math.inf)) is None:
        return _find_evidence_by_position(view, frame)
    box = transform_boxes(view.box, motion)
    if (compute_iou_matrix(box, frame.detections.boxes) > _MIN_IOU).any():
        return Evidence.DETECTED
    visible_area = compute_intersection_matrix(box, np.array([[0.0, 0.0, *target.size]]))[0, 0]
    return Evidence.MISSED if visible_area > _MIN_VISIBLE_FRACTION * compute_sizes(box).prod() else Evidence.OUT_OF_VIEW


def _find_evidence_by_position(view: View, frame: SurveyFrame) -> Evidence:
    source = view.frame.localization
    source_footprint = source.compute_footprint()
    target_footprint = frame.localization.compute_footprint()
    if source_footprint is None or target_footprint is None:
        return Evidence.UNRELATED
    position = source.positions[view.row, :2]
    distances_m = np.linalg.norm(frame.localization.positions[:, :2] - position, axis=1)
    if (distances_m < source.sizes[view.row].mean()).any():
        return Evidence.DETECTED
    # What lies beyond the searched area is so distant that it stays in view.
    is_in_view = not _contains_point(source_footprint, position) or _contains_point(target_footprint, position)
    return Evidence.MISSED if is_in_view else Evidence.OUT_OF_VIEW


def _contains_point(polygon: FloatArray, point: FloatArray) -> bool:
    if np.isnan(point).any():
        return False
    return cv2.pointPolygonTest((polygon - point).astype(np.float32), (0, 0), measureDist=False) >= 0
