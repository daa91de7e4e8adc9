"""Collects the images of the worst errors for the report."""

from dataclasses import replace
from typing import NamedTuple

import cv2

from uw_debris_perception.core.detections import Detections
from uw_debris_perception.evaluation.examples import Example
from uw_debris_perception.io.images import encode_jpeg
from uw_debris_perception.perception.drawing import draw_detections

_MAX_IMAGE_COUNT = 8
_IMAGE_SIZE = 480


class ErrorImage(NamedTuple):
    """An annotated frame with an error."""

    severity: float
    name: str
    jpeg: bytes


class ErrorGallery:
    """The most severe errors, with at most one for each video of a dataset and each second of a bag."""

    def __init__(self) -> None:
        self._images: dict[str, ErrorImage] = {}

    @property
    def images(self) -> list[ErrorImage]:
        """The images by descending severity."""
        return sorted(self._images.values(), reverse=True)

    def add_error(self, severity: float, example: Example, detections: Detections) -> None:
        """Keep an image of `example` if `severity` is positive and among the highest."""
        images = self._images
        scene = f"{example.video} {example.frame.stamp_ns // 10**9}"
        evicted = scene if scene in images or len(images) < _MAX_IMAGE_COUNT else min(images, key=images.__getitem__)
        if severity > (images[evicted].severity if evicted in images else 0):
            images.pop(evicted, None)
            images[scene] = ErrorImage(severity, example.name, _render_jpeg(example, detections))


def _render_jpeg(example: Example, detections: Detections) -> bytes:
    scale = _IMAGE_SIZE / max(example.frame.size)
    size = [max(1, round(side * scale)) for side in example.frame.size]
    image = cv2.resize(example.frame.image, size, interpolation=cv2.INTER_AREA)
    for left, top, right, bottom in (example.truth.boxes * scale).astype(int).tolist():
        cv2.rectangle(image, (left, top), (right, bottom), (255, 255, 255), 2)
    return encode_jpeg(draw_detections(image, replace(detections, boxes=detections.boxes * scale)))
