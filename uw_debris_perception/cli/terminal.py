"""Progress and messages. They go to standard error, which leaves standard output to results."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from uw_debris_perception.core.errors import InputError

# The exit status when there are results, but part of an input was damaged.
EXIT_DAMAGED_INPUT = 3


def print_status(text: str) -> None:
    """Print a line to standard error."""
    print(text, file=sys.stderr)


def print_model_location(directory: Path) -> None:
    """Print where a new model is, and how to score it."""
    print_status(f"The model is in {directory}. Score it with: uw-debris evaluate SET --model DIRECTORY")


def create_progress_bar() -> Progress:
    """Return a progress bar that is shown only on a terminal."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    return Progress(*columns, console=console, transient=True, refresh_per_second=4, disable=not console.is_terminal)


def track_progress[T](description: str, steps: Iterable[T], total: int | None) -> Iterator[T]:
    """Yield `steps` while showing a progress bar."""
    with create_progress_bar() as bar:
        task = bar.add_task(description, total=total)
        for step in steps:
            yield step
            bar.advance(task)


def refuse_existing(paths: Iterable[Path], overwrite: bool) -> None:
    """Raise `InputError` if one of `paths` exists and `overwrite` is false."""
    for path in paths:
        if path.exists() and not overwrite:
            raise InputError(f"{path} already exists: choose another --out, or give --overwrite")
