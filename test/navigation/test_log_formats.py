"""Files that are laid out as their producers' source code writes them."""

import math

import pytest
from pymavlink.dialects.v20 import ardupilotmega

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.navigation.logs.log import LogCursor

from support.navigation import assert_values, query_log

NOON_S = 1_717_156_800
VEHICLE = {"latitude": 54.5, "longitude": -10.25, "heading": 90, "pitch": -15, "roll": 5, "depth": 12}


def build_tlog(has_local_position=True, has_fix=True, is_version_1=False):
    encoder = ardupilotmega.MAVLink(None, srcSystem=1, srcComponent=1)
    latitude, longitude = (545_000_000, -102_500_000) if has_fix else (0, 0)
    messages = [
        encoder.heartbeat_encode(12, 3, 0, 0, 0),
        encoder.attitude_encode(0, math.radians(5), math.radians(-15), math.pi / 2, 0, 0, 0),
        encoder.global_position_int_encode(0, latitude, longitude, 0, -12_000, 0, 0, 0, 0),
        encoder.rangefinder_encode(9, 0),
        encoder.distance_sensor_encode(0, 20, 5000, 200, 1, 0, 25, 0, signal_quality=90),
        *[encoder.local_position_ned_encode(0, 30, 10, 12, 0, 0, 0)] * has_local_position,
    ]
    return b"".join(
        (NOON_S * 10**6 + index * 200_000).to_bytes(8) + message.pack(encoder, force_mavlink1=is_version_1)
        for index in range(10)
        for message in messages
    )


@pytest.mark.parametrize("is_version_1", [False, True])
@pytest.mark.parametrize(("has_local_position", "east"), [(True, 10), (False, 0)])
def test_a_tlog(load_log, is_version_1, has_local_position, east):
    log = load_log(build_tlog(has_local_position, is_version_1=is_version_1), "dive.TLOG")
    assert log.events[0].stamp_ns == NOON_S * SECOND
    assert_values(log, 0.5, **VEHICLE | {"east": east, "range": 2})


def test_a_corrupt_and_truncated_tlog_keeps_its_other_packets(load_log):
    data = build_tlog()
    log = load_log(data[:50] + b"\x55" * 7 + data[50:-5], "dive.tlog")
    assert "dive.tlog: skipped 2 corrupt packet(s)" in log.notes
    assert_values(log, 0.5, **VEHICLE)


def test_a_tlog_without_a_position_gives_the_depth_and_a_warning(load_log):
    log = load_log(build_tlog(has_local_position=False, has_fix=False), "dive.tlog")
    assert query_log(log) == {"depth": 12, "range": 2}
    assert log.notes[-1] == "warning: dive.tlog has no valid position"


@pytest.mark.parametrize(("local_position", "east"), [("--.--,--.--", 0), ("30.0,10.0", 10)])
def test_a_qgroundcontrol_csv(load_log, local_position, east):
    header = (
        "Timestamp,roll,pitch,heading,rollRate,altitudeRelative,altitudeAMSL,apmSubInfo.rangefinderDistance,"
        "clock.currentTime,distanceSensor.rotationPitch270,gps.lat,gps.lon,gps.lock,setpoint.pitch,"
        "localPosition.x,localPosition.y\n"
    )
    rows = [
        f"2024-05-31 12:00:0{second}.000,5.0,-15.0,90,0.1,-12.0,-11.8,2.00,12:00:00,--.--,{gps},--.--,{local_position}"
        for second, gps in enumerate(["54.5,-10.25,3", "1.0,1.0,1", "54.5,-10.25,3"])
    ]
    assert_values(load_log(header + "\n".join(rows)), 0.5, **VEHICLE | {"east": east, "range": 2})


def build_gpx(point_content):
    points = "".join(
        f'<trkpt lat="54.5" lon="-10.25"><time>2024-05-31T14:00:0{second}+02:00</time>{point_content}</trkpt>'
        for second in range(3)
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?><gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1" '
        f'xmlns:v="urn:vehicle"><trk><trkseg>{points}</trkseg></trk></gpx>'
    )


def test_a_gpx_track_gives_fixes(load_log):
    log = load_log(build_gpx("<ele>43.0</ele>"), "track.gpx")
    assert log.events[0].stamp_ns == NOON_S * SECOND
    assert query_log(log, 0.5) == pytest.approx({"latitude": 54.5, "longitude": -10.25})


def test_a_gpx_track_with_a_heading_gives_poses(load_log):
    log = load_log(build_gpx("<ele>-12</ele><extensions><v:heading>90</v:heading></extensions>"), "track.gpx")
    assert_values(log, 0.5, **VEHICLE | {"pitch": 0, "roll": 0})


def test_cockpit_subtitles(load_log):
    lines = [
        "May 31, 2024\\N14:00:00 GMT+2",
        "Pitch: -15.0 °\\NRoll: 5.0 °\\NHeading: 90.0 °",
        "Mode: MANUAL\\NDepth: 39.37 ft",
        "Latitude: 54.500000 °\\NLongitude: -10.250000 °\\NBattery voltage: undefined V",
        "",
    ]
    text = "[Script Info]\nTitle: Cockpit Subtitle Telemetry file\n[Events]\n" + "".join(
        f"Dialogue: 0,00:00:0{second}.25,00:00:0{second + 1}.25,LeftTop,,0,0,0,,{line}\n"
        for second in range(3)
        for line in lines
    )
    log = load_log(text, "dive.ass")
    assert_values(log, 0.5, **VEHICLE)
    assert next(LogCursor(log, 100 * SECOND).advance(100 * SECOND)).stamp_ns == 100.25 * SECOND


def test_qgroundcontrol_subtitles(load_log):
    lines = [
        r"{\an3\pos(295,1075)}Depth:\NRangefinder:\NHeading:",
        r"{\pos(305,1075)}-12.0 m\N2.00 meters\N90 deg",
        r"{\an3\pos(950,1075)}Roll:\NPitch:\NDive Time:",
        r"{\pos(960,1075)}5.0 deg\N-15.0 deg\N00:01:00 ",
        r"{\an3\pos(1605,1075)}Latitude:\NLongitude:\NHeading to Home:",
        r"{\pos(1615,1075)}54.5000000 \N-10.2500000 \N--.-- deg",
        r"{\pos(10,35)}31.05.24",
    ]
    text = "[Script Info]\nTitle: QGroundControl Subtitle Telemetry file\n[Events]\n" + "".join(
        f"Dialogue: 0,0:00:0{second}.0,0:00:0{second + 1}.0,Default,,0,0,0,,{line}\n"
        for second in range(3)
        for line in lines
    )
    log = load_log(text, "dive.ass")
    assert log.events[0].stamp_ns == SECOND
    assert_values(log, 0.5, **VEHICLE | {"range": 2})


@pytest.mark.parametrize("name", ["a.gpx", "a.ass", "a.tlog", "a.txt"])
@pytest.mark.parametrize("content", [b"", b"Dialogue: 0,0:00:00.0,0:00:01.0,Default,,0,0,0,,Hello", bytes(range(256))])
def test_a_file_without_navigation_is_refused_by_name(load_log, name, content):
    with pytest.raises(InputError, match=name):
        load_log(content, name)
