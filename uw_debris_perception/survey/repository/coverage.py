"""Where the vehicle went and what its camera saw."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pymap3d
import shapely
from numpy.typing import ArrayLike, NDArray

from uw_debris_perception.survey.records import Footprint, Segment, TrackPoint

type Points = NDArray[np.float64]  # Shape (N, 2).

# Averaging this many fixes keeps their noise from inflating the area, and still follows the odometry's drift.
_FIX_WINDOW_LENGTH = 31
_OUTLINE_TOLERANCE_M = 0.02


def project_to_enu(coordinates: Points, origin: Points) -> Points:
    """Convert longitudes and latitudes in degrees to meters east and north of `origin`, a longitude and latitude."""
    east, north, _ = pymap3d.geodetic2enu(coordinates[:, 1], coordinates[:, 0], 0, origin[1], origin[0], 0)
    return np.column_stack([east, north])


def project_to_geodetic(points: Points, origin: Points) -> Points:
    """Invert `project_to_enu`."""
    latitude, longitude, _ = pymap3d.enu2geodetic(points[:, 0], points[:, 1], 0, origin[1], origin[0], 0)
    return np.column_stack([longitude, latitude])


@dataclass(frozen=True)
class OdometryTransform:
    """Converts x and y in a segment's odometry frame to meters east and north.

    Attributes:
        heading: Radians counterclockwise from east to the odometry's x axis.
        stamps_ns: The increasing times of `offsets`.
        offsets: The translation that follows the rotation. It varies as the odometry drifts.
    """

    heading: float = 0.0
    stamps_ns: ArrayLike = (0,)
    offsets: Points = field(default_factory=lambda: np.zeros((1, 2)))

    def apply(self, points: Points, stamps_ns: ArrayLike) -> Points:
        """Convert points that were measured at `stamps_ns`: one time for each point, or one for all."""
        rotated = (points[:, 0] + 1j * points[:, 1]) * np.exp(1j * self.heading)
        offsets = self.offsets[:, 0] + 1j * self.offsets[:, 1]
        moved = rotated + np.interp(np.asarray(stamps_ns, float), np.asarray(self.stamps_ns, float), offsets)
        return np.column_stack([moved.real, moved.imag])


@dataclass(frozen=True)
class Coverage:
    """The track and the searched area of one odometry segment.

    Attributes:
        dive: The dive's name.
        segment: The segment, or None if the dive has only fixes.
        origin: The longitude and latitude of the point (0, 0), or None if the segment is not georeferenced.
        track: At least one point in meters: east and north of `origin`, or else x and y in the odometry frame.
        geodetic_track: Longitudes and latitudes. Without `origin` they are the raw fixes, of which there may be none.
        transform: From the odometry frame to that of `track`.
        read_footprints: Returns the footprints of the whole dive. They are many, and only `searched_area` needs them.
    """

    dive: str
    segment: Segment | None
    origin: Points | None
    track: Points
    geodetic_track: Points
    transform: OdometryTransform = field(default_factory=OdometryTransform)
    read_footprints: Callable[[], Sequence[Footprint]] = list

    @property
    def segment_id(self) -> int | None:
        """The id of `segment`."""
        return self.segment.id if self.segment else None

    @cached_property
    def searched_area(self) -> shapely.Geometry:
        """The union of the camera's footprints, in the frame of `track`."""
        footprints = [footprint for footprint in self.read_footprints() if footprint.segment_id == self.segment_id]
        if not footprints:
            return shapely.Polygon()
        indices = np.repeat(np.arange(len(footprints)), [len(footprint.vertices) for footprint in footprints])
        vertices = np.array([vertex for footprint in footprints for vertex in footprint.vertices])
        vertices = self.transform.apply(vertices, np.array([footprint.stamp_ns for footprint in footprints])[indices])
        polygons = shapely.convex_hull(shapely.multipoints(vertices, indices=indices))
        union = shapely.union_all(polygons[shapely.area(polygons) > 0])
        # Dilating and eroding closes the slivers between footprints that only touch.
        for distance_m in _OUTLINE_TOLERANCE_M, -_OUTLINE_TOLERANCE_M:
            union = union.buffer(distance_m, join_style="mitre")
        return union.simplify(_OUTLINE_TOLERANCE_M)


def build_coverages(
    dive: str,
    segments: Mapping[int, Segment],
    track: Sequence[TrackPoint],
    read_footprints: Callable[[], Sequence[Footprint]],
) -> list[Coverage]:
    """Return one coverage for each segment that has a track or, if there is none, one from the fixes."""
    points_by_segment = defaultdict(list)
    for point in track:
        if point.segment_id is not None:
            points_by_segment[point.segment_id].append(point)
    if points_by_segment:
        return [
            replace(_build_segment_coverage(dive, segments[key], points), read_footprints=read_footprints)
            for key, points in points_by_segment.items()
        ]
    fixes = _collect_fixes(track)
    return [Coverage(dive, None, fixes[0], project_to_enu(fixes, fixes[0]), fixes)] if len(fixes) else []


def _collect_fixes(track: Sequence[TrackPoint]) -> Points:
    return np.array([(point.longitude, point.latitude) for point in track if point.latitude is not None]).reshape(-1, 2)


def _build_segment_coverage(dive: str, segment: Segment, track: Sequence[TrackPoint]) -> Coverage:
    track = sorted(track, key=lambda point: point.stamp_ns)
    points = np.array([(point.x, point.y) for point in track], float)
    fixes = _collect_fixes(track)
    if segment.heading is None or not len(fixes):
        return Coverage(dive, segment, None, points, fixes)

    stamps_ns = np.array([point.stamp_ns for point in track], float)
    has_fix = np.array([point.latitude is not None for point in track])
    offsets = project_to_enu(fixes, fixes[0]) - OdometryTransform(segment.heading).apply(points[has_fix], 0)
    transform = OdometryTransform(segment.heading, stamps_ns[has_fix], _compute_moving_average(offsets))
    points = transform.apply(points, stamps_ns)
    return Coverage(dive, segment, fixes[0], points, project_to_geodetic(points, fixes[0]), transform)


def _compute_moving_average(points: Points) -> Points:
    sums = np.vstack([np.zeros(2), points.cumsum(0)])
    indices = np.arange(len(points))
    starts = (indices - _FIX_WINDOW_LENGTH // 2).clip(0)
    ends = (indices + _FIX_WINDOW_LENGTH // 2 + 1).clip(max=len(points))
    return (sums[ends] - sums[starts]) / (ends - starts)[:, None]
