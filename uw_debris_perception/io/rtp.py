"""Reassembles H.264 access units from RTP packets, as RFC 3550 and RFC 6184 specify.

FFmpeg's own receiver also binds the next port up, which is where BlueOS sends a second camera.
"""

_START_CODE = b"\0\0\0\1"
_RTP_VERSION = 2
_HEADER_BYTES = 12
_MIN_DYNAMIC_PAYLOAD_TYPE = 96
_STAP_A = 24  # Several NAL units in one packet.
_FU_A = 28  # A fragment of one NAL unit.
_MAX_ACCESS_UNIT_BYTES = 32 << 20


class Depacketizer:
    """The reassembly buffer of one RTP stream."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._timestamp = b""

    def add_packet(self, packet: bytes) -> list[bytes]:
        """Return the access units that `packet` completes, in Annex B format. Other datagrams are ignored."""
        if (
            len(packet) < _HEADER_BYTES + 2
            or packet[0] >> 6 != _RTP_VERSION
            or packet[1] & 0x7F < _MIN_DYNAMIC_PAYLOAD_TYPE
        ):
            return []
        # A new timestamp ends an access unit whose last packet was lost.
        is_new_unit = packet[4:8] != self._timestamp or len(self._buffer) > _MAX_ACCESS_UNIT_BYTES
        access_units = self._flush_buffer() if is_new_unit else []
        self._timestamp = packet[4:8]
        if len(payload := _get_payload(packet)) > 1:
            self._append_payload(payload)
        has_marker_bit = packet[1] & 0x80
        return access_units + self._flush_buffer() if has_marker_bit else access_units

    def _append_payload(self, payload: bytes) -> None:
        unit_type = payload[0] & 0x1F
        if unit_type == _STAP_A:
            remainder = payload[1:]
            while remainder:
                end = 2 + int.from_bytes(remainder[:2], "big")
                self._buffer += _START_CODE + remainder[2:end]
                remainder = remainder[end:]
        elif unit_type == _FU_A:
            if payload[1] & 0x80:  # The first fragment carries the NAL unit's header, split over two bytes.
                self._buffer += _START_CODE + bytes([payload[0] & 0xE0 | payload[1] & 0x1F])
            self._buffer += payload[2:]
        else:
            self._buffer += _START_CODE + payload

    def _flush_buffer(self) -> list[bytes]:
        access_units = [bytes(self._buffer)] if self._buffer else []
        self._buffer.clear()
        return access_units


def _get_payload(packet: bytes) -> bytes:
    """Strip the header with its CSRC list and extension, and the padding."""
    start = _HEADER_BYTES + 4 * (packet[0] & 0x0F)
    if packet[0] & 0x10:
        start += 4 + 4 * int.from_bytes(packet[start + 2 : start + 4], "big")
    padding_bytes = packet[-1] if packet[0] & 0x20 else 0
    return packet[start : len(packet) - padding_bytes]
