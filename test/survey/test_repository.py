import shutil
import sqlite3
from contextlib import closing

import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.survey.decisions import DECISIONS_FILE, ItemChanges, Status, archive_reviewed_dive
from uw_debris_perception.survey.repository import FrameKey, ItemKey, SurveyRepository, find_dives, set_item_status

from support.stored_dives import ITEM_BOX, UNCONFIRMED_BOX, convert_to_geodetic, write_dive

KEYS = [ItemKey("dive", item_id) for item_id in range(1, 5)]
FIRST_FRAME = FrameKey("dive", 1)
EMPTY_FRAME = FrameKey("dive", 5)


@pytest.fixture
def repository(tmp_path):
    return SurveyRepository(write_dive(tmp_path / "dive"))


def list_statuses(repository):
    return [item.status for item in repository.all_items]


def test_decisions_persist_beside_unchanged_results(repository):
    database_path = repository.directory / "survey.sqlite"
    original_bytes = database_path.read_bytes()
    repository.update_items(KEYS[:2], ItemChanges(status="accepted", category="bag"))
    repository.update_items(KEYS[:1], ItemChanges(label="biodegradable", note="snagged"))
    repository.update_items(KEYS[2:3], ItemChanges(status="rejected", rejected_as="life"))

    reopened = SurveyRepository(repository.directory)
    assert reopened.all_items == repository.all_items
    assert [item.id for item in reopened.items] == [1, 2, 4]
    first = reopened.items[0]
    assert (first.status, first.category, first.note) == ("accepted", "bag", "snagged")
    assert (first.label, first.detected_label) == ("biodegradable", "non_biodegradable")
    assert database_path.read_bytes() == original_bytes


def test_undo_reverts_each_kind_of_action_in_reverse_order(repository):
    def capture_state(source):
        return source.all_items, source.complete_frames, [source.list_boxes(key) for key in source.frame_keys]

    actions = [
        lambda: repository.update_items(KEYS[:3], ItemChanges(status="accepted")),
        lambda: repository.merge_items(KEYS[:2]),
        lambda: repository.add_box(EMPTY_FRAME, (10, 10, 50, 50), "biodegradable"),
        lambda: repository.set_box(FIRST_FRAME, 0, (30, 50, 110, 130)),
        lambda: repository.decide_box(FIRST_FRAME, 1, ItemChanges(status="rejected")),
        lambda: repository.set_box(EMPTY_FRAME, 0, None),
        lambda: repository.set_frame_complete(EMPTY_FRAME),
        lambda: repository.split_items(KEYS[:1]),
    ]
    states = []
    for action in actions:
        states.append(capture_state(repository))
        action()
        assert capture_state(repository) != states[-1]
        assert capture_state(SurveyRepository(repository.directory)) == capture_state(repository)
    for expected in reversed(states):
        repository.undo()
        assert capture_state(repository) == expected
    with pytest.raises(InputError, match="nothing to undo"):
        repository.undo()


def test_merged_items_are_one_record_and_are_decided_together(repository):
    repository.update_items([KEYS[2]], ItemChanges(status="accepted", category="net", note="torn"))
    repository.merge_items([KEYS[2], KEYS[1]])
    repository.merge_items([KEYS[3], KEYS[2]])
    assert [item.id for item in repository.items] == [1, 2]
    merged = repository.get_item(KEYS[3])
    assert (merged.members, merged.observation_count, merged.score) == (tuple(KEYS[1:]), 30, 0.54)
    assert (merged.status, merged.category, merged.note) == ("accepted", "net", "torn")
    assert [view.frame.id for view in repository.list_views(merged)] == [2, 3, 4]

    repository.update_items([KEYS[1]], ItemChanges(status="collected"))
    repository.split_items([KEYS[1]])
    assert list_statuses(repository) == ["unreviewed", "collected", "collected", "collected"]


def test_a_drawn_box_is_an_accepted_item_at_the_vehicle_position(repository):
    box = repository.add_box(EMPTY_FRAME, (-5, 10, 50, 900), "biodegradable")
    assert box.box == (0, 10, 50, 240)
    item = repository.items[-1]
    assert (item.id, item.label, item.status, item.score) == (1_000_001, "biodegradable", "accepted", None)
    assert item.position.fix_of == "vehicle"
    assert (item.position.latitude, item.position.longitude) == convert_to_geodetic(10, 0)

    repository.set_box(EMPTY_FRAME, box.box_index, None)
    assert len(repository.items) == 4


def test_deciding_an_unconfirmed_box_keeps_its_geometry_and_label(repository):
    repository.decide_box(FIRST_FRAME, 1, ItemChanges(status="accepted"))
    boxes = [(box.box, item.id, item.label) for box, item in repository.list_boxes(FIRST_FRAME)]
    assert boxes == [(ITEM_BOX, 1, "non_biodegradable"), (UNCONFIRMED_BOX, 1_000_001, "biodegradable")]


@pytest.mark.parametrize("box", [(50, 50, 40, 90), (400, 0, 500, 50), (0, 0, float("nan"), 50), (5, 5, 6, 6)])
def test_an_invalid_box_is_refused(repository, box):
    with pytest.raises(InputError, match="320×240"):
        repository.add_box(FIRST_FRAME, box, "biodegradable")
    assert not repository.can_undo


def test_refresh_reads_the_changes_of_other_writers(repository):
    assert not repository.refresh()
    set_item_status(repository.directory, [2], Status.COLLECTED)
    assert repository.refresh()
    assert list_statuses(repository) == ["unreviewed", "collected", "unreviewed", "unreviewed"]

    with closing(sqlite3.connect(repository.directory / "survey.sqlite")) as writer, writer:
        writer.execute("PRAGMA journal_mode = WAL")
        writer.execute(
            "INSERT INTO items SELECT 5, segment_id, x, y, json_set(json, '$.id', 5) FROM items WHERE id = 4"
        )
        writer.commit()
        assert repository.refresh()
        assert not repository.refresh()
    assert list_statuses(repository) == ["unreviewed", "collected", "unreviewed", "unreviewed", "unreviewed"]


def test_an_unknown_id_changes_nothing(repository):
    with pytest.raises(InputError, match="no item dive:9"):
        set_item_status(repository.directory, [1, 9], Status.REJECTED)
    assert len(SurveyRepository(repository.directory).items) == 4


def test_a_corrupt_decisions_file_is_an_error(repository):
    (repository.directory / DECISIONS_FILE).write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match=DECISIONS_FILE):
        SurveyRepository(repository.directory)


def test_an_archived_dive_keeps_its_decisions(repository, tmp_path):
    assert archive_reviewed_dive(repository.directory, tmp_path) is None
    repository.update_items(KEYS[:1], ItemChanges(status="rejected"))
    first = archive_reviewed_dive(repository.directory, tmp_path)
    shutil.copytree(first, repository.directory)
    second = archive_reviewed_dive(repository.directory, tmp_path)
    assert first != second
    assert [item.id for item in SurveyRepository(first).items] == [2, 3, 4]


def test_dives_get_unique_printable_names(tmp_path):
    paths = [write_dive(tmp_path / name, []) for name in ("a/dive", "b/Dive", "c/line\nbreak")]
    assert find_dives(*paths, paths[0], tmp_path) == dict(zip(["dive", "Dive_2", "line_break"], paths, strict=True))
