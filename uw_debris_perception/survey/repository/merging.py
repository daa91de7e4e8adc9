"""Combines the items that are one object into one record."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from uw_debris_perception.survey.decisions import NEVER_MERGE, Label, Status
from uw_debris_perception.survey.repository.dive import Dive
from uw_debris_perception.survey.repository.dive_results import DiveResults
from uw_debris_perception.survey.repository.records import ItemKey, ItemPosition, SurveyItem

if TYPE_CHECKING:
    from uw_debris_perception.survey.repository.dive_matching import DiveMatching


class ItemMerger:
    """Groups items by the reviewer's merges and, optionally, by position across dives.

    Args:
        merge_dives: Whether to match items across dives.
    """

    def __init__(self, merge_dives: bool) -> None:
        self._merge_dives = merge_dives
        self._matching: DiveMatching | None = None
        self._matched_results: list[DiveResults] = []
        # By the first member's key. It keeps the records of unchanged items identical between calls.
        self._cache: dict[ItemKey, tuple[list[SurveyItem], SurveyItem]] = {}

    def merge(self, dives: Mapping[str, Dive]) -> dict[ItemKey, SurveyItem]:
        """Return the merged record of every key, by dive and id."""
        items = {item.key: item for dive in dives.values() for _, item in sorted(dive.items.items())}
        self._update_matching([dive.results for dive in dives.values()])
        components = _join_groups(self._list_groups(dives, items))
        members_by_component: defaultdict[int, list[SurveyItem]] = defaultdict(list)
        for key, item in items.items():
            if self._matching or key in components:
                members_by_component[id(components.get(key, key))].append(item)
        for members in members_by_component.values():
            merged = self._get_merged_item(members)
            for member in members:
                items[member.key] = merged
        return items

    def _update_matching(self, results: list[DiveResults]) -> None:
        if self._merge_dives and results != self._matched_results:
            from uw_debris_perception.survey.repository.dive_matching import DiveMatching  # SciPy is slow to import.

            self._matching = DiveMatching(results)
            self._matched_results = results
            self._cache.clear()

    def _list_groups(self, dives: Mapping[str, Dive], items: Mapping[ItemKey, SurveyItem]) -> list[list[ItemKey]]:
        manual_groups: defaultdict[int, list[ItemKey]] = defaultdict(list)
        for dive in dives.values():
            for item_id, decision in dive.decisions.items.items():
                if decision.merge_group and item_id in dive.items:
                    manual_groups[decision.merge_group].append(dive.items[item_id].key)
        split_keys = set(manual_groups.pop(NEVER_MERGE, ()))
        groups = list(manual_groups.values())
        for group in self._matching.groups if self._matching else ():
            # A rejected fish must not hide the litter that a later dive finds in its place.
            keys = [key for key in group if key not in split_keys]
            groups.append([key for key in keys if items[key].status == Status.REJECTED])
            groups.append([key for key in keys if items[key].status != Status.REJECTED])
        return [group for group in groups if len(group) > 1]

    def _get_merged_item(self, members: list[SurveyItem]) -> SurveyItem:
        cached_members, merged = self._cache.get(members[0].key, ([], members[0]))
        if cached_members != members:
            merged = _merge_items(members)
            if self._matching:
                merged = replace(merged, change=self._matching.classify_change(merged))
            self._cache[merged.key] = members, merged
        return merged


def _join_groups(groups: Iterable[Sequence[ItemKey]]) -> dict[ItemKey, set[ItemKey]]:
    """Return, for each key in `groups`, the union of all groups that are connected to it."""
    components: dict[ItemKey, set[ItemKey]] = {}
    for group in groups:
        component = set(group).union(*(components[key] for key in group if key in components))
        components.update(dict.fromkeys(component, component))
    return components


def _merge_items(members: Sequence[SurveyItem]) -> SurveyItem:
    """Return the record of one object. It has the key of `members[0]` and the most accurate position."""
    if len(members) == 1:
        return members[0]
    latest_first = sorted(members, key=lambda item: -item.last_ns)
    best_first = sorted(members, key=lambda item: -(item.score or 0))
    detected_label = _vote_label(members)
    corrected_labels = (item.label for item in latest_first if item.label != item.detected_label)
    status = latest_first[0].status
    if status == Status.UNREVIEWED and any(item.status in (Status.ACCEPTED, Status.COLLECTED) for item in members):
        # An item that is seen again after it was marked as collected is still there.
        status = Status.ACCEPTED
    return replace(
        members[0],
        members=tuple(item.key for item in members),
        label=next(corrected_labels, detected_label or members[0].label),
        detected_label=detected_label,
        class_name=best_first[0].class_name,
        score=best_first[0].score,
        observation_count=sum(item.observation_count for item in members),
        first_ns=min(item.first_ns for item in members),
        last_ns=latest_first[0].last_ns,
        position=_select_position(members),
        box_decisions=tuple(decision for item in members for decision in item.box_decisions),
        status=status,
        rejected_as=latest_first[0].rejected_as,
        category=next((item.category for item in latest_first if item.category), ""),
        note="; ".join(dict.fromkeys(item.note for item in members if item.note)),
    )


def _vote_label(members: Sequence[SurveyItem]) -> Label | None:
    votes: Counter[Label] = Counter()
    for item in members:
        if item.detected_label:
            votes[item.detected_label] += item.observation_count
    return votes.most_common(1)[0][0] if votes else None


def _select_position(members: Sequence[SurveyItem]) -> ItemPosition:
    def rank_position(item: SurveyItem) -> tuple[bool, bool, float]:
        position = item.position
        return position.fix_of != "item", position.x is None, position.global_error_m or position.error_m or math.inf

    best = min(members, key=rank_position)
    if best.dive == members[0].dive:
        return best.position
    # Odometry coordinates are meaningful only in the dive that the record names.
    own = members[0].position
    return replace(best.position, frame_id=own.frame_id, segment_id=own.segment_id, x=own.x, y=own.y, z=own.z)
