"""Recognizes an item by registering a new view with the item's stored frames. It needs no navigation."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from uw_debris_perception.core.detections import Boxes, compute_iou_matrix
from uw_debris_perception.core.frame import ImageArray
from uw_debris_perception.perception.appearance import compute_appearance_distance, sample_patch
from uw_debris_perception.perception.registration import Homography, ImageFeatures, register_images, transform_boxes
from uw_debris_perception.survey.database import SurveyDatabase
from uw_debris_perception.survey.records import StoredBox
from uw_debris_perception.survey.tracks import View, find_nested_boxes

_MAX_REGISTRATIONS = 8
_CACHED_FRAMES = 32
_MAX_PATCHES = 128
# Many objects look alike, so similar colors prove less than different ones.
_APPEARANCE_DISTANCES = 0.0, 0.08, 0.2
_APPEARANCE_LOG_RATIOS = 0.6, 0.0, -2.5
_MIN_OVERLAP_FRACTION = 0.4
# From which longer side on a JPEG can be decoded at a fraction of its size, and still has the detail for features.
_REDUCED_MODES = (2560, cv2.IMREAD_REDUCED_COLOR_8), (1280, cv2.IMREAD_REDUCED_COLOR_4)


class VisualMatch(NamedTuple):
    """The item that a view shows, or 0, and the items that it evidently does not show."""

    item_id: int
    excluded_ids: set[int]


class VisualMatcher:
    """Compares views with the frames in `database`."""

    def __init__(self, database: SurveyDatabase) -> None:
        self._database = database
        self._patches: dict[int, ImageArray] = {}
        self._register = lru_cache(_MAX_REGISTRATIONS)(self._register_with_stored_frame)
        self._load_features = lru_cache(_CACHED_FRAMES)(self._decode_features)

    def remember_appearance(self, item_id: int, view: View) -> None:
        """Record the colors of an item's best view."""
        if view.frame.features:
            self._patches.pop(item_id, None)
            self._patches[item_id] = sample_patch(view.frame.features.image, view.box[0])
            if len(self._patches) > _MAX_PATCHES:
                del self._patches[next(iter(self._patches))]

    def compare_appearance(self, view: View) -> dict[int, float]:
        """Return for each of the latest items the log likelihood ratio, from color alone, that `view` shows it."""
        if view.frame.features is None:
            return {}
        patch = sample_patch(view.frame.features.image, view.box[0])
        distances = [compute_appearance_distance(patch, other) for other in self._patches.values()]
        log_ratios = np.interp(distances, _APPEARANCE_DISTANCES, _APPEARANCE_LOG_RATIOS)
        return dict(zip(self._patches, log_ratios.tolist(), strict=True))

    def match_view(self, view: View, candidate_ids: Iterable[int], excluded_ids: set[int]) -> VisualMatch:
        """Look for a view's box in the frames of the candidates, as far as a fixed number of registrations allows.

        Args:
            view: A box of the track to identify.
            candidate_ids: The items that it may show, most probable first.
            excluded_ids: The items that it is known not to show.
        """
        excluded_ids = set(excluded_ids)
        features = view.frame.features
        if features is None:
            return VisualMatch(0, excluded_ids)
        tried_frame_ids = {view.frame.stored_id}
        for item_id in candidate_ids:
            for frame_id in self._select_frames(item_id):
                if len(tried_frame_ids) > _MAX_REGISTRATIONS:
                    return VisualMatch(0, excluded_ids)
                if item_id in excluded_ids or frame_id in tried_frame_ids:
                    continue
                tried_frame_ids.add(frame_id)
                if (homography := self._register(features, frame_id)) is not None:
                    boxes = self._database.read_frames(frame_id)[frame_id].boxes
                    boxes = [box for box in boxes if box.item_id and box.item_id not in excluded_ids]
                    if matched_id := _find_overlapping_item(transform_boxes(view.box, homography), boxes):
                        return VisualMatch(matched_id, excluded_ids)
                    excluded_ids.update(box.item_id or 0 for box in boxes)
        return VisualMatch(0, excluded_ids)

    def _select_frames(self, item_id: int) -> list[int]:
        """Return the ids of an item's latest frame and of its best one."""
        best_views = self._database.read_views(item_id).get(item_id, [])[:1]
        return list(filter(None, [self._database.read_last_frame_id(item_id), *(view.frame_id for view in best_views)]))

    def _register_with_stored_frame(self, features: ImageFeatures, frame_id: int) -> Homography | None:
        return register_images(features, self._load_features(frame_id))

    def _decode_features(self, frame_id: int) -> ImageFeatures:
        size = self._database.read_frames(frame_id)[frame_id].size
        mode = next((mode for side, mode in _REDUCED_MODES if max(size) >= side), cv2.IMREAD_COLOR)
        jpeg = np.frombuffer(self._database.read_frame_image(frame_id) or b"", np.uint8)
        return ImageFeatures(np.asarray(cv2.imdecode(jpeg, mode)), size)


def _find_overlapping_item(box: Boxes, stored_boxes: list[StoredBox]) -> int | None:
    """Return the item whose box fits `box` best. Either box may be truncated, so a low IoU can be enough."""
    boxes = np.array([stored.box for stored in stored_boxes])
    is_overlapping = find_nested_boxes(box, boxes, _MIN_OVERLAP_FRACTION)
    ious = np.where(is_overlapping, compute_iou_matrix(box, boxes)[0], -1)
    return stored_boxes[ious.argmax()].item_id if is_overlapping.any() else None
