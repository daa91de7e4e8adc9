"""A bag as a recording: one or more files in any storage format, merged by receive time."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from uw_debris_perception.core.errors import BadFrameError, InputError
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io.bags.files import STORAGE_TYPES, read_summary
from uw_debris_perception.io.bags.grouping import group_bag_files
from uw_debris_perception.io.bags.merging import merge_records
from uw_debris_perception.io.bags.metadata import get_plain_name, read_metadata
from uw_debris_perception.io.bags.stamps import StampRepairer
from uw_debris_perception.io.bags.storage import Record
from uw_debris_perception.io.bags.topics import format_topics, merge_topics, select_topic
from uw_debris_perception.io.camera_decoder import CameraDecoder, FrameOrigin, is_depth_message
from uw_debris_perception.io.messages import CAMERA_TYPES, SECOND, deserialize_message
from uw_debris_perception.io.recording import ReadOptions, Recording
from uw_debris_perception.io.selection import FrameSelector

# Navigation is still read for this long after `end`, to interpolate the last frames' poses.
_END_MARGIN_NS = 5 * SECOND


class Bag(Recording):
    """The frames of `options.topic`, or of the only camera topic.

    Attributes:
        topics: All topics by name.
        camera: The camera topic.
        depth_topics: The image topics that hold depth.
    """

    SUFFIXES = tuple(STORAGE_TYPES)

    def __init__(self, path: Path, files: Sequence[Path], options: ReadOptions) -> None:
        super().__init__(path, files, options)
        self._summaries = {file: read_summary(file) for file in files}
        self.topics = merge_topics(self._summaries.values())
        if not self.topics:
            raise InputError(f"{path} is empty, or damaged before its first message")
        image_topics = self.find_topics(CAMERA_TYPES)
        self.depth_topics = [topic for topic in image_topics if len(image_topics) > 1 and self._is_depth_topic(topic)]
        cameras = [topic for topic in image_topics if topic not in self.depth_topics]
        if (camera := select_topic(path, self.topics, cameras, options.topic, "camera", "--topic")) is None:
            raise InputError(f"{path} has no camera topic. It has: {format_topics(self.topics, self.topics)}")
        self.camera = camera
        self.expected_frame_count = self.topics[camera].message_count
        if path.is_dir():
            self._compare_with_metadata()

    @classmethod
    def group_files(cls, files: Mapping[Path, Path]) -> list[list[Path]]:
        """Group the files by their times."""
        return group_bag_files(files)

    def find_topics(self, message_types: Collection[str]) -> list[str]:
        """Return the non-empty topics of these types."""
        return [
            name for name, each in self.topics.items() if each.message_type in message_types and each.message_count != 0
        ]

    def select_topic(
        self, message_types: Collection[str], requested: str | None, description: str, option: str
    ) -> str | None:
        """Select among the topics of these types, as `topics.select_topic` does."""
        return select_topic(self.path, self.topics, self.find_topics(message_types), requested, description, option)

    def select_depth_topics(self, name: str | None) -> list[str]:
        """Return the depth topic `name`, or else all of `depth_topics`."""
        if name:
            return [self.select_topic(CAMERA_TYPES, name, "depth", "--depth-topic") or name]
        return self.depth_topics

    def read_frames(self) -> Iterator[Frame]:
        """Yield the selected frames."""
        return (frame for frame in self.read_frames_and_records(()) if isinstance(frame, Frame))

    def read_records(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield all messages of `topics` by receive time, as they were recorded."""
        return (record for _, record in merge_records(self._summaries, topics, self.add_loss))

    def read_frames_and_records(self, topics: Collection[str]) -> Iterator[Frame | Record]:
        """Yield the selected frames and the messages of `topics` by receive time, with their stamps repaired."""
        camera_repairer = StampRepairer()
        camera_repairer.look_ahead(self._peek_records(self.camera))
        repairers = {topic: StampRepairer(camera_repairer.clock_offset_ns) for topic in topics}
        decoder = CameraDecoder(self.options.get_decode_size)
        selector = FrameSelector(self.options.selection)
        message_count = 0
        pending_count = 0  # The selected messages whose frame has not left the decoder.
        for file, record in merge_records(self._summaries, {self.camera, *topics}, self.add_loss):
            if message_count and selector.is_past_end(record.recorded_ns - _END_MARGIN_NS):
                break
            if record.topic != self.camera:
                yield repairers[record.topic].repair_record(record)
                continue
            stamp_ns = camera_repairer.repair_stamp(record)
            is_selected = selector.select_frame(record.recorded_ns)
            try:
                message = deserialize_message(record.message_type, record.data)
                if is_selected:
                    origin = FrameOrigin(stamp_ns, str(file), message_count, record.recorded_ns, self.camera)
                    frames = decoder.decode(message, origin)
                else:
                    frames = decoder.skip_message(message)
                pending_count += is_selected - len(frames)
                yield from frames
            except BadFrameError as error:
                if is_selected:
                    self._skip_frame(BadFrameError(f"frame {message_count}: {error}"))
            message_count += 1
        else:
            if self.expected_frame_count and message_count < self.expected_frame_count:
                self.add_loss(f"{self.path} holds {message_count} of its {self.expected_frame_count} frames")
        yield from (frames := decoder.flush())
        if pending_count > len(frames):
            self.add_loss(f"{self.path}: {pending_count - len(frames)} video packet(s) gave no frame")

    def _peek_records(self, topic: str) -> Iterator[Record]:
        return (record for _, record in merge_records(self._summaries, [topic], lambda _: None))

    def _is_depth_topic(self, topic: str) -> bool:
        with suppress(BadFrameError):
            for record in self._peek_records(topic):
                return is_depth_message(deserialize_message(record.message_type, record.data), topic)
        return False

    def _compare_with_metadata(self) -> None:
        expected_count = 0
        for directory in dict.fromkeys(file.parent for file in self.files):
            metadata = read_metadata(directory)
            present_names = {get_plain_name(file) for file in self.files if file.parent == directory}
            other_names = set(map(get_plain_name, directory.iterdir())) - present_names
            if not other_names.isdisjoint(metadata.file_names):  # It describes another bag in the same directory.
                continue
            expected_count += metadata.message_counts.get(self.camera, 0)
            for name in metadata.file_names:
                if name not in present_names:
                    self.add_loss(f"{directory} lacks its file {name}")
        if expected_count:
            self.expected_frame_count = max(self.expected_frame_count or 0, expected_count)
