"""The self-contained HTML report."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from uw_debris_perception.core.detections import LABELS
from uw_debris_perception.reporting.figures import build_plan, build_timeline
from uw_debris_perception.reporting.html import write_page
from uw_debris_perception.reporting.tables import SurveyTables
from uw_debris_perception.survey.repository import SurveyItem
from uw_debris_perception.survey.repository.dive_results import DiveResults
from uw_debris_perception.survey.repository.records import Change
from uw_debris_perception.survey.repository.sites import Site, group_into_sites

_MIN_DISTANCE_M = 1.0
_MIN_AREA_M2 = 1.0


@dataclass(frozen=True)
class Section:
    """One dive, or all dives merged, with its items and maps."""

    dives: Sequence[DiveResults]
    items: Sequence[SurveyItem]
    sites: Sequence[Site]


@dataclass(frozen=True)
class Rate:
    """A distance or an area, and the number of items in the dives for which it is known."""

    extent: float
    item_count: int
    is_partial: bool


def write_report(tables: SurveyTables, directory: Path) -> None:
    """Write `report.html`."""
    repository = tables.repository
    items_by_dive: defaultdict[str, list[SurveyItem]] = defaultdict(list)
    for item in tables.items:
        for dive in {key.dive for key in item.members} if repository.merge_dives else [item.dive]:
            items_by_dive[dive].append(item)
    dives = [dive.results for dive in repository.dives.values()]
    sections = [Section([dive], items_by_dive[dive.name], group_into_sites(dive.coverages)) for dive in dives]
    is_merged = repository.merge_dives and len(dives) > 1
    sites = group_into_sites(tables.coverages) if is_merged else [site for each in sections for site in each.sites]

    def read_crop(item: SurveyItem) -> bytes | None:
        images = tables.images.get(item.key)
        return (repository.directory / images.crop).read_bytes() if images else None

    write_page(
        "survey.html",
        directory / "report.html",
        survey=Section(dives, tables.items, sites),
        sections=sections,
        is_merged=is_merged,
        status_counts=Counter(item.status.value for item in repository.all_items),
        labels=LABELS,
        count_values=lambda items, name: Counter(getattr(item, name) for item in items),
        compute_distance_rate=_compute_distance_rate,
        compute_area_rate=_compute_area_rate,
        build_plan=build_plan,
        build_timeline=build_timeline,
        read_crop=read_crop,
    )


def _compute_distance_rate(section: Section) -> Rate | None:
    distance_m = sum(dive.distance_m for dive in section.dives)
    dives = {dive.name for dive in section.dives if dive.distance_m}
    return _create_rate(section, distance_m, dives) if distance_m >= _MIN_DISTANCE_M else None


def _compute_area_rate(section: Section) -> Rate | None:
    area_m2 = sum(site.searched_area.area for site in section.sites)
    dives = {coverage.dive for site in section.sites for coverage in site.coverages if coverage.searched_area}
    return _create_rate(section, area_m2, dives) if area_m2 >= _MIN_AREA_M2 else None


def _create_rate(section: Section, extent: float, dives: set[str]) -> Rate:
    # A single dive's rate includes the items that have gone since.
    items = (item for item in section.items if len(section.dives) == 1 or item.change != Change.GONE)
    item_count = sum(any(key.dive in dives for key in item.members) for item in items)
    return Rate(extent, item_count, is_partial=len(dives) < len(section.dives))
