"""Decodes the messages of one camera topic, whatever their type."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from uw_debris_perception.core.errors import BadFrameError
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io.bit_depth import BitDepthScaler
from uw_debris_perception.io.encodings import decode_compressed_image, decode_image, decode_reduced_image
from uw_debris_perception.io.messages import COMPRESSED_IMAGE, FFMPEG_PACKET, IMAGE, Message, get_stamp_and_frame_id
from uw_debris_perception.io.recording import DecodeSizeFunction

if TYPE_CHECKING:
    from uw_debris_perception.io.packets import PacketDecoder

# Publishers name the format, as in `h264`, or their encoder, as in `libx264` and `hevc_nvenc`.
_CODECS = {"264": "h264", "265": "hevc", "hevc": "hevc", "av1": "libdav1d", "vp9": "vp9"}
_EMPTY_IMAGE = np.empty((0, 0, 3), np.uint8)


@dataclass(frozen=True)
class FrameOrigin:
    """The fields of a `Frame` that its reader determines."""

    stamp_ns: int
    source: str = ""
    index: int = 0
    recorded_ns: int = 0
    topic: str = ""


def get_video_codec(message: Message) -> str | None:
    """Return FFmpeg's decoder for a video packet, which depends on earlier ones, or None for a whole image.

    Raises:
        BadFrameError: The video format is not supported.
    """
    message_type = message.__msgtype__
    if message_type == IMAGE:
        return None
    name = message.encoding if message_type == FFMPEG_PACKET else message.format
    codec = next((codec for substring, codec in _CODECS.items() if substring in name.lower()), None)
    if codec is None and message_type != COMPRESSED_IMAGE:
        raise BadFrameError(f"video format {name!r} is not H.264, H.265, AV1 or VP9")
    return codec


def is_depth_message(message: Message, topic: str) -> bool:
    """Return whether a camera message holds depth. `mono16` does so only on a topic that is named for it."""
    if message.__msgtype__ not in (IMAGE, COMPRESSED_IMAGE):
        return False
    encoding = (message.encoding if message.__msgtype__ == IMAGE else message.format).lower()
    return (
        encoding.startswith(("16uc1", "32fc1"))
        or "compresseddepth" in encoding
        or ("mono16" in encoding and "depth" in topic)
    )


class CameraDecoder:
    """Keeps the state of one camera: its video decoder and its bit depth.

    Args:
        get_decode_size: Allows JPEG images and video to be decoded at a reduced size.
    """

    def __init__(self, get_decode_size: DecodeSizeFunction | None = None) -> None:
        self._get_decode_size = get_decode_size
        self._scaler = BitDepthScaler()
        self._video_decoder: PacketDecoder | None = None

    def decode(self, message: Message, origin: FrameOrigin | None = None) -> list[Frame]:
        """Return the frames that `message` completes: one for an image, and any number for a video packet.

        Raises:
            BadFrameError: The message cannot be decoded.
        """
        stamp_ns, frame_id = get_stamp_and_frame_id(message)
        origin = origin or FrameOrigin(stamp_ns)
        frame = Frame(_EMPTY_IMAGE, frame_id=frame_id, **vars(origin))
        if video_decoder := self._select_video_decoder(message):
            return video_decoder.decode(message.data.tobytes(), frame, _get_luma_encoding(message))
        if message.__msgtype__ == IMAGE:
            return [replace(frame, image=decode_image(message, self._scaler))]
        if self._get_decode_size and (reduced := decode_reduced_image(message, self._get_decode_size)):
            return [replace(frame, image=reduced[0], full_size=reduced[1])]
        return [replace(frame, image=decode_compressed_image(message, self._scaler))]

    def skip_message(self, message: Message) -> list[Frame]:
        """Pass over a message whose frame is not needed. Return the earlier frames that this releases."""
        video_decoder = self._select_video_decoder(message)
        return video_decoder.skip_packet(message.data.tobytes()) if video_decoder else []

    def flush(self) -> list[Frame]:
        """Return the frames that the video decoder still holds, at the end of a recording."""
        return self._video_decoder.flush() if self._video_decoder else []

    def _select_video_decoder(self, message: Message) -> "PacketDecoder | None":
        if (codec := get_video_codec(message)) is None:
            return None
        if self._video_decoder is None or self._video_decoder.codec != codec:
            from uw_debris_perception.io.packets import PacketDecoder  # FFmpeg costs memory and start-up time.

            self._video_decoder = PacketDecoder(codec, self._get_decode_size)
        return self._video_decoder


def _get_luma_encoding(message: Message) -> str | None:
    """Parse `codec;pixel format;encoding given to the encoder;original encoding`, as ffmpeg_image_transport has it."""
    fields = message.encoding.lower().split(";") if message.__msgtype__ == FFMPEG_PACKET else []
    return fields[2] if len(fields) > 2 and fields[2].startswith(("bayer", "mono8")) else None
