"""An output directory that records what it holds, so that a rerun does only what is missing and destroys nothing."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from uw_debris_perception.batch.job import Job
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import TEMPORARY_PREFIX, acquire_write_lock, write_atomically
from uw_debris_perception.io.discovery import Source
from uw_debris_perception.runtimes.loading import list_model_files
from uw_debris_perception.survey.decisions import archive_reviewed_dive

_RESULTS_DIRECTORY = "per_input"
_MANIFEST_FILE = ".run.json"
_STAGING_DIRECTORY = f"{TEMPORARY_PREFIX}overwrite"
_BEING_WRITTEN = "being written"


class _Manifest(BaseModel):
    """The fingerprints of the job, of each input by name, and of each combined output by name."""

    job: str = ""
    inputs: dict[str, str] = {}
    outputs: dict[str, str] = {}


class ResultCache:
    """The per-input results under an output directory.

    Args:
        output_directory: The command's `--out`.
        output_names: The files in it that combine all inputs' results.
        job: The work on each source.
        sources: The recordings.
        overwrite: Whether to replace earlier results. They stay until at least one new result exists.

    Raises:
        InputError: An input lies among the results.
    """

    def __init__(
        self, output_directory: Path, output_names: Sequence[str], job: Job, sources: Sequence[Source], overwrite: bool
    ) -> None:
        self._output_directory = output_directory
        self._output_names = output_names
        self._overwrite = overwrite
        self._results_directory = output_directory / _RESULTS_DIRECTORY
        self._manifest_path = self._results_directory / _MANIFEST_FILE
        self._work_directory = self._results_directory / _STAGING_DIRECTORY if overwrite else self._results_directory
        result_paths = [(output_directory / name).resolve() for name in (_RESULTS_DIRECTORY, *output_names)]
        for path in (source.path.resolve() for source in sources):
            if any(map(path.is_relative_to, result_paths)):
                raise InputError(f"the input {path} is among the results in {output_directory}: choose another --out")
        description = to_jsonable_python(job)
        del description["settings"]["threads"]
        files = list_model_files(job.settings.model) + job.list_dependencies()
        self._manifest = _Manifest(
            job=json.dumps([type(job).__name__, description, _compute_fingerprint(files)]),
            inputs={source.name: _compute_fingerprint(source.files) for source in sources},
        )

    def get_work_directory(self, source: Source) -> Path:
        """Return the directory for a job to create. It exists if the source's results are up to date."""
        return self._work_directory / source.name

    def get_result_directory(self, source: Source) -> Path:
        """Return where the source's results are after `commit_results`."""
        return self._results_directory / source.name

    @contextmanager
    def lock_directory(self) -> Iterator[None]:
        """Lock the directory, and remove what a killed run left.

        Raises:
            InputError: It holds other results and `overwrite` is false, or another process is writing to it.
        """
        directory = self._results_directory
        if not self._manifest_path.exists() and any(directory.glob("[!.]*")):
            raise InputError(f"{directory} was not made by uw-debris: choose another --out")
        directory.mkdir(parents=True, exist_ok=True)
        with acquire_write_lock(directory):
            has_manifest = self._manifest_path.exists()
            previous = _Manifest.model_validate_json(self._manifest_path.read_bytes()) if has_manifest else _Manifest()
            if not self._overwrite and (conflict := self._find_conflict(previous)):
                raise InputError(
                    f"{self._output_directory} holds {conflict}: choose another --out, or give --overwrite"
                )
            self._remove_temporary_directories()
            if not self._overwrite:
                self._manifest.outputs = previous.outputs
                self._save_manifest()
            try:
                yield
            finally:
                self._remove_temporary_directories()

    def commit_results(self) -> list[Path]:
        """With `overwrite`, replace the earlier results by the new ones, if there are any.

        Returns:
            The new locations of earlier results that were kept because they have review decisions.
        """
        if not (self._overwrite and (new_directories := list(self._work_directory.glob("[!.]*")))):
            return []
        archived_directories = []
        for directory in self._results_directory.glob("[!.]*/"):
            if archived := archive_reviewed_dive(directory, self._output_directory):
                archived_directories.append(archived)
            else:  # A rename cannot be interrupted halfway, unlike a recursive deletion.
                directory.rename(directory.with_name(f"{TEMPORARY_PREFIX}old-{directory.name}"))
        self._manifest.outputs = dict.fromkeys(self._output_names, _BEING_WRITTEN)
        self._save_manifest()
        for directory in new_directories:
            directory.rename(self._results_directory / directory.name)
        return archived_directories

    @contextmanager
    def record_outputs(self) -> Iterator[None]:
        """Write the combined outputs in this block. If it is interrupted, a rerun does not take them for edited."""
        self._manifest.outputs = dict.fromkeys(self._output_names, _BEING_WRITTEN)
        self._save_manifest()
        yield
        self._manifest.outputs = {
            name: _compute_fingerprint([self._output_directory / name]) for name in self._output_names
        }
        self._save_manifest()

    def _find_conflict(self, previous: _Manifest) -> str | None:
        finished_names = [path.name for path in self._results_directory.glob("[!.]*")]
        if finished_names and previous.job != self._manifest.job:
            return "results from other settings or another model"
        if any(previous.inputs.get(name, "") != self._manifest.inputs.get(name) for name in finished_names):
            return "results of other inputs"
        for name in self._output_names:
            path = self._output_directory / name
            if path.exists() and previous.outputs.get(name) not in (_BEING_WRITTEN, _compute_fingerprint([path])):
                return f"a {name} that was edited, or is not from this run"
        return None

    def _remove_temporary_directories(self) -> None:
        for directory in self._results_directory.glob(f"{TEMPORARY_PREFIX}*/"):
            shutil.rmtree(directory)

    def _save_manifest(self) -> None:
        with write_atomically(self._manifest_path) as path:
            path.write_text(self._manifest.model_dump_json(), "utf-8")


def _compute_fingerprint(paths: Sequence[Path]) -> str:
    """Return a hash that changes when one of the files does."""
    states = [(path.name, (status := path.stat()).st_size, status.st_mtime_ns) for path in paths if path.is_file()]
    return hashlib.sha256(repr(states).encode()).hexdigest()
