import csv
import subprocess
import sys

import av


def test_the_demo_writes_a_video_and_a_report_with_located_items(dive_bag, tmp_path):
    command = [sys.executable, "-m", "uw_debris_perception.nodes.demo", dive_bag]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=180)
    assert process.returncode == 0, process.stderr
    (output_directory,) = (tmp_path / "out").iterdir()
    items = list(csv.DictReader((output_directory / "items.csv").read_text("utf-8-sig").splitlines()))
    assert items
    assert all(item["x"] for item in items)
    assert f"{len(items)} item(s) in dive" in process.stdout
    assert "non_biodegradable" in process.stdout
    assert (output_directory / "report.html").is_file()
    with av.open(output_directory / "annotated.mp4") as container:
        assert next(container.decode(video=0)).width == 480
