"""Lays out the report's plan and timeline in SVG user units, for the macros in `templates/figures.html`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.survey.repository import SurveyItem
from uw_debris_perception.survey.repository.coverage import Points
from uw_debris_perception.survey.repository.sites import Site

_WIDTH = 1000  # That of the viewBox in the macros.
_MAX_PLAN_HEIGHT = 460
_MARGIN = 36
_MIN_PLAN_EXTENT_M = 4.0
_MAX_SECONDS_AXIS_NS = 300 * SECOND


class Plan(NamedTuple):
    """A map. `track` and `searched_area` are SVG path data, and each marker has an x and a y."""

    height: int
    track: str
    searched_area: str
    start: list[float]
    markers: list[tuple[SurveyItem, list[float]]]
    scale_bar_m: float
    scale_bar_length: float


class Timeline(NamedTuple):
    """When each item was first seen. Ticks are a value in `unit` and an x, and each marker has an x."""

    unit: str
    ticks: list[tuple[float, float]]
    markers: list[tuple[SurveyItem, float]]


def build_plan(site: Site, items: Sequence[SurveyItem]) -> Plan:
    """Fit a site and those of `items` that are on it into the page's width."""
    located_items, item_points = site.locate_items(items)
    minimum, maximum = site.compute_bounds([item_points, *site.searched_rings]).reshape(2, 2)
    extent_m = np.maximum(maximum - minimum, _MIN_PLAN_EXTENT_M)
    scale = ((np.array([_WIDTH, _MAX_PLAN_HEIGHT]) - 2 * _MARGIN) / extent_m).min()
    height = round(extent_m[1] * scale) + 2 * _MARGIN

    def project_points(points: Points) -> list[list[float]]:
        return ((points - (minimum + maximum) / 2) * (scale, -scale) + (_WIDTH / 2, height / 2)).round(1).tolist()

    def format_path(lines: Sequence[Points]) -> str:
        return "".join("M" + " ".join(f"{x},{y}" for x, y in project_points(line)) for line in lines)

    scale_bar_m = _round_down_to_step(_WIDTH / 6 / scale)
    return Plan(
        height=height,
        track=format_path(site.tracks),
        searched_area=format_path(site.searched_rings),
        start=project_points(site.tracks[0][:1])[0],
        markers=list(zip(located_items, project_points(item_points), strict=True)),
        scale_bar_m=scale_bar_m,
        scale_bar_length=round(scale_bar_m * scale, 1),
    )


def build_timeline(time_span: tuple[int, int], items: Sequence[SurveyItem]) -> Timeline:
    """Spread a dive's first to last timestamp over the page's width."""
    start_ns, end_ns = time_span
    duration_ns = max(end_ns - start_ns, SECOND)
    unit, unit_ns = ("min", 60 * SECOND) if duration_ns > _MAX_SECONDS_AXIS_NS else ("s", SECOND)

    def project_time(elapsed_ns: float) -> float:
        return round(_MARGIN + (_WIDTH - 2 * _MARGIN) * min(max(elapsed_ns / duration_ns, 0), 1), 1)

    step = _round_down_to_step(duration_ns / unit_ns / 5)
    ticks = [index * step for index in range(int(duration_ns / unit_ns / step) + 1)]
    return Timeline(
        unit,
        [(value, project_time(value * unit_ns)) for value in ticks],
        [(item, project_time(item.first_ns - start_ns)) for item in items],
    )


def _round_down_to_step(value: float) -> float:
    """Return the largest of 1, 2 and 5 times a power of ten that does not exceed `value`."""
    magnitude = 10.0 ** math.floor(math.log10(value))
    return next((factor for factor in (5, 2) if factor * magnitude <= value), 1) * magnitude
