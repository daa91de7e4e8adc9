"""H.264 as packets, messages, files and network streams."""

import socket
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import count
from types import SimpleNamespace

import av
import numpy as np

from uw_debris_perception.io import messages
from uw_debris_perception.io.messages import build_header, build_message


def create_indexed_image(count, width=64, height=48):
    """Return up to 31 images whose gray level encodes their index, for `read_image_index`."""
    return [np.full((height, width, 3), 10 + 8 * index, np.uint8) for index in range(count)]


def read_image_index(image):
    return round((float(image.mean()) - 9) / 8)


def _encode_images(encoder, images, times_ms=None):
    """Encode BGR images or VideoFrames at `times_ms`, by default at 10 Hz."""
    frames = [each if isinstance(each, av.VideoFrame) else av.VideoFrame.from_ndarray(each, "bgr24") for each in images]
    context = getattr(encoder, "codec_context", encoder)
    context.width = frames[0].width
    context.height = frames[0].height
    context.pix_fmt = "yuv420p"
    context.time_base = time_base = Fraction(1, 1000 if times_ms else 10)
    for frame, pts in zip(frames, times_ms or count(), strict=False):
        frame.pts = pts
        frame.time_base = time_base
        yield from encoder.encode(frame)
    yield from encoder.encode(None)


def _get_encoder_options(codec="libx264", key_interval=5, b_frames=0):
    parameters = f"keyint={key_interval}:bframes={b_frames}:scenecut=0:b-adapt=0"
    return {
        "libx264": {"preset": "ultrafast", "qp": "10", "x264-params": parameters},
        "libx265": {"preset": "ultrafast", "x265-params": f"{parameters}:qp=10:open-gop=0:log-level=none"},
        "libvpx-vp9": {"g": str(key_interval), "lossless": "1", "lag-in-frames": "0"},
        "libsvtav1": {"g": str(key_interval), "preset": "12", "crf": "5"},
    }[codec]


def encode_packets(images, key_interval=5, b_frames=0, codec="libx264"):
    """Return each frame's index and bytes, in decoding order."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.options = _get_encoder_options(codec, key_interval, b_frames)
    encoder.framerate = Fraction(10)
    return [(packet.pts, bytes(packet)) for packet in _encode_images(encoder, images)]


def build_packet_message(message_type, data, stamp_ns, codec=None):
    array = np.frombuffer(data, np.uint8)
    header = build_header(stamp_ns, "optical")
    if message_type == messages.FFMPEG_PACKET:
        return build_message(message_type, header=header, encoding=codec or "libx264", data=array)
    return build_message(
        message_type, timestamp=header["stamp"], frame_id="optical", format=codec or "h264", data=array
    )


def write_video(path, images, b_frames=0, times_ms=None, lost_indices=(), configure=lambda stream: None, **options):
    """Write H.264 with a key frame every 5 frames, without the packets at `lost_indices` in decoding order."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("libx264", rate=10, options=_get_encoder_options(b_frames=b_frames))
        configure(stream)
        for index, packet in enumerate(_encode_images(stream, images, times_ms)):
            if index not in lost_indices:
                container.mux(packet)
    return path


def build_rtp_datagrams(images):
    """Packetize with FFmpeg, as an independent reference."""
    datagrams = []
    sink = SimpleNamespace(write=lambda data: datagrams.append(bytes(data)))
    with av.open(sink, "w", format="rtp", options={"packetsize": "1200", "rtpflags": "skip_rtcp"}) as container:
        stream = container.add_stream("libx264", rate=10, options=_get_encoder_options())
        for packet in _encode_images(stream, images):
            container.mux(packet)
    return datagrams


def find_free_port(socket_type=socket.SOCK_DGRAM):
    with socket.socket(socket.AF_INET, socket_type) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _loop_datagrams(datagrams, stop_event):
    """Repeat the datagrams at 20 Hz, with increasing sequence numbers and timestamps."""
    sequence = frame = 0
    while True:
        for datagram in datagrams:
            yield (
                datagram[:2] + (sequence % 65536).to_bytes(2, "big") + (frame * 4500).to_bytes(4, "big") + datagram[8:]
            )
            sequence += 1
            if datagram[1] & 0x80:
                frame += 1
                if stop_event.wait(0.05):
                    return


@contextmanager
def _run_in_background(serve_stream):
    stop_event = threading.Event()
    thread = threading.Thread(target=serve_stream, args=[stop_event], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join(5)


def run_udp_camera(port, images):
    def serve_stream(stop_event):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            for datagram in _loop_datagrams(build_rtp_datagrams(images), stop_event):
                sender.sendto(datagram, ("127.0.0.1", port))
                time.sleep(0.0002)

    return _run_in_background(serve_stream)


def run_rtsp_camera(port, images):
    """Run a minimal RTSP server for one client, with interleaved RTP."""
    description = "v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"

    def serve_stream(stop_event):
        with socket.create_server(("127.0.0.1", port)) as server, suppress(OSError):
            server.settimeout(30)
            with server.accept()[0] as client, client.makefile("rb") as requests:
                method = b""
                while method != b"PLAY":
                    lines = list(iter(lambda: requests.readline().strip(), b""))
                    method = lines[0].split()[0]
                    body = description if method == b"DESCRIBE" else ""
                    sequence = next(line.decode() for line in lines if line.startswith(b"CSeq"))
                    fields = ["Session: 1", "Transport: RTP/AVP/TCP;interleaved=0-1", f"Content-Length: {len(body)}"]
                    client.sendall("\r\n".join(["RTSP/1.0 200 OK", sequence, *fields, "", body]).encode())
                for datagram in _loop_datagrams(build_rtp_datagrams(images), stop_event):
                    client.sendall(b"$\0" + len(datagram).to_bytes(2, "big") + datagram)

    return _run_in_background(serve_stream)
