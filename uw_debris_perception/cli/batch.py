"""Runs a job over a command's inputs, and reports the outcome."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import typer

from uw_debris_perception.batch.job import Job, read_job_summary
from uw_debris_perception.batch.result_cache import ResultCache
from uw_debris_perception.batch.workers import get_cpu_count, run_parallel
from uw_debris_perception.cli.terminal import EXIT_DAMAGED_INPUT, print_status, track_progress
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.io.discovery import Source, discover_sources

_MAX_LISTED_FILES = 5


def find_sources(paths: Sequence[Path], output_directory: Path) -> list[Source]:
    """Return the recordings in `paths`, and print which files are none.

    Raises:
        InputError: A path holds no recording, or contains `output_directory`.
    """
    for path in paths:
        if path.is_dir() and output_directory.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{output_directory} lies inside the input {path}: choose another --out")
    sources, ignored_paths = discover_sources(paths)
    if ignored_paths:
        names = ", ".join(map(str, ignored_paths[:_MAX_LISTED_FILES])) + ", …" * (
            len(ignored_paths) > _MAX_LISTED_FILES
        )
        print_status(f"Ignoring {len(ignored_paths)} path(s) that are no bag, video or image: {names}")
    return sources


def run_batch(
    job: Job,
    sources: Sequence[Source],
    output_directory: Path,
    output_names: Sequence[str],
    write_outputs: Callable[[dict[str, Path]], None],
    *,
    overwrite: bool,
    jobs: int,
    scheduler: str | None,
) -> None:
    """Run `job` on the sources that have no results yet, then exit with the documented status.

    Args:
        job: The work on each source.
        sources: The recordings.
        output_directory: The command's `--out`.
        output_names: The files that `write_outputs` creates in it.
        write_outputs: Combines the result directories, which it gets by source name.
        overwrite: Whether to replace earlier results.
        jobs: The number of sources to process at once. 0 means one for each core.
        scheduler: The address of a Dask scheduler to use instead.
    """
    if len(sources) == 1:
        sources[0].open(job.read_options)  # Reports an error before anything is created.
    cache = ResultCache(output_directory, output_names, job, sources, overwrite)
    with cache.lock_directory():
        directories = {source: cache.get_work_directory(source) for source in sources}
        pending = {source: directory for source, directory in directories.items() if not directory.exists()}
        if kept_count := len(sources) - len(pending):
            print_status(f"Keeping the results of {kept_count} finished input(s). --overwrite recomputes them.")
        errors = _run_pending(job, pending, min(jobs or get_cpu_count(), len(pending)), scheduler)
        finished = {
            source.name: cache.get_result_directory(source) for source in sources if directories[source].exists()
        }
        for directory in cache.commit_results():
            print_status(f"The earlier results of {directory.name} have review decisions, and are kept in {directory}")
        if finished:
            with cache.record_outputs():
                write_outputs(finished)
    losses = [loss for directory in finished.values() for loss in read_job_summary(directory).losses]
    for line in [f"warning: {loss}" for loss in losses] + [f"error: {error}" for error in errors]:
        print_status(line)
    raise typer.Exit(1 if errors else EXIT_DAMAGED_INPUT if losses else 0)


def _run_pending(job: Job, pending: dict[Source, Path], worker_count: int, scheduler: str | None) -> list[str]:
    """Return the error messages."""
    start_time = time.monotonic()
    if pending and (scheduler or worker_count > 1):
        errors = list(track_progress("Inputs", run_parallel(job, pending, worker_count, scheduler), len(pending)))
    else:
        errors = [job.run(source, path, partial(track_progress, source.name)) for source, path in pending.items()]
    if summaries := [read_job_summary(directory) for directory in pending.values() if directory.exists()]:
        frame_count = sum(summary.frames for summary in summaries)
        seconds = time.monotonic() - start_time
        print_status(
            f"{frame_count} frame(s) in {seconds:.1f} s, with {summaries[0].runtime}. {summaries[0].warning}".strip()
        )
    return list(filter(None, errors))
