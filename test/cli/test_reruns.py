import json
import shutil
import subprocess
import sys

import cv2
import pytest

from uw_debris_perception.runtimes.model import Model

from support.results import read_detections, read_files
from support.scenes import create_scene
from support.video import create_indexed_image, write_video

# Runs the command, and kills it with SIGKILL just before it renames a file or directory to the given name.
KILL_SCRIPT = """
import os, signal, sys
from uw_debris_perception.cli import main
name = sys.argv.pop(1)
def kill_on_rename(event, arguments):
    if event == "os.rename" and os.fspath(arguments[1]).endswith(name):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(kill_on_rename)
main()
"""


@pytest.fixture
def video_path(tmp_path):
    return write_video(tmp_path / "clip.mp4", create_indexed_image(3))


@pytest.fixture
def output_directory(uw_debris, video_path, tmp_path):
    assert uw_debris("detect", video_path, "--out", tmp_path / "out").status == 0
    return tmp_path / "out"


def test_other_results_are_replaced_only_with_overwrite(uw_debris, video_path, output_directory, tmp_path):
    other_video = shutil.copy(video_path, tmp_path / "other.mp4")
    original_files = read_files(output_directory)
    for arguments, expected_message in [
        ([video_path, "--confidence", 0], "other settings"),
        ([video_path, "--max-rate", 1], "other settings"),
        ([other_video], "other inputs"),
    ]:
        result = uw_debris("detect", *arguments, "--out", output_directory)
        assert (result.status, expected_message in result.err) == (1, True)
        assert read_files(output_directory) == original_files
    assert (
        "Keeping the results of 1"
        in uw_debris("detect", video_path, other_video, "--out", output_directory, "--jobs", 1).err
    )
    assert len(read_detections(output_directory)) == 6
    (output_directory / "detections.jsonl").write_text("{}\n")
    assert "edited" in uw_debris("detect", video_path, other_video, "--out", output_directory).err
    assert uw_debris("detect", video_path, "--max-rate", 1, "--out", output_directory, "--overwrite").status == 0
    assert len(read_detections(output_directory)) == 1
    assert sorted(path.name for path in (output_directory / "per_input").iterdir()) == [".run.json", "clip.mp4"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["typo.mp4", "typo.mcap"],
        ["clip.mp4", "typo.mcap"],
        ["junk.mcap", "junk.mp4"],
        ["clip.mp4", "--model", "typo"],
        ["clip.mp4", "--start", 99],
    ],
)
def test_a_failed_overwrite_keeps_the_earlier_results(uw_debris, output_directory, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    for name in ("junk.mcap", "junk.mp4"):
        (tmp_path / name).write_bytes(b"junk")
    original_files = read_files(output_directory)
    assert uw_debris("detect", *arguments, "--out", output_directory, "--overwrite", "--jobs", 1).status == 1
    assert read_files(output_directory) == original_files


@pytest.mark.parametrize("change", [{"confidence": 1.0}, {"input_size": 256}])
def test_a_changed_model_json_invalidates_the_results(uw_debris, tmp_path, change):
    model_directory = shutil.copytree(Model.open().directory, tmp_path / "model")
    cv2.imwrite(str(tmp_path / "scene.png"), create_scene()[0])
    arguments = "detect", tmp_path / "scene.png", "--model", model_directory, "--out", tmp_path / "out"
    uw_debris(*arguments)
    original_lines = read_detections(tmp_path / "out")
    metadata_path = model_directory / "model.json"
    metadata_path.write_text(json.dumps(json.loads(metadata_path.read_text()) | change))
    assert "another model" in uw_debris(*arguments).err
    assert uw_debris(*arguments, "--overwrite").status == 0
    assert read_detections(tmp_path / "out") != original_lines


@pytest.mark.parametrize(
    ("command", "name", "options", "keeps_results"),
    [
        ("detect", "per_input/clip.mp4", [], False),
        ("detect", "out/detections.jsonl", [], True),
        ("detect", "per_input/clip.mp4", ["--overwrite"], False),
        ("survey", "out/report.html", [], True),
    ],
)
def test_a_killed_command_can_be_run_again(uw_debris, video_path, tmp_path, command, name, options, keeps_results):
    arguments = [command, video_path, "--out", tmp_path / "out"]
    if options:
        uw_debris(*arguments, "--confidence", 0.9)
    assert subprocess.run([sys.executable, "-c", KILL_SCRIPT, name, *arguments, *options]).returncode == -9
    result = uw_debris(*arguments)
    assert (result.status, "Keeping" in result.err) == (0, keeps_results)
    assert (tmp_path / "out" / ("report.html" if command == "survey" else "detections.jsonl")).exists()
    assert [path for path in tmp_path.rglob("*") if ".partial" in path.name or ".unfinished" in path.name] == []


def test_an_earlier_survey_as_input_gives_its_report_again(uw_debris, dive_bag, tmp_path):
    uw_debris("survey", dive_bag, "--out", tmp_path / "first", "--max-rate", 4, "--coco")
    assert uw_debris("survey", tmp_path / "first", "--out", tmp_path / "second").status == 0
    items = (tmp_path / "first/items.csv").read_text()
    assert items.count("\n") > 2
    assert (tmp_path / "second/items.csv").read_text() == items
    assert "results of an earlier run" in uw_debris("detect", tmp_path / "first", "--out", tmp_path / "third").err
