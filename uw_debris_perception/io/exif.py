"""Reads a photo's time and position."""

import warnings
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from PIL.ExifTags import GPS, IFD, Base

from uw_debris_perception.core.errors import BadFrameError
from uw_debris_perception.io.images import open_image_header


class PhotoMetadata(NamedTuple):
    """The Unix time of the exposure, and the latitude and longitude in degrees. Each is None if it is not recorded."""

    time_ns: int | None = None
    coordinates: tuple[float, float] | None = None


def read_photo_metadata(path: Path) -> PhotoMetadata | None:
    """Read the EXIF tags, or return None if the file is not an image. A time without an offset is taken as UTC."""
    with suppress(BadFrameError), open_image_header(path) as image:
        with suppress(OSError, SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):  # Corrupt tags.
            if image.format != "PNG" or "exif" in image.info:  # Pillow would decode a PNG to search it.
                exif = image.getexif()
                time_ns = _parse_time(exif.get_ifd(IFD.Exif))
                return PhotoMetadata(time_ns, _parse_coordinates(exif.get_ifd(IFD.GPSInfo)))
        return PhotoMetadata()
    return None


def _parse_time(tags: dict[int, Any]) -> int | None:
    date_time, fraction, offset = (
        str(tags.get(tag, "")).strip("\0 :")
        for tag in (Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal)
    )
    with suppress(ValueError):  # A camera without a clock writes blanks or zeros.
        time = datetime.fromisoformat(date_time.replace(":", "-", 2) + offset)
        seconds = int(time.replace(tzinfo=time.tzinfo or UTC).timestamp())
        return seconds * 10**9 + int(fraction[:9].ljust(9, "0"))
    return None


def _parse_coordinates(tags: dict[int, Any]) -> tuple[float, float] | None:
    with suppress(KeyError, TypeError, ValueError):
        latitude = _parse_degrees(tags[GPS.GPSLatitude], tags[GPS.GPSLatitudeRef])
        longitude = _parse_degrees(tags[GPS.GPSLongitude], tags[GPS.GPSLongitudeRef])
        # Without a fix, cameras write zeros or the status V (void).
        if abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude) and tags.get(GPS.GPSStatus) != "V":
            return latitude, longitude
    return None


def _parse_degrees(values: tuple[Any, ...], hemisphere: str) -> float:
    degrees, minutes, seconds = map(float, values)
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if hemisphere[:1] in ("S", "W") else 1)
