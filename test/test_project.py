"""Rules that hold for the project as a whole."""

import re
import runpy
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import uw_debris_perception
from uw_debris_perception.runtimes.model import DEFAULT_MODEL_DIRECTORY

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "uw_debris_perception"


@pytest.mark.parametrize(
    ("modules", "forbidden"),
    [
        ("nodes.detector nodes.enhancer nodes.localizer nodes.player nodes.surveyor", "torch ultralytics"),
        (
            "cli.app cli.batch batch.detect batch.survey api.detector api.survey evaluation.report",
            "torch ultralytics rclpy",
        ),
    ],
)
def test_running_needs_no_training_library(modules, forbidden):
    names = ", ".join(f"uw_debris_perception.{name}" for name in modules.split())
    program = f"import sys, {names}; print(*sys.modules.keys() & {forbidden.split()})"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "\n"


def test_a_missing_dependency_prints_its_fix():
    command = [sys.executable, "-S", "-m", "uw_debris_perception.nodes.detector"]
    process = subprocess.run(command, cwd=ROOT, env={"ROS_DISTRO": "jazzy"}, capture_output=True, text=True)
    assert process.returncode == 1
    assert re.fullmatch(r"error: .* sudo apt install .*ros-jazzy-vision-msgs\n", process.stderr)


def test_the_parameter_file_and_reference_follow_the_definitions():
    for path, render in runpy.run_path(str(ROOT / "environment/write_reference.py"))["FILES"].items():
        assert path.read_text() == render(), "run: ./run python environment/write_reference.py"


def test_the_versions_agree():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == uw_debris_perception.__version__
    assert f'version="{uw_debris_perception.__version__}"' in (ROOT / "setup.py").read_text()


def test_the_built_in_models_are_under_50_mb():
    assert sum(path.stat().st_size for path in DEFAULT_MODEL_DIRECTORY.parent.glob("*/*")) < 50e6
