"""The files in version_1/ were written by commit 4c5d8b5, as was the CSV of their expected values."""

import csv
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.survey import migration
from uw_debris_perception.survey.records import Segment
from uw_debris_perception.survey.storage import DATABASE_FILE, open_database

FIXTURES = Path(__file__).with_name("version_1")
both_modes = pytest.mark.parametrize("write", [False, True])


def copy_fixture(name, directory):
    return Path(shutil.copy(FIXTURES / f"{name}.sqlite", directory / DATABASE_FILE))


def run_query(path, query):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(query).fetchall()


@both_modes
def test_items_keep_their_released_values(tmp_path, write):
    copy_fixture("georeferenced", tmp_path)
    rows = list(csv.DictReader((FIXTURES / "georeferenced.csv").read_text("utf-8-sig").splitlines()))
    with open_database(tmp_path, write) as database:
        items = database.read_items()
        heading = database.read_segments()[1].heading
    for item, row in zip(items, rows, strict=True):
        position = item.compute_global_position(heading)
        assert (item.id, item.label, item.class_name) == (int(row["id"]), row["label"], row["label"])
        assert (item.observation_count, item.missing_location_reason) == (int(row["sightings"]), row["note"])
        assert position.coordinates == pytest.approx((float(row["latitude"]), float(row["longitude"])), abs=1e-8)
        assert position.is_of_item == (row["fix_of"] == "item")
        location = item.location
        values = [*location.position, location.horizontal_error_m, *location.size] if location else []
        columns = "x", "y", "z", "position_error_m", "width_m", "height_m"
        assert values == pytest.approx([float(row[name]) for name in columns if row[name]], abs=1e-3)


@both_modes
def test_images_track_and_metadata_are_complete(tmp_path, write):
    copy_fixture("georeferenced", tmp_path)
    original = FIXTURES / "georeferenced.sqlite"
    with open_database(tmp_path, write) as database:
        frames = database.read_frames()
        assert [[box.item_id for box in frame.boxes] for frame in frames.values()] == [[1, 2], [3]]
        for item_id, crop, jpeg in run_query(original, "SELECT item, crop, frame FROM pictures"):
            (view,) = database.read_views()[item_id]
            assert frames[view.frame_id].boxes[view.box_index].item_id == item_id
            assert (database.read_crop(item_id), database.read_frame_image(view.frame_id)) == (crop, jpeg)
        assert [point[:6] for point in database.read_track()] == run_query(original, "SELECT * FROM track")
        metadata = database.read_metadata()
    assert (metadata.frame_count, metadata.detector["model"], len(metadata.losses)) == (170, "UWAD-Net", 1)
    assert (metadata.settings["field_of_view"], metadata.last_pose.segment_id) == (90, 1)


@both_modes
def test_a_segment_that_was_never_saved_is_restored(tmp_path, write):
    path = copy_fixture("missing_segment", tmp_path)
    assert run_query(path, "SELECT number FROM legs") == [(1,), (3,)]
    with open_database(tmp_path, write) as database:
        assert database.read_segments()[database.read_item(2).location.segment_id] == Segment(2, "odom", None)


@pytest.mark.parametrize("images_only", [False, True])
def test_reading_does_not_change_the_file(tmp_path, images_only):
    path = copy_fixture("georeferenced", tmp_path)
    with open_database(tmp_path, images_only=images_only) as database:
        assert database.read_crop(2).startswith(b"\xff\xd8")
    assert path.read_bytes() == (FIXTURES / "georeferenced.sqlite").read_bytes()
    assert list(tmp_path.iterdir()) == [path]


def test_an_interrupted_migration_leaves_version_1(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    path = copy_fixture("georeferenced", tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(migration, "compute_view_quality", interrupt)
        with pytest.raises(KeyboardInterrupt), open_database(tmp_path, write=True):
            pass
    assert run_query(path, "PRAGMA user_version") == [(1,)]
    with open_database(tmp_path, write=True) as database:
        assert len(database.read_items()) == 3
    assert run_query(path, "PRAGMA user_version") == [(2,)]


def test_a_newer_format_is_refused(tmp_path):
    run_query(copy_fixture("georeferenced", tmp_path), "PRAGMA user_version = 3")
    with pytest.raises(InputError, match="format version 3"), open_database(tmp_path):
        pass
