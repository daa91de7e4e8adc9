"""The base class of the input formats: bags, videos and image sequences."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from uw_debris_perception.core.errors import BadFrameError
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io.selection import Selection

# Maps a frame's full size to the smallest size to which a decoder may scale it.
type DecodeSizeFunction = Callable[[tuple[int, int]], tuple[int, int]]


@dataclass(frozen=True)
class ReadOptions:
    """How to read a recording.

    Attributes:
        topic: A bag's camera topic, if it has several.
        selection: The frames to yield.
        get_decode_size: Lets the decoder scale frames down, which is faster. They then have `Frame.full_size`.
    """

    topic: str | None = None
    selection: Selection = field(default_factory=Selection)
    get_decode_size: DecodeSizeFunction | None = None


class Recording(ABC):
    """Yields every readable frame once, in constant memory. Afterward, `losses` describes the rest.

    Args:
        path: The file or directory that messages name.
        files: The recording's files, as `group_files` returned them.
        options: How to read them.

    Attributes:
        SUFFIXES: The lower-case endings of the format's file names.
        expected_frame_count: The number of frames in the whole recording, if it is known.
    """

    SUFFIXES: ClassVar[tuple[str, ...]]

    def __init__(self, path: Path, files: Sequence[Path], options: ReadOptions) -> None:
        self.path = path
        self.files = files
        self.options = options
        self.expected_frame_count: int | None = None
        self._losses: dict[str, None] = {}
        self._bad_frame_count = 0
        self._first_frame_error = ""

    @classmethod
    def group_files(cls, files: Mapping[Path, Path]) -> list[list[Path]]:
        """Split files into recordings, by default one each. `files` maps each to the path that the user named."""
        return [[file] for file in files]

    @abstractmethod
    def read_frames(self) -> Iterator[Frame]:
        """Yield the selected frames in time order."""

    @property
    def losses(self) -> list[str]:
        """One message for each kind of data that could not be read."""
        summary = f"{self.path}: skipped {self._bad_frame_count} bad frame(s). First: {self._first_frame_error}"
        return [*self._losses, summary] if self._bad_frame_count else list(self._losses)

    def add_loss(self, message: str) -> None:
        """Add `message` to `losses`, unless it is there."""
        self._losses[message] = None

    def _skip_frame(self, error: BadFrameError) -> None:
        self._bad_frame_count += 1
        self._first_frame_error = self._first_frame_error or str(error)
