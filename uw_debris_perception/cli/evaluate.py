"""`uw-debris evaluate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from uw_debris_perception.cli.options import Enhance, Overwrite, Split, Topic
from uw_debris_perception.cli.terminal import EXIT_DAMAGED_INPUT, print_status, refuse_existing, track_progress
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import write_atomically
from uw_debris_perception.perception.settings import DetectorSettings

if TYPE_CHECKING:
    from uw_debris_perception.evaluation.comparison import ModelComparison
    from uw_debris_perception.evaluation.examples import Examples
    from uw_debris_perception.evaluation.metrics import MetricTable

_OUTPUT_NAMES = ("report.html", "figures.json")


def run_evaluate(
    inputs: Annotated[list[Path], typer.Argument(help="YOLO or COCO datasets, or bags with --labels, to pool.")],
    settings: DetectorSettings,
    split: Annotated[Split, typer.Option(help="Which split of a dataset to score.")] = Split.VAL,
    out: Annotated[Path | None, typer.Option(help="A directory for report.html and figures.json.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the metrics as JSON.")] = False,
    labels: Annotated[str | None, typer.Option(help="A bag's labels: a Detection2DArray topic or a COCO file.")] = None,
    recorded: Annotated[str | None, typer.Option(help="Compare with the detections on this topic of the bag.")] = None,
    against: Annotated[str | None, typer.Option(help="Compare with this other model.")] = None,
    compare_enhance: Annotated[bool, typer.Option("--compare-enhance", help="Compare enhancement off and on.")] = False,
    turbidity: Annotated[
        list[float] | None, typer.Option(min=0, max=4, help="Score under this much simulated water. Can be repeated.")
    ] = None,
    water: Annotated[str, typer.Option(help="ocean, green-pond or brown-pond.")] = "green-pond",
    enhance: Enhance = False,
    topic: Topic = None,
    sets: Annotated[Path | None, typer.Option(help="A YAML file with each dataset's class mask.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure accuracy against labels."""
    from uw_debris_perception.datasets.class_table import ClassTable
    from uw_debris_perception.datasets.discovery import load_dataset
    from uw_debris_perception.datasets.options import DatasetOptions
    from uw_debris_perception.evaluation.comparison import ModelComparison
    from uw_debris_perception.evaluation.evaluator import ModelVariant
    from uw_debris_perception.evaluation.examples import BagExamples, DatasetExamples
    from uw_debris_perception.io.bags.bag import Bag
    from uw_debris_perception.io.discovery import open_recording
    from uw_debris_perception.simulation.water import WATERS

    if water not in WATERS:
        raise InputError(f"--water must be one of {', '.join(WATERS)}")
    if (against is not None) + compare_enhance + bool(recorded) > 1:
        raise InputError("choose one of --against, --compare-enhance and --recorded")
    if recorded and (turbidity or not labels):
        raise InputError("--recorded needs a bag with --labels, and cannot be combined with --turbidity")
    refuse_existing([out / name for name in _OUTPUT_NAMES] if out else [], overwrite)
    table = ClassTable(Path(settings.classes).expanduser() if settings.classes else None)
    sources: list[Examples] = []
    for path in inputs:
        if not any(file.name.lower().endswith(Bag.SUFFIXES) for file in (path, *path.glob("*"))):
            sources.append(DatasetExamples(load_dataset(path, split.value, table, DatasetOptions(sets))))
        elif labels and isinstance(bag := open_recording(path, topic), Bag):
            sources.append(BagExamples(bag, labels, recorded, table))
        else:
            raise InputError(f"{path} is a bag: set --labels to its Detection2DArray topic or a COCO file")

    variants = [ModelVariant.from_settings(settings, enhance and not compare_enhance)]
    if against is not None or compare_enhance:
        other = settings if against is None else settings.replace(model=against)
        variants.append(ModelVariant.from_settings(other, enhance or compare_enhance))
    elif recorded:
        variants.append(ModelVariant(f"recorded {recorded}", variants[0].confidence))
    comparison = ModelComparison(variants, water, turbidity or [0.0])
    if out:
        out.mkdir(parents=True, exist_ok=True)
    for _ in track_progress("Scoring", comparison.score_frames(sources), sum(examples.count for examples in sources)):
        pass

    losses = [loss for examples in sources for loss in examples.losses]
    json_text = json.dumps(comparison.to_json(), indent=2)
    if as_json:
        print(json_text)
    else:
        _print_comparison(comparison)
    if out:
        from uw_debris_perception.evaluation.report import write_report

        write_report(comparison, losses, out / "report.html")
        with write_atomically(out / "figures.json") as path:
            path.write_text(json_text + "\n", encoding="utf-8")
        print_status(f"Wrote {out / 'report.html'}")
    for loss in losses:
        print_status(f"warning: {loss}")
    raise typer.Exit(EXIT_DAMAGED_INPUT if losses else 0)


def _print_comparison(comparison: "ModelComparison") -> None:
    for evaluator in comparison.evaluators:
        best = f" (the best here is {evaluator.best_confidence[0]:g})" if evaluator.best_confidence else ""
        _print_tables(f"{evaluator.title}, at confidence {evaluator.variant.confidence:g}{best}", evaluator.metrics)
    for title, _, tables in comparison.compute_differences():
        _print_tables(f"Difference: {title}", tables)
    if comparison.has_recording:
        print(
            f"Skipped, since the live run published nothing: {comparison.skipped_frame_count} frame(s) "
            f"with {comparison.skipped_object_count} object(s)"
        )


def _print_tables(title: str, tables: dict[str, "MetricTable"]) -> None:
    from uw_debris_perception.evaluation.metrics import METRICS

    console = Console(markup=False, highlight=False, emoji=False, width=None if Console().is_terminal else 160)
    console.print(title, style="bold")
    for dataset_name, metrics in tables.items():
        table = Table(dataset_name, "Objects", *METRICS.values(), box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        table.columns[0].no_wrap = True
        for name, row in metrics.classes.items():
            table.add_row(name, str(metrics.object_counts[name]), *map(str, row.values()))
        console.print(table)
        console.print(f"{metrics.frame_count} frames from {metrics.video_count} video(s) or photo(s)")
        console.print(f"Label accuracy on detected debris: {metrics.label_accuracy}")
        console.print(f"False alarms a frame without debris: {metrics.false_positives_per_frame}\n")
