"""Gives a video's frames their times and indices, and accounts for the frames that are missing."""

import heapq
from collections import Counter
from fractions import Fraction

import av

from uw_debris_perception.io.messages import SECOND

type VideoPacket = av.Packet[av.VideoStream]

_MILLISECOND = 10**6
# A step back in the decoding timestamps is a restart of the encoder if it is at a key frame, or larger than this.
_RESET_SECONDS = 0.2
# In a video with a variable frame rate, only a gap this many frames long is taken for a loss.
_MIN_VARIABLE_RATE_GAP = 15


class VideoTimeline:
    """Tracks the packets of one stream until their frames are decoded.

    Args:
        stream: The PyAV video stream.
        has_pts: Whether packets carry presentation times. Otherwise frames take the packets' times in order.

    Attributes:
        lost_count: The number of packets so far that should have given a frame, and did not.
    """

    def __init__(self, stream: av.VideoStream, has_pts: bool) -> None:
        self.lost_count = 0
        self._has_pts = has_pts
        self._time_base = stream.time_base or Fraction(1)
        self._interval_ns = round(SECOND / (stream.guessed_rate or 25))
        self._pending: list[tuple[int, bool]] = []  # A heap of times, each with whether its frame is expected.
        self._pts_offset = 0
        self._last_dts: int | None = None
        self._end_pts = 0
        self._packet_count = 0
        self._frame_count = 0
        self._last_time_ns: int | None = None
        self._interval_counts: Counter[int] = Counter()
        self._origin_ns: int | None = None

    def stamp_packet(self, packet: VideoPacket) -> int:
        """Make the packet's timestamps continue across a reset, and return its time in nanoseconds."""
        self._packet_count += 1
        if packet.pts is None or not self._has_pts:
            if packet.dts is None or self._has_pts:
                return (self._packet_count - 1) * self._interval_ns
            return self._to_nanoseconds(packet.dts)
        if packet.dts is not None:
            step_back = 0 if self._last_dts is None else (self._last_dts - packet.dts) * self._time_base
            if step_back > (0 if packet.is_keyframe else _RESET_SECONDS):
                self._pts_offset = self._end_pts - packet.pts
            self._last_dts = packet.dts
            packet.dts += self._pts_offset
        packet.pts += self._pts_offset
        duration = packet.duration or round(self._interval_ns / SECOND / self._time_base)
        self._end_pts = max(self._end_pts, packet.pts + duration)
        return self._to_nanoseconds(packet.pts)

    def add_packet(self, time_ns: int, is_expected: bool) -> None:
        """Record a packet. `is_expected` is false for one that is skipped on purpose."""
        heapq.heappush(self._pending, (time_ns, is_expected))

    def reject_packet(self, time_ns: int) -> None:
        """Record that a packet could not be decoded, so that no later frame takes its time."""
        if not self._has_pts and (time_ns, True) in self._pending:
            self._pending[self._pending.index((time_ns, True))] = time_ns, False
            self.lost_count += 1

    def pop_frame(self, pts: int | None) -> tuple[int, int]:
        """Return a decoded frame's index and its time since the first packet. Earlier packets count as lost."""
        if self._has_pts and pts is not None:
            time_ns = self._to_nanoseconds(pts)
        else:
            while len(self._pending) > 1 and not self._pending[0][1]:
                self._advance(heapq.heappop(self._pending)[0])
            time_ns = self._pending[0][0] if self._pending else (self._last_time_ns or 0) + self._interval_ns
        self.drop_packets(time_ns)
        while self._pending and self._pending[0][0] <= time_ns:
            heapq.heappop(self._pending)
        self._advance(time_ns)
        return self._frame_count - 1, time_ns - (self._origin_ns or 0)

    def drop_packets(self, before_ns: float) -> None:
        """Count the pending packets before `before_ns` as frames that will not be decoded."""
        while self._pending and self._pending[0][0] < before_ns:
            time_ns, is_expected = heapq.heappop(self._pending)
            # The second field of an interlaced frame can have a packet of its own.
            if self._last_time_ns is None or time_ns - self._last_time_ns > 0.75 * self._interval_ns:
                self._advance(time_ns)
                self.lost_count += is_expected

    def count_missing_frames(self) -> int:
        """Estimate the frames whose packets are absent from the file, from the gaps between the others."""
        intervals = self._interval_counts
        if not intervals or not (usual := intervals.most_common(1)[0][0]):
            return 0
        regular_count = sum(count for each, count in intervals.items() if abs(each - usual) <= max(1, 0.1 * usual))
        is_constant_rate = intervals.total() - regular_count <= max(1, 0.1 * intervals.total())
        min_gap = usual * (1.5 if is_constant_rate else _MIN_VARIABLE_RATE_GAP)
        # The stream's rate is more exact than an interval in whole milliseconds.
        interval = self._interval_ns / _MILLISECOND if abs(self._interval_ns / _MILLISECOND - usual) <= 1 else usual
        return sum((round(each / interval) - 1) * count for each, count in intervals.items() if each > min_gap)

    def _advance(self, time_ns: int) -> None:
        if self._last_time_ns is None:
            self._origin_ns = time_ns
        else:
            self._interval_counts[round((time_ns - self._last_time_ns) / _MILLISECOND)] += 1
        self._last_time_ns = time_ns
        self._frame_count += 1

    def _to_nanoseconds(self, timestamp: int) -> int:
        return int(timestamp * self._time_base * SECOND)
