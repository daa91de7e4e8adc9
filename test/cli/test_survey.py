import csv
import json
import math
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pymap3d
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD

from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.datasets.discovery import load_dataset
from uw_debris_perception.io import messages
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.simulation.dive import ORIGIN, Dive
from uw_debris_perception.simulation.recorder import write_bag
from uw_debris_perception.simulation.settings import DiveSettings
from uw_debris_perception.survey.storage import open_database

from support.bags import write_bare_mcap
from support.scenes import create_scene
from support.video import build_packet_message, encode_packets, write_video

CAMERA = ["--mounting", "0,0,0,0,45,0", "--field-of-view", 20]
VERSION_1_SURVEY = Path(__file__).parents[1] / "survey/version_1/georeferenced.sqlite"
BAG_CENTERS = [(158, 140), (294, 78), (363, 75)]  # In the real clip's pixels, at 9 s.


def read_items(output_directory):
    return list(csv.DictReader((output_directory / "items.csv").read_text("utf-8-sig").splitlines()))


def get_clearly_visible_ids(dive, seconds):
    """Return the ids of the items that are in view for at least a second."""
    counts = Counter(item_id for time in np.arange(0, seconds, 0.25) for item_id in dive.get_true_detections(time).ids)
    return {item_id for item_id, count in counts.items() if count > 4}


def test_a_simulated_bag_gives_its_items_on_the_map(uw_debris, dive_bag, tmp_path):
    assert uw_debris("survey", dive_bag, "--out", tmp_path, "--coco").status == 0
    dive = Dive(DiveSettings())
    features = json.loads((tmp_path / "items.geojson").read_text())["features"]
    matched = []
    for feature in features:
        row, (longitude, latitude) = feature["properties"], feature["geometry"]["coordinates"]
        matched.append(min(dive.items, key=lambda item, row=row: math.dist(item.position, (row["x"], row["y"]))))
        assert math.dist(matched[-1].position, (row["x"], row["y"])) < 0.25
        if row["fix_of"] == "item":
            assert math.dist(matched[-1].position, pymap3d.geodetic2enu(latitude, longitude, 0, *ORIGIN)[:2]) < 1
    assert get_clearly_visible_ids(dive, 8) <= {item.id for item in matched}
    assert len({item.id for item in matched}) == len(features)
    assert "simulated" in (tmp_path / "report.html").read_text("utf-8")
    assert "Model-labelled" in (tmp_path / "model_labelled/annotations.json").read_text()
    assert all(len(image.boxes) for image in load_dataset(tmp_path / "model_labelled", "train", ClassTable()).images)

    again = uw_debris("survey", tmp_path, "--out", tmp_path / "again")
    assert (again.status, read_items(tmp_path / "again")) == (0, read_items(tmp_path))


def assert_tire_is_two_meters_east(output_directory):
    """The vehicle faces east 2 m above the bed, and its camera looks 45° down at the tire."""
    tire = max(read_items(output_directory), key=lambda row: float(row["width_m"]) * float(row["height_m"]))
    east, north, _ = pymap3d.geodetic2enu(float(tire["latitude"]), float(tire["longitude"]), 0, 54, 10, 0)
    assert (tire["fix_of"], float(tire["z"]), float(tire["depth_m"])) == ("item", -7, 7)
    assert np.array([east, north]) == pytest.approx([2, 0], abs=0.3)
    return tire


def test_a_video_with_a_navigation_log(uw_debris, tmp_path):
    video = write_video(tmp_path / "dive.mp4", [create_scene()[0]] * 12)
    log = "".join(f"2024-05-31 12:00:{second:02};54;10;5;2;90\n" for second in range(20))
    (tmp_path / "nav.csv").write_text("Time;Lat;Lon;Depth;Altitude;Heading\n" + log)
    command = ["survey", video, "--navigation", tmp_path / "nav.csv", "--out", tmp_path / "out", *CAMERA]
    assert "--video-start" in uw_debris(*command).err
    result = uw_debris(*command, "--video-start", "2024-05-31T12:00:10")
    assert result.status == 0
    for text in result.err, (tmp_path / "out/report.html").read_text("utf-8"):
        assert "assumed to be zero: roll, pitch" in text
    assert assert_tire_is_two_meters_east(tmp_path / "out")["first_seen"] == "2024-05-31T12:00:10.000Z"


def test_subtitles_without_a_position_give_the_depth(uw_debris, tmp_path):
    video = write_video(tmp_path / "dive.mp4", [create_scene()[0]] * 12)
    lines = (f"Dialogue: 0,0:00:0{second}.00,0:00:09.00,Top,,0,0,0,,Depth: 5.000 m\n" for second in range(3))
    (tmp_path / "dive.ass").write_text("".join(lines))
    options = "--navigation", tmp_path / "dive.ass", "--altitude", 2, "--video-start", "2024-05-31T12:00:10"
    assert "has no valid position" in uw_debris("survey", video, "--out", tmp_path / "out", *options).err
    assert {(row["x"], float(row["depth_m"])) for row in read_items(tmp_path / "out")} == {("", 7)}


def test_a_photo_gives_its_items_its_exif_coordinates(uw_debris, tmp_path):
    exif = Image.Exif()
    exif.get_ifd(IFD.GPSInfo).update(
        {GPS.GPSLatitude: (33, 30, 0), GPS.GPSLatitudeRef: "S", GPS.GPSLongitude: (70, 15, 0), GPS.GPSLongitudeRef: "W"}
    )
    Image.fromarray(create_scene()[0][..., ::-1]).save(tmp_path / "photo.jpg", exif=exif, quality=95)
    assert uw_debris("survey", tmp_path / "photo.jpg", "--out", tmp_path / "out").status == 0
    rows = read_items(tmp_path / "out")
    assert {(float(row["latitude"]), float(row["longitude"]), row["fix_of"]) for row in rows} == {
        (-33.5, -70.25, "vehicle")
    }


def test_a_blueos_recording(uw_debris, tmp_path):
    mavlink = [
        {"type": "ATTITUDE", "roll": 0, "pitch": 0, "yaw": math.pi / 2},
        {"type": "LOCAL_POSITION_NED", "x": 30, "y": 10, "z": 5},
        {"type": "GLOBAL_POSITION_INT", "lat": 540_000_000, "lon": 100_000_000},
        {"type": "DISTANCE_SENSOR", "orientation": {"type": "MAV_SENSOR_ROTATION_NONE"}, "current_distance": 900},
        {"type": "RANGEFINDER", "distance": 2.0},
    ]
    entries = []
    for number, data in encode_packets([create_scene()[0]] * 12):
        time_ns = 1_700_000_000 * SECOND + number * SECOND // 10
        entries += [(f"mavlink/1/1/{message['type']}", time_ns, message) for message in mavlink]
        entries.append(
            ("video/UDPStream0/stream", time_ns, build_packet_message(messages.COMPRESSED_VIDEO, data, time_ns))
        )
    recording = write_bare_mcap(tmp_path / "recorder.mcap", entries)
    assert uw_debris("survey", recording, "--out", tmp_path / "out", *CAMERA).status == 0
    tire = assert_tire_is_two_meters_east(tmp_path / "out")
    assert (float(tire["x"]), float(tire["y"])) == pytest.approx((12, 30), abs=0.3)


def test_a_bag_with_depth_needs_no_altimeter_and_keeps_its_dates(uw_debris, tmp_path):
    dive = Dive(DiveSettings(seconds=4, rate=1, width=480, depth_camera=True, altimeter=False, slope=15.0))
    write_bag(dive, tmp_path / "dive")
    result = uw_debris("survey", tmp_path / "dive", "--out", tmp_path / "out", "--video-start", "2024-05-31T12:00:10")
    assert result.status == 0
    rows = read_items(tmp_path / "out")
    positions = np.array([[float(row[axis]) for axis in "xyz"] for row in rows])
    distances = np.linalg.norm(positions[:, None] - dive.get_item_positions(), axis=2)
    assert distances.min(1).max() < 0.25
    assert get_clearly_visible_ids(dive, 3) <= {dive.items[index].id for index in distances.argmin(1)}
    assert {row["first_seen"][:10] for row in rows} == {"2023-11-14"}


def test_exports_and_merging_are_kept_when_a_report_is_made_again(uw_debris, tmp_path):
    for name in "may", "june":
        (tmp_path / name).mkdir()
        shutil.copy(VERSION_1_SURVEY, tmp_path / name / "survey.sqlite")
    site = tmp_path / "site"
    command = ["survey", tmp_path / "may", tmp_path / "june", "--out", site]
    assert "unknown export format 'shp'" in uw_debris(*command, "--export", "shp").err
    assert not site.exists()
    assert uw_debris(*command, "--export", "GPX, kml", "--merge-dives").status == 0
    assert uw_debris("survey", site).status == 0
    assert (len(read_items(site)), (site / "survey.gpx").exists(), (site / "survey.kml").exists()) == (4, True, True)
    assert uw_debris("survey", site, "--no-merge-dives").status == 0
    assert len(read_items(site)) == 6


def get_item_ids_at(frame, center):
    x, y = np.add(center, (-4.5 * (frame.stamp_ns / SECOND - 9), 0))  # The camera turns slowly.
    return {box.item_id for box in frame.boxes if box.item_id and box.left < x < box.right and box.top < y < box.bottom}


def test_each_bag_in_the_real_clip_is_one_item_throughout(uw_debris, shared_data, tmp_path):
    """Three bags are in view from 3 s to the end at 38 s, beside a fish and an eel."""
    assert uw_debris("survey", shared_data / "clips/2K1140OTHDB1012.mp4", "--out", tmp_path).status == 0
    with open_database(next((tmp_path / "per_input").glob("2K*"))) as database:
        frames = [frame for frame in database.read_frames().values() if 9 <= frame.stamp_ns / SECOND <= 20]
        item_ids = [{key for frame in frames for key in get_item_ids_at(frame, center)} for center in BAG_CENTERS]
        items = [database.read_item(item_id) for item_id in set.union(*item_ids)]
    assert ([len(ids) for ids in item_ids], len(items)) == ([1, 1, 1], 3)
    assert all(item.first_ns < 5 * SECOND and item.last_ns > 33 * SECOND for item in items)
