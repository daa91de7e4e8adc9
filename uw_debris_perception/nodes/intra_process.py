"""Passes enhanced frames between the nodes of one process in memory, since rclpy always serializes through DDS."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from uw_debris_perception.perception.enhancer import EnhancedFrame

type Callback = Callable[[EnhancedFrame], None]

_callbacks_by_topic: dict[str, set[Callback]] = {}


@contextmanager
def advertise_topic(topic: str) -> Iterator[set[Callback]]:
    """Offer the resolved `topic` inside this process, and yield the live set of its subscribers' callbacks."""
    callbacks = _callbacks_by_topic[topic] = set()
    try:
        yield callbacks
    finally:
        _callbacks_by_topic.pop(topic, None)


def subscribe(topic: str, callback: Callback) -> bool:
    """Subscribe if a node of this process offers `topic`, and return whether one does. It is idempotent."""
    if (callbacks := _callbacks_by_topic.get(topic)) is not None:
        callbacks.add(callback)
    return callbacks is not None


def unsubscribe(topic: str, callback: Callback) -> None:
    """Remove the subscription, if it exists."""
    _callbacks_by_topic.get(topic, set()).discard(callback)
