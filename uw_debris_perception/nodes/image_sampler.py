"""Learns a camera's image size from an occasional frame, so that a node need not receive the whole stream."""

import math
import time
from typing import Any

from uw_debris_perception.geometry.localizer import ImageMetadata
from uw_debris_perception.nodes.camera_input import CameraInput, ReceivedMessage
from uw_debris_perception.nodes.managed import ManagedNode

_SAMPLE_INTERVAL_SECONDS = 2.0


class ImageSampler:
    """Subscribes to `image_raw` for one frame in every two seconds. Call `poll` regularly."""

    def __init__(self, node: ManagedNode[Any]) -> None:
        self._camera = CameraInput(node, self._on_message)
        self._metadata = ImageMetadata(0, "", topic=self._camera.topic)
        self._sample_time = -math.inf

    def poll(self) -> None:
        """Subscribe if a sample is due. The image is optional, so its absence is not reported."""
        self._camera.poll(self._is_sample_due())

    def create_metadata(self, stamp_ns: int, frame_id: str) -> ImageMetadata:
        """Describe a frame of this camera. Only the first call after each sample states a size."""
        metadata = self._metadata._replace(stamp_ns=stamp_ns, frame_id=frame_id)
        # A repeated size would override a CameraInfo that has since announced another resolution.
        self._metadata = self._metadata._replace(size=None)
        return metadata

    def close(self) -> None:
        """Remove the subscription."""
        self._camera.close()

    def _is_sample_due(self) -> bool:
        return time.monotonic() - self._sample_time > _SAMPLE_INTERVAL_SECONDS

    def _on_message(self, received: ReceivedMessage) -> None:
        if self._is_sample_due():
            for frame in self._camera.decode(received):
                self._metadata = self._metadata._replace(size=frame.size, pixel_aspect_ratio=frame.pixel_aspect_ratio)
                self._sample_time = time.monotonic()
