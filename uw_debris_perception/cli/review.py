"""`uw-debris review`."""

import gc
import signal
import threading
import webbrowser
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from uw_debris_perception.cli.terminal import print_status

if TYPE_CHECKING:
    from uw_debris_perception.survey.repository import SurveyRepository


class Listing(StrEnum):
    """What `--list` prints."""

    ITEMS = "items"
    FRAMES = "frames"


def _declare(metavar: str, help_text: str) -> Any:
    return typer.Option(metavar=metavar, help=help_text, show_default=False)


def run_review(
    directory: Annotated[Path, typer.Argument(help="The output directory of `survey`, or a live survey's directory.")],
    accept: Annotated[list[str] | None, _declare("IDS", "Accept items, such as 1,4 or DIVE:1,DIVE:4.")] = None,
    reject: Annotated[
        list[str] | None, _declare("IDS[=CLASS]", "Reject items as life, vehicle or, by default, background.")
    ] = None,
    collect: Annotated[list[str] | None, _declare("IDS", "Mark items as collected.")] = None,
    reset: Annotated[list[str] | None, _declare("IDS", "Mark items as unreviewed.")] = None,
    label: Annotated[list[str] | None, _declare("IDS=LABEL", "Set biodegradable or non_biodegradable.")] = None,
    category: Annotated[list[str] | None, _declare("IDS=NAME", "Set a category, such as bottle.")] = None,
    note: Annotated[list[str] | None, _declare("IDS=TEXT", "Set a note.")] = None,
    merge: Annotated[list[str] | None, _declare("IDS", "Merge duplicates into one item.")] = None,
    split: Annotated[list[str] | None, _declare("IDS", "Split merged items.")] = None,
    add_box: Annotated[
        list[str] | None, _declare("FRAME=BOX[,LABEL]", "Add a missed item. BOX is LEFT,TOP,RIGHT,BOTTOM in pixels.")
    ] = None,
    set_box: Annotated[list[str] | None, _declare("FRAME/INDEX=BOX", "Adjust a box.")] = None,
    decide_box: Annotated[
        list[str] | None, _declare("FRAME/INDEX=CLASS", "Accept a box with a label, or reject it as another class.")
    ] = None,
    delete_box: Annotated[list[str] | None, _declare("FRAME/INDEX", "Delete a box from its frame.")] = None,
    complete_frame: Annotated[
        list[str] | None, _declare("FRAMES", "Mark frames in which all litter has a box.")
    ] = None,
    undo: Annotated[
        bool, typer.Option("--undo", help="Undo the last action of the page, or the last command.")
    ] = False,
    listing: Annotated[Listing | None, typer.Option("--list", help="Print the items or frames as JSON lines.")] = None,
    export: Annotated[list[str] | None, _declare("FORMATS", "Also write these formats, such as gpx,kml,gpkg.")] = None,
    export_dataset: Annotated[
        Path | None, _declare("DIRECTORY", "Write the reviewed frames as a COCO dataset.")
    ] = None,
    categories: Annotated[Path | None, _declare("FILE", "Your own categories, one on each line.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The page's port. 0 takes any free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in the default browser.")] = True,
) -> None:
    """Correct a survey on a local web page or, with options, from a script."""
    from uw_debris_perception.reporting.outputs import ReportOptions, update_outputs
    from uw_debris_perception.review.categories import read_categories
    from uw_debris_perception.review.script import ReviewScript
    from uw_debris_perception.survey.decisions import Status
    from uw_debris_perception.survey.repository import SurveyRepository

    formats = ReportOptions(tuple(name.strip().lower() for text in export or () for name in text.split(","))).exports
    # Loading creates many objects and no garbage. Later collections skip them too, so that they delay no request.
    gc.disable()
    try:
        repository = SurveyRepository(directory)
    finally:
        gc.freeze()
        gc.enable()
    category_names = read_categories(repository.directory, categories)
    script = ReviewScript(repository, category_names)
    steps: list[tuple[Callable[[str], None], list[str] | None]] = [
        (script.add_box, add_box),
        (script.set_box, set_box),
        (script.decide_box, decide_box),
        (script.delete_box, delete_box),
        (script.complete_frames, complete_frame),
        (script.split_items, split),
        (script.merge_items, merge),
        (partial(script.set_status, Status.UNREVIEWED), reset),
        (partial(script.set_status, Status.ACCEPTED), accept),
        (partial(script.set_status, Status.COLLECTED), collect),
        (script.reject_items, reject),
        (script.set_label, label),
        (script.set_category, category),
        (script.set_note, note),
    ]
    if undo:
        repository.undo()
    with repository.group_actions():
        for apply_argument, arguments in steps:
            for argument in arguments or ():
                apply_argument(argument)
    is_changed = bool(undo or formats or any(arguments for _, arguments in steps))
    is_interactive = not (is_changed or listing or export_dataset)
    if is_interactive:
        _serve_page(repository, category_names, port, browser)
    if is_changed or is_interactive:
        for message in update_outputs(repository.directory, formats).messages:
            print_status(message)
    if export_dataset:
        _export_dataset(repository.directory, export_dataset)
    if listing:
        _print_listing(repository, listing)


def _serve_page(repository: "SurveyRepository", categories: Sequence[str], port: int, open_browser: bool) -> None:
    from uw_debris_perception.review.server import serve_review

    with serve_review(repository, categories, port) as url, suppress(KeyboardInterrupt):
        for signal_number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            signal.signal(signal_number, signal.default_int_handler)
        print_status(f"Review at {url} and press Ctrl+C when you are done. Each decision is saved at once.")
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        threading.Event().wait()


def _export_dataset(survey_directory: Path, dataset_directory: Path) -> None:
    from uw_debris_perception.review.dataset_export import export_dataset

    summary = export_dataset(survey_directory, dataset_directory)
    print_status(
        f"Wrote {summary.frame_count} frame(s) to {dataset_directory}, with {summary.litter_count} box(es) of litter "
        f"and {summary.negative_count} negative(s)."
    )
    if partial_count := summary.frame_count - summary.complete_frame_count:
        print_status(f"{partial_count} of them are not marked as complete, so they show only the decided items.")


def _print_listing(repository: "SurveyRepository", listing: Listing) -> None:
    from uw_debris_perception.review.listing import format_frame_lines, format_item_lines

    for line in (format_item_lines if listing == Listing.ITEMS else format_frame_lines)(repository):
        print(line)
