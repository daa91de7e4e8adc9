import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.navigation.events import Fix, Odometry, Range
from uw_debris_perception.navigation.logs import read_log

from support.navigation import assert_values, query_log

NOON_NS = 1_717_156_800_500_000_000


@pytest.mark.parametrize(
    "text",
    [
        "time,latitude,longitude,altitude\n2024-05-31T12:00:00.5Z,54.5,-10.25,2\n",
        "\ufeffDive 7, north reef\r\n\r\nLon;LAT;Note;Alt (cm);Time\r\n"
        '-10,25;54,5;"a;b";200;31.05.2024 12:00:00,5\r\n;;;;\r\n',
        "Date\tTime (UTC)\tLatitude [deg]\tLong\talt_m\tdepth\n5/31/2024\t12:00:00.5 PM\t54.5°\t−10.25\t2\tNaN\n",
        'sep=,\n"timestamp", "lat", "lng", "alt"\n1717156800500, "54,5", -10.25, 2,\n',
        "time_us|lat|lon|alt\n# calibrated\n1717156800500000|54.5|-10.25|2",
        "time,lat,lon,alt\n2024/05/31 14:00:00.5 UTC+2,54.5,-10.25,200 cm\n",
        "Unix time (s),Ship lat,Ship lon,ROV Lat (degE7),ROV Lon (degE7),GPS alt,DVL altitude\n"
        "1717156800.5,1,1,545000000,-102500000,40,2\n",
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(load_log, text):
    assert load_log(text).events == [Range(NOON_NS, 2, is_vertical=True), Fix(NOON_NS, (54.5, -10.25))]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("LATITUDE,N/S,LONGITUDE,E/W", "33.5,S,71.25,W"),
        ("lat,,lon,", "-33.5,s,71.25,w"),
        ("lat,Hemisphere,lon,Hemisphere", "33.5,South,71.25,West"),
        ("lat,lon,note,lat_dir,lon_dir", "33.5,71.25,N,S,W"),
        ("lat,NS,lon,EW", "3330.000,S,07115.000,W"),
        ("Latitude (S),Longitude (°W)", "33.5,71.25"),
        ("lat,lon", "33.5 S,W71.25"),
        ("lat,lon", "33°30'00''S,71 15.0 W"),
        ("lat,lon", "-33:30:00,-71° 15'"),
    ],
)
def test_the_hemisphere_counts_however_it_is_written(load_log, header, cells):
    assert load_log(f"time,{header}\n0,{cells}\n").events == [Fix(0, (-33.5, -71.25))]


@pytest.mark.parametrize(
    "header", ["pitch", "Pitch angle (deg)", "IMU_Pitch", "attitude.pitch", "vehiclePitchDeg", "Pitch [°]"]
)
def test_a_qualified_column_is_recognized_among_similar_ones(load_log, header):
    log = load_log(f"time,lat,lon,heading,Pitch rate,Camera pitch,{header}\n0,54,10,90,1,2,-15\n")
    assert_values(log, pitch=-15)


def test_the_notes_name_each_column_and_each_assumption(load_log):
    log = load_log("Time,Lat,N/S,Lon,Yaw (rad),Alt (cm),Temperature\n0,54,N,10,1,200,8\n")
    assert log.notes == [
        "nav.csv: time from 'Time', latitude from 'Lat', latitude hemisphere from 'N/S', longitude from 'Lon', "
        "heading (rad) from 'Yaw (rad)', altitude (cm) from 'Alt (cm)'",
        "nav.csv: not used: 'Temperature'",
        "nav.csv: assumed to be zero: depth, roll, pitch",
    ]


def test_empty_cells_are_interpolated(load_log):
    log = load_log(
        "time,east,north,heading,depth,pitch,altitude\n"
        "0,0,0,350,10,-10,2\n1,,,,,,\n2,,,,,-30,\n3,3,0,,,,-1\n4,4,0,30,14,-10,4\n"
    )
    assert_values(log, 2, east=2, heading=10, depth=12, pitch=-30, altitude=3)


def test_a_position_that_a_faster_logger_repeats_is_interpolated(load_log):
    rows = "".join(f"{index / 10},{index // 10},0,90\n" for index in range(101))
    assert_values(load_log("time,east,north,heading\n" + rows), 5.7, east=5.7)


@pytest.mark.parametrize("interval_s", [5, 60])
def test_a_slow_log_needs_no_option(load_log, interval_s):
    rows = "".join(f"{index * interval_s},{10 * index},0,90,{2 + index}\n" for index in range(4))
    assert_values(load_log("time,east,north,heading,altitude\n" + rows), interval_s / 2, east=5, altitude=2.5)


def test_a_long_gap_gives_no_position(load_log):
    rows = "".join(f"{second},{second},0,90\n" for second in (0, 1, 2, 3, 60, 61))
    assert query_log(load_log("time,east,north,heading\n" + rows), 30) == {}


def test_positions_that_the_source_marks_as_invalid_are_dropped(load_log):
    log = load_log("time,lat,lon,Fix quality\n0,54,10,1\n1,55,11,0\n2,0,0,1\n3,-9999,-9999,1\n")
    assert log.events == [Fix(0, (54, 10))]
    assert "warning: nav.csv has no valid heading, so items get the vehicle's coordinates" in log.notes


def test_a_depth_that_is_negative_throughout_is_below_the_surface(load_log):
    assert_values(load_log("time,east,north,heading,depth\n0,0,0,0,-12\n1,0,0,0,-12\n"), depth=12)


def test_times_of_day_continue_past_midnight(load_log):
    log = load_log("time,east,north,heading\n23:59:59,1,1,0\n00:00:01,2,2,0\n")
    assert [event.stamp_ns / SECOND for event in log.events if isinstance(event, Odometry)] == [86_399, 86_401]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("01/02/2024 12:00:00,54,10", "more than one order"),
        ("12:30,54,10", "hours, minutes and seconds"),
        ("2024-05-31 12:00:00 CST,54,10", "not unique"),
        ("0,5430.12,10", "out of range"),
        ("0,54 70 N,10", "not a plain decimal"),
        ("0,54 E,10", "not a plain decimal"),
        ("0,54,5,10,2", "5 cells"),
        ('0,54.5,"1,205"', "thousands"),
        ("1.71716E+09,54,10", "rounded"),
    ],
)
def test_an_ambiguous_row_is_refused_with_its_line(load_log, row, reason):
    with pytest.raises(InputError, match=f"line 3: .*{reason}"):
        load_log(f"title\ntime,lat,lon\n{row}\n")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("time,depth\n0,1", "latitude and longitude"),
        ("time,lat,lon,Depth (fathoms)\n0,54,10,1", "'Depth .fathoms.' may hold the vehicle's depth"),
        ("time,lat,lon,IMU pitch,EKF pitch\n0,54,10,1,2", "two columns give the pitch"),
        ("time,east,north,yaw\n0,1,1,90", "from east or from north"),
        ("time,lat,lon,heading\n0,54,10,1.5708", "look like radians"),
        ("time,lat,N/S,lon\n0,-54,N,10", "does not go with the hemisphere"),
        ("time,lat,lon\n45443.5,54,10\n45443.50001157,54,10", "serial dates"),
        ("time,lat,lon\n0,0,0", "no valid navigation"),
    ],
)
def test_an_ambiguous_column_is_refused_by_name(load_log, text, reason):
    with pytest.raises(InputError, match=reason):
        load_log(text)


@settings(derandomize=True, deadline=None, database=None)
@given(body=st.text('019:/-.,;"\n eTS°', max_size=40))
def test_any_text_gives_ordered_events_or_an_input_error(tmp_path_factory, body):
    path = tmp_path_factory.getbasetemp() / "nav.csv"
    path.write_text("time,lat,lon,heading\n0,1,1,0\n" + body, "utf-8")
    try:
        stamps_ns = [event.stamp_ns for event in read_log(path).events]
        assert stamps_ns == sorted(stamps_ns)
    except InputError as error:
        assert "nav.csv" in str(error)
