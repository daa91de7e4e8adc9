"""`uw-debris train`."""

import math
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer

from uw_debris_perception.cli.options import Classes, Topic
from uw_debris_perception.core.architectures import ARCHITECTURES
from uw_debris_perception.core.requirements import require_pip
from uw_debris_perception.training.config import TrainingConfig


def run_train(
    context: typer.Context,
    inputs: Annotated[
        list[Path],
        typer.Argument(
            help="YOLO or COCO datasets, whose test split is never read; reviewed surveys; and unlabeled videos, bags "
            "or image directories."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The model directory to create. An unfinished run in it resumes.")],
    config: TrainingConfig,
    model: Annotated[
        str, typer.Option(help="The model or Ultralytics .pt file to start from. Empty means the default model.")
    ] = "",
    architecture: Annotated[
        str, typer.Option(help=f"Start from scratch, or from the .pt file, with one of: {', '.join(ARCHITECTURES)}.")
    ] = "",
    minutes: Annotated[
        float | None, typer.Option(min=0, help="Stop after this long with a usable model. The same command resumes.")
    ] = None,
    folds: Annotated[int | None, typer.Option(min=2, help="Cross-validate over this many splits by video.")] = None,
    devices: Annotated[int | None, typer.Option(min=1, help="The number of GPUs to use, if not all.")] = None,
    classes: Classes = None,
    sets: Annotated[Path | None, typer.Option(help="A YAML file of class masks and sampling weights.")] = None,
    topic: Topic = None,
) -> None:
    """Fine-tune a model, or train a new one, and export it for the nodes.

    Fine-tuning on a few hundred images or fewer has its own defaults for some options, which it prints.
    """
    require_pip("[train]")
    from uw_debris_perception.cli.training_run import TrainingRun
    from uw_debris_perception.datasets.class_table import ClassTable
    from uw_debris_perception.datasets.options import DatasetOptions
    from uw_debris_perception.training.distributed import join_process_group, launch_processes, select_world_size
    from uw_debris_perception.training.initialization import WeightSource
    from uw_debris_perception.training.inputs import InputLoader

    source = WeightSource(model, architecture)
    if (world_size := select_world_size(devices, config.batch)) > 1:
        raise typer.Exit(launch_processes("uw_debris_perception.cli", sys.argv[1:], world_size))
    with join_process_group(), tempfile.TemporaryDirectory() as temporary_directory:
        loader = InputLoader(Path(temporary_directory), ClassTable(classes), DatasetOptions(sets), topic)
        deadline = math.inf if minutes is None else time.monotonic() + 60 * minutes
        run = TrainingRun(inputs, loader, _keep_explicit_options(config, context), source, deadline)
        if folds:
            run.cross_validate(folds, out)
        else:
            run.train_model(out)


def _keep_explicit_options(config: TrainingConfig, context: typer.Context) -> TrainingConfig:
    """Return an equal config in which only the options on the command line count as set."""
    sources = {name: context.get_parameter_source(name) for name in TrainingConfig.model_fields}
    explicit_names = {name for name, source in sources.items() if source and source.name != "DEFAULT"}
    return TrainingConfig(**config.model_dump(include=explicit_names))
