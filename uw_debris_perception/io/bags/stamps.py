"""Repairs the header stamps of drivers that leave them at zero or stop advancing them."""

import struct
from collections.abc import Iterable
from itertools import islice

from uw_debris_perception.io.bags.storage import Record
from uw_debris_perception.io.messages import COMPRESSED_VIDEO, SECOND, load_typestore

_LOOKAHEAD_COUNT = 100
# A first stamp of zero is the start of simulated time if the second stamp is below this.
_MAX_FIRST_INTERVAL_NS = 60 * SECOND
# In CDR, the stamp follows the encapsulation header, whose second byte is 1 for little-endian.
_STAMP_OFFSET = 4
_STAMP_END = 12


class StampRepairer:
    """Replaces one topic's zero and repeated stamps with the receive time, on the clock of its valid stamps.

    Args:
        clock_offset_ns: The stamp minus the receive time, until valid stamps give that difference.
    """

    def __init__(self, clock_offset_ns: int = 0) -> None:
        self.clock_offset_ns = clock_offset_ns
        self._previous_ns = 0
        self._previous_record: Record | None = None
        self._repaired_ns: int | None = None

    def look_ahead(self, records: Iterable[Record]) -> None:
        """Decide from the topic's first records, which are read only as far as needed, whether it starts valid."""
        samples = ((_read_stamp(record), record.recorded_ns) for record in islice(records, _LOOKAHEAD_COUNT))
        first_ns, first_recorded_ns = next(samples, (0, 0))
        for index, (stamp_ns, recorded_ns) in enumerate(samples, 1):
            if stamp_ns in (0, first_ns):
                self._previous_ns = first_ns
                continue
            starts_valid = index == 1 and (first_ns or stamp_ns < _MAX_FIRST_INTERVAL_NS)
            self.clock_offset_ns = first_ns - first_recorded_ns if starts_valid else stamp_ns - recorded_ns
            return

    def repair_stamp(self, record: Record) -> int:
        """Return the stamp of the topic's next message."""
        stamp_ns = _read_stamp(record)
        if stamp_ns in (0, self._previous_ns):
            self._repaired_ns = record.recorded_ns + self.clock_offset_ns
            return self._repaired_ns
        if self._previous_ns:
            self.clock_offset_ns = stamp_ns - record.recorded_ns
        self._previous_ns = stamp_ns
        repaired_ns = self._repaired_ns
        self._repaired_ns = None
        # Jitter in the receive times must not turn the recovery into a step back in time.
        return repaired_ns + 1 if repaired_ns is not None and 0 <= repaired_ns - stamp_ns < SECOND else stamp_ns

    def repair_record(self, record: Record) -> Record:
        """Return the topic's next record with a usable stamp. A republished measurement keeps its old one."""
        if not _has_stamp(record):
            return record
        previous = self._previous_record
        self._previous_record = record
        if previous and self._previous_ns and self._repaired_ns is None and record.data == previous.data:
            return record
        if (stamp_ns := self.repair_stamp(record)) == _read_stamp(record) or not 0 <= stamp_ns < 2**31 * SECOND:
            return record
        data = bytearray(record.data)
        struct.pack_into(_get_stamp_format(record), data, _STAMP_OFFSET, *divmod(stamp_ns, SECOND))
        return record._replace(data=bytes(data))


def _has_stamp(record: Record) -> bool:
    _, fields = load_typestore().fielddefs.get(record.message_type, ([], []))
    starts_with_header = bool(fields) and fields[0][0] == "header"
    return (starts_with_header or record.message_type == COMPRESSED_VIDEO) and len(record.data) >= _STAMP_END


def _get_stamp_format(record: Record) -> str:
    return "<iI" if record.data[1] == 1 else ">iI"


def _read_stamp(record: Record) -> int:
    if len(record.data) < _STAMP_END:
        return 0
    seconds, nanoseconds = struct.unpack_from(_get_stamp_format(record), record.data, _STAMP_OFFSET)
    return seconds * SECOND + nanoseconds
