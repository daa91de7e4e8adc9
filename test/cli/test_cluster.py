import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from support.results import read_detections


def test_a_cluster_loses_no_dive_when_a_worker_is_killed(dive_bag, tmp_path):
    distributed = pytest.importorskip("distributed")
    inputs = [tmp_path / f"dive{index}.mcap" for index in range(2)]
    for path in inputs:
        path.write_bytes((dive_bag / "dive.mcap").read_bytes())
    with ExitStack() as stack:

        def start_module(*arguments):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-m", *arguments]))
            stack.callback(process.kill)
            return process

        cluster = stack.enter_context(distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None))
        address = cluster.scheduler_address
        worker_options = "--nthreads=1 --no-nanny --no-dashboard --host=127.0.0.1 --dashboard-address=127.0.0.1:0"
        worker_command = "dask", "worker", address, *worker_options.split()
        first_worker = start_module(*worker_command)
        options = "--out", tmp_path / "out", "--scheduler", address
        command = start_module("uw_debris_perception.cli", "detect", *inputs, *options)
        deadline = time.monotonic() + 120
        while not list((tmp_path / "out").glob("per_input/.unfinished-*")):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        first_worker.kill()
        start_module(*worker_command)
        assert command.wait(180) == 0
    expected_sources = [str(path) for path in inputs for _ in range(64)]
    assert [line["source"] for line in read_detections(tmp_path / "out")] == expected_sources
