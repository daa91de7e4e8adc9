"""The work on one recording."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel

from uw_debris_perception.core.errors import InputError, format_error
from uw_debris_perception.core.file_utils import create_directory_atomically
from uw_debris_perception.core.memory import configure_allocator
from uw_debris_perception.io.discovery import Source
from uw_debris_perception.io.recording import ReadOptions, Recording
from uw_debris_perception.io.selection import Selection
from uw_debris_perception.perception.pipeline import OFFLINE_REQUEST_COUNT, Pipeline
from uw_debris_perception.perception.settings import DetectorSettings

# Wraps an iterable with one element for each frame, given the expected count, to show progress.
type ProgressWrapper = Callable[[Iterable[None], int | None], Iterable[None]]

_SUMMARY_FILE = "summary.json"


class JobSummary(BaseModel):
    """The content of a result directory's `summary.json`."""

    frames: int
    losses: list[str]
    runtime: str
    warning: str


def read_job_summary(directory: Path) -> JobSummary:
    """Read the summary of a finished job."""
    return JobSummary.model_validate_json((directory / _SUMMARY_FILE).read_bytes())


@dataclass(frozen=True)
class Job(ABC):
    """What to do with each recording. It is sent to other processes, so it holds only settings."""

    settings: DetectorSettings
    enhance: bool
    read_options: ReadOptions

    def run(
        self, source: Source, directory: Path, show_progress: ProgressWrapper = lambda steps, _: steps
    ) -> str | None:
        """Create `directory` with the source's results. On failure, create nothing and return the error message."""
        try:
            if not directory.exists():  # A cluster repeats a job whose worker died before it could respond.
                with create_directory_atomically(directory) as temporary_directory:
                    temporary_directory.mkdir()
                    self._write_results(temporary_directory, source, show_progress)
        except Exception as error:  # One input's failure must not lose the others' results.
            message = format_error(error)
            return message if str(source.path) in message else f"{source.path}: {message}"
        return None

    def list_dependencies(self) -> list[Path]:
        """Return the files that the results depend on, besides the recording and the model."""
        return [Path(self.settings.classes).expanduser()] if self.settings.classes else []

    @property
    def needs_full_size(self) -> bool:
        """Whether the results contain images, so that frames must not be scaled down while decoding."""
        return True

    @abstractmethod
    def _process(self, recording: Recording, pipeline: Pipeline, directory: Path) -> Iterator[None]:
        """Write the results into `directory`, and yield after each frame."""

    def _write_results(self, directory: Path, source: Source, show_progress: ProgressWrapper) -> None:
        configure_allocator(64)
        request_count = 1 if self.settings.threads == 1 else OFFLINE_REQUEST_COUNT
        pipeline = Pipeline(self.settings, self.enhance, request_count=request_count)
        get_decode_size = None if self.needs_full_size else pipeline.compute_decode_size
        recording = source.open(replace(self.read_options, get_decode_size=get_decode_size))
        is_whole = self.read_options.selection == Selection()
        expected_count = recording.expected_frame_count if is_whole else None
        frame_count = sum(1 for _ in show_progress(self._process(recording, pipeline, directory), expected_count))
        if not frame_count:
            problem = "no frame could be read" if is_whole else "no frame lies between --start and --end"
            raise InputError("; ".join([f"{recording.path}: {problem}", *recording.losses]))
        runtime = pipeline.detector.runtime
        summary = JobSummary(frames=frame_count, losses=recording.losses, runtime=runtime.name, warning=runtime.warning)
        (directory / _SUMMARY_FILE).write_text(summary.model_dump_json(), "utf-8")


def prefetch[T](items: Iterator[T]) -> Iterator[T]:
    """Compute each next item, which must not be None, on another thread while the current one is processed."""
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(lambda: next(items, None))
        while (item := future.result()) is not None:
            future = executor.submit(lambda: next(items, None))
            yield item
