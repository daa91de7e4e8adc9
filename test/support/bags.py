"""Bags as other programs write them."""

import json

from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from uw_debris_perception.io.discovery import discover_sources
from uw_debris_perception.io.messages import (
    ODOMETRY,
    SECOND,
    build_header,
    build_message,
    load_typestore,
    serialize_message,
)
from uw_debris_perception.io.recording import ReadOptions
from uw_debris_perception.io.selection import Selection

from support.scenes import build_raw_message
from support.video import create_indexed_image, read_image_index


def build_camera_entries(count, topic="/camera/image_raw", first=0, start_ns=SECOND, **size):
    """Return (topic, receive time, message) for the indexed images from `first` on, at 10 Hz."""
    entries = []
    for index, image in enumerate(create_indexed_image(first + count, **size)[first:], first):
        stamp_ns = start_ns + index * SECOND // 10
        entries.append((topic, stamp_ns, build_raw_message(image, stamp_ns=stamp_ns)))
    return entries


def build_odometry_entries(times_ns):
    return [("/odom", time_ns, build_message(ODOMETRY, header=build_header(time_ns, "odom"))) for time_ns in times_ns]


def read_indices(path, topic=None, **selection):
    """Return the indices that the frames' content encodes, and the losses."""
    recording = open_source(path, topic, **selection)
    return [read_image_index(frame.image) for frame in recording.read_frames()], recording.losses


def open_source(path, topic=None, get_decode_size=None, **selection):
    (source,) = discover_sources([path]).sources
    return source.open(ReadOptions(topic, Selection(**selection), get_decode_size))


def write_ros2(directory, entries, storage="MCAP", compression=None):
    writer = rosbag2.Writer(directory, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        message_types = {topic: message.__msgtype__ for topic, _, message in entries}
        connections = {
            topic: writer.add_connection(topic, message_type, typestore=load_typestore())
            for topic, message_type in message_types.items()
        }
        for topic, time_ns, message in entries:
            writer.write(connections[topic], time_ns, serialize_message(message))
    return directory


def write_ros1(path, entries, compression=None):
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 20_000
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    with writer:
        connection = writer.add_connection(
            entries[0][0], entries[0][2].__msgtype__, typestore=get_typestore(Stores.ROS1_NOETIC)
        )
        for _, time_ns, message in entries:
            writer.write(
                connection, time_ns, load_typestore().cdr_to_ros1(serialize_message(message), message.__msgtype__)
            )
    return path


def write_bare_mcap(path, entries, **options):
    """Write as BlueOS's recorder does: no profile, schemas named `package.Type`, and dictionaries as JSON."""
    with path.open("wb") as file:
        writer = McapWriter(file, **options)
        channels = {}
        writer.start(profile="")
        for topic, time_ns, message in entries:
            is_json = isinstance(message, dict)
            if topic not in channels:
                name = (
                    topic if is_json else message.__msgtype__.replace("_msgs/msg/CompressedVideo", ".CompressedVideo")
                )
                schema = writer.register_schema(name.replace("/msg/", "."), "jsonschema" if is_json else "ros2msg", b"")
                channels[topic] = writer.register_channel(topic, "json" if is_json else "cdr", schema)
            data = json.dumps({"header": {}, "message": message}).encode() if is_json else serialize_message(message)
            writer.add_message(channels[topic], time_ns, data, time_ns)
        writer.finish()
    return path


def truncate_file(path, fraction):
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * fraction)])
