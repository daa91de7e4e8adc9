"""The JSON report that `nodes.topic_probe` writes for `uw-debris doctor`, which does not import rclpy."""

from pydantic import BaseModel


class TopicStatistics(BaseModel):
    """What a subscriber observed on one camera topic.

    Attributes:
        topic: The topic's full name.
        message_type: Its type, such as `sensor_msgs/msg/Image`.
        qos: The reliability and durability that its publishers offer.
        has_camera_info: Whether the sibling `camera_info` topic has a publisher.
        received_count: The number of messages that arrived.
        lost_count: The number of messages that the middleware reported as lost, or None if it does not count them.
        rate_hz: The mean arrival rate, or 0 if fewer than two messages arrived.
        image_size: The width and height of the first decoded frame, in pixels.
        error: Why the subscription failed or a message could not be decoded.
    """

    topic: str
    message_type: str
    qos: str
    has_camera_info: bool
    received_count: int = 0
    lost_count: int | None = 0
    rate_hz: float = 0.0
    image_size: tuple[int, int] | None = None
    error: str = ""


class ProbeReport(BaseModel):
    """The RMW implementation, and the statistics of each camera topic that has a publisher."""

    middleware: str
    topics: list[TopicStatistics]
