"""The recent samples of one sensor, by stamp."""

from bisect import bisect_left, bisect_right
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from uw_debris_perception.io.messages import SECOND

# A sample that is older than the newest by less than this arrived late. By more, the clock has jumped back.
CLOCK_JUMP_NS = SECOND

_CAPACITY = 8192  # 40 s at 200 Hz.
_MAX_EXTRAPOLATION_S = 0.25
_INTERVAL_COUNT = 9
_MAX_GAP_INTERVALS = 3.5  # Two samples in a row may be lost.
_MAX_GAP_S = 120.0


class Neighbors[T](NamedTuple):
    """The samples on either side of a stamp, which lies `fraction` of the way from `before` to `after`."""

    before: T
    after: T
    fraction: float = 0.0


class TimeSeriesBuffer[T]:
    """A bounded buffer of samples in stamp order. It is cleared when the clock jumps back."""

    def __init__(self) -> None:
        self._stamps_ns: list[int] = []
        self._samples: list[T] = []

    def __bool__(self) -> bool:
        return bool(self._stamps_ns)

    def add_sample(self, stamp_ns: int, sample: T) -> None:
        """Insert a sample, unless there is one with the same stamp."""
        if self._stamps_ns and stamp_ns < self._stamps_ns[-1] - CLOCK_JUMP_NS:
            self._stamps_ns.clear()
            self._samples.clear()
        index = bisect_left(self._stamps_ns, stamp_ns)
        if stamp_ns not in self._stamps_ns[index : index + 1]:
            self._stamps_ns.insert(index, stamp_ns)
            self._samples.insert(index, sample)
            del self._stamps_ns[:-_CAPACITY], self._samples[:-_CAPACITY]

    def find_neighbors(self, stamp_ns: int, timeout_s: float) -> Neighbors[T] | None:
        """Return the samples to interpolate between, or else twice a sample that is nearly simultaneous.

        Args:
            stamp_ns: The stamp to interpolate at.
            timeout_s: The longest gap to interpolate across. A slow sensor's usual interval is always allowed.
        """
        index = bisect_left(self._stamps_ns, stamp_ns)
        if 0 < index < len(self._stamps_ns) and stamp_ns != self._stamps_ns[index]:
            before_ns, after_ns = self._stamps_ns[index - 1 : index + 1]
            gap_s = (after_ns - before_ns) / SECOND
            if gap_s <= timeout_s or gap_s <= self.compute_max_gap(after_ns):
                fraction = (stamp_ns - before_ns) / (after_ns - before_ns)
                return Neighbors(self._samples[index - 1], self._samples[index], fraction)
        nearest = self.find_nearest(stamp_ns, min(timeout_s, _MAX_EXTRAPOLATION_S))
        return None if nearest is None else Neighbors(nearest, nearest)

    def find_nearest(self, stamp_ns: int, max_age_s: float) -> T | None:
        """Return the nearest sample within `max_age_s` of `stamp_ns`, on either side."""
        index = bisect_left(self._stamps_ns, stamp_ns)
        candidates = range(max(index - 1, 0), min(index + 1, len(self._stamps_ns)))
        age_ns, index = min(((abs(self._stamps_ns[each] - stamp_ns), each) for each in candidates), default=(0, -1))
        return self._samples[index] if index >= 0 and age_ns <= max_age_s * SECOND else None

    def find_previous(self, stamp_ns: int, max_age_s: float) -> T | None:
        """Return the last sample at or before `stamp_ns`, if it is at most `max_age_s` old."""
        index = bisect_right(self._stamps_ns, stamp_ns) - 1
        return self._samples[index] if index >= 0 and stamp_ns - self._stamps_ns[index] <= max_age_s * SECOND else None

    def compute_max_gap(self, stamp_ns: int) -> float:
        """Return the longest gap in seconds that is normal at the sensor's rate up to `stamp_ns`, or 0 if unknown."""
        end = bisect_right(self._stamps_ns, stamp_ns)
        stamps_ns = self._stamps_ns[max(end - _INTERVAL_COUNT - 1, 0) : end]
        interval_ns = median_low([second - first for first, second in pairwise(stamps_ns)] or [0])
        return min(_MAX_GAP_INTERVALS * interval_ns / SECOND, _MAX_GAP_S)
