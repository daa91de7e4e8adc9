"""Video files as recordings."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io.recording import ReadOptions, Recording

_CONTAINER_SUFFIXES = ".3gp .asf .avi .dv .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .ts .vob .webm .wmv"
_STREAM_SUFFIXES = ".264 .265 .h264 .h265 .hevc .mjpeg"


class Video(Recording):
    """A video file. Its stamps count from its first frame, even if that one cannot be decoded."""

    SUFFIXES = (*_CONTAINER_SUFFIXES.split(), *_STREAM_SUFFIXES.split())

    def __init__(self, path: Path, files: Sequence[Path], options: ReadOptions) -> None:
        # FFmpeg costs start-up time that bags and images do not need.
        from uw_debris_perception.io.video_reader import VideoReader

        super().__init__(files[0], files, options)
        self._open_reader = partial(VideoReader, self.path, options, self.add_loss)
        with closing(self._open_reader()) as reader:
            self.expected_frame_count = reader.frame_count

    def read_frames(self) -> Iterator[Frame]:
        """Yield the selected frames, and count those that are lost."""
        with closing(self._open_reader()) as reader:
            yield from reader.read_frames()
