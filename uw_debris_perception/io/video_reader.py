"""Decodes a video file with FFmpeg."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.io.packets import convert_video_frame
from uw_debris_perception.io.recording import ReadOptions
from uw_debris_perception.io.selection import FrameSelector
from uw_debris_perception.io.video_timeline import VideoPacket, VideoTimeline

# The packets before `start` are buffered from the last key frame on, since later frames depend on them.
_MAX_BUFFERED_PACKETS = 2000
_FORMATS_WITHOUT_PTS = ("avi", "h264", "hevc")


class VideoReader:
    """One pass over a video file.

    Args:
        path: The file.
        options: The selection and the decode size.
        report_loss: Receives a message for each kind of damage.

    Attributes:
        frame_count: The number of frames that the header states, if it does.

    Raises:
        InputError: The file holds no readable video.
    """

    def __init__(self, path: Path, options: ReadOptions, report_loss: Callable[[str], None]) -> None:
        self._path = path
        self._get_decode_size = options.get_decode_size
        self._report_loss = report_loss
        self._container = _open_container(path)
        self._stream = cast(av.VideoStream, self._container.streams.best("video"))
        self._timeline = VideoTimeline(self._stream, has_pts=self._container.format.name not in _FORMATS_WITHOUT_PTS)
        self._selector = FrameSelector(options.selection, origin_ns=0)
        self._converter = VideoReformatter()
        self.frame_count = self._stream.frames or None

    def close(self) -> None:
        """Close the file."""
        self._container.close()

    def read_frames(self) -> Iterator[Frame]:
        """Yield the selected frames, then report those that are lost."""
        timeline = self._timeline
        latest_ns = 0
        for video_frame in self._decode_frames():
            index, time_ns = timeline.pop_frame(video_frame.pts)
            if self._selector.is_past_end(time_ns):
                break
            is_late = 0 < latest_ns - time_ns < SECOND  # After damage, a decoder can release a frame out of order.
            latest_ns = latest_ns if is_late else time_ns
            if video_frame.is_corrupt or is_late:
                timeline.lost_count += 1
            elif self._selector.select_frame(time_ns):
                yield self._convert_frame(video_frame, index, time_ns)
        else:
            timeline.drop_packets(math.inf)
        if lost_count := timeline.lost_count:
            self._report_loss(f"{self._path}: {lost_count} frame(s) are damaged, or depend on a missing key frame")
        if missing_count := timeline.count_missing_frames():
            self._report_loss(f"{self._path}: {missing_count} frame(s) are missing, as gaps in its timestamps show")

    def _decode_frames(self) -> Iterator[av.VideoFrame]:
        for time_ns, packet in self._select_packets():
            if not packet.is_discard:  # An MP4's edit list hides such frames, but others depend on them.
                self._timeline.add_packet(time_ns, is_expected=True)
            try:
                yield from self._stream.decode(packet)
            except av.FFmpegError:
                self._timeline.reject_packet(time_ns)
        with suppress(av.FFmpegError):
            yield from self._stream.decode(None)

    def _select_packets(self) -> Iterator[tuple[int, VideoPacket]]:
        """Yield the packets with their times, from the last key frame before `start` on."""
        buffered: list[tuple[int, VideoPacket]] = []
        first_time_ns = None
        is_before_start = True
        for packet in self._read_packets():
            time_ns = self._timeline.stamp_packet(packet)
            if first_time_ns is None and not packet.is_discard:
                first_time_ns = time_ns
            is_before_start &= self._selector.is_before_start(time_ns - (first_time_ns or 0))
            if is_before_start and packet.is_keyframe:
                for skipped_time_ns, skipped_packet in buffered:
                    if not skipped_packet.is_discard:
                        self._timeline.add_packet(skipped_time_ns, is_expected=False)
                buffered.clear()
            buffered.append((time_ns, packet))
            if not is_before_start or len(buffered) >= _MAX_BUFFERED_PACKETS:
                yield from buffered
                buffered.clear()

    def _read_packets(self) -> Iterator[VideoPacket]:
        """Yield the stream's packets, and then compare their extent with the header's."""
        packet_count = 0
        end_seconds = 0.0
        try:
            for packet in self._container.demux():  # The stated duration covers the audio too.
                if packet.pts is not None and packet.time_base:
                    end_seconds = max(end_seconds, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream is self._stream and packet.size:
                    packet_count += 1
                    yield cast(VideoPacket, packet)
        except av.FFmpegError as error:
            self._report_loss(f"{self._path} is damaged after {end_seconds:.1f} s: {error.strerror}")
        frame_count = self._stream.frames
        duration = (self._container.duration or 0) / av.time_base
        if self._container.format.name == "avi":  # FFmpeg shortens the duration to fit the file.
            duration = float(frame_count * (self._stream.time_base or 0)) or duration
        # The last packet's duration is often a guess.
        tolerance = min(max(2.5 / (self._stream.guessed_rate or 25), 0.2), 0.5)
        if packet_count < frame_count and end_seconds < duration - 0.01:
            self._report_loss(f"{self._path} is cut short: it holds {packet_count} of its {frame_count} frames")
        elif 0 < end_seconds < duration - tolerance:
            self._report_loss(f"{self._path} is cut short: it ends at {end_seconds:.1f} s of {duration:.1f} s")

    def _convert_frame(self, video_frame: av.VideoFrame, index: int, time_ns: int) -> Frame:
        quarter_turns = round(video_frame.rotation / 90)
        axis_order = -1 if quarter_turns % 2 else 1
        full_width, full_height = (video_frame.width, video_frame.height)[::axis_order]
        full_size = full_width, full_height
        size = self._get_decode_size(full_size) if self._get_decode_size else full_size
        width, height = size[::axis_order]
        image = convert_video_frame(video_frame, self._converter, (width, height))
        return Frame(
            np.ascontiguousarray(np.rot90(image, quarter_turns)),
            time_ns,
            source=str(self._path),
            index=index,
            recorded_ns=time_ns,
            full_size=None if size == full_size else full_size,
            pixel_aspect_ratio=float(self._stream.sample_aspect_ratio or 1) ** axis_order,
        )


def _open_container(path: Path) -> InputContainer:
    try:
        # A playlist named like a video could otherwise make FFmpeg fetch URLs.
        container = av.open(f"file:{path}", options={"protocol_whitelist": "file"})
    except av.FFmpegError as error:
        hint = ". An MP4 or MOV that was cut short lacks its index" if path.suffix.lower() in (".mp4", ".mov") else ""
        raise InputError(f"{path} is not a bag, an image or a readable video{hint}") from error
    if not container.streams.video or container.format.name == "tty":  # FFmpeg would play text files.
        container.close()
        raise InputError(f"{path} holds no video")
    return container
