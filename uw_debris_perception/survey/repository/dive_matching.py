"""Matches items across the dives of a georeferenced site, and says which are new, still there or gone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import pdtrc

from uw_debris_perception.survey.repository.coverage import Points
from uw_debris_perception.survey.repository.dive_results import DiveResults
from uw_debris_perception.survey.repository.records import Change, ItemKey, SurveyItem
from uw_debris_perception.survey.repository.sites import Site, group_into_sites

_MIN_MATCH_DISTANCE_M = 0.5
# Fixes have a bias that differs from day to day, and that their stated error omits.
_MIN_OFFSET_SEARCH_M = 5.0
_OFFSET_SIGNIFICANCE = 0.01
# An item at the very edge of the image is often missed.
_SEARCH_MARGIN_M = 0.3


class _Estimates(NamedTuple):
    """Item positions in a site's frame, with their RMS errors within a dive and on the earth, in meters."""

    points: Points
    local_errors: NDArray[np.float64]
    global_errors: NDArray[np.float64]


class DiveMatching:
    """Depends on the detector's results only, so decisions never invalidate it.

    Args:
        dives: The results to match, in any order.

    Attributes:
        groups: The keys of each object that was seen in several dives.
    """

    def __init__(self, dives: Sequence[DiveResults]) -> None:
        self.groups: list[list[ItemKey]] = []
        self._dives = {dive.name: dive for dive in dives}
        self._searching_dives: defaultdict[ItemKey, list[str]] = defaultdict(list)
        for site in group_into_sites(coverage for dive in dives for coverage in dive.coverages):
            if site.origin is not None and len(site.dives) > 1:
                self._match_site(site)

    def classify_change(self, item: SurveyItem) -> Change | None:
        """Return how a merged item changed. Dives that overlap in time, such as two cameras', count as one visit."""
        spans = [self._dives[key.dive].time_span for key in item.members]
        starts, ends = zip(*spans, strict=True)
        searching_dives = {dive for key in item.members for dive in self._searching_dives.get(key, ())}
        other_spans = [self._dives[dive].time_span for dive in searching_dives]
        if any(start > max(ends) for start, _ in other_spans):
            return Change.GONE
        if max(starts) > min(ends):
            return Change.STILL_THERE
        return Change.NEW if any(end < min(starts) for _, end in other_spans) else None

    def _match_site(self, site: Site) -> None:
        groups: list[list[ItemKey]] = []
        known = _Estimates(np.empty((0, 2)), np.empty(0), np.empty(0))
        offsets: dict[str, Points] = {}
        for dive in sorted(site.dives, key=lambda name: self._dives[name].time_span):
            items, estimates = _collect_estimates(site, self._dives[dive].items)
            offsets[dive], matches = _match_estimates(estimates, known)
            for index, known_index in matches.items():
                groups[known_index].append(items[index].key)
            unmatched = [index for index in range(len(items)) if index not in matches]
            groups += [[items[index].key] for index in unmatched]
            aligned = estimates._replace(points=estimates.points + offsets[dive])
            known = _Estimates(
                *(np.concatenate([old, new[unmatched]]) for old, new in zip(known, aligned, strict=True))
            )
        self.groups += [group for group in groups if len(group) > 1]
        for dive, offset in offsets.items():
            area = site.get_searched_area(dive).buffer(-_SEARCH_MARGIN_M)
            for index in np.flatnonzero(shapely.contains_xy(area, known.points - offset)).tolist():
                for key in groups[index]:
                    self._searching_dives[key].append(dive)


def _collect_estimates(site: Site, items: Mapping[int, SurveyItem]) -> tuple[list[SurveyItem], _Estimates]:
    located, points = site.locate_items(item for item in items.values() if item.position.fix_of == "item")
    local_errors = np.array([item.position.error_m or 0.0 for item in located])
    global_errors = np.array([item.position.global_error_m or 0.0 for item in located])
    return located, _Estimates(points, local_errors, np.maximum(local_errors, global_errors))


def _match_estimates(new: _Estimates, known: _Estimates) -> tuple[Points, dict[int, int]]:
    """Return the offset that aligns `new` with `known`, and the matching index in `known` by index in `new`."""
    if not (len(new.points) and len(known.points)):
        return np.zeros(2), {}
    local_gate = max(_MIN_MATCH_DISTANCE_M, 2 * np.hypot(np.median(new.local_errors), np.median(known.local_errors)))
    global_gate = max(local_gate, 2 * np.hypot(np.median(new.global_errors), np.median(known.global_errors)))
    offset = _estimate_offset(new.points, known.points, local_gate, max(1.5 * global_gate, _MIN_OFFSET_SEARCH_M))
    if offset is None:
        offset = np.zeros(2)
        gates = 2 * np.hypot(new.global_errors, np.median(known.global_errors))
    else:
        gates = 2 * np.hypot(new.local_errors, np.median(known.local_errors))
    gates = gates.clip(1.5 * _MIN_MATCH_DISTANCE_M)
    pairs = _find_pairs(new.points + offset, known.points, gates.max())
    matches: dict[int, int] = {}
    matched_known: set[int] = set()
    for index, known_index, distance in np.sort(pairs, order="v").tolist():
        if distance <= gates[index] and index not in matches and known_index not in matched_known:
            matches[index] = known_index
            matched_known.add(known_index)
    return offset, matches


def _estimate_offset(points: Points, known_points: Points, tolerance_m: float, max_offset_m: float) -> Points | None:
    """Return the translation that most pairs of items agree on, or None if chance could explain the agreement."""
    pairs = _find_pairs(points, known_points, max_offset_m)
    if not len(pairs):
        return None
    offsets = known_points[pairs["j"]] - points[pairs["i"]]
    tree = KDTree(offsets)
    votes = tree.query_ball_point(offsets, tolerance_m, return_length=True)
    # Unrelated pairs scatter over the search disk, so their votes for one offset are Poisson distributed.
    expected_votes = (len(offsets) - 1) * (tolerance_m / max_offset_m) ** 2
    if votes.max() < 2 or len(offsets) * pdtrc(votes.max() - 2, expected_votes) > _OFFSET_SIGNIFICANCE:
        return None
    return np.median(offsets[tree.query_ball_point(offsets[votes.argmax()], tolerance_m)], axis=0)


def _find_pairs(first: Points, second: Points, max_distance_m: float) -> NDArray[np.void]:
    """Return records with the fields `i` and `j` (indices) and `v` (distance)."""
    return KDTree(first).sparse_distance_matrix(KDTree(second), max_distance_m, output_type="ndarray")
