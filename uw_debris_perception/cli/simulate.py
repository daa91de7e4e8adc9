"""`uw-debris simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from uw_debris_perception.cli.terminal import print_status
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import create_directory_atomically
from uw_debris_perception.simulation.settings import DiveSettings


def run_simulate(
    out: Annotated[Path, typer.Option(help="The directory to create.")],
    settings: DiveSettings,
    label_set: Annotated[
        int | None, typer.Option(min=1, metavar="IMAGES", help="Write a YOLO training set instead, from many dives.")
    ] = None,
) -> None:
    """Write a simulated dive as a bag, with navigation and the true boxes and items."""
    from uw_debris_perception.simulation.dive import Dive
    from uw_debris_perception.simulation.recorder import write_bag, write_dataset

    if out.exists():
        raise InputError(f"{out} exists already: choose another --out")
    with create_directory_atomically(out) as directory:
        if label_set:
            write_dataset(settings, label_set, directory)
        else:
            write_bag(Dive(settings), directory)
    print_status(f"Wrote the simulated {'training set' if label_set else 'dive'} to {out}")
