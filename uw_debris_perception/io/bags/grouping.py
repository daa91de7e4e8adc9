"""Groups bag files into recordings by their times."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Self

from uw_debris_perception.io.bags.files import read_summary
from uw_debris_perception.io.bags.metadata import get_plain_name, read_metadata
from uw_debris_perception.io.messages import CAMERA_TYPES, SECOND

# The longest pause between the end of one split and the start of the next.
_MAX_SPLIT_GAP_NS = 5 * SECOND


@dataclass
class _Group:
    """Files of one recording. `camera_ends_ns` has the time up to which each camera topic is covered."""

    files: list[Path]
    named_path: Path
    start_ns: int
    end_ns: int
    camera_ends_ns: dict[str, int]

    def add_group(self, other: Self) -> None:
        self.files += other.files
        self.end_ns = max(self.end_ns, other.end_ns)
        for topic, end_ns in other.camera_ends_ns.items():
            self.camera_ends_ns[topic] = max(end_ns, self.camera_ends_ns.get(topic, end_ns))

    def accepts_cameras(self, other: Self) -> bool:
        """Return whether `other`, which starts no earlier, is the next split or another camera of this dive."""
        if self.named_path != other.named_path:
            return False
        shared_topics = self.camera_ends_ns.keys() & other.camera_ends_ns.keys()
        if not shared_topics:
            return other.start_ns <= self.end_ns
        # Two files that cover the same time of one camera are two vehicles, or two runs of a simulation.
        gap_ns = other.start_ns - max(self.camera_ends_ns[topic] for topic in shared_topics)
        return -min(SECOND, (other.end_ns - other.start_ns) // 2) < gap_ns <= _MAX_SPLIT_GAP_NS

    def overlaps_group(self, other: Self) -> bool:
        margin_ns = _MAX_SPLIT_GAP_NS if self.named_path == other.named_path else 0
        return other.start_ns <= self.end_ns + margin_ns and self.start_ns <= other.end_ns + margin_ns


def group_bag_files(files: Mapping[Path, Path]) -> list[list[Path]]:
    """Group files that one `metadata.yaml` lists, that overlap in time, or that continue each other in a directory.

    A bag without a camera, such as a day's navigation, joins every dive that it overlaps.

    Args:
        files: Maps each file to the path that the user named.
    """
    bags = sorted(
        (_summarize_bag(each, files[each[0]]) for each in _group_by_metadata(files)), key=attrgetter("start_ns")
    )
    dives: list[_Group] = []
    for bag in (each for each in bags if each.camera_ends_ns):
        if dive := next((each for each in reversed(dives) if each.accepts_cameras(bag)), None):
            dive.add_group(bag)
        else:
            dives.append(bag)
    unassigned_files = []
    for bag in (each for each in bags if not each.camera_ends_ns):
        overlapping_dives = [dive for dive in dives if bag.end_ns and dive.overlaps_group(bag)]
        # Of two vehicles that dived at once, it belongs to the one that is stored nearer to it.
        depths = [_count_common_parts(dive.files[0], bag.files[0]) for dive in overlapping_dives]
        for dive, depth in zip(overlapping_dives, depths, strict=True):
            if depth == max(depths):
                dive.files += bag.files
        if not overlapping_dives:
            unassigned_files.append(bag.files)
    return [dive.files for dive in dives] + unassigned_files


def _count_common_parts(first: Path, second: Path) -> int:
    return len(set(first.absolute().parents) & set(second.absolute().parents))


def _group_by_metadata(files: Mapping[Path, Path]) -> list[list[Path]]:
    get_listed_names = cache(lambda directory: set(read_metadata(directory).file_names))
    bags = defaultdict(list)
    for file in files:
        # `ros2 bag play` leaves a decompressed copy beside each compressed split.
        if not (file.suffix == ".zstd" and file.with_suffix("") in files):
            bags[file.parent if get_plain_name(file) in get_listed_names(file.parent) else file].append(file)
    return list(bags.values())


def _summarize_bag(files: list[Path], named_path: Path) -> _Group:
    summaries = sorted(map(read_summary, files), key=lambda summary: summary.end_ns)
    start_ns = min((summary.start_ns for summary in summaries if summary.end_ns), default=0)
    camera_ends_ns = {
        name: summary.end_ns
        for summary in summaries
        for name, topic in summary.topics.items()
        if topic.message_type in CAMERA_TYPES and topic.message_count != 0
    }
    return _Group(files, named_path, start_ns, summaries[-1].end_ns, camera_ends_ns)
