import json
import re
import shutil
import signal
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from uw_debris_perception.survey.repository import SurveyRepository

from support.scenes import create_scene
from support.stored_dives import read_item_rows, write_dive
from support.video import write_video

VERSION_1_DIRECTORY = Path(__file__).parents[1] / "survey/version_1"


@pytest.fixture
def survey_directory(tmp_path):
    return write_dive(tmp_path / "dive")


def read_columns(survey_directory, *names):
    return [tuple(row[name] for name in names) for row in read_item_rows(survey_directory)]


def test_item_options_update_the_outputs_and_undo_as_one(uw_debris, survey_directory):
    options = ["--reject", "2=Life", "--merge", "3, dive:4", "--collect", "4", "--label", "1=biodegradable"]
    result = uw_debris(
        "review", survey_directory, *options, "--category", "1,3=Bottle", "--note", "1=a=b, c", "--export", "GPX"
    )
    assert result.status == 0
    assert "2 item(s), 1 biodegradable, 1 non_biodegradable, without 1 rejected" in result.err
    assert read_columns(survey_directory, "id", "status", "category", "review_note", "merged_items") == [
        ("1", "unreviewed", "bottle", "a=b, c", ""),
        ("3", "collected", "bottle", "", "dive:4"),
    ]
    listing = [json.loads(line) for line in uw_debris("review", survey_directory, "--list", "items").out.splitlines()]
    assert [(item["key"], item["rejected_as"]) for item in listing] == [
        ("dive:1", None),
        ("dive:2", "life"),
        ("dive:3", None),
    ]

    assert uw_debris("review", survey_directory, "--undo").status == 0
    assert read_columns(survey_directory, "status", "category") == [("unreviewed", "")] * 4
    assert (survey_directory / "survey.gpx").read_text().count("<wpt") == 4


def test_box_options_and_dataset_export(uw_debris, survey_directory, tmp_path):
    options = ["--add-box", "5=10,20,50,60,biodegradable", "--set-box", "1/0=1,2,30,40", "--decide-box", "1/1=vehicle"]
    options += ["--delete-box", "2/0", "--complete-frame", "1,5", "--accept", "1"]
    result = uw_debris(
        "review", survey_directory, *options, "--export-dataset", tmp_path / "dataset", "--list", "frames"
    )
    assert "Wrote 2 frame(s)" in result.err
    assert "2 box(es) of litter and 1 negative(s)" in result.err
    frames = [json.loads(line) for line in result.out.splitlines()]
    assert [(frame["is_complete"], len(frame["boxes"])) for frame in frames] == [
        (True, 2),
        (False, 0),
        (False, 1),
        (False, 1),
        (True, 1),
    ]
    assert frames[0]["boxes"][0]["box"] == [1, 2, 30, 40]


@pytest.mark.parametrize(
    ("option", "argument", "expected_message"),
    [
        ("--reject", "9", "no item dive:9"),
        ("--reject", "two", "'two' is not an id"),
        ("--reject", "other:1", "no dive 'other'"),
        ("--reject", "2=fish", "'life', 'vehicle' or 'background'"),
        ("--label", "2", "expected an id, `=` and a value"),
        ("--category", "2=sofa", "choose from: bottle, bag"),
        ("--add-box", "1=1,2,3", "LEFT,TOP,RIGHT,BOTTOM"),
        ("--delete-box", "1", "FRAME/INDEX"),
        ("--split", "2", "none of these items is merged"),
        ("--export", "shp", "unknown export format 'shp'"),
    ],
)
def test_an_invalid_option_changes_nothing(uw_debris, survey_directory, option, argument, expected_message):
    result = uw_debris("review", survey_directory, "--accept", "1", option, argument)
    assert (result.status, SurveyRepository(survey_directory).can_undo) == (1, False)
    assert expected_message in result.err


def test_a_directory_that_is_no_survey_is_named(uw_debris, tmp_path):
    assert f"{tmp_path} is not a survey" in uw_debris("review", tmp_path).err


def test_the_category_list_is_replaceable(uw_debris, survey_directory):
    (survey_directory / "categories.txt").write_bytes(
        "\ufeff# OSPAR\r\nFilet de pêche \r\n\r\nOyster\xa0net\r\n".encode()
    )
    assert (
        "choose from: Filet de pêche, Oyster net\n" in uw_debris("review", survey_directory, "--category", "1=bag").err
    )
    assert uw_debris("review", survey_directory, "--category", "1=filet de pêche").status == 0
    assert read_columns(survey_directory, "category")[0] == ("Filet de pêche",)


@pytest.mark.parametrize("name", ["georeferenced", "missing_segment"])
def test_a_version_1_survey_is_reviewed_without_being_changed(uw_debris, tmp_path, name):
    fixture_path = VERSION_1_DIRECTORY / f"{name}.sqlite"
    shutil.copy(fixture_path, tmp_path / "survey.sqlite")
    item_count = len(SurveyRepository(tmp_path).items)
    assert uw_debris("review", tmp_path, "--reject", "1", "--export-dataset", tmp_path / "dataset").status == 0
    assert read_columns(tmp_path, "id") == [(str(item_id),) for item_id in range(2, item_count + 1)]
    assert len(list(tmp_path.glob("dataset/images/*"))) == 1
    assert (tmp_path / "survey.sqlite").read_bytes() == fixture_path.read_bytes()


def test_decisions_survive_a_rerun_with_more_inputs_and_overwrite(uw_debris, tmp_path):
    videos = [write_video(tmp_path / name, [create_scene()[0]] * 12) for name in ("a.mp4", "b.mp4")]
    output = tmp_path / "output"
    assert uw_debris("survey", videos[0], "--out", output).status == 0
    ids = [item_id for (item_id,) in read_columns(output, "id")]
    assert uw_debris("review", output, "--reject", "1").status == 0

    assert uw_debris("survey", *videos, "--out", output).status == 0
    expected = [("a.mp4", item_id) for item_id in ids[1:]] + [("b.mp4", item_id) for item_id in ids]
    assert read_columns(output, "dive", "id") == expected
    assert "such as a.mp4:1" in uw_debris("review", output, "--accept", "1").err

    result = uw_debris("survey", videos[0], "--out", output, "--overwrite")
    (archived,) = output.glob("superseded/*/a.mp4")
    assert str(archived) in result.err
    assert SurveyRepository(archived).all_items[0].status == "rejected"


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_a_decision_on_the_page_survives_the_end_of_the_server(survey_directory, signal_number):
    command = [sys.executable, "-m", "uw_debris_perception.cli", "review", survey_directory, "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", process.stderr.readline())[0]
            body = json.dumps({"items": ["1"], "changes": {"status": "rejected"}}).encode()
            request = urllib.request.Request(f"{url}api/actions/update", body, {"Content-Type": "application/json"})
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()
        finally:
            process.send_signal(signal_number)
        process.communicate(timeout=60)
    assert [item.id for item in SurveyRepository(survey_directory).items] == [2, 3, 4]
    if signal_number == signal.SIGINT:
        assert (process.returncode, len(read_item_rows(survey_directory))) == (0, 3)


def test_a_port_in_use_is_named(uw_debris, survey_directory):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert (
            f"port {port} is not available" in uw_debris("review", survey_directory, "--port", port, "--no-browser").err
        )
