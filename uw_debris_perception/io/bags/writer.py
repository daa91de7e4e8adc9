"""Writes ROS 2 bags."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rosbags.interfaces import Connection, Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer

from uw_debris_perception.io.messages import Message, load_typestore, serialize_message

_UNSPECIFIED_TIME = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    1,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _UNSPECIFIED_TIME,
    _UNSPECIFIED_TIME,
    QosLiveliness.AUTOMATIC,
    _UNSPECIFIED_TIME,
    avoid_ros_namespace_conventions=False,
)

type WriteMessage = Callable[[str, int, Message], None]


@contextmanager
def open_bag_writer(directory: Path) -> Iterator[WriteMessage]:
    """Yield a function of topic, time and message that adds to an MCAP bag, message definitions included."""
    connections: dict[str, Connection] = {}
    with Writer(directory, version=8, storage_plugin=StoragePlugin.MCAP) as writer:

        def write_message(topic: str, recorded_ns: int, message: Message) -> None:
            if topic not in connections:
                qos = [_LATCHED] if topic == "/tf_static" else []
                connections[topic] = writer.add_connection(
                    topic, message.__msgtype__, typestore=load_typestore(), offered_qos_profiles=qos
                )
            writer.write(connections[topic], max(recorded_ns, 0), serialize_message(message))

        yield write_message
