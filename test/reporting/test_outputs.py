import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.reporting.exports import EXPORTERS
from uw_debris_perception.reporting.formatting import format_timestamp
from uw_debris_perception.reporting.outputs import ReportOptions, check_outputs, update_outputs, write_outputs
from uw_debris_perception.survey.decisions import Status
from uw_debris_perception.survey.repository import set_item_status

from support.stored_dives import read_item_rows, write_dive

# Kills the process when the second output file is about to be moved into the output directory.
KILL_SCRIPT = """
import os, signal, sys
from pathlib import Path
from uw_debris_perception.reporting.outputs import update_outputs

def kill_on_rename(event, arguments):
    if event == "os.rename" and Path(arguments[1]) == Path(sys.argv[1], "items.geojson"):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill_on_rename)
update_outputs(Path(sys.argv[1]))
"""


@pytest.fixture
def dives(tmp_path):
    return {"dive": write_dive(tmp_path / "dive")}


def test_a_kill_between_two_files_does_not_block_the_rerun(dives, tmp_path):
    directory = tmp_path / "output"
    write_outputs(dives, directory)
    set_item_status(dives["dive"], [1], Status.REJECTED)
    assert subprocess.run([sys.executable, "-c", KILL_SCRIPT, directory]).returncode == -signal.SIGKILL
    assert len(read_item_rows(directory)) == 3
    assert (directory / "items.geojson").read_text().count('"Feature"') == 4

    check_outputs(directory, overwrite=False)
    assert write_outputs(dives, directory).archive_messages == []
    assert (directory / "items.geojson").read_text().count('"Feature"') == 3


def test_an_edited_file_is_never_lost(dives, tmp_path):
    directory = tmp_path / "output"
    write_outputs(dives, directory)
    (directory / "items.csv").write_text("my edits")
    with pytest.raises(InputError, match=r"items\.csv was edited"):
        check_outputs(directory, overwrite=False)

    (message,) = update_outputs(directory).archive_messages
    assert Path(message.split(" kept as ")[1]).read_text() == "my edits"
    assert len(read_item_rows(directory)) == 4


def test_earlier_formats_are_kept_current_until_their_file_is_deleted(dives, tmp_path):
    directory = tmp_path / "output"
    write_outputs(dives, directory, ReportOptions(("gpx", "kml"), coco=True))
    (directory / "survey.kml").unlink()
    set_item_status(dives["dive"], [1], Status.REJECTED)
    write_outputs(dives, directory)
    assert (directory / "survey.gpx").read_text().count("<wpt") == 3
    assert len(list(directory.glob("model_labelled/images/*"))) == 3
    assert len(list(directory.glob("item_images/dive/item_*"))) == 3
    assert not (directory / "survey.kml").exists()


def test_layers_of_earlier_dives_are_removed(dives, tmp_path):
    write_outputs(dives, tmp_path / "output")
    write_outputs({"pool": write_dive(tmp_path / "pool", is_georeferenced=False)}, tmp_path / "output")
    assert sorted(path.name for path in tmp_path.glob("output/*.geojson")) == ["items.geojson"]


def test_more_dives_than_file_descriptors(dives, tmp_path):
    set_item_status(dives["dive"], [1, 2, 3], Status.REJECTED)
    copies = {f"dive{index}": shutil.copytree(dives["dive"], tmp_path / f"dive{index}") for index in range(60)}
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    open_count = len(list(Path("/proc/self/fd").iterdir()))
    resource.setrlimit(resource.RLIMIT_NOFILE, (open_count + 30, limits[1]))
    try:
        summary = write_outputs(copies, tmp_path / "output", ReportOptions(coco=True))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert summary.label_counts == {"non_biodegradable": 60}


def test_a_moved_output_directory_still_opens(tmp_path):
    name = os.fsdecode(b"r\xe9cif")
    write_outputs({name: write_dive(tmp_path / "old/per_input" / name)}, tmp_path / "old")
    update_outputs((tmp_path / "old").rename(tmp_path / "new"))
    assert [row["dive"] for row in read_item_rows(tmp_path / "new")] == ["r_cif"] * 4


def test_a_format_needs_only_a_function_and_a_registry_entry(dives, tmp_path, monkeypatch):
    def write_ids(tables, directory):
        (directory / "ids.txt").write_text(" ".join(str(item.id) for item in tables.items))

    with pytest.raises(InputError, match=r"unknown export format 'ids'.*gpx"):
        ReportOptions(("ids",))
    monkeypatch.setitem(EXPORTERS, "ids", write_ids)
    write_outputs(dives, tmp_path / "output", ReportOptions(("ids",)))
    assert (tmp_path / "output/ids.txt").read_text() == "1 2 3 4"


@pytest.mark.parametrize(
    ("stamp_ns", "expected"),
    [
        (1_717_156_810_249_999_999, "2024-05-31T12:00:10.250Z"),
        (3_725_500_000_000, "01:02:05.500"),
        (-1_000_000_000, "00:00:01.000 before zero"),
    ],
)
def test_timestamps(stamp_ns, expected):
    assert format_timestamp(stamp_ns) == expected
