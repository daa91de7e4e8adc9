"""Publishes images raw and as JPEG, each only while it has subscribers."""

from contextlib import ExitStack
from typing import Any

from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io.encodings import build_image_message, build_jpeg_message
from uw_debris_perception.io.messages import COMPRESSED_IMAGE, IMAGE, serialize_message
from uw_debris_perception.nodes.managed import ManagedNode

ANNOTATED_TOPIC = "image_annotated"


class ImageOutput:
    """The publishers of `topic` and `topic/compressed`, which are destroyed with `resources`."""

    def __init__(self, node: ManagedNode[Any], resources: ExitStack, topic: str) -> None:
        # As in image_transport, the suffix is appended after remapping.
        compressed_topic = f"{node.resolve_topic_name(topic)}/compressed"
        self._outputs = [
            (node.add_publisher(resources, IMAGE, topic, 2), build_image_message),
            (node.add_publisher(resources, COMPRESSED_IMAGE, compressed_topic, 2), build_jpeg_message),
        ]

    @property
    def subscriber_count(self) -> int:
        """The number of subscribers. One that subscribes to both topics counts once."""
        return max(publisher.get_subscription_count() for publisher, _ in self._outputs)

    def publish(self, frame: Frame) -> None:
        """Encode and publish `frame` on each topic that has subscribers."""
        for publisher, build_message in self._outputs:
            if publisher.get_subscription_count():
                publisher.publish(serialize_message(build_message(frame)))
