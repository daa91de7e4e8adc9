"""Queries a navigation log in a pilot's terms."""

import pytest

from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.navigation.logs.log import LogCursor
from uw_debris_perception.navigation.state import Navigation

_TIMEOUT_S = 1.5


def query_log(log, seconds=0.0):
    """Return the known quantities in meters and degrees, `seconds` after the log's first event."""
    stamp_ns = log.events[0].stamp_ns + round(seconds * SECOND)
    navigation = Navigation()
    for event in LogCursor(log).advance(stamp_ns):
        navigation.add_event(event)
    values = {}
    if fix := navigation.get_fix(stamp_ns, _TIMEOUT_S):
        values["latitude"], values["longitude"] = fix.coordinates
    if measurement := navigation.get_range(stamp_ns, _TIMEOUT_S):
        values["altitude" if measurement.is_vertical else "range"] = measurement.distance_m
    if (depth_m := navigation.get_depth(stamp_ns, _TIMEOUT_S)) is not None:
        values["depth"] = depth_m
    if state := navigation.get_state(stamp_ns, _TIMEOUT_S):
        east, north, up = state.pose.translation
        yaw, pitch, roll = state.pose.rotation.as_euler("ZYX", degrees=True)
        values |= {"east": east, "north": north, "heading": round(90 - yaw, 6) % 360, "pitch": -pitch, "roll": roll}
        if state.has_depth:
            values["depth"] = -up
    return values


def assert_values(log, seconds=0.0, **expected):
    """Compare the named quantities of `query_log`."""
    values = query_log(log, seconds)
    assert {name: values.get(name) for name in expected} == pytest.approx(expected, abs=1e-3), values
