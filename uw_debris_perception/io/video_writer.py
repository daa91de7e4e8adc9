"""Writes video files."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2

from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io.messages import SECOND


class VideoWriter:
    """Writes H.264 with the frames' own timing. Frames of another size are scaled to the first one's."""

    def __init__(self, path: Path) -> None:
        self._container = av.open(f"file:{path}", "w")
        self._stream: Any = self._container.add_stream("libx264", options={"preset": "veryfast"})
        self._encoder = self._stream.codec_context
        self._encoder.time_base = Fraction(1, 1000)
        self._previous_ns: int | None = None
        self._elapsed_ns = 0

    def write(self, frame: Frame) -> None:
        """Encode the next frame."""
        if self._previous_ns is None:
            self._encoder.width, self._encoder.height = (side + side % 2 for side in frame.size)
            self._encoder.sample_aspect_ratio = Fraction(frame.pixel_aspect_ratio).limit_denominator(1000)
        else:  # Time must advance, and a gap in the recording is shortened to a second.
            self._elapsed_ns += min(max(frame.recorded_ns - self._previous_ns, 1_000_000), SECOND)
        self._previous_ns = frame.recorded_ns
        image: Any = cv2.resize(frame.image, (self._encoder.width, self._encoder.height))
        video_frame = av.VideoFrame.from_ndarray(image, "bgr24")
        video_frame.pts = self._elapsed_ns // 1_000_000
        self._container.mux(self._stream.encode(video_frame))

    def close(self) -> None:
        """Flush the encoder and finish the file."""
        if self._previous_ns is not None:
            self._container.mux(self._stream.encode(None))
        self._container.close()
