"""Merges the records of several bag files by receive time."""

import heapq
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import chain
from pathlib import Path

from uw_debris_perception.io.bags.files import open_storage
from uw_debris_perception.io.bags.storage import CorruptBagError, FileSummary, Record
from uw_debris_perception.io.messages import SECOND


def merge_records(
    summaries: Mapping[Path, FileSummary], topics: Collection[str], report_loss: Callable[[str], None]
) -> Iterator[tuple[Path, Record]]:
    """Yield each message of `topics` with its file.

    Args:
        summaries: The files to read.
        topics: The topics to read.
        report_loss: Receives a message for each file that is corrupt.
    """

    def read_file(file: Path) -> Iterator[tuple[Path, Record]]:
        start_ns = last_ns = summaries[file].start_ns
        try:
            for record in open_storage(file).read_records(topics):
                last_ns = record.recorded_ns
                yield file, record
        except CorruptBagError:
            seconds = (last_ns - start_ns) / SECOND
            report_loss(f"{file} is cut short or damaged: anything after its first {seconds:.1f} s is lost")

    # Consecutive files are chained, so that a thousand splits are not open at once.
    chains: list[list[Path]] = []
    for file, summary in sorted(summaries.items(), key=lambda item: item[1].start_ns):
        if summary.topics and summary.topics.keys().isdisjoint(topics):
            continue
        if files := next((each for each in chains if summaries[each[-1]].end_ns <= summary.start_ns), None):
            files.append(file)
        else:
            chains.append([file])
    streams = [chain.from_iterable(map(read_file, files)) for files in chains]
    return heapq.merge(*streams, key=lambda item: item[1].recorded_ns)
