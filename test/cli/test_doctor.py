"""`uw-debris doctor` without ROS. test/nodes/test_doctor_topics.py covers the camera topics."""

import re
import shutil

import numpy as np
import pytest

from uw_debris_perception.cli.checks import Problem
from uw_debris_perception.cli.checks.cameras import diagnose_topic
from uw_debris_perception.cli.checks.system import check_requirements
from uw_debris_perception.io.dds_transport import LARGE_IMAGE_ADVICE
from uw_debris_perception.io.messages import IMAGE
from uw_debris_perception.io.topic_statistics import TopicStatistics
from uw_debris_perception.runtimes.model import DEFAULT_MODEL_DIRECTORY


def test_the_report_has_versions_and_timings(uw_debris):
    output = uw_debris("doctor", "--seconds", 0, "--input-size", 128, "--runtime", "openvino").out
    assert f"numpy {np.__version__}," in output
    assert "built-in model uwad-net (uwad-net) at 128×64" in output
    assert float(re.search(r"^openvino +([\d.]+) ms a frame, OpenVINO int8", output, re.MULTILINE)[1]) > 0
    assert re.search(r"^Selected +OpenVINO int8 on the CPU", output, re.MULTILINE)
    assert "ROS" not in output


def test_a_missing_model_is_a_problem(uw_debris, tmp_path):
    result = uw_debris("doctor", "--seconds", 0, "--model", tmp_path)
    assert result.status == 1
    assert re.search(f"Problem: {re.escape(str(tmp_path))} .*\n +Fix: Correct --model", result.out)


def test_a_damaged_model_is_a_problem(uw_debris, tmp_path):
    shutil.copy(DEFAULT_MODEL_DIRECTORY / "model.json", tmp_path)
    (tmp_path / "detector.onnx").write_text("truncated")
    result = uw_debris("doctor", "--seconds", 0, "--model", tmp_path)
    assert result.status == 1
    assert re.search(r"Problem: openvino: .*detector.onnx.*\n +Fix: .*export the model again", result.out)


def test_missing_and_outdated_requirements_are_problems():
    requirements = ["numpy>=1", "numpy>=999", "absent-library>=1", 'absent-extra; extra == "gpu"']
    assert list(check_requirements(requirements)) == [
        Problem(f"numpy is at version {np.__version__}", 'Run: pip install "numpy>=999"'),
        Problem("absent-library is not installed", 'Run: pip install "absent-library>=1"'),
    ]


@pytest.mark.parametrize(
    ("lost_count", "expected"),
    [(None, None), (2, None), (30, Problem("/camera lost 30 of 120 frames", LARGE_IMAGE_ADVICE))],
)
def test_only_frequent_losses_are_a_problem(lost_count, expected):
    topic = {"topic": "/camera", "message_type": IMAGE, "qos": "best_effort volatile", "has_camera_info": False}
    assert diagnose_topic(TopicStatistics(**topic, received_count=90, lost_count=lost_count)) == expected
