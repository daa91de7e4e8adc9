"""A navigation log in memory, and its playback alongside a recording."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.navigation.events import Fix, NavigationEvent, Odometry
from uw_debris_perception.navigation.track import SMOOTHING_LAG_NS

_LOOKAHEAD_NS = SMOOTHING_LAG_NS + 3 * SECOND  # Enough to smooth, and to recognize an outlier.
_WARM_UP_NS = 120 * SECOND  # Enough to estimate the noise.
_LOOKAHEAD_EVENT_COUNT = 3
_get_stamp_ns = attrgetter("stamp_ns")


class NavigationLog:
    """The events of one file.

    Args:
        path: The file, for messages.
        events: In any order.
        notes: What was read as what, and what was assumed.
        is_video_relative: Whether the stamps count from the first frame of a video.

    Attributes:
        events: In stamp order.

    Raises:
        InputError: There are no events.
    """

    def __init__(
        self, path: Path, events: Iterable[NavigationEvent], notes: Iterable[str], is_video_relative: bool = False
    ) -> None:
        self.events = sorted(events, key=_get_stamp_ns)
        if not self.events:
            raise InputError(f"{path} holds no valid navigation")
        self.notes = [f"{path.name}: {note}" for note in notes]
        event_types = set(map(type, self.events))
        if Odometry not in event_types:
            result = "heading, so items get the vehicle's coordinates" if Fix in event_types else "position"
            self.notes.append(f"warning: {path.name} has no valid {result}")
        self.is_video_relative = is_video_relative


class LogCursor:
    """Yields a log's events ahead of the frames that need them.

    Args:
        log: The log.
        video_start_ns: The stamp of the video's first frame, for a log that counts from it.

    Attributes:
        first_ns: The stamp of the first event.
        last_ns: The stamp of the last event.
    """

    def __init__(self, log: NavigationLog, video_start_ns: int = 0) -> None:
        offset_ns = video_start_ns * log.is_video_relative
        self._streams: dict[type, list[NavigationEvent]] = defaultdict(list)
        for event in log.events:
            self._streams[type(event)].append(
                replace(event, stamp_ns=event.stamp_ns + offset_ns) if offset_ns else event
            )
        self._next_indices = dict.fromkeys(self._streams, 0)
        self.first_ns = log.events[0].stamp_ns + offset_ns
        self.last_ns = log.events[-1].stamp_ns + offset_ns

    def advance(self, stamp_ns: int) -> Iterator[NavigationEvent]:
        """Yield the events that the state at `stamp_ns` depends on, unless they have been yielded before."""
        for event_type, events in self._streams.items():
            start = max(self._next_indices[event_type], bisect_left(events, stamp_ns - _WARM_UP_NS, key=_get_stamp_ns))
            end = bisect_right(events, stamp_ns + _LOOKAHEAD_NS, key=_get_stamp_ns) + _LOOKAHEAD_EVENT_COUNT
            yield from events[start:end]
            self._next_indices[event_type] = max(start, end)
