"""Live video from the network: RTP H.264 over UDP, as a BlueROV2 sends it, and RTSP."""

import socket
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import takewhile
from select import select
from urllib.parse import urlsplit

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from uw_debris_perception.core.errors import BadFrameError, InputError
from uw_debris_perception.core.frame import Frame, ImageArray
from uw_debris_perception.io.packets import PacketDecoder, convert_video_frame
from uw_debris_perception.io.rtp import Depacketizer

_CONNECT_TIMEOUT_SECONDS = 5.0
_READ_TIMEOUT_SECONDS = 2.0
_MAX_SKIP_SECONDS = 0.2
_RECEIVE_BUFFER_BYTES = 4 << 20  # A key frame arrives in one burst.
_MAX_DATAGRAM_BYTES = 65_536


class StreamError(Exception):
    """The stream has stopped or is unreachable. Reconnecting may succeed."""


class Stream:
    """A network camera.

    Args:
        url: `udp://ADDRESS:PORT` to listen on, or `rtsp://HOST/PATH` to connect to.

    Attributes:
        name: The scheme, host and port. It is safe to log, whereas `url` may contain a password.

    Raises:
        InputError: `url` has neither form.
    """

    def __init__(self, url: str) -> None:
        try:
            self._url_parts = urlsplit(url)
            port = self._url_parts.port
        except ValueError as error:
            raise InputError("the stream's URL has an invalid host or port") from error
        scheme = self._url_parts.scheme
        if scheme not in ("udp", "rtsp") or (scheme == "udp" and not port):
            raise InputError("a stream's URL must be like udp://0.0.0.0:5600 or rtsp://camera:8554/video")
        self._url = url
        self.name = f"{scheme}://{self._url_parts.netloc.rpartition('@')[2]}"

    def read_images(self, should_continue: Callable[[], bool]) -> Iterator[ImageArray]:
        """Connect, and yield each BGR image on arrival until `should_continue` returns False.

        Raises:
            StreamError: The connection failed, timed out or ended.
        """
        read = self._read_udp if self._url_parts.scheme == "udp" else self._read_rtsp
        try:
            yield from read(should_continue)
        except (OSError, av.FFmpegError) as error:
            raise StreamError(f"no video from {self.name}: {error.strerror or 'timed out'}") from None
        if should_continue():
            raise StreamError(f"no video from {self.name}: the stream ended")

    def _read_udp(self, should_continue: Callable[[], bool]) -> Iterator[ImageArray]:
        depacketizer = Depacketizer()
        decoder = PacketDecoder("h264")
        empty_frame = Frame(np.empty(0))
        latest_frame = None
        last_yield_time = 0.0
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as receiver:
            receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
            receiver.settimeout(_READ_TIMEOUT_SECONDS)
            receiver.bind((self._url_parts.hostname or "", self._url_parts.port))
            while should_continue():
                for access_unit in depacketizer.add_packet(receiver.recv(_MAX_DATAGRAM_BYTES)):
                    with suppress(BadFrameError):  # Expected until the next key frame.
                        latest_frame = next(reversed(decoder.decode(access_unit, empty_frame)), latest_frame)
                # Queued packets hold a newer frame. Skipping to it keeps the latency bounded.
                if latest_frame and (
                    time.monotonic() - last_yield_time > _MAX_SKIP_SECONDS or not select([receiver], [], [], 0)[0]
                ):
                    yield latest_frame.image
                    latest_frame = None
                    last_yield_time = time.monotonic()

    def _read_rtsp(self, should_continue: Callable[[], bool]) -> Iterator[ImageArray]:
        options = {"rtsp_transport": "tcp", "flags": "low_delay", "probesize": "32", "analyzeduration": "1"}
        timeouts = _CONNECT_TIMEOUT_SECONDS, _READ_TIMEOUT_SECONDS
        converter = VideoReformatter()
        with av.open(self._url, options=options, timeout=timeouts) as container:
            for packet in takewhile(lambda _: should_continue(), container.demux(container.streams.video[:1])):
                with suppress(av.InvalidDataError):
                    yield from (convert_video_frame(video_frame, converter) for video_frame in packet.decode())
