"""GPX, for chart plotters and handheld receivers."""

from pathlib import Path
from urllib.parse import quote

import shapely

from uw_debris_perception.reporting.formatting import convert_to_datetime, remove_invalid_xml_characters
from uw_debris_perception.reporting.tables import SurveyTables, describe_item


def write_gpx(tables: SurveyTables, directory: Path) -> None:
    """Write `survey.gpx`, with a waypoint for each item that has coordinates, and the tracks."""
    from gpxpy import gpx

    document = gpx.GPX()
    document.creator = "uw_debris_perception"
    for name, item, _ in tables.list_waypoints():
        waypoint = gpx.GPXWaypoint(
            item.position.latitude,
            item.position.longitude,
            time=convert_to_datetime(item.first_ns),
            name=name,
            description=describe_item(item),
            type=item.label,
        )
        if item.position.depth_m is not None:
            waypoint.elevation = -round(item.position.depth_m, 2)
        if images := tables.images.get(item.key):
            waypoint.link = quote(images.crop)  # type: ignore[assignment]
        document.waypoints.append(waypoint)
    for properties, line in tables.track_layer.features:
        points = [
            gpx.GPXTrackPoint(latitude, longitude) for longitude, latitude in shapely.get_coordinates(line).tolist()
        ]
        track = gpx.GPXTrack(str(properties["dive"]))
        track.segments.append(gpx.GPXTrackSegment(points))
        document.tracks.append(track)
    text = remove_invalid_xml_characters(document.to_xml("1.1"))
    (directory / "survey.gpx").write_text(text, encoding="utf-8")
