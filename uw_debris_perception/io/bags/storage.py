"""The interface of a bag file format."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, Protocol

from uw_debris_perception.io.messages import Bytes

JSON = "json"


class Topic(NamedTuple):
    """`message_type` is a ROS 2 type name or `JSON`. `message_count` is None if corruption prevents counting."""

    message_type: str
    message_count: int | None


class Record(NamedTuple):
    """One message with its receive time. `data` is CDR, or JSON text."""

    topic: str
    message_type: str
    recorded_ns: int
    data: Bytes


class FileSummary(NamedTuple):
    """A file's topics, and the receive times of its first and last message, up to any corruption."""

    topics: dict[str, Topic]
    start_ns: int = 0
    end_ns: int = 0


class CorruptBagError(Exception):
    """The file cannot be read past this point."""


class Storage(Protocol):
    """One bag file, which is never opened for writing."""

    def read_summary(self) -> FileSummary:
        """Return the summary. It has no topics if the file is unreadable."""

    def read_records(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield the messages of `topics` by receive time, and raise `CorruptBagError` on reaching corruption."""


def summarize_records(records: Iterable[Record]) -> FileSummary:
    """Summarize a file that has no usable index, by reading all its records."""
    counts: Counter[tuple[str, str]] = Counter()
    time_range: list[int] = []
    with suppress(CorruptBagError):
        for record in records:
            counts[record.topic, record.message_type] += 1
            time_range = [min([*time_range, record.recorded_ns]), max([*time_range, record.recorded_ns])]
    return FileSummary(build_topics(counts), *time_range)


def build_topics(counts: Counter[tuple[str, str]]) -> dict[str, Topic]:
    """Convert message counts by topic name and type."""
    return {name: Topic(message_type, count) for (name, message_type), count in counts.items()}
