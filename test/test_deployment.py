"""The files in deploy/ and the Dockerfile, as far as they can be checked without a container engine."""

import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import uw_debris_perception
from uw_debris_perception.nodes.launch_plan import build_launch_plan
from uw_debris_perception.nodes.launch_settings import LaunchSettings

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="module")
def labels():
    instructions = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    return dict(pair.split("=", 1) for pair in shlex.split(re.search("^LABEL (.*)", instructions, re.MULTILINE)[1]))


def plan_launch(command):
    arguments = dict(word.split(":=") for word in command if ":=" in word)
    return {node.name: node for node in build_launch_plan(LaunchSettings(**arguments)).nodes}


def test_the_labels_follow_the_blueos_format(labels):
    assert labels["version"] == uw_debris_perception.__version__
    types = {name: type(json.loads(labels[name])) for name in ("tags", "authors", "company", "links", "permissions")}
    assert types == {"tags": list, "authors": list, "company": dict, "links": dict, "permissions": dict}


def test_the_extension_surveys_a_stream_into_a_host_directory(labels):
    permissions = json.loads(labels["permissions"])
    command = [word.replace("/opt/uw_debris/share/uw_debris_perception", str(ROOT)) for word in permissions["Cmd"]]
    nodes = plan_launch(command)
    assert nodes.keys() == {"player", "detector", "surveyor"}
    assert nodes["player"].parameters["source"] == "udp://127.0.0.1:5602"
    assert nodes["detector"].parameters["max_rate"] == 15
    assert permissions["HostConfig"]["Binds"] == ["/usr/blueos/extensions/uw-debris:/data"]


def test_the_service_has_valid_launch_arguments():
    command = re.search("^ExecStart=(.*)", (ROOT / "deploy/uw-debris.service").read_text(), re.MULTILINE)[1]
    variables = dict(word.split("=", 1) for word in shlex.split((ROOT / "deploy/uw-debris.default").read_text(), True))
    nodes = plan_launch(command.replace("$LAUNCH_ARGUMENTS", variables["LAUNCH_ARGUMENTS"]).split())
    assert nodes.keys() == {"detector", "surveyor"}
    assert nodes["detector"].remappings == {"image_raw": "/camera/image_raw"}


def test_the_wrapper_overlays_the_environment_on_ros(tmp_path):
    setup_file = tmp_path / "setup.bash"
    setup_file.write_text("export AMENT_PREFIX_PATH=/ros PYTHONPATH=/ros/python")
    environment = {"PATH": os.defpath, "ROS_SETUP_FILE": setup_file, "UW_DEBRIS_PREFIX": sys.prefix}
    command = [ROOT / "deploy/uw-debris-env", "printenv", "AMENT_PREFIX_PATH", "PYTHONPATH", "PATH"]
    assert subprocess.check_output(command, env=environment, text=True).splitlines() == [
        f"{sys.prefix}:/ros",
        f"{sysconfig.get_path('purelib')}:/ros/python",
        f"{sys.prefix}/bin:{os.defpath}",
    ]
