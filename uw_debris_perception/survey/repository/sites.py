"""Puts the tracks, searched areas and items of nearby dives into one metric frame."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pymap3d
import shapely
from numpy.typing import NDArray

from uw_debris_perception.survey.repository.coverage import Coverage, Points, project_to_enu, project_to_geodetic
from uw_debris_perception.survey.repository.records import SurveyItem

_MAX_SITE_RADIUS_M = 5000.0


@dataclass
class Site:
    """One map: nearby georeferenced segments in meters east and north, or a single other segment in its own frame."""

    coverages: list[Coverage] = field(default_factory=list)

    @property
    def origin(self) -> Points | None:
        """The longitude and latitude of the point (0, 0), or None if the site is not georeferenced."""
        return self.coverages[0].origin

    @property
    def title(self) -> str:
        """The map's caption."""
        first = self.coverages[0]
        if first.origin is None and first.segment:
            return f"{first.dive}: {first.segment.frame_id} frame, leg {first.segment.id}"
        if all(coverage.segment_id is None for coverage in self.coverages):
            return "North is up. Items are at the vehicle's position"
        return "North is up"

    @cached_property
    def dives(self) -> list[str]:
        """The names of the site's dives."""
        return list(dict.fromkeys(coverage.dive for coverage in self.coverages))

    @cached_property
    def tracks(self) -> list[Points]:
        """Each segment's track in the site's frame."""
        return [self._transform_points(coverage, coverage.track) for coverage in self.coverages]

    @cached_property
    def searched_area(self) -> shapely.Geometry:
        """The area that any dive searched, in the site's frame."""
        return shapely.union_all([self.get_searched_area(dive) for dive in self.dives])

    @cached_property
    def searched_rings(self) -> list[Points]:
        """The outlines and holes of `searched_area`."""
        return [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(self.searched_area))]

    def get_searched_area(self, dive: str) -> shapely.Geometry:
        """Return the area that one dive searched, in the site's frame."""
        return shapely.union_all([self._transform_area(each) for each in self.coverages if each.dive == dive])

    def locate_items(self, items: Iterable[SurveyItem]) -> tuple[list[SurveyItem], Points]:
        """Return those of `items` that are on this map, and their positions in the site's frame.

        Odometry positions are preferred, since they give the distances between items without the noise of the fixes.
        """
        items_by_segment: defaultdict[tuple[str, int | None], list[SurveyItem]] = defaultdict(list)
        for item in items:
            if item.position.segment_id is not None or item.position.fix_of:
                items_by_segment[item.dive, item.position.segment_id].append(item)
        located_items: list[SurveyItem] = []
        points = [np.empty((0, 2))]
        for coverage in self.coverages:
            if coverage.segment and (group := items_by_segment.get((coverage.dive, coverage.segment.id))):
                positions = np.array([(item.position.x, item.position.y) for item in group], float)
                positions = coverage.transform.apply(positions, [item.first_ns for item in group])
                located_items += group
                points.append(self._transform_points(coverage, positions))
        if self.origin is not None:
            group = [item for dive in self.dives for item in items_by_segment.get((dive, None), ())]
            coordinates = np.array([(item.position.longitude, item.position.latitude) for item in group], float)
            located_items += group
            points.append(project_to_enu(coordinates.reshape(-1, 2), self.origin))
        return located_items, np.vstack(points)

    def compute_bounds(self, points: Sequence[Points]) -> NDArray[np.float64]:
        """Return the minimum x and y and the maximum x and y of the tracks and of `points`."""
        stacked = np.vstack([*self.tracks, *points])
        return np.concatenate([stacked.min(0), stacked.max(0)])

    def _transform_points(self, coverage: Coverage, points: Points) -> Points:
        if coverage.origin is None or self.origin is None or coverage is self.coverages[0]:
            return points
        return project_to_enu(project_to_geodetic(points, coverage.origin), self.origin)

    def _transform_area(self, coverage: Coverage) -> shapely.Geometry:
        if coverage.searched_area.is_empty:
            return coverage.searched_area
        return shapely.transform(coverage.searched_area, lambda points: self._transform_points(coverage, points))


def group_into_sites(coverages: Iterable[Coverage]) -> list[Site]:
    """Assign each georeferenced segment to the first site within 5 km, and every other segment to its own site."""
    sites: list[Site] = []
    georeferenced_sites: list[tuple[Site, tuple[float, ...]]] = []
    for coverage in coverages:
        site = Site()
        if coverage.origin is not None:
            longitude, latitude = coverage.origin
            start = pymap3d.geodetic2ecef(latitude, longitude, 0)
            nearby = (each for each, point in georeferenced_sites if math.dist(point, start) < _MAX_SITE_RADIUS_M)
            site = next(nearby, site)
            if not site.coverages:
                georeferenced_sites.append((site, start))
        if not site.coverages:
            sites.append(site)
        site.coverages.append(coverage)
    return sites
