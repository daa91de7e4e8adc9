"""Distributes inputs over this machine's cores, or over a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from uw_debris_perception.batch.job import Job
from uw_debris_perception.core.errors import InputError, format_error
from uw_debris_perception.core.requirements import require_pip
from uw_debris_perception.io.discovery import Source


def get_cpu_count() -> int:
    """Return the number of cores that this process may use."""
    return len(os.sched_getaffinity(0))


def run_parallel(
    job: Job, directories: dict[Source, Path], worker_count: int, scheduler: str | None
) -> Iterator[str | None]:
    """Yield each source's error message, or None, as it finishes."""
    # Parallel inputs with one core each are faster than sequential inputs on all cores.
    threads = job.settings.threads or (1 if scheduler else max(1, get_cpu_count() // worker_count))
    job = replace(job, settings=job.settings.replace(threads=threads))
    with _connect_cluster(scheduler) if scheduler else _start_processes(worker_count) as executor:
        futures = {executor.submit(_run_job, Path.cwd(), job, *task): task[0] for task in directories.items()}
        for future in as_completed(futures):
            error = future.exception()
            yield f"{futures[future].path}: {format_error(error)}" if error else future.result()


def _run_job(working_directory: Path, job: Job, source: Source, directory: Path) -> str | None:
    os.chdir(working_directory)  # Paths stay as the user wrote them, which is how the results name them.
    return job.run(source, directory)


@contextmanager
def _start_processes(worker_count: int) -> Iterator[Executor]:
    # OpenVINO's threads don't survive a fork.
    executor = ProcessPoolExecutor(worker_count, multiprocessing.get_context("spawn"), _exit_with_parent)
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)


def _exit_with_parent() -> None:
    """Make a worker exit on Ctrl-C without a traceback, and when its parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    def wait_for_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait_for_parent, daemon=True).start()


@contextmanager
def _connect_cluster(address: str) -> Iterator[Executor]:
    require_pip("[cluster]")
    from distributed import Client

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler responds at {address}") from error
    with client:
        yield client.get_executor(pure=False)
