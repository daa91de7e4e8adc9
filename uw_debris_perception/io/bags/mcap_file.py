"""MCAP files. rosbags rejects those that were cut short, and BlueOS's."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from operator import attrgetter
from pathlib import Path

from mcap.reader import SeekingReader
from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader
from mcap.summary import Summary

from uw_debris_perception.io.bags.compression import decompress_message, open_decompressed
from uw_debris_perception.io.bags.storage import (
    JSON,
    CorruptBagError,
    FileSummary,
    Record,
    build_topics,
    summarize_records,
)
from uw_debris_perception.io.messages import COMPRESSED_VIDEO


class McapFile:
    """A `Storage` that uses the file's index if it is complete, and otherwise reads it sequentially."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read_summary(self) -> FileSummary:
        """Return the summary."""
        summary = self._summary
        if not (summary and summary.statistics and _has_all_schemas(summary)):
            return summarize_records(self._read_sequentially())
        statistics = summary.statistics
        counts: Counter[tuple[str, str]] = Counter()
        for channel in summary.channels.values():
            message_type = _get_message_type(channel, summary.schemas.get(channel.schema_id))
            counts[channel.topic, message_type] += statistics.channel_message_counts.get(channel.id, 0)
        return FileSummary(build_topics(counts), statistics.message_start_time, statistics.message_end_time)

    def read_records(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield the messages of `topics` by receive time."""
        records: Iterator[Record]
        if self._summary and self._summary.chunk_indexes and _has_all_schemas(self._summary):
            records = self._read_indexed(topics)
        elif self._summary is None and self._path.suffix != ".zstd":
            records = self._read_sequentially(topics)  # Only a live recorder is cut off, and it writes in time order.
        else:
            records = heapq.merge(
                *(self._read_sequentially([topic]) for topic in topics), key=attrgetter("recorded_ns")
            )
        for record in records:
            yield record._replace(data=decompress_message(record.data))

    @cached_property
    def _summary(self) -> Summary | None:
        with suppress(CorruptBagError), self._path.open("rb") as file, _convert_errors():
            return SeekingReader(file).get_summary()
        return None

    def _read_indexed(self, topics: Collection[str]) -> Iterator[Record]:
        with self._path.open("rb") as file, _convert_errors():
            for schema, channel, message in SeekingReader(file, validate_crcs=True).iter_messages(list(topics)):
                yield Record(channel.topic, _get_message_type(channel, schema), message.log_time, message.data)

    def _read_sequentially(self, topics: Collection[str] | None = None) -> Iterator[Record]:
        schemas: dict[int, Schema] = {}
        channels: dict[int, tuple[str, str]] = {}
        with open_decompressed(self._path) as file, _convert_errors():
            for entry in StreamReader(file, validate_crcs=True).records:
                if isinstance(entry, Schema):
                    schemas[entry.id] = entry
                elif isinstance(entry, Channel) and (topics is None or entry.topic in topics):
                    channels[entry.id] = entry.topic, _get_message_type(entry, schemas.get(entry.schema_id))
                elif isinstance(entry, Message) and entry.channel_id in channels:
                    yield Record(*channels[entry.channel_id], entry.log_time, entry.data)


@contextmanager
def _convert_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Corruption surfaces as the errors of mcap, struct, zstd, lz4 and the codecs.
        raise CorruptBagError(type(error).__name__) from error


def _has_all_schemas(summary: Summary) -> bool:
    """Repeating the channels and schemas in the summary is optional."""
    schema_ids = {channel.schema_id for channel in summary.channels.values()}
    return bool(schema_ids) and schema_ids <= {0, *summary.schemas}


def _get_message_type(channel: Channel, schema: Schema | None) -> str:
    if channel.message_encoding == JSON:
        return JSON
    name = schema.name if schema else ""
    if channel.message_encoding != "cdr":
        return f"{name} as {channel.message_encoding}"
    # BlueOS writes `package.Type`.
    return COMPRESSED_VIDEO if name == "foxglove.CompressedVideo" else name.replace(".", "/msg/")
