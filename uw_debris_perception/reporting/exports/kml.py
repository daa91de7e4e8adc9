"""KML, for Google Earth. Viewers render names and descriptions as HTML, so text is escaped for that as well."""

import html
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import shapely

from uw_debris_perception.core.detections import LABELS
from uw_debris_perception.perception.drawing import LABEL_COLORS
from uw_debris_perception.reporting.formatting import remove_invalid_xml_characters
from uw_debris_perception.reporting.tables import SurveyTables, describe_item

# KML colors are alpha, blue, green and red.
_TRACK_COLOR = "ffe0c94c"
_AREA_COLOR = "40e0c94c"
# Viewers render values as HTML too, so free text goes only into the escaped description.
_DATA_COLUMNS = ("label", "status", "change", "score", "first_seen", "fix_of", "depth_m", "width_m", "height_m")


def write_kml(tables: SurveyTables, directory: Path) -> None:
    """Write `survey.kml` with the folders `items`, `track` and `searched_area`."""
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    for label in LABELS:
        _add_text(SubElement(document, "Style", id=label), "IconStyle/color", f"ff{bytes(LABEL_COLORS[label]).hex()}")
    coverage_style = SubElement(document, "Style", id="coverage")
    _add_text(coverage_style, "LineStyle/color", _TRACK_COLOR)
    _add_text(coverage_style, "PolyStyle/color", _AREA_COLOR)

    _add_items(_add_folder(document, "items"), tables)
    folder = _add_folder(document, "track")
    for properties, line in tables.track_layer.features:
        _add_coordinates(_add_placemark(folder, str(properties["dive"]), "coverage"), "LineString", line)
    folder = _add_folder(document, "searched_area")
    for properties, area in tables.searched_area_layer.features:
        collection = SubElement(_add_placemark(folder, str(properties["dive"]), "coverage"), "MultiGeometry")
        for polygon in shapely.get_parts(area):
            element = SubElement(collection, "Polygon")
            _add_coordinates(element, "outerBoundaryIs/LinearRing", polygon.exterior)
            for ring in polygon.interiors:
                _add_coordinates(element, "innerBoundaryIs/LinearRing", ring)
    indent(root)
    text = remove_invalid_xml_characters(tostring(root, "unicode"))
    (directory / "survey.kml").write_text(f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n', encoding="utf-8")


def _add_items(folder: Element, tables: SurveyTables) -> None:
    for name, item, row in tables.list_waypoints():
        description = f"<p>{html.escape(describe_item(item))}</p>"
        if images := tables.images.get(item.key):
            description += f'<img src="{quote(images.crop)}">'
        placemark = _add_placemark(folder, name, item.label, description)
        extended_data = SubElement(placemark, "ExtendedData")
        for column in _DATA_COLUMNS:
            if row[column] is not None:
                _add_text(SubElement(extended_data, "Data", name=column), "value", str(row[column]))
        _add_text(placemark, "Point/coordinates", f"{row['longitude']:.8f},{row['latitude']:.8f}")


def _add_folder(document: Element, name: str) -> Element:
    folder = SubElement(document, "Folder")
    _add_text(folder, "name", name)
    return folder


def _add_placemark(folder: Element, name: str, style: str, description: str = "") -> Element:
    placemark = SubElement(folder, "Placemark")
    _add_text(placemark, "name", html.escape(name, quote=False))
    _add_text(placemark, "description", description)
    _add_text(placemark, "styleUrl", f"#{style}")
    return placemark


def _add_coordinates(parent: Element, path: str, geometry: shapely.Geometry) -> None:
    points = shapely.get_coordinates(geometry)
    _add_text(parent, f"{path}/coordinates", " ".join(f"{x:.8f},{y:.8f}" for x, y in points))


def _add_text(parent: Element, path: str, text: str) -> None:
    """Append one nested element for each tag in the slash-separated `path`, with `text` in the innermost."""
    for tag in path.split("/"):
        parent = SubElement(parent, tag)
    parent.text = text
