"""ROS 1 bags. rosbags needs the index, so a bag that was cut short is read sequentially."""

import bz2
import io
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import IO

import lz4.frame
from rosbags.rosbag1 import Reader, ReaderError
from rosbags.serde import SerdeError

from uw_debris_perception.io.bags.storage import CorruptBagError, FileSummary, Record, build_topics, summarize_records
from uw_debris_perception.io.messages import RANGE, SECOND, load_typestore

_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE = b"\2"
_CHUNK = b"\5"
_CONNECTION = b"\7"
_DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {b"bz2": bz2.decompress, b"lz4": lz4.frame.decompress}

type Fields = dict[bytes, bytes]


class Ros1File:
    """A `Storage` that converts the messages to CDR."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read_summary(self) -> FileSummary:
        """Return the summary."""
        if (reader := self._open_indexed()) is None:
            return summarize_records(self._read_sequentially())
        with closing(reader):
            counts: Counter[tuple[str, str]] = Counter()
            for connection in reader.connections:
                counts[connection.topic, connection.msgtype] += connection.msgcount
            time_range = (reader.start_time, reader.end_time - 1) if counts.total() else ()
            return FileSummary(build_topics(counts), *time_range)

    def read_records(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield the messages of `topics` by receive time."""
        reader = self._open_indexed()
        try:
            for record in self._read_sequentially() if reader is None else _read_indexed(reader, topics):
                if record.topic in topics:
                    variance = bytes(4 * (record.message_type == RANGE))  # ROS 2 added this field.
                    cdr = load_typestore().ros1_to_cdr(bytes(record.data) + variance, record.message_type)
                    yield record._replace(data=cdr)
        except (SerdeError, ReaderError, KeyError, ValueError, OSError, RuntimeError) as error:
            raise CorruptBagError("a message cannot be parsed") from error

    def _open_indexed(self) -> Reader | None:
        with suppress(ReaderError, KeyError, ValueError, OSError):
            reader = Reader(self._path)
            reader.open()
            return reader
        return None

    def _read_sequentially(self) -> Iterator[Record]:
        """Yield unconverted records of a bag without an index, which a live recorder wrote in time order."""
        connections: dict[bytes, tuple[str, str]] = {}
        with self._path.open("rb") as file:
            try:
                if file.read(len(_MAGIC)) != _MAGIC:
                    raise CorruptBagError("the file does not start like a ROS 1 bag")
                for fields, data in _read_entries(file):
                    if fields[b"op"] == _CONNECTION:
                        connections[fields[b"conn"]] = _parse_connection(fields, data)
                    elif fields[b"op"] == _MESSAGE:
                        recorded_ns = _parse_integer(fields[b"time"][:4]) * SECOND + _parse_integer(fields[b"time"][4:])
                        yield Record(*connections[fields[b"conn"]], recorded_ns, data)
            except (KeyError, ValueError, OSError, RuntimeError) as error:
                raise CorruptBagError("a record cannot be parsed") from error
        raise CorruptBagError("the recording was never closed")


def _read_indexed(reader: Reader, topics: Collection[str]) -> Iterator[Record]:
    with closing(reader):
        if connections := [connection for connection in reader.connections if connection.topic in topics]:
            for connection, recorded_ns, data in reader.messages(connections):
                yield Record(connection.topic, connection.msgtype, recorded_ns, data)


def _read_entries(stream: IO[bytes]) -> Iterator[tuple[Fields, bytes]]:
    while length := stream.read(4):
        fields = _parse_fields(_read_exactly(stream, _parse_integer(length)))
        if fields[b"op"] != _CHUNK:
            yield fields, _read_block(stream)
        elif fields[b"compression"] == b"none":
            stream.read(4)  # Its records simply follow, so those of an unfinished chunk are read too.
        else:
            yield from _read_entries(io.BytesIO(_DECOMPRESSORS[fields[b"compression"]](_read_block(stream))))


def _parse_connection(fields: Fields, data: bytes) -> tuple[str, str]:
    message_type = _parse_fields(data).get(b"type", b"").decode(errors="replace").replace("/", "/msg/")
    return fields[b"topic"].decode(errors="replace"), message_type


def _parse_fields(data: bytes) -> Fields:
    stream = io.BytesIO(data)
    fields = {}
    while stream.tell() < len(data):
        name, _, value = _read_block(stream).partition(b"=")
        fields[name] = value
    return fields


def _read_block(stream: IO[bytes]) -> bytes:
    return _read_exactly(stream, _parse_integer(_read_exactly(stream, 4)))


def _read_exactly(stream: IO[bytes], length: int) -> bytes:
    data = stream.read(length)
    if len(data) < length:
        raise CorruptBagError("the file ends inside a record")
    return data


def _parse_integer(data: bytes) -> int:
    return int.from_bytes(data, "little")
