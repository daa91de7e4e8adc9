"""Image files as a recording."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from uw_debris_perception.core.errors import BadFrameError
from uw_debris_perception.core.frame import Frame, ImageArray
from uw_debris_perception.io.bit_depth import BitDepthScaler
from uw_debris_perception.io.exif import PhotoMetadata, read_photo_metadata
from uw_debris_perception.io.images import IMAGE_SUFFIXES, decode_reduced_jpeg, read_image
from uw_debris_perception.io.recording import ReadOptions, Recording
from uw_debris_perception.io.selection import FrameSelector

_DEFAULT_INTERVAL_NS = 100_000_000


class ImageSequence(Recording):
    """Photos in the order of their EXIF times. If any lacks one, they are a 10 Hz camera in the given order."""

    SUFFIXES = IMAGE_SUFFIXES

    def __init__(self, path: Path, files: Sequence[Path], options: ReadOptions) -> None:
        super().__init__(path, files, options)
        self.expected_frame_count = len(files)

    @classmethod
    def group_files(cls, files: Mapping[Path, Path]) -> list[list[Path]]:
        """Make one sequence of each named directory, and one of all files that were named individually."""
        groups = defaultdict(list)
        for file, named_path in files.items():
            groups[None if file == named_path else named_path].append(file)
        return list(groups.values())

    def read_frames(self) -> Iterator[Frame]:
        """Yield the selected images, and skip the unreadable ones."""
        metadata = [read_photo_metadata(file) for file in self.files]
        times_ns = _compute_times(metadata)
        selector = FrameSelector(self.options.selection)
        scaler = BitDepthScaler()
        for index, file_index in enumerate(sorted(range(len(times_ns)), key=times_ns.__getitem__)):
            file = self.files[file_index]
            time_ns = times_ns[file_index]
            if not selector.select_frame(time_ns):
                continue
            try:
                image, full_size = self._read_reduced(file) or (read_image(file, scaler), None)
            except BadFrameError as error:
                self._skip_frame(error)
                continue
            yield Frame(
                image,
                time_ns,
                source=str(file),
                index=index,
                recorded_ns=time_ns,
                is_photo=True,
                full_size=full_size,
                coordinates=(metadata[file_index] or PhotoMetadata()).coordinates,
            )

    def _read_reduced(self, file: Path) -> tuple[ImageArray, tuple[int, int]] | None:
        if self.options.get_decode_size and file.suffix.lower() in (".jpg", ".jpeg"):
            with suppress(BadFrameError, OSError):  # `read_image` then reports the cause.
                return decode_reduced_jpeg(np.fromfile(file, np.uint8), self.options.get_decode_size)
        return None


def _compute_times(metadata: list[PhotoMetadata | None]) -> list[int]:
    """Return each file's time. An unreadable file, which will be skipped, must not change those of the others."""
    exif_times_ns = [each.time_ns for each in metadata if each]
    known_times_ns = [time_ns for time_ns in exif_times_ns if time_ns is not None]
    if not known_times_ns or len(known_times_ns) < len(exif_times_ns):
        return [index * _DEFAULT_INTERVAL_NS for index in range(len(metadata))]
    # Most cameras record whole seconds, so the photos of one second are spread over it.
    totals = Counter(known_times_ns)
    counts: Counter[int] = Counter()
    times_ns = []
    time_ns = known_times_ns[0]
    for each in metadata:
        if each and each.time_ns is not None:
            time_ns = each.time_ns + counts[each.time_ns] * 10**9 // totals[each.time_ns]
            counts[each.time_ns] += 1
        times_ns.append(time_ns)
    return times_ns
