"""The detector's topics for viewers: annotated images, and Foxglove's ImageAnnotations."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from foxglove_msgs.msg import Color, ImageAnnotations, Point2, PointsAnnotation, TextAnnotation
from rclpy.time import Time

from uw_debris_perception.core.detections import Detections
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.nodes.image_output import ANNOTATED_TOPIC, ImageOutput
from uw_debris_perception.nodes.managed import ManagedNode
from uw_debris_perception.perception.drawing import LABEL_COLORS, draw_detections, format_caption
from uw_debris_perception.perception.enhancer import EnhancedFrame

_COLORS = {label: Color(r=r / 255, g=g / 255, b=b / 255, a=1.0) for label, (b, g, r) in LABEL_COLORS.items()}


class Visualization:
    """The viewers' publishers, which are destroyed with `resources`. Each works only while it has subscribers."""

    def __init__(self, node: ManagedNode[Any], resources: ExitStack) -> None:
        self._images = ImageOutput(node, resources, ANNOTATED_TOPIC)
        self._annotations = node.add_publisher(resources, "foxglove_msgs/msg/ImageAnnotations", "image_annotations", 10)

    @property
    def has_subscribers(self) -> bool:
        """Whether any of the topics has a subscriber."""
        return bool(self._images.subscriber_count or self._annotations.get_subscription_count())

    def publish_newest(self, results: list[tuple[Frame | EnhancedFrame, Detections]]) -> None:
        """Publish the last of `results`."""
        frame, detections = results[-1]
        if self._annotations.get_subscription_count():
            self._annotations.publish(
                _build_annotations_message(detections, frame if isinstance(frame, Frame) else frame.source)
            )
        if self._images.subscriber_count:
            frame = frame if isinstance(frame, Frame) else frame.render_full_size()
            self._images.publish(replace(frame, image=draw_detections(frame.image, detections)))


def _build_annotations_message(detections: Detections, frame: Frame) -> ImageAnnotations:
    """Build one outline and one caption for each detection, in `frame`'s pixels and with its stamp.

    This uses the installed message classes, because their fields differ between releases of foxglove_msgs.
    """
    stamp = Time(nanoseconds=frame.stamp_ns).to_msg()
    font_size = max(12.0, max(frame.size) / 64)
    message = ImageAnnotations()
    for detection in detections:
        left, top, right, bottom = detection.box
        color = _COLORS[detection.label]
        corners = [Point2(x=x, y=y) for x, y in ((left, top), (right, top), (right, bottom), (left, bottom))]
        outline = PointsAnnotation(
            timestamp=stamp,
            type=PointsAnnotation.LINE_LOOP,
            points=corners,
            outline_color=color,
            thickness=font_size / 6,
        )
        caption = TextAnnotation(
            timestamp=stamp,
            position=Point2(x=left, y=max(top, font_size)),
            text=format_caption(detection),
            font_size=font_size,
            text_color=Color(a=1.0),
            background_color=color,
        )
        message.points.append(outline)
        message.texts.append(caption)
    return message
