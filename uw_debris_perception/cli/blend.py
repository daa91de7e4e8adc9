"""`uw-debris blend`."""

from pathlib import Path
from typing import Annotated

import typer

from uw_debris_perception.cli.options import Classes
from uw_debris_perception.cli.terminal import print_model_location, print_status
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.requirements import require_pip


def run_blend(
    inputs: Annotated[
        list[Path], typer.Argument(help="YOLO or COCO datasets, whose train images calibrate the result.")
    ],
    model: Annotated[Path, typer.Option(help="The fine-tuned model directory.")],
    out: Annotated[Path, typer.Option(help="The model directory to create.")],
    original: Annotated[str, typer.Option(help="The model that it started from. Empty means the default.")] = "",
    share: Annotated[float, typer.Option(min=0, max=1, help="The weight of the original in the mean.")] = 0.5,
    classes: Classes = None,
) -> None:
    """Average a fine-tuned model with the one that it started from."""
    require_pip("[train]")
    from uw_debris_perception.datasets.class_table import ClassTable
    from uw_debris_perception.datasets.discovery import load_dataset
    from uw_debris_perception.runtimes.model import Model

    if out.exists():
        raise InputError(f"{out} exists already")
    tuned_model = Model.open(model)
    original_model = Model.open(original)
    table = ClassTable(classes)
    datasets = [load_dataset(path, "train", table) for path in inputs]

    from uw_debris_perception.training.blending import blend_models

    print_status("Averaging, calibrating and exporting")
    blend_models(tuned_model, original_model, share, datasets, out)
    print_model_location(out)
