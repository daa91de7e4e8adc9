import os

# Before anything can start DDS: keep it on this machine, in a domain that no vehicle uses.
os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_PYTHON_CHECK_FIELDS="1")
os.environ["ROS_DOMAIN_ID"] = os.environ.get("UW_DEBRIS_DOMAIN_ID", "87")
for name in (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
):
    os.environ.pop(name, None)

if "PYTEST_XDIST_WORKER" in os.environ:  # torch's threads would spin while waiting for the other worker's core.
    os.environ["OMP_NUM_THREADS"] = "1"

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "nodes":  # They share a DDS domain and /dev/shm.
            item.add_marker(pytest.mark.xdist_group("nodes"))


@pytest.fixture(scope="session")
def shared_data():
    directory = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("needs the datasets, clips and bags in ../shared/data")
    return directory


@pytest.fixture(scope="session")
def dive_bag(tmp_path_factory):
    """Eight seconds of a simulated dive, with navigation and labels."""
    from uw_debris_perception.simulation.dive import Dive
    from uw_debris_perception.simulation.recorder import write_bag
    from uw_debris_perception.simulation.settings import DiveSettings

    directory = tmp_path_factory.mktemp("bags") / "dive"
    write_bag(Dive(DiveSettings(seconds=8, rate=8, width=480)), directory)
    return directory


@pytest.fixture
def uw_debris(capsys, monkeypatch):
    """Run the command in this process, and return its status, output and messages."""
    from uw_debris_perception.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["uw-debris", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        out, err = capsys.readouterr()
        status = exit_info.value.code
        if isinstance(status, str):
            status, err = 1, f"{err}{status}\n"
        return SimpleNamespace(status=status, out=out, err=err)

    return run
