"""Writes a survey's output files, and tells the ones that it wrote from the ones that somebody has edited."""

import fcntl
import hashlib
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import write_atomically
from uw_debris_perception.reporting.exports import DEFAULT_FORMATS, EXPORTERS
from uw_debris_perception.reporting.item_images import write_item_images
from uw_debris_perception.reporting.tables import SurveyTables
from uw_debris_perception.survey.decisions import Status, archive_path
from uw_debris_perception.survey.repository import SurveyRepository
from uw_debris_perception.survey.repository.dive_index import name_dives, write_dive_index
from uw_debris_perception.survey.repository.records import Change

REPORT_FILE = "report.html"
_MAIN_FILES = ("items.csv", "items.geojson", REPORT_FILE)
_STATE_DIRECTORY = ".report"


@dataclass(frozen=True)
class ReportOptions:
    """What to write beside the default files.

    Attributes:
        exports: Keys of `EXPORTERS`. Formats that an output directory already has are kept up to date as well.
        merge_dives: Whether to list an item once, however many dives saw it.
        coco: Whether to add the `coco` format.

    Raises:
        InputError: A format is unknown.
    """

    exports: tuple[str, ...] = ()
    merge_dives: bool = False
    coco: bool = False

    def __post_init__(self) -> None:
        if unknown_formats := set(self.exports) - set(EXPORTERS):
            raise InputError(f"unknown export format {min(unknown_formats)!r}. Choose from: {', '.join(EXPORTERS)}")


@dataclass(frozen=True)
class ReportSummary:
    """The result of writing the outputs.

    Attributes:
        label_counts: The number of items for each label.
        messages: Lines for the user. The last one has the totals.
        archive_messages: Those of `messages` that name an edited file that was moved.
    """

    label_counts: Counter[str]
    messages: list[str]
    archive_messages: list[str]


class _Manifest(BaseModel):
    """What has been written.

    Attributes:
        formats: The names of each format's files.
        digests: For each file, the digests that it may have unless it was edited.
    """

    formats: dict[str, list[str]] = {}
    digests: dict[str, list[str]] = {}


def check_outputs(directory: Path, overwrite: bool) -> None:
    """Raise `InputError` if a default output exists that was edited or is not from a survey, unless `overwrite`."""
    manifest = _read_manifest(directory)
    for name in _MAIN_FILES:
        if not overwrite and _is_edited(directory / name, manifest):
            raise InputError(
                f"{directory / name} was edited, or is not from this run: choose another --out, or give --overwrite"
            )


def write_outputs(dives: Mapping[str, Path], directory: Path, options: ReportOptions | None = None) -> ReportSummary:
    """Make `directory` report on these dives, which are given as directories by name."""
    options = options or ReportOptions()
    with _lock_outputs(directory):
        write_dive_index(directory, name_dives(dives.items()), options.merge_dives)
        return _write_formats(directory, [*options.exports, *["coco"] * options.coco], reuse_frames=False)


def update_outputs(directory: Path, exports: Sequence[str] = ()) -> ReportSummary:
    """Rewrite a survey's outputs with its current decisions, and add the formats in `exports`."""
    with _lock_outputs(directory):
        return _write_formats(directory, exports, reuse_frames=True)


@contextmanager
def _lock_outputs(directory: Path) -> Iterator[None]:
    """Wait for other writers. The lock on the directory itself may be held by a running survey."""
    (directory / _STATE_DIRECTORY).mkdir(parents=True, exist_ok=True)
    with (directory / _STATE_DIRECTORY / "lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _write_formats(directory: Path, exports: Sequence[str], reuse_frames: bool) -> ReportSummary:
    repository = SurveyRepository(directory)
    tables = SurveyTables(repository, write_item_images(repository, reuse_frames))
    previous = _read_manifest(directory)
    existing_formats = [
        key for key, names in previous.formats.items() if any((directory / each).exists() for each in names)
    ]
    staging_directory = directory / _STATE_DIRECTORY / "staging"
    shutil.rmtree(staging_directory, ignore_errors=True)
    manifest = _Manifest()
    staged_paths: list[Path] = []
    for key in dict.fromkeys([*DEFAULT_FORMATS, *existing_formats, *exports]):
        (staging_directory / key).mkdir(parents=True)
        EXPORTERS[key](tables, staging_directory / key)
        paths = sorted((staging_directory / key).iterdir())
        manifest.formats[key] = [path.name for path in paths]
        manifest.digests |= {path.name: [_compute_digest(path)] for path in paths}
        staged_paths += paths

    messages = []
    names = sorted(previous.digests.keys() | manifest.digests.keys())
    for name in names:
        if _is_edited(directory / name, previous):
            messages.append(
                f"{name} may have been edited, so it is kept as {archive_path(directory / name, directory)}"
            )
    # While the files are replaced, both versions of each are known, so that a crash leaves none looking edited.
    digests = {name: previous.digests.get(name, []) + manifest.digests.get(name, []) for name in names}
    _write_manifest(directory, manifest.model_copy(update={"digests": digests}))
    for name in names:
        if name not in manifest.digests or (directory / name).is_dir():
            with suppress(FileNotFoundError):
                (directory / name).rename(staging_directory / f"previous_{name}")
    for path in staged_paths:
        path.replace(directory / path.name)
    _write_manifest(directory, manifest)
    shutil.rmtree(staging_directory, ignore_errors=True)
    return _summarize(tables, manifest, messages)


def _summarize(tables: SurveyTables, manifest: _Manifest, archive_messages: list[str]) -> ReportSummary:
    messages = list(archive_messages)
    repository = tables.repository
    unmapped_count = sum(not item.position.fix_of for item in tables.items)
    if unmapped_count and (map_formats := sorted({"gpx", "kml"} & manifest.formats.keys())):
        messages.append(
            f"{unmapped_count} item(s) have no latitude and longitude, and are not in: {', '.join(map_formats)}"
        )
    if repository.merge_dives and (count := sum(item.position.fix_of != "item" for item in tables.items)):
        messages.append(
            f"{count} item(s) have no latitude and longitude of their own, and are not matched across dives"
        )
    if change_counts := Counter(item.change for item in tables.items if item.change):
        counts = (f"{change_counts[change]} {change.replace('_', ' ')}" for change in Change)
        messages.append(f"Between dives: {', '.join(counts)}")
    label_counts: Counter[str] = Counter(item.label for item in tables.items)
    text = f"{label_counts.total()} item(s)" + "".join(
        f", {count} {label}" for label, count in sorted(label_counts.items())
    )
    if rejected_count := sum(item.status == Status.REJECTED for item in repository.all_items):
        text += f", without {rejected_count} rejected"
    return ReportSummary(
        label_counts, [*messages, f"{text}. Open {repository.directory / REPORT_FILE}"], archive_messages
    )


def _read_manifest(directory: Path) -> _Manifest:
    try:
        return _Manifest.model_validate_json((directory / _STATE_DIRECTORY / "manifest.json").read_bytes())
    except (FileNotFoundError, ValidationError):
        return _Manifest()


def _write_manifest(directory: Path, manifest: _Manifest) -> None:
    with write_atomically(directory / _STATE_DIRECTORY / "manifest.json") as path:
        path.write_text(manifest.model_dump_json(), encoding="utf-8")


def _is_edited(path: Path, manifest: _Manifest) -> bool:
    return path.exists() and _compute_digest(path) not in manifest.digests.get(path.name, ())


def _compute_digest(path: Path) -> str:
    """Return a digest of a file, or of the files in a directory."""
    digest = hashlib.sha256()
    for file_path in sorted(filter(Path.is_file, [path, *path.rglob("*")])):
        with file_path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
