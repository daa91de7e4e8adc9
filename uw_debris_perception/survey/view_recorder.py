"""Selects and stores the frames that a reviewer needs: a few views of each item, and samples of the rest."""

import math
from typing import NamedTuple

from uw_debris_perception.io.images import encode_jpeg
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.perception.motion import estimate_image_motion
from uw_debris_perception.survey.database import SurveyDatabase
from uw_debris_perception.survey.items import Item
from uw_debris_perception.survey.records import ItemView, StoredBox, StoredFrame
from uw_debris_perception.survey.reidentification import VisualMatcher
from uw_debris_perception.survey.snapshots import encode_crop
from uw_debris_perception.survey.tracks import SurveyFrame, View

_JPEG_QUALITY = 90
_MIN_VIEW_COUNT = 4
_MIN_VIEW_INTERVAL_NS = SECOND
_MIN_QUALITY_GAIN = 1.15  # Each further view takes time and disk space, so it has to be clearly better.
_SAMPLE_INTERVAL_NS = 10 * SECOND


class _PendingView(NamedTuple):
    item: Item
    view: View


class ViewRecorder:
    """Writes frames, views and crops to `database`. It never deletes one, since a review may refer to it."""

    def __init__(self, database: SurveyDatabase, visual_matcher: VisualMatcher) -> None:
        self._database = database
        self._visual_matcher = visual_matcher
        self._pending: dict[int, _PendingView] = {}
        self._last_stored: dict[str, SurveyFrame] = {}

    def offer_view(self, item: Item, view: View) -> None:
        """Remember a confirmed item's view if it is the best since the last call of `save_views`."""
        pending = self._pending.get(item.id)
        if pending is None or view.quality > pending.view.quality:
            self._pending[item.id] = _PendingView(item, view)

    def save_views(self) -> None:
        """Store each offered view that is its item's best, or one of its first few."""
        for item_id, pending in self._pending.items():
            view = pending.view
            stored_views = self._database.read_views(item_id).get(item_id, [])
            best_quality = stored_views[0].quality if stored_views else 0.0
            is_needed = view.quality > _MIN_QUALITY_GAIN * best_quality or self._adds_variety(view, stored_views)
            if is_needed and (features := view.frame.features):
                self._save_frame(view.frame)
                self._database.add_view(ItemView(item_id, view.frame.stored_id, view.row, view.quality))
                if view.quality > best_quality:
                    crop = encode_crop(features.image, view.box[0].tolist(), pending.item.label)
                    self._database.save_crop(item_id, crop)
                    self._visual_matcher.remember_appearance(item_id, view)
        self._pending.clear()

    def sample_frame(self, frame: SurveyFrame) -> None:
        """Store every unrelated photo and a frame every 10 s, so that a reviewer can mark missed litter."""
        last = self._last_stored.get(frame.observation.camera)
        is_due = last is None or abs(frame.time_ns - last.time_ns) >= _SAMPLE_INTERVAL_NS
        if last and not is_due and frame.observation.photo_name and last.features and frame.features:
            is_due = estimate_image_motion(last.features, frame.features, math.inf) is None
        if is_due:
            self._save_frame(frame)

    def _adds_variety(self, view: View, stored_views: list[ItemView]) -> bool:
        if len(stored_views) >= _MIN_VIEW_COUNT:
            return False
        frame_id = max(stored_view.frame_id for stored_view in stored_views)
        stamp_ns = self._database.read_frames(frame_id)[frame_id].stamp_ns
        return abs(view.frame.observation.metadata.stamp_ns - stamp_ns) >= _MIN_VIEW_INTERVAL_NS

    def _save_frame(self, frame: SurveyFrame) -> None:
        if frame.stored_id or frame.features is None:
            return
        observation = frame.observation
        boxes = [
            StoredBox._make((*each.box, each.label, each.class_name, each.score, owner.item_id or None))
            for each, owner in zip(frame.detections, frame.box_owners, strict=True)
        ]
        stamp_ns = observation.metadata.stamp_ns
        record = StoredFrame(0, stamp_ns, observation.camera, observation.photo_name, frame.features.size, boxes)
        frame.stored_id = self._database.add_frame(record, encode_jpeg(frame.features.image, _JPEG_QUALITY))
        for row, owner in enumerate(frame.box_owners):
            if not owner.item_id:
                owner.unassigned_boxes.append((frame.stored_id, row))
        self._last_stored[observation.camera] = frame
