"""Draws detections on an image."""

from collections.abc import Collection

import cv2

from uw_debris_perception.core.detections import Detection, Detections
from uw_debris_perception.core.frame import ImageArray

# BGR. Bluish green and orange stay distinct to color-blind viewers.
LABEL_COLORS = {
    "biodegradable": (140, 220, 40),
    "non_biodegradable": (0, 150, 255),
    "life": (235, 180, 85),
    "vehicle": (200, 140, 205),
}
_FONT = cv2.FONT_HERSHEY_SIMPLEX

type _Rectangle = tuple[int, int, int, int]  # Left, top, right and bottom.


def format_caption(detection: Detection) -> str:
    """Return the track id, class name and score, as in `#3 non-biodegradable 0.82`."""
    prefix = f"#{detection.id} " if detection.id else ""
    return f"{prefix}{detection.class_name.replace('_', '-')} {detection.score:.2f}"


def draw_detections(image: ImageArray, detections: Detections) -> ImageArray:
    """Return a copy of a BGR image with boxes and captions. `detections` must be sorted by descending score."""
    canvas = image.copy()
    font_scale = max(0.4, max(canvas.shape) / 1600)
    thickness = max(1, round(1.5 * font_scale))
    rows = list(detections)
    for detection in reversed(rows):  # The highest score is drawn last, on top.
        left, top, right, bottom = map(round, detection.box)
        cv2.rectangle(canvas, (left, top), (right, bottom), LABEL_COLORS[detection.label], thickness + 1)

    captions: dict[_Rectangle, tuple[str, str, int]] = {}
    for detection in rows:
        left, top, _, bottom = map(round, detection.box)
        text = format_caption(detection)
        (width, ascent), descent = cv2.getTextSize(text, _FONT, font_scale, thickness)
        height = ascent + descent + 2
        x = max(0, min(left, canvas.shape[1] - width))
        # Above the box, inside its top, below it, or inside its bottom.
        tops = [max(0, min(y, canvas.shape[0] - height)) for y in (top - height, top, bottom, bottom - height)]
        rectangle = _select_free_rectangle([(x, y, x + width, y + height) for y in tops], captions)
        captions.setdefault(rectangle, (text, detection.label, descent))
    for (left, top, right, bottom), (text, label, descent) in reversed(captions.items()):
        cv2.rectangle(canvas, (left, top), (right, bottom), LABEL_COLORS[label], cv2.FILLED)
        cv2.putText(canvas, text, (left, bottom - descent), _FONT, font_scale, (0, 0, 0), thickness, cv2.LINE_AA)
    return canvas


def _select_free_rectangle(candidates: list[_Rectangle], occupied: Collection[_Rectangle]) -> _Rectangle:
    """Return the first candidate that intersects nothing in `occupied`, or else the first of all."""
    for left, top, right, bottom in candidates:
        if not any(left < other[2] and other[0] < right and top < other[3] and other[1] < bottom for other in occupied):
            return left, top, right, bottom
    return candidates[0]
