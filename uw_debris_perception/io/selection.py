"""Selects part of a recording by time."""

import math
from typing import Self

from pydantic import Field, model_validator

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.settings import Settings

# A frame may be early by this fraction of the frame interval, so that jitter alone drops none.
_TOLERANCE_FRACTION = 0.4


class Selection(Settings):
    """The frames to process. Times count from each recording's first frame."""

    start: float = Field(default=0.0, ge=0.0, le=1e9, description="Skip this many seconds of each input.")
    end: float | None = Field(default=None, ge=0.0, le=1e9, description="Stop this many seconds into each input.")
    max_rate: float = Field(
        default=0.0, ge=0.0, le=1000.0, description="The most frames to process for each second. 0 means no limit."
    )

    @model_validator(mode="after")
    def _validate_order(self) -> Self:
        if self.end is not None and self.end <= self.start:
            raise InputError(f"end ({self.end:g}) must be after start ({self.start:g})")
        return self


class FrameSelector:
    """Applies a `Selection` to one pass over frames. `origin_ns` defaults to the first time that it is given."""

    def __init__(self, selection: Selection, origin_ns: int | None = None) -> None:
        self._selection = selection
        self._origin_ns = origin_ns
        self._due_seconds = -math.inf
        self._previous_seconds = -math.inf

    def is_before_start(self, time_ns: int) -> bool:
        """Return whether `time_ns` precedes `start`."""
        return self._get_seconds(time_ns) < (self._selection.start or -math.inf)

    def is_past_end(self, time_ns: int) -> bool:
        """Return whether `time_ns` is at or after `end`."""
        return self._get_seconds(time_ns) >= (self._selection.end or math.inf)

    def select_frame(self, time_ns: int) -> bool:
        """Return whether to process the frame at `time_ns`, and if so count it against `max_rate`."""
        seconds = self._get_seconds(time_ns)
        if self.is_before_start(time_ns) or self.is_past_end(time_ns):
            return False
        if not self._selection.max_rate:
            return True
        interval = 1 / self._selection.max_rate
        tolerance = _TOLERANCE_FRACTION * min(interval, seconds - self._previous_seconds)
        self._previous_seconds = seconds
        delay = seconds - self._due_seconds
        if delay < -tolerance:
            return False
        # Counting from the due time keeps the mean rate at the limit. After a gap, the count starts again.
        is_after_gap = delay > (1 - _TOLERANCE_FRACTION) * interval
        self._due_seconds = (seconds if is_after_gap else self._due_seconds) + interval
        return True

    def _get_seconds(self, time_ns: int) -> float:
        if self._origin_ns is None:
            self._origin_ns = time_ns
        return (time_ns - self._origin_ns) / 1e9
