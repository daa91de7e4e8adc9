"""Decides which tracks are evidence of an object, whatever the frame rate."""

import math
from collections import deque
from statistics import median

from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.survey.evidence import Evidence, find_evidence
from uw_debris_perception.survey.settings import SurveySettings
from uw_debris_perception.survey.tracks import SurveyFrame, Track

_INTERVAL_HISTORY = 9
_NOMINAL_INTERVAL_S = 1 / 30  # For frames that repeat a stamp.
_MISS_PROBABILITY = 0.2  # That a detectable object in full view has no box in one frame.
_INITIAL_ODDS = 6
_MIN_ODDS = 4  # Above 1, since a rejected object has another chance on each pass, and a false item stays.


class TrackConfirmer:
    """Confirms the tracks of one camera.

    A track is confirmed once it has a box in half of the frames, over at least `confirm_seconds`. Where frames are
    further apart than that, an object may be in only one. Such a box is judged after the next frame, by its score and
    by whether the adjacent frames show its position without a box.

    Attributes:
        frame_index: The index of the latest frame.
    """

    def __init__(self) -> None:
        self.frame_index = 0
        self._frames: deque[SurveyFrame] = deque(maxlen=3)
        self._intervals_s: deque[float] = deque(maxlen=_INTERVAL_HISTORY)
        self._repeated_count = 0  # Tracks that were confirmed by further boxes.
        self._contradicted_count = 0  # Single boxes whose position an adjacent frame shows without a box.

    def add_frame(self, frame: SurveyFrame) -> None:
        """Advance to the camera's next frame."""
        if self._frames:
            self._intervals_s.append(abs(frame.time_ns - self._frames[-1].time_ns) / SECOND or _NOMINAL_INTERVAL_S)
        self._frames.append(frame)
        self.frame_index += 1

    def select_confirmed(self, tracks: list[Track], settings: SurveySettings, is_last_frame: bool) -> list[Track]:
        """Drop the tracks' expired hits, and return those tracks that are now confirmed.

        Args:
            tracks: The unconfirmed tracks.
            settings: Provides `confirm_seconds` and `confirm_frames`.
            is_last_frame: Whether to judge the latest frame's single boxes without waiting for another frame.
        """
        interval_s = self._get_interval()
        # Rounding keeps the jitter of stamps from adding a frame.
        interval_count = max(math.ceil(round(settings.confirm_seconds / interval_s, 1)), settings.confirm_seconds > 0)
        required_hits = settings.confirm_frames or 1 + interval_count
        judges_single_boxes = not settings.confirm_frames and interval_s > settings.confirm_seconds
        due_index = self.frame_index if is_last_frame else self.frame_index - 1
        confirmed = []
        for track in tracks:
            while track.hits and track.hits[0].frame_index <= self.frame_index - 2 * required_hits:
                track.hits.popleft()
            if len(track.hits) >= required_hits:
                self._repeated_count += 1
                confirmed.append(track)
            elif judges_single_boxes and self._is_single_box_credible(track, due_index):
                confirmed.append(track)
        return confirmed

    def _get_interval(self) -> float:
        """Return the seconds between frames, or infinity for photos, whose stamps may be made up."""
        is_unknown = not self._intervals_s or self._frames[-1].observation.photo_name
        return math.inf if is_unknown else median(self._intervals_s)

    def _is_single_box_credible(self, track: Track, frame_index: int) -> bool:
        """Return whether the track has only a box in the frame `frame_index`, and that box is probably an object."""
        view = track.best_view
        if [hit.frame_index for hit in track.hits] != [frame_index] or view is None or view.frame not in self._frames:
            return False
        index = self._frames.index(view.frame)
        neighbors = [frame for other_index, frame in enumerate(self._frames) if abs(other_index - index) == 1]
        evidence = [find_evidence(view, frame) for frame in neighbors]
        is_unrelated_photo = view.frame.observation.photo_name and set(evidence) <= {Evidence.UNRELATED}
        if is_unrelated_photo or Evidence.DETECTED in evidence:
            return True
        miss_count = evidence.count(Evidence.MISSED)
        self._contradicted_count += bool(miss_count)
        # The detector's rate of false positives on this dive is estimated from the boxes that misses do not explain.
        false_count = max(self._contradicted_count - 2 * _MISS_PROBABILITY * self._repeated_count, 0)
        prior_odds = (self._repeated_count + _INITIAL_ODDS) / (false_count + 1)
        score = min(track.item.score, 0.99)
        return prior_odds * score / (1 - score) * _MISS_PROBABILITY**miss_count > _MIN_ODDS
