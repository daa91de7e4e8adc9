"""A survey as rows and map layers, from which every export format is written."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import shapely

from uw_debris_perception.reporting.formatting import format_label, format_timestamp
from uw_debris_perception.reporting.item_images import ItemImages
from uw_debris_perception.survey.repository import ItemKey, SurveyItem, SurveyRepository
from uw_debris_perception.survey.repository.coverage import Coverage, project_to_geodetic

type Value = str | int | float | None

ITEM_COLUMNS: dict[str, type] = {
    **{"dive": str, "id": int, "label": str, "score": float, "sightings": int, "first_seen": str, "last_seen": str},
    **{"latitude": float, "longitude": float, "fix_of": str, "frame_id": str, "leg": int},
    **dict.fromkeys(("x", "y", "z", "position_error_m", "width_m", "height_m"), float),
    **{"note": str, "depth_m": float},
    **dict.fromkeys(("class_name", "category", "status", "review_note", "detected_label"), str),
    **dict.fromkeys(("merged_items", "change", "image", "frame_image"), str),
}
_COORDINATE_DECIMALS = 8
_FORMULA_PREFIXES = ("=", "+", "-", "@")


class Feature(NamedTuple):
    """One row. `geometry` is in longitude and latitude (WGS 84), or None if the position is unknown."""

    properties: dict[str, Value]
    geometry: shapely.Geometry | None


class Layer(NamedTuple):
    """A table whose features have the OGC type `geometry_type` and the properties in `columns`."""

    name: str
    geometry_type: str
    columns: Mapping[str, type]
    features: list[Feature]


class SurveyTables:
    """The input of the exporters.

    Args:
        repository: The survey.
        images: The image files of the items that have any.

    Attributes:
        items: The items that are not rejected, in the order of the features of `item_layer`.
    """

    def __init__(self, repository: SurveyRepository, images: Mapping[ItemKey, ItemImages]) -> None:
        self.repository = repository
        self.images = images
        self.items = repository.items
        self.coverages = [coverage for dive in repository.dives.values() for coverage in dive.results.coverages]

    @cached_property
    def item_layer(self) -> Layer:
        """One point for each item."""
        rows = (build_item_row(item) | self._build_image_columns(item) for item in self.items)
        features = [
            Feature(row, shapely.Point(row["longitude"], row["latitude"]) if row["fix_of"] else None) for row in rows
        ]
        return Layer("items", "Point", ITEM_COLUMNS, features)

    @cached_property
    def track_layer(self) -> Layer:
        """One line for each odometry segment that has fixes."""
        features = [
            Feature(
                _build_coverage_row(coverage), shapely.LineString(coverage.geodetic_track.round(_COORDINATE_DECIMALS))
            )
            for coverage in self.coverages
            if len(coverage.geodetic_track) > 1
        ]
        return Layer("track", "LineString", {"dive": str, "leg": int}, features)

    @cached_property
    def searched_area_layer(self) -> Layer:
        """One multipolygon for each georeferenced odometry segment."""
        features = [feature for coverage in self.coverages if (feature := _build_area_feature(coverage))]
        return Layer("searched_area", "MultiPolygon", {"dive": str, "leg": int, "area_m2": float}, features)

    @property
    def layers(self) -> list[Layer]:
        """The three layers."""
        return [self.item_layer, self.track_layer, self.searched_area_layer]

    def list_waypoints(self) -> list[tuple[str, SurveyItem, dict[str, Value]]]:
        """Return a unique display name, the item and its row, for each item that has coordinates."""
        waypoints = []
        for item, (row, geometry) in zip(self.items, self.item_layer.features, strict=True):
            if geometry:
                identifier = item.key if len(self.repository.dives) > 1 else item.id
                states = [state for state in (item.status, item.change) if state in ("collected", "gone")]
                name = f"{identifier} {item.category or format_label(item.label)}"
                waypoints.append((name + "".join(f" ({state})" for state in states), item, row))
        return waypoints

    def _build_image_columns(self, item: SurveyItem) -> dict[str, Value]:
        crop, frame = self.images.get(item.key, (None, None))
        return {"image": crop, "frame_image": frame}


def describe_item(item: SurveyItem) -> str:
    """Return one line of plain text with what a crew needs to know about an item."""
    position = item.position
    parts = [
        format_label(item.label),
        item.status.value,
        item.change and item.change.replace("_", " "),
        position.width_m is not None and f"{position.width_m:.2f} × {position.height_m:.2f} m",
        position.depth_m is not None and f"depth {position.depth_m:.1f} m",
        position.global_error_m is not None and f"position ± {position.global_error_m:.1f} m",
        position.fix_of == "vehicle" and "at the vehicle's position",
        item.note,
    ]
    return ", ".join(part for part in parts if isinstance(part, str) and part)


def escape_formulas(row: Mapping[str, Value]) -> dict[str, Value]:
    """Prefix an apostrophe to text that a spreadsheet would evaluate."""
    return {
        name: f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_PREFIXES) else value
        for name, value in row.items()
    }


def _round(value: float | None, decimals: int = 3) -> float | None:
    return None if value is None else round(value, decimals)


def build_item_row(item: SurveyItem) -> dict[str, Value]:
    """Return the values of `ITEM_COLUMNS`, except the image paths."""
    position = item.position
    return {
        "dive": item.dive,
        "id": item.id,
        "label": item.label,
        "score": _round(item.score),
        "sightings": item.observation_count,
        "first_seen": format_timestamp(item.first_ns),
        "last_seen": format_timestamp(item.last_ns),
        "latitude": _round(position.latitude, _COORDINATE_DECIMALS),
        "longitude": _round(position.longitude, _COORDINATE_DECIMALS),
        "fix_of": position.fix_of,
        "frame_id": position.frame_id,
        "leg": position.segment_id,
        "x": _round(position.x),
        "y": _round(position.y),
        "z": _round(position.z),
        "position_error_m": _round(position.error_m),
        "width_m": _round(position.width_m),
        "height_m": _round(position.height_m),
        "note": position.note,
        "depth_m": _round(position.depth_m),
        "class_name": item.class_name,
        "category": item.category,
        "status": item.status.value,
        "review_note": item.note,
        "detected_label": item.detected_label,
        "merged_items": "; ".join(map(str, item.members[1:])),
        "change": item.change and item.change.value,
    }


def _build_coverage_row(coverage: Coverage) -> dict[str, Value]:
    return {"dive": coverage.dive, "leg": coverage.segment_id}


def _build_area_feature(coverage: Coverage) -> Feature | None:
    origin = coverage.origin
    if origin is None or coverage.searched_area.is_empty:
        return None
    # GeoJSON and KML expect counterclockwise outlines.
    polygons = shapely.orient_polygons(shapely.multipolygons(shapely.get_parts(coverage.searched_area)))
    geometry = shapely.transform(polygons, lambda points: project_to_geodetic(points, origin))
    return Feature(_build_coverage_row(coverage) | {"area_m2": round(polygons.area, 1)}, geometry)
