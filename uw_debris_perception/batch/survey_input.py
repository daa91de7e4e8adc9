"""Reads a recording and its navigation as frames and survey events."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io.bags.bag import Bag
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.io.recording import Recording
from uw_debris_perception.navigation.bags import BagNavigation
from uw_debris_perception.navigation.events import Geotag
from uw_debris_perception.navigation.logs import read_log
from uw_debris_perception.navigation.logs.log import LogCursor
from uw_debris_perception.navigation.topics import NavigationTopics
from uw_debris_perception.reporting.formatting import convert_to_datetime, format_timestamp
from uw_debris_perception.survey.events import Provenance, SurveyEvent


@dataclass(frozen=True)
class SurveyInput:
    """Where a recording's navigation and depth images come from.

    Attributes:
        topics: A bag's navigation topics.
        depth_topic: A bag's depth topic. By default, any whose images are registered to the camera.
        navigation_log: A file that replaces the vehicle's navigation in a bag.
        video_start_ns: The time of a video's first frame, by that file's clock. Stamps that are dates ignore it.
    """

    topics: NavigationTopics
    depth_topic: str | None = None
    navigation_log: Path | None = None
    video_start_ns: int | None = None

    def read_events(self, recording: Recording, time_offset_s: float) -> Iterator[Frame | SurveyEvent]:
        """Yield the frames, each after the navigation up to its stamp plus `time_offset_s`.

        Raises:
            InputError: A topic is missing or ambiguous, or `navigation_log` is invalid or covers no frame.
        """
        events = self._read_recording(recording)
        time_offset_ns = round(time_offset_s * SECOND)
        if self.navigation_log:
            yield from self._merge_log(events, self.navigation_log, time_offset_ns)
            return
        for event in events:
            if isinstance(event, Frame) and event.coordinates:
                yield Geotag(event.stamp_ns + time_offset_ns, event.coordinates)
            yield event

    def _read_recording(self, recording: Recording) -> Iterator[Frame | SurveyEvent]:
        events: Iterator[Frame | SurveyEvent]
        if isinstance(recording, Bag):
            navigation = BagNavigation(recording, self.topics, reads_vehicle=not self.navigation_log)
            yield Provenance(notes=navigation.describe_topics())
            events = navigation.read_events(recording.select_depth_topics(self.depth_topic))
        else:
            events = recording.read_frames()
        for event in events:
            if isinstance(event, Frame) and self.video_start_ns and not convert_to_datetime(event.stamp_ns):
                yield replace(event, stamp_ns=event.stamp_ns + self.video_start_ns)
            else:
                yield event

    def _merge_log(
        self, events: Iterator[Frame | SurveyEvent], path: Path, time_offset_ns: int
    ) -> Iterator[Frame | SurveyEvent]:
        log = read_log(path)
        yield Provenance(notes=log.notes)
        cursor = LogCursor(log, self.video_start_ns or 0)
        has_overlap = False
        for event in events:
            if isinstance(event, Frame):
                time_ns = event.stamp_ns + time_offset_ns
                has_overlap |= cursor.first_ns - SECOND <= time_ns <= cursor.last_ns + SECOND
                yield from cursor.advance(time_ns)
            yield event
        if not has_overlap:
            span = f"{format_timestamp(cursor.first_ns)} to {format_timestamp(cursor.last_ns)}"
            raise InputError(
                f"no frame falls within {path}, which runs from {span}. Set --video-start or --time-offset"
            )
