"""Writes dives with known items straight into a survey database."""

import csv

import cv2
import numpy as np
import pymap3d

from uw_debris_perception.io.images import encode_jpeg
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.survey.items import Item
from uw_debris_perception.survey.location import GeoReference, Location
from uw_debris_perception.survey.records import (
    Footprint,
    ItemView,
    Segment,
    StoredBox,
    StoredFrame,
    SurveyMetadata,
    TrackPoint,
)
from uw_debris_perception.survey.snapshots import encode_crop
from uw_debris_perception.survey.storage import open_database

ORIGIN = (54.0, 10.0)
START_NS = 1_700_000_000 * SECOND
DAY_NS = 86_400 * SECOND
FRAME_SIZE = (320, 240)
ITEM_BOX = (40.0, 60.0, 100.0, 120.0)
UNCONFIRMED_BOX = (220.0, 20.0, 260.0, 60.0)
WATER_COLOR = (200, 160, 20)
ITEM_POSITIONS = ((2, 1), (6, -1), (10, 0.5), (14, -0.5))


def convert_to_geodetic(east, north):
    return tuple(map(float, pymap3d.enu2geodetic(east, north, 0, *ORIGIN, 0)[:2]))


def read_item_rows(directory):
    with (directory / "items.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_dive(directory, positions=ITEM_POSITIONS, *, day=0, length_m=20, fix_bias=(0, 0), is_georeferenced=True):
    """Write a dive whose vehicle moves east along y = 0 at 1 m/s and searches a strip that is 4 m wide.

    The odometry's x axis points north. Item N is at `positions[N - 1]` (east, north), has the score 0.5 + N / 100 and
    is seen in frame N at ITEM_BOX. Frame 1 also has UNCONFIRMED_BOX, and the last frame has no boxes.
    """
    start_ns = START_NS + day * DAY_NS
    image = np.full((*FRAME_SIZE[::-1], 3), WATER_COLOR, np.uint8)
    for box in ITEM_BOX, UNCONFIRMED_BOX:
        cv2.rectangle(image, [int(value) for value in box[:2]], [int(value) for value in box[2:]], (250, 250, 250), -1)
    jpeg = encode_jpeg(image)
    crop = encode_crop(image, ITEM_BOX, "non_biodegradable")

    def get_fix(east):
        return convert_to_geodetic(east + fix_bias[0], fix_bias[1]) if is_georeferenced else (None, None)

    with open_database(directory, write=True) as database:
        database.save_metadata(SurveyMetadata(length_m + 1, start_ns, start_ns + length_m * SECOND))
        database.save_segment(Segment(1, "odom", np.pi / 2 if is_georeferenced else None))
        for east in range(length_m + 1):
            stamp_ns = start_ns + east * SECOND
            database.add_track_point(TrackPoint(stamp_ns, 1, 0, -east, *get_fix(east)))
            if east:
                database.add_footprint(
                    Footprint(stamp_ns, 1, [(-2, -east), (2, -east), (2, 1 - east), (-2, 1 - east)], None)
                )
        for item_id, (east, north) in enumerate(positions, 1):
            stamp_ns = start_ns + item_id * SECOND
            score = min(0.5 + item_id / 100, 1)
            scores = {"non_biodegradable": score}
            location = Location(1, [north, -east, -7], (np.eye(3) * 0.005).tolist(), [0.3, 0.2])
            reference = GeoReference(*get_fix(east), 0.01, 1, [0, -east]) if is_georeferenced else None
            database.save_item(
                Item(stamp_ns, stamp_ns, 10, scores, {"bottle": score}, score, location, "", reference, 7, item_id)
            )
            boxes = [StoredBox._make((*ITEM_BOX, "non_biodegradable", "bottle", score, item_id))]
            if item_id == 1:
                boxes.append(StoredBox._make((*UNCONFIRMED_BOX, "biodegradable", "leaf", 0.3, None)))
            frame_id = database.add_frame(StoredFrame(0, stamp_ns, "", "", FRAME_SIZE, boxes), jpeg)
            database.add_view(ItemView(item_id, frame_id, 0, 1.0))
            database.save_crop(item_id, crop)
        database.add_frame(StoredFrame(0, start_ns + 10 * SECOND, "", "", FRAME_SIZE, []), jpeg)
    return directory
