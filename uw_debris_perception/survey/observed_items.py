"""Converts a frame's detections to items with one observation each."""

from uw_debris_perception.geometry.localization import Localization
from uw_debris_perception.geometry.settings import Plane
from uw_debris_perception.navigation.state import Navigation
from uw_debris_perception.survey.items import Item
from uw_debris_perception.survey.location import GeoReference, Location
from uw_debris_perception.survey.tracks import SurveyFrame

_MIN_VOTE = 1e-3  # Some detectors leave the score at 0.
_MIN_VARIANCE = 1e-6
_TRUNCATED_WEIGHT = 0.02  # The center of a box at the image's border is not the object's.


def build_observed_items(frame: SurveyFrame, geo_reference: GeoReference | None, navigation: Navigation) -> list[Item]:
    """Return one unconfirmed item for each of `frame.detections`."""
    items = []
    for row, detection in enumerate(frame.detections):
        vote = max(detection.score, _MIN_VOTE)
        item = Item(
            first_ns=frame.time_ns,
            last_ns=frame.time_ns,
            observation_count=1,
            label_scores={detection.label: vote},
            class_scores={detection.class_name: vote},
            score=detection.score,
            location=_build_location(frame.localization, row),
            missing_location_reason=frame.localization.errors[row],
            geo_reference=geo_reference,
            depth_m=_compute_depth(frame, row, navigation),
        )
        items.append(item)
    return items


def _compute_depth(frame: SurveyFrame, row: int, navigation: Navigation) -> float | None:
    """Return the depth in meters, if the navigation provides the vehicle's."""
    state = frame.localization.vehicle_state
    settings = frame.localization.scene.settings
    if state is None:  # Without a position, the bed below the vehicle stands in.
        depth_m = navigation.get_depth(frame.time_ns, settings.navigation_timeout)
        measurement = navigation.get_range(frame.time_ns, settings.navigation_timeout)
        altitude_m = measurement.distance_m if measurement else settings.altitude
        return depth_m + altitude_m if depth_m is not None and altitude_m and settings.plane == Plane.BED else None
    if frame.localization.errors[row]:
        return None
    if settings.plane == Plane.SURFACE:
        return 0.0
    return -float(frame.localization.positions[row, 2]) if state.has_depth or settings.bed_depth else None


def _build_location(localization: Localization, row: int) -> Location | None:
    if localization.errors[row] or (pose := localization.scene.pose) is None:
        return None
    covariance = localization.covariances[row].tolist()
    weight = _TRUNCATED_WEIGHT if localization.is_truncated[row] else 1.0
    return Location(
        segment_id=pose.vehicle_state.segment.id,
        position=localization.positions[row].tolist(),
        covariance=covariance,
        size=localization.sizes[row].tolist(),
        weight=weight / max(covariance[0][0] + covariance[1][1], _MIN_VARIANCE),
        viewpoint=pose.position[:2].tolist(),
    )
