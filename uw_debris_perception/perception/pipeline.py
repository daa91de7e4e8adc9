"""The path of a frame through perception, shared by the nodes, the command line and the Python API."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from typing import NamedTuple

from uw_debris_perception.core.detections import Detections
from uw_debris_perception.core.frame import Frame, get_image_size
from uw_debris_perception.perception.detector import Detector
from uw_debris_perception.perception.enhancer import EnhancedFrame, Enhancer
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.perception.tiling import compute_magnification
from uw_debris_perception.perception.tracker import Tracker
from uw_debris_perception.runtimes.interfaces import Size

# Two requests on half of the threads each give more throughput than one on all, at a higher latency.
OFFLINE_REQUEST_COUNT = 2
_MAX_PENDING_EVENTS = 1000


class TrackedFrame(NamedTuple):
    """A frame, and its detections with track ids."""

    frame: Frame
    detections: Detections


class Pipeline:
    """Enhances, detects and tracks the frames of one camera. Pipelines in one process share equal loaded models.

    Boxes are in the pixels of `Frame.size`, even if the frame's image was scaled down.

    Args:
        settings: The model, the runtime and the thresholds.
        enhance: Whether to run IFEM before the detector.
        track_ids: The source of new track ids. By default they count from 1.
        request_count: The number of frames that are inferred concurrently: 1 for the lowest latency, or
            `OFFLINE_REQUEST_COUNT` with `track_stream`.
    """

    def __init__(
        self,
        settings: DetectorSettings,
        enhance: bool = False,
        track_ids: Iterator[int] | None = None,
        request_count: int = 1,
    ) -> None:
        self.detector = Detector(settings, request_count=request_count)
        self._enhancer = Enhancer(settings, request_count) if enhance else None
        self._request_count = request_count
        self._track_ids = track_ids or count(1)
        self._tracker = Tracker(self._track_ids)

    def update_settings(self, settings: DetectorSettings) -> None:
        """Apply the live fields of `settings` from the next frame on."""
        self.detector.settings = settings

    def reset_tracks(self) -> None:
        """End all tracks. Their ids are not reused."""
        self._tracker = Tracker(self._track_ids)

    def compute_decode_size(self, full_size: Size) -> Size:
        """Return the smallest size to which a decoder may scale frames of `full_size` without a loss of accuracy."""
        detector = self.detector
        width, height = detector.model.compute_min_image_size(full_size, detector.input_size)
        scale = compute_magnification(detector.settings.tiles)
        decode_size = (round(width * scale), round(height * scale))
        return decode_size if decode_size[0] < full_size[0] and decode_size[1] < full_size[1] else full_size

    def detect(self, frame: Frame | EnhancedFrame) -> Detections:
        """Return the detections in a single frame, without track ids. Several threads may call it concurrently."""
        if isinstance(frame, Frame):
            if self._enhancer is None:
                return self.detector(frame.image, frame.size)
            frame = self._enhancer.enhance(frame)
        full_size = frame.source.size
        shape = self.detector.model.compute_input_shape(full_size, self.detector.input_size)
        is_sufficient = self.detector.settings.tiles == 1 and shape == get_image_size(frame.image)
        return self.detector(frame.image if is_sufficient else frame.render_full_size().image, full_size)

    def track(self, frame: Frame | EnhancedFrame) -> Detections:
        """Return the detections in the camera's next frame, with track ids."""
        return self.assign_ids(frame if isinstance(frame, Frame) else frame.source, self.detect(frame))

    def assign_ids(self, frame: Frame, detections: Detections) -> Detections:
        """Add track ids to the result of `detect`. Call it in frame order."""
        return self._tracker(frame, detections, self.detector.settings.track_seconds)

    def track_stream[Event](self, events: Iterable[Frame | Event]) -> Iterator[TrackedFrame | Event]:
        """Track frames with the same results as `track`, while the following frames are already being inferred.

        Args:
            events: Frames, optionally mixed with other events.

        Yields:
            A `TrackedFrame` for each frame and every other event unchanged, in input order. If `events` raises an
            error, all earlier events are yielded first.
        """
        pending: deque[Frame | Event] = deque()
        futures: deque[Future[Detections]] = deque()

        def pop_event() -> TrackedFrame | Event:
            if isinstance(event := pending.popleft(), Frame):
                return TrackedFrame(event, self.assign_ids(event, futures.popleft().result()))
            return event

        iterator = iter(events)
        input_error: Exception | None = None
        with ThreadPoolExecutor(self._request_count, "inference") as executor:
            while True:
                try:
                    pending.append(event := next(iterator))
                except Exception as error:
                    input_error = None if isinstance(error, StopIteration) else error
                    break
                if isinstance(event, Frame):
                    futures.append(executor.submit(self.detect, event))
                # One frame more than there are requests, so that no request idles while the consumer works.
                while len(futures) > self._request_count + 1 or len(pending) > _MAX_PENDING_EVENTS:
                    yield pop_event()
            while pending:
                yield pop_event()
        if input_error:
            raise input_error
