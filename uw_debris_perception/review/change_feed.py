"""Serializes a survey for the page, which requests only what has changed since its last response."""

import time
from collections.abc import Sequence

from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.reporting.formatting import format_timestamp
from uw_debris_perception.survey.decisions import Status
from uw_debris_perception.survey.repository import FrameKey, ItemKey, SurveyItem, SurveyRepository
from uw_debris_perception.survey.repository.dive_index import replace_unprintable
from uw_debris_perception.survey.repository.dive_results import DiveResults
from uw_debris_perception.survey.repository.sites import Site, group_into_sites

type JsonObject = dict[str, object]

_MAP_DECIMALS = 2


class ChangeFeed:
    """Numbers the states of a repository, and remembers in which of them each item last changed.

    Args:
        repository: The survey.
        categories: The categories that the page offers.

    Attributes:
        sites: The maps of the latest response.
    """

    def __init__(self, repository: SurveyRepository, categories: Sequence[str]) -> None:
        self._repository = repository
        self._categories = categories
        # Starting from the clock makes the versions of an earlier server process recognizable.
        self._version = self._snapshot_version = time.time_ns() // 1000
        self._results: list[DiveResults] = []
        self.sites: list[Site] = []
        self._maps_version = 0
        self._items: dict[ItemKey, SurveyItem] = {}
        self._complete_frames: set[FrameKey] = set()
        self._item_versions: dict[ItemKey, int] = {}

    def serialize_changes(self, since_version: int) -> JsonObject:
        """Return everything that differs from the state `since_version`, or a full snapshot if it is unknown."""
        self._detect_changes()
        repository = self._repository
        is_snapshot = not self._snapshot_version <= since_version <= self._version
        since_version = 0 if is_snapshot else since_version
        changed_keys = [key for key, version in self._item_versions.items() if version > since_version]
        changes: JsonObject = {
            "version": self._version,
            "can_undo": repository.can_undo,
            "updated_items": self._serialize_items([self._items[key] for key in changed_keys if key in self._items]),
            "removed_items": [str(key) for key in changed_keys if key not in self._items],
            "complete_frames": [str(key) for key in self._complete_frames],
        }
        if is_snapshot:
            name = replace_unprintable(repository.directory.resolve().name)
            changes["survey"] = {"name": name, "dives": list(repository.dives), "categories": self._categories}
        if self._maps_version > since_version:
            changes["maps"] = [self._serialize_site(site) for site in self.sites]
        return changes

    def _detect_changes(self) -> None:
        results = [dive.results for dive in self._repository.dives.values()]
        items = {item.key: item for item in self._repository.all_items}
        if results != self._results:
            self._results = results
            self.sites = group_into_sites(coverage for dive in results for coverage in dive.coverages)
            self._maps_version = self._version + 1
            changed_keys = list(items)
        else:
            changed_keys = [key for key, item in items.items() if self._items.get(key) is not item]
        changed_keys += self._items.keys() - items.keys()
        complete_frames = self._repository.complete_frames
        if changed_keys or complete_frames != self._complete_frames or self._maps_version > self._version:
            self._version += 1
            self._items = items
            self._complete_frames = complete_frames
            self._item_versions |= dict.fromkeys(changed_keys, self._version)

    def _serialize_items(self, items: Sequence[SurveyItem]) -> list[JsonObject]:
        records = {item.key: _serialize_item(item) for item in items}
        for site_index, site in enumerate(self.sites):
            located_items, points = site.locate_items(items)
            for item, point in zip(located_items, points.round(_MAP_DECIMALS).tolist(), strict=True):
                records[item.key] |= {"map": site_index, "position": point}
        return list(records.values())

    def _serialize_site(self, site: Site) -> JsonObject:
        return {
            "title": site.title,
            "dives": site.dives,
            "tracks": [track.round(_MAP_DECIMALS).tolist() for track in site.tracks],
            "bounds": site.compute_bounds([site.locate_items(self._items.values())[1]]).tolist(),
        }


def serialize_searched_area(site: Site) -> list[list[list[float]]]:
    """Return the outlines and holes of a map's searched area."""
    return [ring.round(_MAP_DECIMALS).tolist() for ring in site.searched_rings]


def serialize_frame(repository: SurveyRepository, key: FrameKey) -> JsonObject:
    """Return a stored frame without its boxes."""
    frame = repository.get_frame(key)
    return {
        "key": str(key),
        "dives": [key.dive],
        "id": key.id,
        "stamp": frame.stamp_ns / SECOND,
        "time": format_timestamp(frame.stamp_ns),
        "name": frame.source,
        "size": frame.size,
    }


def serialize_boxes(repository: SurveyRepository, key: FrameKey) -> list[JsonObject]:
    """Return a frame's boxes, each with the state of its item."""
    return [
        {
            "index": box.box_index,
            "box": box.box,
            "score": box.score,
            "item": item and str(item.key),
            "item_id": item and item.id,
            "label": item.label if item else box.label,
            "status": item.status if item else Status.UNREVIEWED,
            "rejected_as": item and item.rejected_as,
        }
        for box, item in repository.list_boxes(key)
    ]


def _serialize_item(item: SurveyItem) -> JsonObject:
    """Return what the gallery and the map need. The page requests the rest for one item at a time."""
    return {
        "key": str(item.key),
        "dives": list(dict.fromkeys(key.dive for key in item.members)),
        "id": item.id,
        "stamp": item.first_ns / SECOND,
        "member_count": len(item.members),
        "label": item.label,
        "score": item.score and round(item.score, 3),
        "status": item.status.value,
        "rejected_as": item.rejected_as,
        "category": item.category,
        "note": item.note,
        "change": item.change,
        # Part of the crop's URL, so that the page reloads the crop when it changes.
        "image_revision": hash((item.label, item.box_decisions)) % 2**32,
    }
