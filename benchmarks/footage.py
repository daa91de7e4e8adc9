"""Real footage at any camera size."""

from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import cv2

from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io.discovery import open_recording
from uw_debris_perception.io.messages import SECOND


def read_footage(clip: Path, size: tuple[int, int], frame_count: int) -> Iterator[Frame]:
    """Yield the clip's first frames at 30 Hz, scaled to `size` and repeated if necessary."""
    images = [frame.image for frame in islice(open_recording(clip).read_frames(), frame_count)]
    for index, image in zip(range(frame_count), cycle(images)):
        time_ns = index * SECOND // 30
        yield Frame(cv2.resize(image, size, interpolation=cv2.INTER_CUBIC), time_ns, recorded_ns=time_ns)
