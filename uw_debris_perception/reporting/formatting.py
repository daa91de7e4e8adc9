"""Formats values for people."""

import re
from datetime import UTC, datetime, timedelta

from uw_debris_perception.io.messages import SECOND

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Stamps before the year 2000 count from the start of a video or from boot.
_MIN_DATE_NS = 946_684_800 * SECOND


def convert_to_datetime(stamp_ns: int) -> datetime | None:
    """Return the time in UTC, or None if the stamp is not a date."""
    return _EPOCH + timedelta(microseconds=round(stamp_ns, -3) // 1000) if stamp_ns >= _MIN_DATE_NS else None


def format_timestamp(stamp_ns: int) -> str:
    """Return ISO 8601 in UTC, or hours, minutes and seconds if the stamp is not a date."""
    if time := convert_to_datetime(stamp_ns):
        return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    minutes, milliseconds = divmod(abs(stamp_ns) // 10**6, 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}" + " before zero" * (stamp_ns < 0)


def format_label(name: str) -> str:
    """Return a label as it is written in text, such as `non-biodegradable`."""
    return name.replace("_", "-")


def remove_invalid_xml_characters(text: str) -> str:
    """Return `text` without the characters that XML 1.0 cannot represent, even escaped."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "", text)
