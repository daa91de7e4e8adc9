"""Delays frames until the navigation around them has arrived, so that their poses are interpolated."""

from bisect import insort
from collections.abc import Callable, Iterator

from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.survey.events import Observation

_MAX_FRAMES = 128
_MIN_DELAY_NS = SECOND // 4  # For ranges, transforms and depth images, which arrive on other topics than the pose.


class FrameBuffer:
    """Observations in stamp order. It measures time by their stamps alone, so that live and offline surveys agree."""

    def __init__(self) -> None:
        self._observations: list[Observation] = []

    def __bool__(self) -> bool:
        return bool(self._observations)

    def add_observation(self, observation: Observation) -> None:
        """Insert an observation after those with the same or an earlier stamp."""
        insort(self._observations, observation, key=lambda each: each.metadata.stamp_ns)

    def pop_ready(self, is_pose_pending: Callable[[int], bool], timeout_ns: int) -> Iterator[Observation]:
        """Remove and yield the oldest observations that need not wait any longer.

        Args:
            is_pose_pending: Whether navigation that has yet to arrive would change the pose at an image's stamp.
            timeout_ns: How long to wait for it.
        """
        while self._observations:
            stamp_ns = self._observations[0].metadata.stamp_ns
            delay_ns = self._observations[-1].metadata.stamp_ns - stamp_ns
            must_wait = delay_ns < _MIN_DELAY_NS or (delay_ns < timeout_ns and is_pose_pending(stamp_ns))
            if must_wait and len(self._observations) <= _MAX_FRAMES:
                return
            yield self._observations.pop(0)

    def pop_older(self, stamp_ns: int) -> Iterator[Observation]:
        """Remove and yield the observations before `stamp_ns`."""
        while self._observations and self._observations[0].metadata.stamp_ns < stamp_ns:
            yield self._observations.pop(0)

    def pop_all(self) -> Iterator[Observation]:
        """Remove and yield all observations."""
        while self._observations:
            yield self._observations.pop(0)
