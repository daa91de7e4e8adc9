"""Follows one camera's tracks from their first box to their item."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress

import numpy as np

from uw_debris_perception.core.detections import Boxes
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.survey.association import ItemAssociator
from uw_debris_perception.survey.confirmation import TrackConfirmer
from uw_debris_perception.survey.database import SurveyDatabase
from uw_debris_perception.survey.items import Item
from uw_debris_perception.survey.motion_models import MotionModel
from uw_debris_perception.survey.settings import SurveySettings
from uw_debris_perception.survey.snapshots import compute_view_quality
from uw_debris_perception.survey.tracks import Hit, SurveyFrame, Track, View, find_nested_boxes
from uw_debris_perception.survey.view_recorder import ViewRecorder

_TRACK_TIMEOUT_NS = 61 * SECOND  # Longer than the highest `track_seconds`.
_MIN_JUMP_INTERVAL_NS = SECOND // 4


class TrackTable:
    """The tracks of one camera. All cameras share the constructor's arguments."""

    def __init__(
        self, database: SurveyDatabase, motion_model: MotionModel, associator: ItemAssociator, views: ViewRecorder
    ) -> None:
        self._database = database
        self._motion_model = motion_model
        self._associator = associator
        self._views = views
        self._confirmer = TrackConfirmer()
        self._confirmed: dict[int, Track] = {}
        self._tentative: dict[int, Track] = {}

    def add_frame(self, frame: SurveyFrame, observed_items: list[Item], settings: SurveySettings) -> None:
        """Add each of a frame's detections, given as an item with one observation, to its track."""
        self._confirmer.add_frame(frame)
        track_ids = frame.detections.ids.tolist()
        tracks = [self._find_track(*pair, settings) for pair in zip(track_ids, observed_items, strict=True)]
        for row in _find_conflicting_rows(tracks, frame.detections.boxes):
            tracks[row] = self._start_track(track_ids[row], observed_items[row])
        for track, observed in zip(tracks, observed_items, strict=True):
            if track.item is not observed:
                self._motion_model.merge_items(track.item, observed)
                track.last_ns = observed.last_ns
        frame.box_owners = [track.owner for track in tracks]
        image_size = frame.observation.metadata.size or (1, 1)
        for row, (track, detection) in enumerate(zip(tracks, frame.detections, strict=True)):
            view = View(frame, row, compute_view_quality(detection.box, detection.score, image_size))
            track.best_quality = max(track.best_quality, view.quality)
            if track.item.id:
                self._associator.mark_seen(track.item)
                self._views.offer_view(track.item, view)
                continue
            is_nested = find_nested_boxes(view.box, frame.detections.boxes)
            neighbors = [frame.box_owners[other_row] for other_row in np.flatnonzero(~is_nested)]
            track.hits.append(Hit(self._confirmer.frame_index, neighbors))
            track.enclosing = [frame.box_owners[other_row] for other_row in np.flatnonzero(is_nested)]
            if track.best_view is None or view.quality > track.best_view.quality:
                track.best_view = view

    def confirm_tracks(self, settings: SurveySettings, is_last_frame: bool = False) -> list[Item]:
        """Assign an item to each track that has enough evidence, and return the new items."""
        new_items = []
        for track in self._confirmer.select_confirmed(list(self._tentative.values()), settings, is_last_frame):
            if self._associator.assign_item(track, settings):
                new_items.append(track.item)
            track.owner.item_id = track.item.id
            self._database.assign_boxes(track.item.id, track.owner.unassigned_boxes)
            if track.best_view:
                self._views.offer_view(track.item, track.best_view)
            track.best_view = None
            track.hits.clear()
        self._confirmed |= {track_id: track for track_id, track in self._tentative.items() if track.item.id}
        self._tentative = {track_id: track for track_id, track in self._tentative.items() if track.hits}
        return new_items

    def remove_stale_tracks(self, time_ns: int) -> None:
        """Forget the confirmed tracks whose ids the tracker has given up by `time_ns`."""
        self._confirmed = {
            track_id: track
            for track_id, track in self._confirmed.items()
            if time_ns - track.last_ns < _TRACK_TIMEOUT_NS
        }

    def _find_track(self, track_id: int, observed: Item, settings: SurveySettings) -> Track:
        track = self._confirmed.get(track_id) or self._tentative.get(track_id)
        if track is None or (
            observed.last_ns - track.last_ns >= _MIN_JUMP_INTERVAL_NS
            and self._associator.has_jumped(track.item, observed, settings)
        ):
            return self._start_track(track_id, observed)
        return track

    def _start_track(self, track_id: int, observed: Item) -> Track:
        self._confirmed.pop(track_id, None)
        self._tentative[track_id] = Track(observed, observed.last_ns)
        return self._tentative[track_id]


def _find_conflicting_rows(tracks: list[Track], boxes: Boxes) -> Iterator[int]:
    """Yield the tracks that prove to be another object than their item: they lie beside the item's own box.

    An item stays with the track that gave its best view, and with the boxes that are nested with that track's,
    directly or through a third box.
    """
    rows_by_item = defaultdict(list)
    for row, track in enumerate(tracks):
        if track.item.id:
            rows_by_item[track.item.id].append(row)
    for rows in rows_by_item.values():
        if len(rows) > 1:
            is_nested = np.array([find_nested_boxes(boxes[row : row + 1], boxes[rows]) for row in rows])
            is_connected = is_nested[np.argmax([tracks[row].best_quality for row in rows])] @ is_nested
            yield from compress(rows, ~is_connected)
