"""Enhances frames with IFEM."""

from dataclasses import dataclass, replace

import cv2

from uw_debris_perception.core.architectures import RESIDUAL_OFFSET
from uw_debris_perception.core.frame import Frame, ImageArray, get_image_size
from uw_debris_perception.core.resizing import resize_image
from uw_debris_perception.runtimes.loading import open_model
from uw_debris_perception.runtimes.selection import create_runtime
from uw_debris_perception.runtimes.settings import ModelSettings


@dataclass(frozen=True)
class EnhancedFrame:
    """A frame and IFEM's result for it, at the network's size.

    Attributes:
        source: The frame before enhancement.
        image: The enhanced BGR image at the network's size.
        residual: IFEM's change to each pixel at that size, plus `RESIDUAL_OFFSET`.
    """

    source: Frame
    image: ImageArray
    residual: ImageArray

    def render_full_size(self) -> Frame:
        """Return the enhanced frame at the resolution of `source`, whose detail it keeps."""
        residual = cv2.resize(self.residual, get_image_size(self.source.image))
        return replace(self.source, image=_add_residual(self.source.image, residual))


class Enhancer:
    """Runs IFEM at the detector's input size, since its kernels are measured in pixels of that size.

    Args:
        settings: The model and the runtime.
        request_count: The number of concurrent calls to optimize for.
    """

    def __init__(self, settings: ModelSettings, request_count: int = 1) -> None:
        self.model = open_model(settings.model)
        self.input_size = settings.input_size or self.model.input_size
        self.runtime = create_runtime(self.model, "enhancer", settings, request_count)

    def enhance(self, frame: Frame) -> EnhancedFrame:
        """Enhance `frame` at the network's size. `Pipeline` accepts the result in place of a frame."""
        shape = self.model.compute_input_shape(frame.size, self.input_size)
        image = resize_image(frame.image, shape)
        (residual,) = self.runtime(image, shape)
        return EnhancedFrame(frame, _add_residual(image, residual), residual)

    def __call__(self, image: ImageArray) -> ImageArray:
        """Return the enhanced copy of a BGR image, at the same size."""
        return self.enhance(Frame(image)).render_full_size().image


def _add_residual(image: ImageArray, residual: ImageArray) -> ImageArray:
    return cv2.addWeighted(image, 1, residual, 1, -RESIDUAL_OFFSET)
