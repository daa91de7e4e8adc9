"""Decides whether a confirmed track is a known item or a new one."""

import math
from collections import Counter
from heapq import nlargest
from itertools import islice

from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.survey.database import SurveyDatabase
from uw_debris_perception.survey.drift import DriftingModel
from uw_debris_perception.survey.items import Item
from uw_debris_perception.survey.motion_models import Innovation, MotionModel, get_comparable_locations
from uw_debris_perception.survey.reidentification import VisualMatcher
from uw_debris_perception.survey.settings import SurveySettings
from uw_debris_perception.survey.tracks import Track

# Longer than a track id lasts, and about as long as a drifting item's position can be predicted.
_RECENT_NS = 120 * SECOND
# The density of undiscovered items near a known one, in 1/m². A match has to be more probable than one of those.
_LOG_STATIC_DENSITY = math.log(0.03)
_LOG_DRIFTING_DENSITY = math.log(0.003)
_SEARCH_SIGMAS = 5.0
_MAX_SEARCH_DISTANCE_M = 10.0
_LATEST_ITEM_COUNT = 2
_SIMILAR_ITEM_COUNT = 6
_MIN_SIMILAR_LOG_RATIO = -1.0


class ItemAssociator:
    """Holds the items that were seen recently. The others are only in the database.

    Attributes:
        item_count: The number of confirmed items, which is also the highest id.
    """

    def __init__(self, database: SurveyDatabase, motion_model: MotionModel, visual_matcher: VisualMatcher) -> None:
        self.item_count = database.read_last_item_id()
        self._database = database
        self._motion_model = motion_model
        self._is_drifting = isinstance(motion_model, DriftingModel)
        self._visual_matcher = visual_matcher
        self._recent_items: dict[int, Item] = {}  # The most recently seen is last.
        self._unsaved_items: dict[int, Item] = {}

    def assign_item(self, track: Track, settings: SurveySettings) -> bool:
        """Merge a confirmed track into its known item, or make it a new one. Return whether it is new."""
        known_item = self._find_item(track, settings)
        if known_item:
            self._motion_model.merge_items(known_item, track.item)
            track.item = known_item
        else:
            self.item_count += 1
            track.item.id = self.item_count
        self.mark_seen(track.item)
        self._database.save_item(track.item)
        return known_item is None

    def mark_seen(self, item: Item) -> None:
        """Record that a confirmed item has changed."""
        self._recent_items.pop(item.id, None)
        self._recent_items[item.id] = self._unsaved_items[item.id] = item

    def save_items(self, time_ns: int) -> list[Item]:
        """Write the changed items and return them. Items that were last seen long before `time_ns` leave memory."""
        items = list(self._unsaved_items.values())
        for item in items:
            self._database.save_item(item)
        self._unsaved_items.clear()
        while (oldest := next(iter(self._recent_items.values()), None)) and abs(time_ns - oldest.last_ns) > _RECENT_NS:
            del self._recent_items[oldest.id]
        if isinstance(self._motion_model, DriftingModel):
            self._motion_model.update_current(self._recent_items.values())
        return items

    def has_jumped(self, item: Item, observed: Item, settings: SurveySettings) -> bool:
        """Return whether an observation is too far from its track's item, so that the id has passed to another."""
        innovation = self._motion_model.compute_innovation(item, observed)
        return innovation is not None and innovation.distance_m > _compute_search_distance(
            float(innovation.covariance.trace()), settings
        )

    def _find_item(self, track: Track, settings: SurveySettings) -> Item | None:
        # A box within another's shows a part of the same object.
        if enclosing_id := next((owner.item_id for owner in track.enclosing if owner.item_id), 0):
            return self._get_item(enclosing_id)
        # What was mostly in view at the same time is another item, however near it lies.
        neighbor_counts = Counter(item_id for hit in track.hits for item_id in {each.item_id for each in hit.neighbors})
        excluded_ids = {item_id for item_id, count in neighbor_counts.items() if 2 * count > len(track.hits)}
        candidates = [pair for pair in self._rank_nearby_items(track.item, settings) if pair[0].id not in excluded_ids]
        if candidates and _is_precise_match(candidates[0][1], settings):
            return candidates[0][0]
        log_ratios: dict[int, float] = {}
        if track.best_view and not (self._is_drifting and track.item.location):  # Water has no fixed features.
            log_ratios = self._visual_matcher.compare_appearance(track.best_view)
            candidates.sort(key=lambda pair: -pair[1].compute_log_density() - log_ratios.get(pair[0].id, 0))
            candidate_ids = [item.id for item, _ in candidates] + self._list_incomparable_items(track.item, log_ratios)
            item_id, excluded_ids = self._visual_matcher.match_view(track.best_view, candidate_ids, excluded_ids)
            if item_id:
                return self._get_item(item_id)
        min_log_density = _LOG_DRIFTING_DENSITY if self._is_drifting else _LOG_STATIC_DENSITY
        for item, innovation in candidates:
            log_ratio = log_ratios.get(item.id, 0)
            is_near = innovation.distance_m <= settings.merge_distance and log_ratio > _MIN_SIMILAR_LOG_RATIO
            if item.id not in excluded_ids and (
                is_near or innovation.compute_log_density() + log_ratio > min_log_density
            ):
                return item
        return None

    def _rank_nearby_items(self, observed: Item, settings: SurveySettings) -> list[tuple[Item, Innovation]]:
        """Return the items that `observed` may be by its position, most probable first."""
        if observed.location is None or not settings.merge_distance:
            return []
        if self._is_drifting:
            items = list(self._recent_items.values())
        else:
            distance_m = _compute_search_distance(2 * observed.location.horizontal_variance, settings)
            stored_items = self._database.read_items_near(observed.location, distance_m)
            items = [self._recent_items.get(item.id, item) for item in stored_items]
        pairs = [(item, self._motion_model.compute_innovation(item, observed)) for item in items]
        candidates = [(item, innovation) for item, innovation in pairs if innovation]
        return sorted(candidates, key=lambda pair: -pair[1].compute_log_density())

    def _list_incomparable_items(self, observed: Item, log_ratios: dict[int, float]) -> list[int]:
        """Return the latest and the most similar items, unless their position can be compared with `observed`'s."""
        similar_ids = nlargest(_SIMILAR_ITEM_COUNT, log_ratios, key=log_ratios.__getitem__)
        item_ids = [*islice(reversed(self._recent_items), _LATEST_ITEM_COUNT), *similar_ids]
        items = filter(None, map(self._get_item, item_ids))
        return [item.id for item in items if get_comparable_locations(item, observed) is None]

    def _get_item(self, item_id: int) -> Item | None:
        return self._recent_items.get(item_id) or self._database.read_item(item_id)


def _is_precise_match(innovation: Innovation, settings: SurveySettings) -> bool:
    """Return whether both the distance and its uncertainty are within `merge_distance`."""
    return max(innovation.distance_m, math.sqrt(innovation.covariance.trace())) < settings.merge_distance


def _compute_search_distance(horizontal_variance: float, settings: SurveySettings) -> float:
    """Return how far apart two positions of one item can possibly be, given the variance of their difference."""
    distance_m = min(_SEARCH_SIGMAS * math.sqrt(horizontal_variance / 2), _MAX_SEARCH_DISTANCE_M)
    return max(distance_m, 3 * settings.merge_distance)
