"""Parses times as people and loggers write them."""

import re
from datetime import UTC, datetime
from decimal import Decimal

from dateutil import parser

from uw_debris_perception.io.messages import SECOND

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?(e[+-]?\d+)?", re.IGNORECASE)
_YEAR_LAST = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)\b")
_ZONE_AFTER_NAME = re.compile(r"\b(?:UTC|GMT)(?=[+-])")  # dateutil reads UTC+2 as two hours west.


def parse_time(text: str, unit_ns: int | None = None) -> int:
    """Parse a number, a time of day, or a date and time, which is UTC unless it has an offset.

    Args:
        text: The time.
        unit_ns: The unit of a number. By default it is seconds, unless it is so large that it is a finer Unix time.

    Returns:
        Nanoseconds since the Unix epoch, or since midnight for a time of day.

    Raises:
        ValueError: The time is invalid or ambiguous. The message is a predicate, to follow the value in a sentence.
    """
    text = re.sub(r"(?<=\d),(?=\d)", ".", text.strip())
    if _NUMBER.fullmatch(text):
        number = Decimal(text)
        if "e" in text.lower() and number > 10**8 and len(number.as_tuple().digits) < 10:
            raise ValueError("was rounded by a spreadsheet. Save the column as plain numbers")
        unit_ns = unit_ns or next((unit for unit in (SECOND, 10**6, 10**3) if abs(number) * unit < 4e18), 1)
        if abs(number) * unit_ns >= 4e18:
            raise ValueError("is too large for a time")
        return int(number * unit_ns)
    if not re.search(r"\d:\d\d:\d\d|\dT\d{6}", text):
        raise ValueError("is not a number of seconds, or a time with hours, minutes and seconds")
    date = _YEAR_LAST.match(text)
    if date and (
        len(date[4]) == 2 or (date[2] != "." and date[1] != date[3] and max(map(int, date.group(1, 3))) <= 12)
    ):
        raise ValueError("could be read in more than one order. Write dates as 2024-05-31")
    try:
        time = parser.parse(
            _ZONE_AFTER_NAME.sub("", text),
            default=_EPOCH.replace(tzinfo=None),
            dayfirst=bool(date and date[2] == "."),
            tzinfos=_get_utc_offset,
        )
    except (parser.ParserError, OverflowError) as error:
        raise ValueError("is not a time") from error
    elapsed = time - _EPOCH
    return (elapsed.days * 86_400 + elapsed.seconds) * SECOND + elapsed.microseconds * 1000


def _get_utc_offset(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise ValueError(f"names the zone {name}, which is not unique. Write an offset, such as +02:00")
    return offset or 0
