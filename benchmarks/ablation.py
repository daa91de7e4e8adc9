"""Tests the two papers' claims: trains each variant from scratch, and scores it against its baseline."""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.baselines import BASELINES, evaluate_baseline
from benchmarks.timing import time_interleaved
from uw_debris_perception.core.architectures import STOCK_ARCHITECTURES, UWAD_NETS
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.datasets.dataset import Dataset
from uw_debris_perception.datasets.discovery import load_dataset
from uw_debris_perception.evaluation.evaluator import evaluate_model
from uw_debris_perception.evaluation.metrics import MEAN, MetricTable
from uw_debris_perception.io.images import read_image
from uw_debris_perception.perception.pipeline import Pipeline
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.training.config import TrainingConfig
from uw_debris_perception.training.run_directory import is_finished


class Variant(NamedTuple):
    """The value of `--architecture` with further options of `uw-debris train`, and the variant to compare with."""

    options: str
    reference: str | None


class Result(NamedTuple):
    """The metrics on the test splits, and the time per image in milliseconds with the runtime that it was taken on."""

    metrics: MetricTable
    milliseconds: float
    runtime: str


CLAIMED_VARIANTS = {
    "yolov8s": Variant("yolov8s", None),
    "uwad-net": Variant("uwad-net", "yolov8s"),
    "yolov13n": Variant("yolov13n", None),
    "yolov13n+focal": Variant("yolov13n --focal", "yolov13n"),
    "yolov13n+focal+ifem": Variant("yolov13n --focal --part both", "yolov13n+focal"),
}
ALL_VARIANTS = (
    CLAIMED_VARIANTS
    | {"yolov13n+ifem": Variant("yolov13n --part both", "yolov13n")}
    | {name: Variant(name, "yolov8s") for name in (*UWAD_NETS, *STOCK_ARCHITECTURES) if name not in CLAIMED_VARIANTS}
    | {name: Variant("", "yolov8s") for name in BASELINES}
)


def train_variant(name: str, options: argparse.Namespace) -> None:
    """Run `uw-debris train`, unless the variant's model is finished."""
    if not is_finished(options.out / name):
        command = [
            sys.executable,
            "-m",
            "uw_debris_perception.cli",
            "train",
            *options.sets,
            "--out",
            options.out / name,
        ]
        settings = f"--images {options.images} --size {options.size} --rate 0.002 --architecture"
        subprocess.run([*command, *settings.split(), *ALL_VARIANTS[name].options.split()], check=True)


def measure_variant(name: str, options: argparse.Namespace, test_datasets: list[Dataset]) -> Result:
    """Score a trained variant. One of `BASELINES` is trained first, and is not saved."""
    directory = options.out / name
    if name in BASELINES:
        baseline = BASELINES[name]()
        datasets = [load_dataset(path, "train", ClassTable()) for path in options.sets]
        baseline.train(datasets, TrainingConfig(images=options.images, size=options.size, batch=8), directory)
        return Result(*evaluate_baseline(baseline, test_datasets), "torch float32")
    pipeline = Pipeline(DetectorSettings(model=str(directory)), "ifem" in name)
    frame = Frame(read_image(test_datasets[0].images[0].path))
    milliseconds = time_interleaved({name: partial(pipeline.detect, frame)}, 20)[name]
    return Result(
        evaluate_model(directory, test_datasets, "ifem" in name), milliseconds, pipeline.detector.runtime.name
    )


def format_metrics(metrics: MetricTable) -> list[str]:
    """Return the table cells of mAP50 and mAP50-95."""
    return [str(metrics.classes[MEAN][name]) for name in ("ap50", "ap50_95")]


def main() -> None:
    """Print a Markdown table with one row for each variant."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path, help="datasets, whose train splits are trained on")
    parser.add_argument("--scored", nargs="+", type=Path, help="the datasets whose test splits are scored, if not all")
    parser.add_argument("--out", type=Path, required=True, help="holds the models; the same command resumes")
    parser.add_argument("--images", type=int, default=40_000)
    parser.add_argument("--size", type=int, default=320)
    parser.add_argument("--jobs", type=int, default=1, help="the number of variants to train concurrently")
    parser.add_argument("--full", action="store_true", help="every variant and baseline of both papers")
    parser.add_argument("--variants", nargs="+", choices=ALL_VARIANTS, help="only these")
    options = parser.parse_args()
    names = options.variants or list(ALL_VARIANTS if options.full else CLAIMED_VARIANTS)
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(partial(train_variant, options=options), [name for name in names if name not in BASELINES]))

    test_datasets = [load_dataset(path, "test", ClassTable()) for path in options.scored or options.sets]
    results = {name: measure_variant(name, options, test_datasets) for name in names}
    print(
        "| Variant | mAP50 | mAP50-95 | Time per image | Against | Gain in mAP50 | Gain in mAP50-95 |\n"
        + "|---" * 7
        + "|"
    )
    for name, result in results.items():
        cells = [name, *format_metrics(result.metrics), f"{result.milliseconds:.1f} ms, {result.runtime}"]
        reference = ALL_VARIANTS[name].reference
        if reference in results:
            cells += [reference, *format_metrics(result.metrics - results[reference].metrics)]
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
