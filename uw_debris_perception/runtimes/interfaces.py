"""The protocols between perception, the model formats and the inference backends."""

from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.core.detections import Boxes
from uw_debris_perception.core.frame import ImageArray

type Size = tuple[int, int]  # Width and height in pixels.
type Outputs = list[NDArray[Any]]  # A network's output tensors, without the batch axis.


class Candidates(NamedTuple):
    """The N boxes whose best score reaches the threshold, before non-maximum suppression.

    Attributes:
        normalized_boxes: Shape (N, 4): left, top, right and bottom as fractions of the image. They may exceed [0, 1].
        scores: The score of each box's best class.
        class_indices: Indices into the model's `output_classes`.
    """

    normalized_boxes: Boxes
    scores: NDArray[np.floating]
    class_indices: NDArray[np.integer]


class InferenceModel(Protocol):
    """A model format: where its networks are stored, and how their inputs and outputs are encoded.

    Attributes:
        input_size: The default length of the network input's longer side, in pixels.
        confidence: The default score threshold.
        classes: The labels that the model reports, a prefix of `CLASSES`.
    """

    input_size: int
    confidence: float
    classes: list[str]

    @property
    def description(self) -> str:
        """The model's name for reports and diagnostics, without the path of a user's directories."""

    @property
    def output_classes(self) -> list[tuple[str, str | None]]:
        """Each output class's name, and its label if the model stores one."""

    @property
    def is_end_to_end(self) -> bool:
        """Whether the network outputs one box for each object, so that it needs no non-maximum suppression."""

    def get_onnx_path(self, part: str) -> Path:
        """Return the ONNX file of `detector` or `enhancer`."""

    def select_outputs(self, part: str, output_names: list[str]) -> list[str]:
        """Return those of the ONNX file's outputs that must be computed, or raise `InputError` if it lacks them."""

    def compute_input_shape(self, image_size: Size, input_size: int) -> Size:
        """Return the network input's size for an image of `image_size`."""

    def compute_min_image_size(self, image_size: Size, input_size: int) -> Size:
        """Return the smallest size to which a decoder may scale an image of `image_size` before `preprocess`."""

    def preprocess(self, image: ImageArray, shape: Size) -> NDArray[Any]:
        """Convert a BGR image of any size to the network's input tensor of size `shape`."""

    def decode(self, outputs: Outputs, image_size: Size, shape: Size, min_score: float) -> Candidates:
        """Convert the detector's outputs for an image of `image_size`, run at `shape`, to boxes."""


class RuntimeOptions(NamedTuple):
    """How a runtime may use the CPU.

    Attributes:
        thread_count: The total number of inference threads. 0 means one for each core.
        request_count: The number of concurrent calls to divide the threads among. 1 gives the lowest latency.
    """

    thread_count: int = 0
    request_count: int = 1


class Runtime(Protocol):
    """One network, loaded on one backend. Several threads may call it concurrently.

    Attributes:
        name: The backend, precision and device, for diagnostics.
        warning: Why a faster runtime is not in use, or an empty string.
    """

    name: str
    warning: str

    def __call__(self, image: ImageArray, shape: Size, min_score: float = 0.0) -> Outputs:
        """Run the network.

        Args:
            image: A BGR image of any size.
            shape: The size of the network input.
            min_score: A runtime may leave the boxes whose scores are all below this uncomputed.
        """
