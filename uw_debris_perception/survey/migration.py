"""Converts format version 1 of `survey.sqlite` to the current one."""

import json
import sqlite3

from uw_debris_perception.core.detections import LABELS
from uw_debris_perception.survey.database import SurveyDatabase
from uw_debris_perception.survey.items import Item
from uw_debris_perception.survey.location import GeoReference, Location
from uw_debris_perception.survey.records import (
    ItemView,
    Segment,
    StoredBox,
    StoredFrame,
    StoredPose,
    SurveyMetadata,
    TrackPoint,
)
from uw_debris_perception.survey.schema import RECORD_TABLES, create_schema, create_tables
from uw_debris_perception.survey.snapshots import compute_view_quality

_FRAME_IMAGES = "SELECT item AS frame_id, frame AS jpeg FROM pictures"
_CROPS = "SELECT item AS item_id, crop AS jpeg FROM pictures"


def migrate_version_1(connection: sqlite3.Connection) -> None:
    """Rewrite the file in the current format, within the current transaction."""
    connection.execute("ALTER TABLE items RENAME TO old_items")
    connection.execute("ALTER TABLE track RENAME TO old_track")
    create_schema(connection)
    _convert_records(connection, "old_items", "old_track")
    connection.execute(f"INSERT INTO frame_images {_FRAME_IMAGES} WHERE item IN (SELECT id FROM frames)")
    connection.execute(f"INSERT INTO crops {_CROPS}")
    for table in "old_items", "old_track", "facts", "legs", "pictures":
        connection.execute(f"DROP TABLE {table}")


def overlay_version_1(connection: sqlite3.Connection, images_only: bool) -> None:
    """Present the file in the current format through temporary tables, without changing it or copying its images."""
    if not images_only:
        create_tables(connection, RECORD_TABLES, schema="temp")
        _convert_records(connection, "main.items", "main.track")
    connection.execute(f"CREATE TEMP VIEW frame_images AS {_FRAME_IMAGES}")
    connection.execute(f"CREATE TEMP VIEW crops AS {_CROPS}")


def _convert_records(connection: sqlite3.Connection, items_table: str, track_table: str) -> None:
    database = SurveyDatabase(connection)
    database.save_metadata(_read_metadata(connection))
    for row in connection.execute(f"SELECT * FROM {track_table} ORDER BY rowid"):
        database.add_track_point(TrackPoint(*row))
    view_qualities = {}
    for item_id, text in connection.execute(f"SELECT id, json FROM {items_table}"):
        item, view_qualities[item_id] = _parse_item(text)
        database.save_item(item)
    _convert_pictures(connection, view_qualities)

    segments = {row[0]: Segment(*row) for row in connection.execute("SELECT * FROM legs")}
    for segment in segments.values():
        database.save_segment(segment)
    # Version 1 did not save a segment that began and ended between two commits. Its frame is that of its neighbor.
    query = "SELECT DISTINCT segment_id FROM items WHERE segment_id NOT IN (SELECT id FROM segments)"
    for (segment_id,) in connection.execute(query).fetchall():
        if segment_id is not None:
            _, frame_id = min(
                ((abs(key - segment_id), each.frame_id) for key, each in segments.items()), default=(0, "")
            )
            database.save_segment(Segment(segment_id, frame_id, heading=None))


def _read_metadata(connection: sqlite3.Connection) -> SurveyMetadata:
    values = {name: json.loads(text) for name, text in connection.execute("SELECT name, json FROM facts")}
    coverage = values.get("coverage", {})
    vehicle = values.get("vehicle")
    return SurveyMetadata(
        frame_count=coverage.get("frames", 0),
        first_ns=coverage.get("first_ns", 0),
        last_ns=coverage.get("last_ns", 0),
        is_simulated=values.get("simulated", False),
        settings=values.get("settings", {}),
        detector=values.get("detector", {}),
        losses=values.get("losses", []),
        last_pose=vehicle and StoredPose(vehicle["stamp_ns"], vehicle["leg"], *vehicle["pose"]),
    )


def _parse_item(text: str) -> tuple[Item, float]:
    """Return the item and the quality of its only view."""
    values = json.loads(text)
    location = values["location"]
    anchor = values["anchor"]
    label_scores = dict(zip(LABELS, values["votes"], strict=True))
    item = Item(
        first_ns=values["first_ns"],
        last_ns=values["last_ns"],
        observation_count=values["sightings"],
        label_scores=label_scores,
        class_scores=dict(label_scores),
        score=values["score"],
        location=location and Location(segment_id=location.pop("leg"), **location),
        missing_location_reason=values["no_position"],
        geo_reference=anchor
        and GeoReference(segment_id=anchor.pop("leg"), vehicle_position=anchor.pop("vehicle") or None, **anchor),
        id=values["id"],
    )
    return item, values["picture_quality"]


def _convert_pictures(connection: sqlite3.Connection, view_qualities: dict[int, float]) -> None:
    """Store each distinct frame once, under the id of its first item."""
    database = SurveyDatabase(connection)
    frame_ids: dict[tuple[int, str], int] = {}
    for item_id, stamp_ns, text in connection.execute("SELECT item, stamp_ns, json FROM pictures ORDER BY item"):
        content = json.loads(text)
        width, height = content["size"]
        boxes = [
            StoredBox._make((*each["box"], each["label"], each["label"], each["score"], None))
            for each in content["detections"]
        ]
        if (stamp_ns, text) not in frame_ids:
            frame = StoredFrame(item_id, stamp_ns, camera="", source="", size=(width, height), boxes=boxes)
            frame_ids[stamp_ns, text] = database.add_frame(frame, jpeg=None)
        # Version 1 did not store which box is the item's, but only that box has the stored quality.
        quality = view_qualities[item_id]
        differences = [abs(compute_view_quality(box.box, box.score, (width, height)) - quality) for box in boxes]
        view = ItemView(item_id, frame_ids[stamp_ns, text], differences.index(min(differences)), quality)
        database.add_view(view)
        database.assign_boxes(item_id, [(view.frame_id, view.box_index)])
