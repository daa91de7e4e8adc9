"""ROS messages as plain objects and as CDR bytes, with no need for ROS. Bags and the nodes both use these."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar, Protocol, cast

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from uw_debris_perception.core.errors import BadFrameError

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
COMPRESSED_VIDEO = "foxglove_msgs/msg/CompressedVideo"
CAMERA_TYPES = (IMAGE, COMPRESSED_IMAGE, FFMPEG_PACKET, COMPRESSED_VIDEO)
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
DETECTIONS = "vision_msgs/msg/Detection2DArray"
LABEL_INFO = "vision_msgs/msg/LabelInfo"
VISION_INFO = "vision_msgs/msg/VisionInfo"
ITEM = "vision_msgs/msg/Detection3D"
ITEMS = "vision_msgs/msg/Detection3DArray"
MARKERS = "visualization_msgs/msg/MarkerArray"
ODOMETRY = "nav_msgs/msg/Odometry"
FIX = "sensor_msgs/msg/NavSatFix"
RANGE = "sensor_msgs/msg/Range"
TRANSFORMS = "tf2_msgs/msg/TFMessage"

SECOND = 10**9

type Bytes = bytes | memoryview
type _Converter = Callable[[Any], Any]


class Message(Protocol):
    """A rosbags message. Its fields are those of the `.msg` definition that `__msgtype__` names.

    The classes are generated at run time, so the fields have no static types. Numeric arrays are NumPy arrays.
    """

    __msgtype__: ClassVar[str]

    def __getattr__(self, name: str) -> Any: ...

    def __setattr__(self, name: str, value: Any) -> None: ...


@cache
def load_typestore() -> Typestore:
    """Return Jazzy's message types, plus those defined in `interfaces/`."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in Path(__file__).with_name("interfaces").glob("*/msg/*.msg"):
        store.register(get_types_from_msg(path.read_text(), f"{path.parts[-3]}/msg/{path.stem}"))
    return store


def deserialize_message(message_type: str, data: Bytes) -> Message:
    """Decode CDR. Arrays in the result are views of `data`, so an image is not copied.

    Raises:
        BadFrameError: `data` is not a valid message of this type.
    """
    if message_type == RANGE:  # Before Iron it had no trailing variance. Zero means unknown.
        frame_id_length = int.from_bytes(data[12:16], "little" if data[1:2] == b"\1" else "big")
        data = (bytes(data) + bytes(4))[: 16 + (frame_id_length + 4) // 4 * 4 + 20]
    try:
        return cast(Message, load_typestore().deserialize_cdr(memoryview(data), message_type))
    except SerdeError as error:
        raise BadFrameError(f"a {message_type} message is damaged") from error


def serialize_message(message: Message) -> bytes:
    """Encode a message as little-endian CDR."""
    return bytes(load_typestore().serialize_cdr(message, message.__msgtype__))


def build_message(message_type: str, /, **values: Any) -> Message:
    """Build a message from nested dictionaries and lists. Omitted fields are zero or empty."""
    return _create_builder(message_type)(values)


def build_header(stamp_ns: int, frame_id: str) -> dict[str, Any]:
    """Return the fields of a Header, for `build_message`."""
    return {"stamp": {"sec": stamp_ns // SECOND, "nanosec": stamp_ns % SECOND}, "frame_id": frame_id}


def build_xyz(values: Iterable[float]) -> dict[str, float]:
    """Return the fields of a Point or Vector3 or, from four values, of a Quaternion."""
    return dict(zip("xyzw", map(float, values), strict=False))


def get_stamp_and_frame_id(message: Message) -> tuple[int, str]:
    """Return the stamp in nanoseconds and the frame id of a message with a header, or of a CompressedVideo."""
    if message.__msgtype__ == COMPRESSED_VIDEO:
        return message.timestamp.sec * SECOND + message.timestamp.nanosec, message.frame_id
    return message.header.stamp.sec * SECOND + message.header.stamp.nanosec, message.header.frame_id


@cache
def _create_builder(message_type: str) -> Callable[[dict[str, Any]], Message]:
    definitions = load_typestore().fielddefs[message_type][1]
    fields = {name: _create_field_converter(*definition) for name, definition in definitions}
    defaults = {name: default for name, (_, default) in fields.items()}
    if message_type == "geometry_msgs/msg/Quaternion":
        defaults["w"] = 1.0
    construct = cast(Callable[..., Message], load_typestore().types[message_type])
    return lambda values: construct(**defaults | {name: fields[name][0](value) for name, value in values.items()})


def _create_field_converter(node_type: Nodetype, details: Any) -> tuple[_Converter, Any]:
    """Return the function that converts a field's value, and the field's default."""
    if node_type == Nodetype.BASE:
        python_type = str if details[0] == "string" else float if details[0].startswith("float") else int
        return python_type, python_type()
    if node_type == Nodetype.NAME:
        return _create_builder(details), _create_builder(details)({})
    (element_type, element_details), length = details
    if element_type == Nodetype.BASE and (dtype := element_details[0]) != "string":
        return partial(np.asarray, dtype=dtype), np.zeros(length if node_type == Nodetype.ARRAY else 0, dtype)
    convert_element, _ = _create_field_converter(element_type, element_details)
    return lambda values: [convert_element(value) for value in values], []
