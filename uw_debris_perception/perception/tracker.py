"""Gives each object an id that stays with it. It never adds, drops, moves or relabels a box."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.core.detections import Detections, compute_centers, compute_iou_matrix, compute_sizes
from uw_debris_perception.core.frame import Frame, get_image_size
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.perception.appearance import PATCH_SIDE, compute_appearance_distance, sample_patch
from uw_debris_perception.perception.motion import estimate_image_motion
from uw_debris_perception.perception.registration import ImageFeatures, transform_boxes

_MIN_IOU = 0.15
_MIN_LOST_IOU = 0.3
# Boxes grow by this fraction on each side before they are compared, so that small, fast ones meet their prediction.
_MARGIN_FRACTION = 0.3
_VELOCITY_GAIN = 0.3
_VELOCITY_DECAY_S = 0.5
# The interval assumed between frames that repeat a stamp, so that tracks age even if the camera has no clock.
_NOMINAL_INTERVAL_S = 1 / 30
_MAX_PHOTO_INTERVAL_S = 1.0
_MAX_APPEARANCE_DISTANCE = 0.12

_TRACK_DTYPE = np.dtype(
    [
        ("id", np.int64),
        ("box", float, 4),
        ("velocity", float, 2),
        ("unseen_s", float),
        ("patch", np.uint8, (PATCH_SIDE**2, 3)),
        ("is_lost", bool),  # Its predicted box is uncertain: it left the view, or the image motion was unknown.
    ]
)


class Tracker:
    """Tracks the boxes of one camera. A track moves with the image, and with its own velocity on top of that.

    Args:
        ids: The source of new track ids. By default they count from 1.
    """

    def __init__(self, ids: Iterator[int] | None = None) -> None:
        self._ids = ids or count(1)
        self._tracks = np.zeros(0, _TRACK_DTYPE)
        self._previous: tuple[int, ImageFeatures] | None = None

    def __call__(self, frame: Frame, detections: Detections, max_unseen_s: float) -> Detections:
        """Return `detections` with track ids.

        Args:
            frame: The camera's next frame.
            detections: The boxes in `frame`.
            max_unseen_s: How long an undetected object keeps its id, in or out of view.
        """
        if not len(self._tracks) and not len(detections):
            return detections
        features = ImageFeatures(frame.image, frame.size)
        if self._previous and len(self._tracks):
            self._predict_tracks(frame, features, *self._previous, max_unseen_s)
        self._previous = frame.stamp_ns, features

        observed = np.zeros(len(detections), _TRACK_DTYPE)
        observed["box"] = detections.boxes
        for row, box in enumerate(detections.boxes * np.tile(np.divide(get_image_size(frame.image), frame.size), 2)):
            observed["patch"][row] = sample_patch(frame.image, box)
        track_rows, detection_rows = _match_tracks(self._tracks, observed)
        matched = self._tracks[track_rows]
        residuals = compute_centers(detections.boxes[detection_rows]) - compute_centers(matched["box"])
        velocity_changes = _VELOCITY_GAIN * residuals / matched["unseen_s"][:, None].clip(0.1)
        observed["velocity"][detection_rows] = matched["velocity"] + velocity_changes
        observed["id"][detection_rows] = matched["id"]
        for row in np.flatnonzero(observed["id"] == 0).tolist():
            observed["id"][row] = next(self._ids)
        self._tracks = np.concatenate([np.delete(self._tracks, track_rows), observed])
        return replace(detections, ids=observed["id"].copy())

    def _predict_tracks(
        self, frame: Frame, features: ImageFeatures, previous_ns: int, previous: ImageFeatures, max_unseen_s: float
    ) -> None:
        interval_s = (frame.stamp_ns - previous_ns) / SECOND or _NOMINAL_INTERVAL_S
        if frame.is_photo:  # Whether photos belong together shows in their content, not in their stamps.
            interval_s = min(abs(interval_s), _MAX_PHOTO_INTERVAL_S)
        tracks = self._tracks[self._tracks["unseen_s"] + interval_s <= max_unseen_s]
        self._tracks = tracks[:0]
        if interval_s < 0 or previous.size != frame.size or not len(tracks):  # A looping bag, or another camera mode.
            return
        motion = estimate_image_motion(previous, features, math.inf if frame.is_photo else interval_s)
        if motion is None and frame.is_photo:
            return
        boxes = tracks["box"] if motion is None else transform_boxes(tracks["box"], motion)
        tracks["box"] = boxes + np.tile(tracks["velocity"], 2) * min(interval_s, _VELOCITY_DECAY_S)
        tracks["velocity"][tracks["unseen_s"] > 0] *= math.exp(-interval_s / _VELOCITY_DECAY_S)
        tracks["unseen_s"] += interval_s
        is_in_view = (tracks["box"][:, 2:] > 0).all(1) & (tracks["box"][:, :2] < frame.size).all(1)
        tracks["is_lost"] |= ~is_in_view | (motion is None)
        self._tracks = tracks[np.isfinite(tracks["box"][:, 0])]


def _match_tracks(tracks: NDArray[np.void], observed: NDArray[np.void]) -> tuple[list[int], list[int]]:
    """Return the matching rows of each array, greedily by IoU. A lost track also has to look the same."""
    predicted_boxes, observed_boxes = (
        rows["box"] + _MARGIN_FRACTION * np.tile(compute_sizes(rows["box"]), 2) * (-1, -1, 1, 1)
        for rows in (tracks, observed)
    )
    ious = compute_iou_matrix(predicted_boxes, observed_boxes)
    candidates = np.argwhere(ious > np.where(tracks["is_lost"], _MIN_LOST_IOU, _MIN_IOU)[:, None])
    matches: dict[int, int] = {}
    matched_rows = set()
    for track_row, row in candidates[np.argsort(-ious[tuple(candidates.T)], kind="stable")].tolist():
        if track_row in matches or row in matched_rows:
            continue
        if (
            not tracks["is_lost"][track_row]
            or compute_appearance_distance(tracks["patch"][track_row], observed["patch"][row])
            < _MAX_APPEARANCE_DISTANCE
        ):
            matches[track_row] = row
            matched_rows.add(row)
    return list(matches), list(matches.values())
