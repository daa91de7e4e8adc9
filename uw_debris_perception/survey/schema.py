"""The tables of `survey.sqlite`."""

import sqlite3
from collections.abc import Iterable

FORMAT_VERSION = 2

# Deferred, so that a commit fails if a row refers to one that is not in the same or an earlier transaction.
_SEGMENT = "segment_id INTEGER REFERENCES segments DEFERRABLE INITIALLY DEFERRED"
_ITEM = "item_id INTEGER REFERENCES items DEFERRABLE INITIALLY DEFERRED"
_FRAME = "frame_id INTEGER REFERENCES frames DEFERRABLE INITIALLY DEFERRED"

RECORD_TABLES = (
    "metadata (id INTEGER PRIMARY KEY, json TEXT)",
    "segments (id INTEGER PRIMARY KEY, frame_id TEXT, heading REAL)",
    f"items (id INTEGER PRIMARY KEY, {_SEGMENT}, x REAL, y REAL, json TEXT)",
    "frames (id INTEGER PRIMARY KEY, stamp_ns INTEGER, camera TEXT, source TEXT, width INTEGER, height INTEGER)",
    f"""boxes ({_FRAME}, box_index INTEGER, x_min REAL, y_min REAL, x_max REAL, y_max REAL, label TEXT, class_name TEXT,
        score REAL, {_ITEM}, PRIMARY KEY (frame_id, box_index))""",
    f"views ({_ITEM}, {_FRAME}, box_index INTEGER, quality REAL, PRIMARY KEY (item_id, frame_id))",
    f"track (stamp_ns INTEGER, {_SEGMENT}, x REAL, y REAL, latitude REAL, longitude REAL, variance REAL)",
    f"footprints ({_SEGMENT}, json TEXT)",
)
IMAGE_TABLES = (
    "frame_images (frame_id INTEGER PRIMARY KEY, jpeg BLOB)",
    "crops (item_id INTEGER PRIMARY KEY, jpeg BLOB)",
)


def create_tables(connection: sqlite3.Connection, definitions: Iterable[str], schema: str = "main") -> None:
    """Create tables in the `main` or `temp` schema, within the current transaction."""
    for definition in definitions:
        connection.execute(f"CREATE TABLE {schema}.{definition}")


def create_schema(connection: sqlite3.Connection) -> None:
    """Create the current format's tables and indexes, within the current transaction."""
    create_tables(connection, RECORD_TABLES + IMAGE_TABLES)
    connection.execute("CREATE INDEX items_by_position ON items (segment_id, x, y)")
    connection.execute("CREATE INDEX boxes_by_item ON boxes (item_id)")
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
