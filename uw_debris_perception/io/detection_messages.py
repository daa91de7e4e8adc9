"""Converts `Detections` to and from vision_msgs/Detection2DArray."""

from typing import Protocol
from zlib import crc32

from uw_debris_perception.core.detections import CLASSES, Detections
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io.messages import DETECTIONS, Message, build_header, build_message

_MAX_ID_DIGITS = 17  # Fits in int64.


class ClassLookup(Protocol):
    """The part of `datasets.ClassTable`, a higher layer, that parsing needs."""

    def get_class_index(self, name: str, location: str) -> int:
        """Return the index in `CLASSES` that `name` maps to."""


def build_detections_message(detections: Detections, frame: Frame) -> Message:
    """Build a Detection2DArray with `frame`'s header. A class name unlike the label is a second hypothesis."""
    header = build_header(frame.stamp_ns, frame.frame_id)
    rows = [
        {
            "header": header,
            "id": track_id,
            "results": [
                {"hypothesis": {"class_id": name, "score": score}} for name in dict.fromkeys([label, class_name])
            ],
            "bbox": {
                "center": {"position": {"x": (left + right) / 2, "y": (top + bottom) / 2}},
                "size_x": right - left,
                "size_y": bottom - top,
            },
        }
        for label, score, (left, top, right, bottom), track_id, class_name in detections
    ]
    return build_message(DETECTIONS, header=header, detections=rows)


def parse_detections_message(message: Message, table: ClassLookup | None = None) -> Detections:
    """Convert a Detection2DArray, ours or another detector's. Each detection takes its best hypothesis.

    Args:
        message: The deserialized message.
        table: A `ClassTable` that maps class ids. Without it, they must be members of `CLASSES`.

    Returns:
        All detections, including those that map to no debris label: `filter_classes` removes them.

    Raises:
        InputError: A detection has no hypothesis, or an unknown class id.
    """
    boxes = []
    scores = []
    class_indices = []
    class_names = []
    for detection in message.detections:
        if not detection.results:
            raise InputError("a detection has no class: its `results` are empty")
        best, *others = sorted((result.hypothesis for result in detection.results), key=lambda each: -each.score)
        center = detection.bbox.center.position
        half_width = detection.bbox.size_x / 2
        half_height = detection.bbox.size_y / 2
        boxes.append((center.x - half_width, center.y - half_height, center.x + half_width, center.y + half_height))
        scores.append(best.score)
        class_indices.append(_get_class_index(best.class_id, table))
        # Our own messages repeat the label's score for the model's class name.
        has_class_name = best.class_id in CLASSES and others and others[0].score == best.score
        class_names.append((others[0] if has_class_name else best).class_id)
    track_ids = [_parse_track_id(detection.id) for detection in message.detections]
    return Detections.from_arrays(boxes, scores, class_indices, track_ids, class_names)


def _get_class_index(class_id: str, table: ClassLookup | None) -> int:
    if table is not None:
        return table.get_class_index(class_id, "a detection's class_id")
    if class_id not in CLASSES:
        raise InputError(f"a detection's class_id is {class_id!r}, not one of {', '.join(CLASSES)}")
    return CLASSES.index(class_id)


def _parse_track_id(text: str) -> int:
    """Return a numeric id as it is, and hash another tracker's text. The empty id gives 0."""
    return int(text) if text.isdecimal() and len(text) <= _MAX_ID_DIGITS else crc32(text.encode())
