"""Typed access to the tables of `survey.sqlite`."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable

from pydantic import TypeAdapter

from uw_debris_perception.survey.items import Item
from uw_debris_perception.survey.location import Location
from uw_debris_perception.survey.records import (
    Footprint,
    ItemView,
    Segment,
    StoredBox,
    StoredFrame,
    SurveyMetadata,
    TrackPoint,
)

_ITEM = TypeAdapter(Item)
_FOOTPRINT = TypeAdapter(Footprint)
_METADATA = TypeAdapter(SurveyMetadata)


class SurveyDatabase:
    """One survey's tables, as returned by `storage.open_database`. Writes are invisible to others until `commit`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._execute = connection.execute

    def commit(self) -> None:
        """Make all writes durable in one transaction."""
        self._connection.commit()

    def read_metadata(self) -> SurveyMetadata:
        """Return the survey's provenance."""
        row = self._execute("SELECT json FROM metadata").fetchone()
        return _METADATA.validate_json(row[0]) if row else SurveyMetadata()

    def read_last_item_id(self) -> int:
        """Return the highest item id, which is also the number of items."""
        return int(self._execute("SELECT coalesce(max(id), 0) FROM items").fetchone()[0])

    def read_items(self, segment_id: int | None = None) -> list[Item]:
        """Return all items, or those located in one segment, in the order of their ids."""
        return self._select_items("? IS NULL OR segment_id = ?", segment_id, segment_id)

    def read_item(self, item_id: int) -> Item | None:
        """Return one item, or None for an unknown id."""
        return next(iter(self._select_items("id = ?", item_id)), None)

    def read_items_near(self, location: Location, distance_m: float) -> list[Item]:
        """Return the items within `distance_m` of `location` along both x and y."""
        x, y, _ = location.position
        bounds = x - distance_m, x + distance_m, y - distance_m, y + distance_m
        condition = "segment_id = ? AND x BETWEEN ? AND ? AND y BETWEEN ? AND ?"
        return self._select_items(condition, location.segment_id, *bounds)

    def read_segments(self) -> dict[int, Segment]:
        """Return the segments by id. They include every one that an item, track point or footprint refers to."""
        return {row[0]: Segment(*row) for row in self._execute("SELECT * FROM segments")}

    def read_track(self) -> list[TrackPoint]:
        """Return the vehicle's track in the order of recording."""
        return [TrackPoint(*row) for row in self._execute("SELECT * FROM track ORDER BY rowid")]

    def read_footprints(self) -> list[Footprint]:
        """Return the searched areas in the order of recording."""
        rows = self._execute("SELECT json FROM footprints ORDER BY rowid")
        return [_FOOTPRINT.validate_json(text) for (text,) in rows]

    def read_frames(self, frame_id: int | None = None) -> dict[int, StoredFrame]:
        """Return all stored frames, or only `frame_id`, by id and without their images."""
        bounds = (0, 2**62) if frame_id is None else (frame_id, frame_id)
        rows = self._execute("SELECT * FROM frames WHERE id BETWEEN ? AND ? ORDER BY id", bounds)
        frames = {row[0]: StoredFrame(row[0], row[1], row[2], row[3], row[4:], []) for row in rows}
        query = "SELECT * FROM boxes WHERE frame_id BETWEEN ? AND ? ORDER BY frame_id, box_index"
        for row in self._execute(query, bounds):
            frames[row[0]].boxes.append(StoredBox._make(row[2:]))
        return frames

    def read_views(self, item_id: int | None = None) -> dict[int, list[ItemView]]:
        """Return the views of all items, or only of `item_id`, by item id and best first."""
        bounds = (0, 2**62) if item_id is None else (item_id, item_id)
        views: defaultdict[int, list[ItemView]] = defaultdict(list)
        for row in self._execute("SELECT * FROM views WHERE item_id BETWEEN ? AND ? ORDER BY quality DESC", bounds):
            views[row[0]].append(ItemView._make(row))
        return dict(views)

    def read_last_frame_id(self, item_id: int) -> int | None:
        """Return the most recently stored frame that has a box of an item."""
        query = "SELECT max(frame_id) FROM boxes WHERE item_id = ?"
        frame_id: int | None = self._execute(query, (item_id,)).fetchone()[0]
        return frame_id

    def read_frame_image(self, frame_id: int) -> bytes | None:
        """Return a stored frame's JPEG, or None for an unknown id."""
        row = self._execute("SELECT jpeg FROM frame_images WHERE frame_id = ?", (frame_id,)).fetchone()
        return row[0] if row else None

    def read_crop(self, item_id: int) -> bytes | None:
        """Return a JPEG crop of the item's best view, or None if none of its images arrived."""
        row = self._execute("SELECT jpeg FROM crops WHERE item_id = ?", (item_id,)).fetchone()
        return row[0] if row else None

    def save_metadata(self, metadata: SurveyMetadata) -> None:
        """Replace the survey's provenance."""
        self._execute("REPLACE INTO metadata VALUES (1, ?)", (_METADATA.dump_json(metadata).decode(),))

    def save_item(self, item: Item) -> None:
        """Insert or update a confirmed item."""
        position = (item.location.segment_id, *item.location.position[:2]) if item.location else (None, None, None)
        self._execute(
            "INSERT INTO items VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE "
            "SET (segment_id, x, y, json) = (excluded.segment_id, excluded.x, excluded.y, excluded.json)",
            (item.id, *position, _ITEM.dump_json(item).decode()),
        )

    def save_segment(self, segment: Segment) -> None:
        """Insert a segment or update its heading. A known heading is never replaced by None."""
        self._execute(
            "INSERT INTO segments VALUES (?, ?, ?) "
            "ON CONFLICT (id) DO UPDATE SET heading = coalesce(excluded.heading, heading)",
            segment,
        )

    def add_track_point(self, point: TrackPoint) -> None:
        """Append a point to the track."""
        self._execute("INSERT INTO track VALUES (?, ?, ?, ?, ?, ?, ?)", point)

    def add_footprint(self, footprint: Footprint) -> None:
        """Append a searched area."""
        text = _FOOTPRINT.dump_json(footprint).decode()
        self._execute("INSERT INTO footprints VALUES (?, ?)", (footprint.segment_id, text))

    def add_frame(self, frame: StoredFrame, jpeg: bytes | None) -> int:
        """Insert a frame with its boxes, and return its id. A `frame.id` of 0 takes the next free one."""
        values = frame.id or None, frame.stamp_ns, frame.camera, frame.source, *frame.size
        frame_id = self._execute("INSERT INTO frames VALUES (?, ?, ?, ?, ?, ?)", values).lastrowid or 0
        rows = [(frame_id, box_index, *box) for box_index, box in enumerate(frame.boxes)]
        self._connection.executemany("INSERT INTO boxes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        if jpeg is not None:
            self._execute("INSERT INTO frame_images VALUES (?, ?)", (frame_id, jpeg))
        return frame_id

    def assign_boxes(self, item_id: int, boxes: Iterable[tuple[int, int]]) -> None:
        """Record that stored boxes, each given as a frame id and a box index, show an item."""
        query = "UPDATE boxes SET item_id = ? WHERE frame_id = ? AND box_index = ?"
        self._connection.executemany(query, [(item_id, *box) for box in boxes])

    def add_view(self, view: ItemView) -> None:
        """Add a view of an item, unless the item has one in that frame."""
        self._execute("INSERT OR IGNORE INTO views VALUES (?, ?, ?, ?)", view)

    def save_crop(self, item_id: int, jpeg: bytes) -> None:
        """Replace an item's crop."""
        self._execute("REPLACE INTO crops VALUES (?, ?)", (item_id, jpeg))

    def _select_items(self, condition: str, *values: float | None) -> list[Item]:
        # The unary plus keeps SQLite from scanning the table in id order in place of using the position index.
        rows = self._execute(f"SELECT json FROM items WHERE {condition} ORDER BY +id", values)
        return [_ITEM.validate_json(text) for (text,) in rows]
