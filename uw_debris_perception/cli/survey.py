"""`uw-debris survey`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uw_debris_perception.cli.options import Enhance, Jobs, Overwrite, Scheduler, Topic
from uw_debris_perception.cli.terminal import print_status
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.io.selection import Selection
from uw_debris_perception.navigation.topics import NavigationTopics
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.survey.settings import SurveySettings

if TYPE_CHECKING:
    from uw_debris_perception.reporting.outputs import ReportOptions


def run_survey(
    inputs: Annotated[list[Path], typer.Argument(help="Bags, videos or image directories, or earlier surveys.")],
    settings: DetectorSettings,
    survey_settings: SurveySettings,
    topics: NavigationTopics,
    selection: Selection,
    out: Annotated[
        Path | None, typer.Option(help="The output directory. For one earlier survey, it defaults to that.")
    ] = None,
    navigation: Annotated[Path | None, typer.Option(help="The vehicle's navigation: CSV, GPX, .tlog or .ass.")] = None,
    video_start: Annotated[
        str | None, typer.Option(help="The time of a video's first frame, by that log's clock.")
    ] = None,
    depth_topic: Annotated[str | None, typer.Option(help="A bag's registered depth images, if it has several.")] = None,
    merge_dives: Annotated[
        bool | None, typer.Option(help="List an item once, however many georeferenced dives saw it.")
    ] = None,
    export: Annotated[str, typer.Option(help="Further formats, with commas between: gpx, kml, gpkg, coco.")] = "",
    coco: Annotated[
        bool, typer.Option("--coco", help="Also write the best frames as a model-labelled COCO set.")
    ] = False,
    enhance: Enhance = False,
    topic: Topic = None,
    overwrite: Overwrite = False,
    jobs: Jobs = 0,
    scheduler: Scheduler = None,
) -> None:
    """List each item once, with its position and image, in items.csv, items.geojson and report.html."""
    from uw_debris_perception.reporting.outputs import ReportOptions, check_outputs
    from uw_debris_perception.survey.repository import find_dives
    from uw_debris_perception.survey.repository.dive_index import read_dive_index

    is_survey = [bool(find_dives(path)) for path in inputs]
    if any(is_survey) and not all(is_survey):
        raise InputError(
            f"{inputs[is_survey.index(True)]} is a survey and {inputs[is_survey.index(False)]} is not: "
            "survey the recordings first, then name both output directories"
        )
    if out is None and is_survey != [True]:
        raise InputError("name an output directory with --out")
    output_directory = out or inputs[0]
    if merge_dives is None:
        merge_dives = read_dive_index(inputs[0] if is_survey == [True] else output_directory).merge_dives
    options = ReportOptions(tuple(export.lower().replace(",", " ").split()), merge_dives, coco)
    check_outputs(output_directory, overwrite)
    write_report = partial(_write_report, output_directory, options)
    if all(is_survey):
        write_report(find_dives(*inputs))
        return

    from uw_debris_perception.batch.survey import SurveyJob
    from uw_debris_perception.batch.survey_input import SurveyInput
    from uw_debris_perception.cli.batch import find_sources, run_batch
    from uw_debris_perception.io.bags.bag import Bag
    from uw_debris_perception.io.recording import ReadOptions
    from uw_debris_perception.navigation.logs import read_log

    sources = find_sources(inputs, output_directory)
    if (video_start or navigation) and len(sources) > 1 and any(each.recording_type is not Bag for each in sources):
        raise InputError("each video has a start of its own, so with --navigation, survey them one at a time")
    for note in read_log(navigation).notes if navigation else ():
        print_status(note)
    survey_input = SurveyInput(topics, depth_topic, navigation, _parse_video_start(video_start))
    job = SurveyJob(settings, enhance, ReadOptions(topic, selection), survey_settings, survey_input)
    run_batch(job, sources, output_directory, (), write_report, overwrite=overwrite, jobs=jobs, scheduler=scheduler)


def _parse_video_start(text: str | None) -> int | None:
    from uw_debris_perception.navigation.times import parse_time

    try:
        return parse_time(text) if text else None
    except ValueError as error:
        raise InputError(f"--video-start {text!r} {error}") from error


def _write_report(output_directory: Path, options: "ReportOptions", dives: dict[str, Path]) -> None:
    from uw_debris_perception.reporting.outputs import write_outputs

    for message in write_outputs(dives, output_directory, options).messages:
        print_status(message)
