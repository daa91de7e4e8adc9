"""The loss curve in a model directory."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uw_debris_perception.core.file_utils import write_atomically
from uw_debris_perception.reporting.plots import create_axes

LOSS_FILE = "loss.csv"
_SMOOTHED_POINT_COUNT = 60


class LossRow(NamedTuple):
    """The loss per image of one step."""

    images_seen: int
    loss: float


def append_losses(model_directory: Path, rows: Sequence[LossRow]) -> None:
    """Append `rows` to `loss.csv`."""
    with (model_directory / LOSS_FILE).open("a") as file:
        if file.tell() == 0:
            file.write("images,loss\n")
        file.writelines(f"{row.images_seen},{row.loss:.3f}\n" for row in rows)


def plot_losses(model_directory: Path) -> None:
    """Plot `loss.csv` as `loss.png`."""
    rows = np.loadtxt(model_directory / LOSS_FILE, delimiter=",", skiprows=1, ndmin=2)
    smoothed_rows = np.array([chunk.mean(0) for chunk in np.array_split(rows, min(len(rows), _SMOOTHED_POINT_COUNT))])
    axes = create_axes(7, 4)
    axes.plot(*rows.T, color="lightgray")
    axes.plot(*smoothed_rows.T)
    axes.set(xlabel="Images seen", ylabel="Training loss")
    with write_atomically(model_directory / "loss.png") as path:
        axes.figure.savefig(path)  # type: ignore[union-attr]
