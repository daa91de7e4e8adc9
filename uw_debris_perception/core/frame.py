"""One image from a camera."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from uw_debris_perception.core.errors import BadFrameError

# uint8 BGR, of shape (height, width, 3). OpenCV's annotations admit no narrower dtype than Any.
ImageArray = NDArray[Any]

MAX_SIDE = 16_384


@dataclass(frozen=True)
class Frame:
    """An image and its metadata.

    Attributes:
        image: uint8 BGR, of shape (height, width, 3).
        stamp_ns: The acquisition time, on the camera's clock.
        frame_id: The camera's optical frame.
        source: For a recording, the file.
        index: For a recording, the frame's index in it, counting lost and unselected frames too.
        recorded_ns: For a recording, the receive time, on the recorder's clock.
        is_photo: Whether it is a still image, which may be unrelated to its neighbors.
        full_size: The camera's width and height, if `image` was scaled down.
        topic: For a bag, the camera topic.
        pixel_aspect_ratio: A pixel's width divided by its height.
        coordinates: A photo's latitude and longitude in degrees, from EXIF.
    """

    image: ImageArray
    stamp_ns: int = 0
    frame_id: str = "camera"
    source: str = ""
    index: int = 0
    recorded_ns: int = 0
    is_photo: bool = False
    full_size: tuple[int, int] | None = None
    topic: str = ""
    pixel_aspect_ratio: float = 1.0
    coordinates: tuple[float, float] | None = None

    @property
    def size(self) -> tuple[int, int]:
        """The camera's width and height in pixels."""
        return self.full_size or get_image_size(self.image)


def get_image_size(image: ImageArray) -> tuple[int, int]:
    """Return the width and height."""
    return image.shape[1], image.shape[0]


def validate_image_size(width: int, height: int) -> None:
    """Raise `BadFrameError` unless both sides are from 1 to `MAX_SIDE`."""
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise BadFrameError(f"the image is {width}×{height}, but its sides must be from 1 to {MAX_SIDE} pixels")
