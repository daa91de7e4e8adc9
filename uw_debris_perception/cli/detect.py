"""`uw-debris detect`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from uw_debris_perception.cli.options import Enhance, Jobs, Overwrite, Scheduler, Topic
from uw_debris_perception.cli.terminal import print_status
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import write_atomically
from uw_debris_perception.io.selection import Selection
from uw_debris_perception.perception.settings import DetectorSettings


def run_detect(
    inputs: Annotated[list[Path], typer.Argument(help="ROS 1 or ROS 2 bags, videos, images, or directories of them.")],
    out: Annotated[Path, typer.Option(help="The output directory.")],
    settings: DetectorSettings,
    selection: Selection,
    video: Annotated[bool, typer.Option("--video", help="Also write an annotated video of each input.")] = False,
    bag: Annotated[bool, typer.Option("--bag", help="Also write a ROS 2 bag of each input's detections.")] = False,
    export: Annotated[str, typer.Option(help="Also write model-labelled frames as coco, yolo or coco,yolo.")] = "",
    every: Annotated[
        float | None, typer.Option(min=0.001, help="Seconds between exported frames. Default: 1, or every photo.")
    ] = None,
    enhance: Enhance = False,
    topic: Topic = None,
    overwrite: Overwrite = False,
    jobs: Jobs = 0,
    scheduler: Scheduler = None,
) -> None:
    """Write the detections in every frame to detections.jsonl."""
    from uw_debris_perception.batch.detect import (
        BAG_DIRECTORY,
        DATASET_DIRECTORY,
        DETECTIONS_FILE,
        VIDEO_FILE,
        DetectJob,
    )
    from uw_debris_perception.cli.batch import find_sources, run_batch
    from uw_debris_perception.datasets.writers import validate_formats
    from uw_debris_perception.io.recording import ReadOptions

    def write_outputs(directories: dict[str, Path]) -> None:
        with write_atomically(out / DETECTIONS_FILE) as path, path.open("wb") as combined_file:
            for directory in directories.values():
                with (directory / DETECTIONS_FILE).open("rb") as file:
                    shutil.copyfileobj(file, combined_file)
        names = VIDEO_FILE, BAG_DIRECTORY, DATASET_DIRECTORY
        optional_paths = [directory / name for directory in directories.values() for name in names]
        for written_path in filter(Path.exists, [out / DETECTIONS_FILE, *optional_paths]):
            print_status(f"Wrote {written_path}")

    export_formats = tuple(sorted(set(export.lower().replace(",", " ").split())))
    validate_formats(export_formats)
    if every is not None and not export_formats:
        raise InputError("--every applies to --export. To process fewer frames, use --max-rate")
    job = DetectJob(settings, enhance, ReadOptions(topic, selection), video, bag, export_formats, every)
    sources = find_sources(inputs, out)
    run_batch(job, sources, out, [DETECTIONS_FILE], write_outputs, overwrite=overwrite, jobs=jobs, scheduler=scheduler)
