import av
import numpy as np
import pytest

from uw_debris_perception.io import messages
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.io.packets import PacketDecoder

from support.bags import open_source, read_indices, write_bare_mcap
from support.scenes import CHART_COLORS, build_raw_message, create_color_chart, get_patch_colors
from support.video import build_packet_message, create_indexed_image, encode_packets, read_image_index


def write_packets(directory, packets, message_type=messages.COMPRESSED_VIDEO, codec=None):
    """Write a bag at 10 Hz, in which frame `index` has the stamp `index + 1` seconds."""
    entries = [
        ("/video", order * 10**8, build_packet_message(message_type, data, (index + 1) * SECOND, codec))
        for order, (index, data) in enumerate(packets)
    ]
    return write_bare_mcap(directory / "dive.mcap", entries)


@pytest.mark.parametrize(
    ("message_type", "codec", "encoder", "b_frames"),
    [
        (messages.FFMPEG_PACKET, "libx264", "libx264", 0),
        (messages.FFMPEG_PACKET, "h264;yuv420p;bgr8;bayer_rggb8", "libx264", 2),
        (messages.COMPRESSED_VIDEO, "h264", "libx264", 2),
        (messages.COMPRESSED_VIDEO, "h265", "libx265", 0),
        (messages.COMPRESSED_VIDEO, "vp9", "libvpx-vp9", 0),
        (messages.COMPRESSED_VIDEO, "av1", "libsvtav1", 0),
    ],
)
def test_each_frame_keeps_the_stamp_of_its_packet(tmp_path, message_type, codec, encoder, b_frames):
    packets = encode_packets(create_indexed_image(12, 64, 64), b_frames=b_frames, codec=encoder)
    path = write_packets(tmp_path, packets, message_type, codec)
    recording = open_source(path)
    frames = list(recording.read_frames())
    assert [read_image_index(frame.image) for frame in frames] == list(range(12))
    assert [frame.stamp_ns for frame in frames] == [(index + 1) * SECOND for index in range(12)]
    assert recording.losses == []
    if not b_frames:
        assert read_indices(path, start=0.7, end=1.05) == ([7, 8, 9, 10], [])


def test_a_bag_that_starts_between_key_frames_counts_the_lost_frames(tmp_path):
    indices, losses = read_indices(write_packets(tmp_path, encode_packets(create_indexed_image(12))[2:]))
    assert indices == list(range(5, 12))
    assert "skipped 3 bad frame(s)" in losses[0]


def test_skipped_packets_are_decoded_only_from_the_last_key_frame(tmp_path, monkeypatch):
    packets = encode_packets(create_indexed_image(30), key_interval=10)
    decoded_packets = []
    decode_packet = PacketDecoder._decode_packet
    monkeypatch.setattr(
        PacketDecoder, "_decode_packet", lambda *args: decoded_packets.append(args[1]) or decode_packet(*args)
    )
    assert read_indices(write_packets(tmp_path, packets), start=2.2, end=2.4) == ([22, 23], [])
    assert decoded_packets == [packets[index][1] for index in (0, 10, 20, 21, 22, 23)]


def test_frames_are_scaled_while_they_are_converted(tmp_path):
    path = write_packets(tmp_path, encode_packets([create_color_chart(192, 128)]))
    (frame,) = open_source(path, get_decode_size=lambda _: (96, 64)).read_frames()
    assert (frame.size, frame.image.shape) == ((192, 128), (64, 96, 3))
    assert np.abs(get_patch_colors(frame.image) - CHART_COLORS).max() <= 4


@pytest.mark.parametrize("encoding", ["bayer_rggb8", "bayer_gbrg8", "mono8"])
def test_a_single_channel_image_in_the_luma_plane_is_restored(tmp_path, encoding):
    """ffmpeg_image_transport appends chroma planes of zeros, which would decode as green."""
    samples = build_raw_message(create_color_chart(), encoding).data.reshape(64, 96)
    planes = np.vstack([samples, np.zeros((32, 96), np.uint8)])
    packets = encode_packets([av.VideoFrame.from_ndarray(planes, "yuv420p")])
    path = write_packets(tmp_path, packets, messages.FFMPEG_PACKET, f"h264;yuv420p;{encoding};{encoding}")
    (frame,) = open_source(path).read_frames()
    expected = get_patch_colors(samples)[:, None] if encoding == "mono8" else CHART_COLORS
    assert np.abs(get_patch_colors(frame.image) - expected).max() <= 4
