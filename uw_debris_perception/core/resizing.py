"""How a camera's frame is resized to a network's input."""

import cv2

from uw_debris_perception.core.frame import ImageArray, get_image_size

STRIDE = 32


def compute_input_shape(frame_size: tuple[int, int], input_size: int) -> tuple[int, int]:
    """Return the width and height, multiples of `STRIDE`, nearest to the frame scaled to a longer side of `input_size`.

    Frames are stretched by the last few percent rather than padded, so no computation goes to empty pixels.
    """
    width, height = (max(1, int(side * input_size / max(frame_size) / STRIDE + 0.5)) * STRIDE for side in frame_size)
    return width, height


def compute_resize_steps(source_width: int, size: tuple[int, int]) -> list[tuple[int, int]]:
    """Return the sizes of the bilinear steps that end at `size`.

    A large reduction ends with an exact halving. That averages noise nearly as `INTER_AREA` does, but much faster.
    """
    width, height = size
    return [(2 * width, 2 * height), size] if source_width > 3 * width else [size]


def resize_image(image: ImageArray, size: tuple[int, int]) -> ImageArray:
    """Return `image` at `size` (width, height). An image that has that size is returned without a copy."""
    if get_image_size(image) != size:
        for step in compute_resize_steps(image.shape[1], size):
            image = cv2.resize(image, step)
    return image
