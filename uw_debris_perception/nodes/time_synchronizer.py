"""Pairs each frame's detections with the image that they came from."""

import time
from collections import deque
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from uw_debris_perception.core.detections import Detections
from uw_debris_perception.core.frame import Frame, ImageArray, get_image_size
from uw_debris_perception.geometry.localizer import ImageMetadata
from uw_debris_perception.io.messages import get_stamp_and_frame_id
from uw_debris_perception.nodes.camera_input import CameraInput, ReceivedMessage
from uw_debris_perception.survey.events import Observation

_MAX_IMAGE_BYTES = 200 << 20
_MAX_IMAGES = 150
_IMAGE_TIMEOUT_S = 0.5


class _BufferedImage(NamedTuple):
    stamp_ns: int
    byte_count: int
    content: ReceivedMessage | Frame


class _BufferedDetections(NamedTuple):
    stamp_ns: int
    frame_id: str
    detections: Detections
    received_time: float


class TimeSynchronizer:
    """Images wait encoded, since most have no detections. Detections wait briefly, in case their image is late.

    Args:
        camera: Decodes the images.
        camera_name: The observations' `camera`.
    """

    def __init__(self, camera: CameraInput, camera_name: str) -> None:
        self._camera = camera
        self._camera_name = camera_name
        self._images: deque[_BufferedImage] = deque(maxlen=_MAX_IMAGES)
        self._detections: deque[_BufferedDetections] = deque()
        self._image_size: tuple[int, int] | None = None
        self._pixel_aspect_ratio = 1.0

    def add_image(self, received: ReceivedMessage) -> None:
        """Buffer a camera message. A video packet is decoded at once, since later ones depend on it."""
        if received.is_video:
            frames = self._camera.decode(received)
            self._images.extend(_BufferedImage(frame.stamp_ns, frame.image.nbytes, frame) for frame in frames)
        else:
            stamp_ns, _ = get_stamp_and_frame_id(received.message)
            self._images.append(_BufferedImage(stamp_ns, received.message.data.size, received))
        while len(self._images) > 1 and sum(image.byte_count for image in self._images) > _MAX_IMAGE_BYTES:
            self._images.popleft()

    def add_detections(self, stamp_ns: int, frame_id: str, detections: Detections) -> None:
        """Buffer one frame's detections."""
        self._detections.append(_BufferedDetections(stamp_ns, frame_id, detections, time.monotonic()))

    def pop_observations(self, force: bool = False) -> Iterator[Observation]:
        """Yield the detections whose image has arrived or timed out, or all of them if `force`."""
        while self._detections:
            stamp_ns, frame_id, detections, received_time = self._detections[0]
            indices = [index for index, image in enumerate(self._images) if image.stamp_ns == stamp_ns]
            if not (indices or force or time.monotonic() - received_time > _IMAGE_TIMEOUT_S):
                return
            self._detections.popleft()
            for _ in range(max(indices, default=0)):
                self._images.popleft()
            load_image = cache(partial(self._decode_image, self._images[0].content if indices else None))
            if len(detections) or self._image_size is None:
                load_image()
            metadata = ImageMetadata(stamp_ns, frame_id, self._image_size, self._pixel_aspect_ratio, self._camera.topic)
            yield Observation(metadata, detections, load_image, self._camera_name)

    def _decode_image(self, content: ReceivedMessage | Frame | None) -> ImageArray | None:
        frame = next(iter(self._camera.decode(content)), None) if isinstance(content, ReceivedMessage) else content
        if frame is None:
            return None
        self._image_size = get_image_size(frame.image)
        self._pixel_aspect_ratio = frame.pixel_aspect_ratio
        return frame.image
