"""Every GIS format is read back with GDAL."""

import html
import json
import re

import numpy as np
import pyogrio
import pytest
import shapely
from pyogrio import raw

from uw_debris_perception.reporting.outputs import ReportOptions, write_outputs
from uw_debris_perception.survey.decisions import ItemChanges
from uw_debris_perception.survey.repository import ItemKey, SurveyRepository

from support.stored_dives import ITEM_POSITIONS, convert_to_geodetic, read_item_rows, write_dive

NOTE = '=1+1 <script>alert("é")</script> & \x07 ]]>'
DIVE_NAME = "@<b>reef & pier"
ALL_FORMATS = ReportOptions(("gpx", "kml", "gpkg"), coco=True)


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    """Two dives with the same ids. In the first, item 1 has a category and a note, 2 is rejected and 3 collected."""
    root = tmp_path_factory.mktemp("exports")
    repository = SurveyRepository(write_dive(root / "first"))
    repository.update_items([ItemKey("first", 1)], ItemChanges(label="biodegradable", category="wood", note=NOTE))
    repository.update_items([ItemKey("first", 2)], ItemChanges(status="rejected"))
    repository.update_items([ItemKey("first", 3)], ItemChanges(status="collected"))
    dives = {DIVE_NAME: root / "first", "second": write_dive(root / "second", ITEM_POSITIONS[:1], day=1)}
    write_outputs(dives, root / "output", ALL_FORMATS)
    return root / "output"


def read_layer(path, layer=None):
    metadata, _, geometries, columns = raw.read(path, layer=layer)
    assert metadata["crs"] == "EPSG:4326"
    return dict(zip(metadata["fields"], map(np.ndarray.tolist, columns), strict=True)), shapely.from_wkb(geometries)


def assert_coordinates(geometries, expected_positions):
    expected = [convert_to_geodetic(*position)[::-1] for position in expected_positions]
    np.testing.assert_allclose(shapely.get_coordinates(geometries), expected, rtol=0, atol=1e-7)


@pytest.mark.parametrize(
    ("file_name", "layer"),
    [("items.geojson", None), ("survey.gpkg", "items"), ("survey.gpx", "waypoints"), ("survey.kml", "items")],
)
def test_item_positions(output_directory, file_name, layer):
    _, points = read_layer(output_directory / file_name, layer)
    assert_coordinates(points, [ITEM_POSITIONS[index] for index in (0, 2, 3, 0)])


@pytest.mark.parametrize(
    ("file_name", "layer"),
    [("track.geojson", None), ("survey.gpkg", "track"), ("survey.gpx", "tracks"), ("survey.kml", "track")],
)
def test_tracks(output_directory, file_name, layer):
    _, lines = read_layer(output_directory / file_name, layer)
    assert len(lines) == 2
    assert_coordinates(lines[0], [(east, 0) for east in range(21)])


@pytest.mark.parametrize(
    ("file_name", "layer"),
    [("searched_area.geojson", None), ("survey.gpkg", "searched_area"), ("survey.kml", "searched_area")],
)
def test_searched_areas(output_directory, file_name, layer):
    _, areas = read_layer(output_directory / file_name, layer)
    expected = shapely.box(*convert_to_geodetic(0, -2)[::-1], *convert_to_geodetic(20, 2)[::-1])
    assert [area.symmetric_difference(expected).area / expected.area for area in areas] == pytest.approx(
        [0, 0], abs=0.01
    )


def test_csv_columns_and_linked_images(output_directory):
    rows = read_item_rows(output_directory)
    expected = {
        "dive": f"'{DIVE_NAME}",
        "label": "biodegradable",
        "detected_label": "non_biodegradable",
        "class_name": "bottle",
        "category": "wood",
        "review_note": f"'{NOTE}",
        "depth_m": "7.0",
        "y": "-2.0",
        "first_seen": "2023-11-14T22:13:21.000Z",
    }
    assert {name: rows[0][name] for name in expected} == expected
    assert [row["status"] for row in rows] == ["unreviewed", "collected", "unreviewed", "unreviewed"]
    linked_paths = {output_directory / row[column] for row in rows for column in ("image", "frame_image")}
    assert linked_paths == set((output_directory / "item_images").glob("*/*"))
    assert [path.read_bytes()[:2] for path in linked_paths] == [b"\xff\xd8"] * 8


def test_geojson_feature_ids_are_unique_across_dives(output_directory):
    path = output_directory / "items.geojson"
    assert [feature["id"] for feature in json.loads(path.read_text())["features"]] == [1, 2, 3, 4]
    assert raw.read(path, return_fids=True)[1].tolist() == [1, 2, 3, 4]
    assert read_layer(path)[0]["id"] == [1, 3, 4, 1]


def test_geopackage_columns_have_types_and_nulls(output_directory):
    columns, _ = read_layer(output_directory / "survey.gpkg", "items")
    assert (columns["id"], columns["score"], columns["change"]) == ([1, 3, 4, 1], [0.51, 0.53, 0.54, 0.51], [None] * 4)
    assert (columns["dive"][0], columns["review_note"][0]) == (DIVE_NAME, NOTE)
    assert read_layer(output_directory / "survey.gpkg", "searched_area")[0]["area_m2"] == [80, 80]


def test_text_stays_text_in_gpx_and_kml(output_directory):
    expected_note = NOTE.replace("\x07", "")
    columns, _ = read_layer(output_directory / "survey.gpx", "waypoints")
    assert columns["name"][:2] == [f"{DIVE_NAME}:1 wood", f"{DIVE_NAME}:3 non-biodegradable (collected)"]
    assert columns["desc"][0].endswith(expected_note)
    assert columns["ele"][0] == -7
    columns, _ = read_layer(output_directory / "survey.kml", "items")
    description = {name.lower(): values[0] for name, values in columns.items()}["description"]
    assert re.findall(r"<(\w+)", description + columns["Name"][0]) == ["p", "img"]
    assert expected_note in html.unescape(description)


def test_report_totals_and_escaping(output_directory):
    page = (output_directory / "report.html").read_text("utf-8")
    totals = dict(re.findall(r'<div class="total"><b>([^<]*)</b>(items[^<]*|covered|searched)', page)[:5])
    assert totals == {
        "4": "items",
        "40 m": "covered",
        "10.0": "items per 100 m",
        "160 m²": "searched",
        "2.5": "items per 100 m²",
    }
    assert "1 rejected" in page
    assert "<script" not in page
    assert "<b>reef" not in page


def test_model_labelled_frames_follow_the_decisions(output_directory):
    content = json.loads((output_directory / "model_labelled/annotations.json").read_text())
    assert [image["file_name"] for image in content["images"]] == [
        *(f"{DIVE_NAME}_frame_{frame_id}.jpg" for frame_id in (1, 3, 4)),
        "second_frame_1.jpg",
    ]
    assert [annotation["category_id"] for annotation in content["annotations"]] == [1, 1, 2, 2, 2, 1]


@pytest.mark.parametrize("positions", [[], ITEM_POSITIONS])
def test_a_survey_without_fixes_gives_valid_files(tmp_path, positions):
    summary = write_outputs(
        {"dive": write_dive(tmp_path / "dive", positions, is_georeferenced=False)}, tmp_path, ALL_FORMATS
    )
    assert pyogrio.read_info(tmp_path / "survey.gpkg", "items")["features"] == len(positions)
    assert pyogrio.read_info(tmp_path / "survey.gpx", "waypoints", force_feature_count=True)["features"] == 0
    assert ("4 item(s) have no latitude and longitude, and are not in: gpx, kml" in summary.messages) == bool(positions)
    assert not (tmp_path / "track.geojson").exists()
