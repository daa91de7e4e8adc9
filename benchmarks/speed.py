"""Measures the speed through ROS and offline, interleaved with the baselines. Run it on an idle machine."""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import harness, offline, peers, training
from benchmarks.live import LiveBenchmark
from uw_debris_perception.runtimes.model import Model

SECTIONS = ("baselines", "enhancer", "graph", "offline", "growth", "training")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="real footage, which is scaled to each camera size")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--input-size", type=int, default=Model.open().input_size)
    parser.add_argument("--seconds", type=float, default=3, help="the duration of each graph's part of a round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--frames", type=int, default=300, help="the length of the offline inputs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        model_files = peers.write_model_files(directory)
        # The baselines get ultralytics' defaults, but not its network access or the user's own settings.
        os.environ["YOLO_CONFIG_DIR"] = name
        os.environ.pop("OMP_NUM_THREADS", None)
        harness.initialize_ros(directory)
        live = LiveBenchmark(options.clip, options.seconds, options.rounds)
        if "baselines" in options.only:
            live.compare_with_baselines(model_files, options.input_size)
        if "enhancer" in options.only:
            live.measure_enhancer()
        if "graph" in options.only:
            live.measure_full_graph()
        if "offline" in options.only:
            inputs = offline.write_inputs(options.clip, options.frames, directory)
            offline.compare_with_yolo(inputs, model_files["A"], options.input_size, options.frames, options.rounds)
        if "growth" in options.only:
            offline.measure_scaling(directory)
        if "training" in options.only:
            training.compare_with_ultralytics(directory)


if __name__ == "__main__":
    main()
