"""Finds the recordings among the files and directories that a user names."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.io.bags.bag import Bag
from uw_debris_perception.io.bags.metadata import METADATA_FILE
from uw_debris_perception.io.image_sequence import ImageSequence
from uw_debris_perception.io.paths import list_files
from uw_debris_perception.io.recording import ReadOptions, Recording
from uw_debris_perception.io.videos import Video

RECORDING_TYPES: list[type[Recording]] = [Bag, ImageSequence, Video]
# An output directory contains one of these. Its images and videos are results, not recordings.
_RESULT_MARKERS = ("per_input/.run.json", "survey.sqlite", ".report.json")
# A shell glob names these along with the recordings. Cameras' proxies and thumbnails would be processed as videos.
_SIDECAR_SUFFIXES = ".ass .csv .db3-shm .db3-wal .gpx .json .log .lrf .lrv .md .srt .thm .tlog .txt .xml .xmp .yaml"


@dataclass(frozen=True)
class Source:
    """One recording, not yet opened. `name` is unique in its run, and valid as a directory name."""

    name: str
    path: Path
    files: tuple[Path, ...]
    recording_type: type[Recording]

    def open(self, options: ReadOptions) -> Recording:
        """Open the recording, or raise `InputError`."""
        return self.recording_type(self.path, self.files, options)


class Discovery(NamedTuple):
    """The recordings in the order of the named paths, and the files and output directories that are none."""

    sources: list[Source]
    ignored_paths: list[Path]


def discover_sources(paths: Sequence[Path]) -> Discovery:
    """Assign every file in and below `paths` to a recording or to `ignored_paths`.

    A file that is named twice counts once. Only a bag without a camera can belong to several recordings.

    Raises:
        InputError: A path does not exist, or there is no recording.
    """
    if missing_paths := [str(path) for path in paths if not path.exists()]:
        raise InputError(f"{' and '.join(missing_paths)} {'does' if len(missing_paths) == 1 else 'do'} not exist")
    named_paths: dict[Path, Path] = {}
    files_by_type: dict[type[Recording], dict[Path, Path]] = {each: {} for each in RECORDING_TYPES}
    resolved_files = set()
    ignored_paths = []
    for named_path in (path.parent if path.name == METADATA_FILE else path for path in paths):
        for file, recording_type in _classify_files(named_path, is_only_path=len(paths) == 1).items():
            if (resolved := file.resolve()) in resolved_files:
                continue
            resolved_files.add(resolved)
            named_paths[file] = named_path
            if recording_type:
                files_by_type[recording_type][file] = named_path
            elif file.name != METADATA_FILE:
                ignored_paths.append(file)
    groups = [(files, each) for each in RECORDING_TYPES for files in each.group_files(files_by_type[each])]
    if not groups:
        results = "the results of an earlier run, and " if _is_output_directory(paths[0]) else ""
        subject = f"{paths[0]} holds {results}" if len(paths) == 1 else f"the {len(paths)} inputs hold "
        raise InputError(f"{subject}no bag, video or image")
    file_indices = {file: index for index, file in enumerate(named_paths)}
    groups.sort(key=lambda group: file_indices[group[0][0]])
    return Discovery(_name_sources(groups, named_paths), ignored_paths)


def open_recording(path: Path, topic: str | None = None) -> Recording:
    """Open the only recording at `path`, or raise `InputError`."""
    sources = discover_sources([path]).sources
    if len(sources) > 1:
        raise InputError(f"{path} holds {len(sources)} recordings. Name one, such as {sources[0].files[0]}")
    return sources[0].open(ReadOptions(topic))


def _is_output_directory(path: Path) -> bool:
    return any((path / marker).exists() for marker in _RESULT_MARKERS)


def _get_recording_type(file: Path) -> type[Recording] | None:
    return next((each for each in RECORDING_TYPES if file.name.lower().endswith(each.SUFFIXES)), None)


def _classify_files(path: Path, is_only_path: bool) -> dict[Path, type[Recording] | None]:
    if not path.is_dir():
        is_sidecar = not is_only_path and path.suffix.lower() in _SIDECAR_SUFFIXES.split()
        # FFmpeg identifies more formats by their content.
        return {path: None if is_sidecar else _get_recording_type(path) or Video}
    # Results may have been written next to the recordings, but none of them lie at the top level.
    files = sorted(path.glob("[!.]*.*")) if _is_output_directory(path) else list_files(path, _is_output_directory)
    types = {file: _get_recording_type(file) if not file.is_dir() else None for file in files}
    return types if any(types.values()) else {path: None}


def _name_sources(groups: list[tuple[list[Path], type[Recording]]], named_paths: dict[Path, Path]) -> list[Source]:
    counts = Counter(named_paths[files[0]] for files, _ in groups)
    sources: dict[str, Source] = {}
    for files, recording_type in groups:
        named_path = named_paths[files[0]]
        if len(files) > 1 and not named_path.is_dir() and recording_type is ImageSequence:
            path = Path("images")
        elif counts[named_path] == 1 and (named_path.is_dir() or len(files) == 1):
            path = named_path
        elif recording_type is ImageSequence:
            path = Path(os.path.commonpath([file.parent for file in files]))
        else:
            path = files[0].parent if (files[0].parent / METADATA_FILE).exists() and recording_type is Bag else files[0]
        name = base_name = re.sub(r"^\.|[\x00-\x1f/\\]", "_", path.resolve().name) or "_"
        number = len(sources)
        while name.casefold() in sources:
            number += 1
            name = f"{base_name}_{number}"
        sources[name.casefold()] = Source(name, path, tuple(files), recording_type)
    return list(sources.values())
