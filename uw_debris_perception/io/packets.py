"""Decodes video one packet at a time."""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from uw_debris_perception.core.errors import BadFrameError
from uw_debris_perception.core.frame import Frame, ImageArray, validate_image_size
from uw_debris_perception.io.encodings import convert_single_channel
from uw_debris_perception.io.recording import DecodeSizeFunction

# More than any encoder reorders, so an older packet will never give a frame.
_MAX_PENDING = 64
_MAX_DEFERRED_PACKETS = 600
# Annex B NAL units: an IDR slice, after which no earlier frame is referenced, and a parameter set.
_IDR_PATTERNS = {"h264": re.compile(rb"\0\0\x01[\x25\x45\x65]"), "hevc": re.compile(rb"\0\0\x01[\x26\x28]\x01")}
_PARAMETER_SET_PATTERNS = {
    "h264": re.compile(rb"\0\0\x01[\x27\x28\x47\x48\x67\x68]"),
    "hevc": re.compile(rb"\0\0\x01[\x40\x42\x44]\x01"),
}


def convert_video_frame(
    video_frame: av.VideoFrame, converter: VideoReformatter, size: tuple[int, int] | None = None
) -> ImageArray:
    """Convert a decoded frame to BGR, and in the same pass scale it to `size` (width, height), if given."""
    validate_image_size(video_frame.width, video_frame.height)
    if size is None or size == (video_frame.width, video_frame.height):
        return converter.reformat(video_frame, format="bgr24").to_ndarray()
    return converter.reformat(video_frame, *size, "bgr24", interpolation="AREA", threads=1).to_ndarray()


class PacketDecoder:
    """A video decoder. It can reorder frames, so each one gets the metadata of its own packet.

    Args:
        codec: The name of FFmpeg's decoder.
        get_decode_size: Allows frames to be scaled down.
    """

    def __init__(self, codec: str, get_decode_size: DecodeSizeFunction | None = None) -> None:
        self.codec = codec
        self._get_decode_size = get_decode_size
        self._context: Any = av.CodecContext.create(codec, "r")
        # Frame threads would each delay the output by a frame.
        self._context.thread_type = "SLICE"
        self._context.options = {"max_frame_delay": "1"} if codec == "libdav1d" else {}
        self._converter = VideoReformatter()
        self._packet_indices = count()
        self._pending: dict[int, tuple[Frame, str | None]] = {}
        self._deferred_packets: list[bytes] = []
        self._decoded_frames: list[Frame] = []

    def decode(self, data: bytes, metadata: Frame, luma_encoding: str | None = None) -> list[Frame]:
        """Return the frames that a packet completes.

        Args:
            data: The packet.
            metadata: The packet's frame, without its image.
            luma_encoding: The ROS encoding of a Bayer or monochrome image that the luma plane carries.

        Raises:
            BadFrameError: The packet cannot be decoded.
        """
        if not data:  # FFmpeg would take it for the end of the stream.
            raise BadFrameError("a video packet is empty")
        self._discard_unreferenced_packets(data)
        self._decode_deferred_packets()
        try:
            self._decode_packet(data, (metadata, luma_encoding))
        except av.FFmpegError as error:
            raise BadFrameError(
                "a video packet can't be decoded, which is normal before the first key frame"
            ) from error
        return self._pop_frames()

    def skip_packet(self, data: bytes) -> list[Frame]:
        """Decode a packet only if a later frame turns out to depend on it. Return earlier frames that are complete."""
        if data:
            self._discard_unreferenced_packets(data)
            self._deferred_packets.append(data)
        # A frame that the decoder still holds must not fall behind the bag's other messages.
        if self._pending or len(self._deferred_packets) > _MAX_DEFERRED_PACKETS:
            self._decode_deferred_packets()
        return self._pop_frames()

    def flush(self) -> list[Frame]:
        """Return the frames that the decoder still holds."""
        with suppress(av.FFmpegError):
            self._receive_frames(None)
        return self._pop_frames()

    def _discard_unreferenced_packets(self, next_data: bytes) -> None:
        if self._deferred_packets and self.codec in _IDR_PATTERNS and _IDR_PATTERNS[self.codec].search(next_data):
            # Some encoders send the parameter sets only once.
            self._deferred_packets = list(filter(_PARAMETER_SET_PATTERNS[self.codec].search, self._deferred_packets))
            self._decode_deferred_packets()

    def _decode_deferred_packets(self) -> None:
        for data in self._deferred_packets:
            with suppress(av.FFmpegError):
                self._decode_packet(data, None)
        self._deferred_packets.clear()

    def _decode_packet(self, data: bytes, description: tuple[Frame, str | None] | None) -> None:
        packet = av.Packet(data)
        packet.pts = index = next(self._packet_indices)
        if description:
            self._pending[index] = description
        self._pending.pop(index - _MAX_PENDING, None)
        self._receive_frames(packet)

    def _receive_frames(self, packet: Any) -> None:
        for video_frame in self._context.decode(packet):
            if video_frame.pts in self._pending:
                self._decoded_frames.append(self._convert_frame(video_frame, *self._pending.pop(video_frame.pts)))

    def _pop_frames(self) -> list[Frame]:
        frames = self._decoded_frames
        self._decoded_frames = []
        return frames

    def _convert_frame(self, video_frame: av.VideoFrame, metadata: Frame, luma_encoding: str | None) -> Frame:
        if luma_encoding:  # The plane is read directly, since a conversion to gray would change its range.
            plane = video_frame.planes[0]
            luma = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[: plane.height, : plane.width]
            return replace(metadata, image=convert_single_channel(luma, luma_encoding))
        full_size = video_frame.width, video_frame.height
        size = self._get_decode_size(full_size) if self._get_decode_size else full_size
        return replace(
            metadata,
            image=convert_video_frame(video_frame, self._converter, size),
            full_size=None if size == full_size else full_size,
            pixel_aspect_ratio=float(self._context.sample_aspect_ratio or 1),
        )
