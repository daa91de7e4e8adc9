"""rosbag2's `.db3` files."""

import shutil
import sqlite3
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import zstandard

from uw_debris_perception.io.bags.compression import decompress_message, open_decompressed
from uw_debris_perception.io.bags.storage import CorruptBagError, FileSummary, Record, Topic, summarize_records


class SqliteFile:
    """A `Storage` that also reads files that were cut short, and the messages still in a write-ahead log."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read_summary(self) -> FileSummary:
        """Return the summary."""
        with suppress(CorruptBagError), self._connect() as database:
            rows = database.execute("SELECT id, name, type FROM topics").fetchall()
            try:
                counts = dict(database.execute("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))
                time_range = database.execute("SELECT min(timestamp), max(timestamp) FROM messages").fetchone()
            except sqlite3.DatabaseError:
                summary = summarize_records(self.read_records([name for _, name, _ in rows]))
                return summary._replace(topics={name: Topic(message_type, None) for _, name, message_type in rows})
            topics = {name: Topic(message_type, counts.get(topic_id, 0)) for topic_id, name, message_type in rows}
            return FileSummary(topics, *(time_ns or 0 for time_ns in time_range))
        return FileSummary({})

    def read_records(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield the messages of `topics` by receive time."""
        with self._connect() as database:
            rows = database.execute("SELECT id, name, type FROM topics")
            selected = {int(topic_id): (name, message_type) for topic_id, name, message_type in rows if name in topics}
            for row in _query_messages(database, selected):
                match row:
                    case (int(topic_id), int(recorded_ns), bytes(data)) if topic_id in selected:
                        yield Record(*selected[topic_id], recorded_ns, decompress_message(data))
                    case _:
                        raise CorruptBagError("a row of the messages table is missing or invalid")
            _check_last_page(database)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        log_path = self._path.with_name(f"{self._path.name}-wal")
        try:
            with ExitStack() as stack:
                uri = f"{self._path.resolve().as_uri()}?immutable=1"
                # After a power cut the last messages are in the log, and SQLite writes to the file to recover them.
                has_log = log_path.exists() and log_path.stat().st_size > 0
                if has_log or self._path.suffix == ".zstd":
                    copy_path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "bag.db3")
                    with open_decompressed(self._path) as source, copy_path.open("wb") as target:
                        shutil.copyfileobj(source, target)
                    if has_log:
                        shutil.copyfile(log_path, f"{copy_path}-wal")
                    uri = copy_path.as_uri()
                database = stack.enter_context(closing(sqlite3.connect(uri, uri=True, check_same_thread=False)))
                # Without this, SQLite rejects all of a file that is shorter than its header says.
                database.execute("PRAGMA writable_schema = ON")
                yield database
        except (sqlite3.DatabaseError, zstandard.ZstdError) as error:
            raise CorruptBagError(str(error)) from error


def _query_messages(database: sqlite3.Connection, topic_ids: Collection[int]) -> Iterator[object]:
    # A row in the lost part of a page reads as NULL, despite its NOT NULL columns. It is selected to be reported.
    condition = f"topic_id IN ({', '.join(map(str, topic_ids))}) OR typeof(topic_id) != 'integer'"
    columns = "topic_id, timestamp, data"
    order = "typeof(timestamp) != 'integer', timestamp, id"
    try:
        # Only the ids are sorted, without the index, which a file that was cut short has lost in part.
        ids = database.execute(f"SELECT id FROM messages NOT INDEXED WHERE {condition} ORDER BY {order}")
    except sqlite3.DatabaseError:  # Such a file is from a live recorder, which writes in time order.
        yield from database.execute(f"SELECT {columns} FROM messages WHERE {condition} ORDER BY id")
        return
    for row in ids:
        yield database.execute(f"SELECT {columns} FROM messages WHERE id = ?", row).fetchone()


def _check_last_page(database: sqlite3.Connection) -> None:
    """Raise `CorruptBagError` if the file ends inside a page, which SQLite pads with zeros without an error."""
    path, page_size = database.execute("SELECT file, page_size FROM pragma_database_list, pragma_page_size").fetchone()
    if Path(path).stat().st_size % page_size:
        raise CorruptBagError("the file ends inside a database page")
