"""Detects debris in images and recordings."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from uw_debris_perception.api.images import ImageSource, load_image
from uw_debris_perception.core.detections import Detections
from uw_debris_perception.core.frame import Frame, ImageArray
from uw_debris_perception.perception.drawing import draw_detections
from uw_debris_perception.perception.pipeline import OFFLINE_REQUEST_COUNT, Pipeline, TrackedFrame
from uw_debris_perception.perception.settings import DetectorSettings


@dataclass(frozen=True)
class ImageDetections(Detections):
    """`Detections` together with their `image`: uint8 BGR, of shape (height, width, 3)."""

    image: ImageArray = field(repr=False)

    def plot(self) -> ImageArray:
        """Return a copy of `image` with the boxes and captions drawn on it."""
        return draw_detections(self.image, self)


class Detector:
    """Finds debris, with the same results as the detector node and `uw-debris detect`.

    Args:
        model: A built-in model's name, a model directory, or a `.pt` or `.onnx` file. Empty selects the default.
        confidence: The minimum score, from 0 to 1. None selects the model's own.
        enhance: Whether to run IFEM first.
        **settings: Any other parameter of the detector node, such as `input_size`, `mask` or `runtime`.

    Raises:
        InputError: A setting is invalid, or the model cannot be loaded.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "",
        *,
        confidence: float | None = None,
        enhance: bool = False,
        **settings: Any,
    ) -> None:
        values = {"model": model, "confidence": confidence, **settings}
        paths = {name: os.fspath(value) for name, value in values.items() if isinstance(value, os.PathLike)}
        self._settings = DetectorSettings(**values | paths)
        self._enhance = enhance
        self._pipeline = Pipeline(self._settings, enhance)

    def detect(self, image: ImageSource) -> ImageDetections:
        """Detect debris in one image. Several threads may call it concurrently.

        Args:
            image: A path, a PIL image, or a gray, BGR or BGRA array of shape (height, width[, channels]).

        Returns:
            The detections by descending score, with boxes in the upright image's pixels and ids of 0.

        Raises:
            InputError: The file is unreadable, or the array's layout or value range is ambiguous.
        """
        frame = Frame(load_image(image))
        return _attach_image(self._pipeline.detect(frame), frame)

    def track(
        self, source: str | os.PathLike[str], topic: str | None = None
    ) -> Iterator[tuple[Frame, ImageDetections]]:
        """Detect and track debris through a recording, in constant memory. Unreadable frames give a warning.

        Args:
            source: A bag, a video or a directory of images.
            topic: A bag's camera topic, if it has several.

        Yields:
            Each frame and its detections, whose ids count from 1.

        Raises:
            InputError: The recording cannot be opened.
        """
        from uw_debris_perception.io.discovery import open_recording  # `detect` needs neither FFmpeg nor rosbags.

        recording = open_recording(Path(source).expanduser(), topic)
        pipeline = Pipeline(self._settings, self._enhance, request_count=OFFLINE_REQUEST_COUNT)
        results: Iterator[TrackedFrame] = pipeline.track_stream(recording.read_frames())
        for frame, detections in results:
            yield frame, _attach_image(detections, frame)
        for loss in recording.losses:
            warnings.warn(loss, stacklevel=2)


def _attach_image(detections: Detections, frame: Frame) -> ImageDetections:
    return ImageDetections(**vars(detections), image=frame.image)
