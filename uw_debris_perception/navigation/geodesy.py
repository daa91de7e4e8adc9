"""Conversions between WGS 84 coordinates and a local tangent plane."""

import pymap3d

type Geodetic = tuple[float, float]  # Latitude and longitude in degrees.


def is_valid_position(coordinates: Geodetic) -> bool:
    """Return False for NaN, values out of range, and the (0, 0) that receivers report without a fix."""
    return abs(coordinates[0]) <= 90 and abs(coordinates[1]) <= 180 and coordinates != (0, 0)


def geodetic_to_enu(coordinates: Geodetic, origin: Geodetic) -> complex:
    """Return the offset from `origin` in meters, as east + i·north."""
    east, north, _ = pymap3d.geodetic2enu(*coordinates, 0, *origin, 0)
    return complex(east, north)


def enu_to_geodetic(offset: complex, origin: Geodetic) -> Geodetic:
    """Return the coordinates at `offset` from `origin`. `offset` is east + i·north in meters."""
    latitude, longitude, _ = pymap3d.enu2geodetic(offset.real, offset.imag, 0, *origin, 0)
    return float(latitude), float(longitude)
