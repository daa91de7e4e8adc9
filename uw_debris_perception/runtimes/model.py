"""A model directory: its files and its metadata. Nothing in it is ever unpickled."""

import json
from dataclasses import field
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, model_validator
from pydantic.dataclasses import dataclass

from uw_debris_perception.core.detections import CLASSES, LABELS, TRAINED_CLASSES
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import read_text, write_atomically
from uw_debris_perception.core.frame import ImageArray
from uw_debris_perception.core.resizing import compute_input_shape, resize_image
from uw_debris_perception.runtimes.interfaces import Candidates, Outputs, Size

FORMAT_VERSION = 1
BUILT_IN_DIRECTORY = Path(__file__).resolve().parents[1] / "models"
DEFAULT_MODEL_DIRECTORY = BUILT_IN_DIRECTORY / "uwad-net"
METADATA_FILE = "model.json"
INPUT_NAME = "pixels"
OUTPUT_NAMES = {"detector": ["boxes", "scores"], "enhancer": ["residual"]}


def is_checkpoint(path: Path | str) -> bool:
    """Return whether `path` names an Ultralytics `.pt` file."""
    return Path(path).suffix.lower() == ".pt" and not Path(path).is_dir()


def list_built_in_models() -> list[str]:
    """Return the names of the models in the package."""
    return sorted(path.parent.name for path in BUILT_IN_DIRECTORY.glob(f"*/{METADATA_FILE}"))


@dataclass(config=ConfigDict(extra="forbid", defer_build=True))
class Model:
    """A model directory, which implements `InferenceModel`. The fields after `directory` are those of `model.json`.

    Attributes:
        directory: The directory that holds the files.
        architecture: A member of `ARCHITECTURES`.
        input_size: The default length of the network input's longer side, in pixels.
        confidence: The default score threshold.
        classes: The labels that the model reports: `LABELS` or `TRAINED_CLASSES`.
        network_classes: The label of each of the network's class scores.
        class_names: The name of each of those scores, such as `bottle`. None if the network scores labels.
        training: One record for each run that shaped the weights, oldest first.
    """

    directory: Path
    architecture: str
    input_size: Annotated[int, Field(ge=32)]
    confidence: Annotated[float, Field(ge=0.0, le=1.0)] = 0.25
    classes: list[str] = field(default_factory=lambda: list(LABELS))
    network_classes: list[str] = field(default_factory=lambda: list(TRAINED_CLASSES))
    class_names: list[str] | None = None
    training: list[dict[str, Any]] = field(default_factory=list)

    is_end_to_end = False

    @classmethod
    def open(cls, name: Path | str | None = None) -> Self:
        """Open a model directory or a built-in model. None or an empty string means the default model.

        Raises:
            InputError: There is no such model, or its metadata is invalid.
        """
        directory = Path(name).expanduser() if name else DEFAULT_MODEL_DIRECTORY
        if not (directory / METADATA_FILE).is_file():
            if name not in (built_in_names := list_built_in_models()):
                raise InputError(
                    f"{directory} is neither a model directory (it has no {METADATA_FILE}; `uw-debris train` makes "
                    f"one) nor a built-in model ({', '.join(built_in_names)})"
                )
            directory = BUILT_IN_DIRECTORY / directory
        path = directory / METADATA_FILE
        try:
            metadata = _METADATA_ADAPTER.validate_json(read_text(path))
            if (version := metadata.pop("format_version", None)) != FORMAT_VERSION:
                raise InputError(f"{path} has format version {version!r}: upgrade uw_debris_perception to open it")
            metadata["directory"] = directory
            return cls(**metadata)
        except ValidationError as error:
            detail = error.errors()[0]
            problem = ": ".join([*map(str, detail["loc"]), detail["msg"].removeprefix("Value error, ")])
            raise InputError(f"{path} is not valid model metadata: {problem}") from error

    def save(self) -> None:
        """Write `model.json`."""
        metadata = TypeAdapter(Model).dump_python(self, mode="json", exclude={"directory"}, exclude_none=True)
        with write_atomically(self.directory / METADATA_FILE) as path:
            text = json.dumps({"format_version": FORMAT_VERSION} | metadata, indent=2)
            path.write_text(text + "\n", encoding="utf-8")

    @property
    def description(self) -> str:
        """The directory's name and the architecture."""
        prefix = "built-in model " if self.directory.parent == BUILT_IN_DIRECTORY else ""
        return f"{prefix}{self.directory.resolve().name} ({self.architecture})"

    @property
    def output_classes(self) -> list[tuple[str, str | None]]:
        """The name and label of each column of the `scores` output."""
        if self.class_names is None:
            return [(label, label) for label in self.classes]
        return list(zip(self.class_names, self.network_classes, strict=True))

    def get_weights_path(self, part: str) -> Path:
        """Return the file with the fp16 weights of `detector` or `enhancer`."""
        return self.directory / f"{part}.safetensors"

    def get_onnx_path(self, part: str) -> Path:
        """Return the ONNX file of `detector` or `enhancer`."""
        return self.directory / f"{part}.onnx"

    def select_outputs(self, part: str, output_names: list[str]) -> list[str]:
        """Return all outputs, or raise `InputError` if they are not those that `uw-debris export` writes."""
        if output_names != OUTPUT_NAMES[part]:
            raise InputError(
                f"{self.get_onnx_path(part)} was not written by `uw-debris export`: its outputs are not "
                f"{OUTPUT_NAMES[part]}. To run an Ultralytics export, set `model` to the file itself"
            )
        return output_names

    def compute_input_shape(self, image_size: Size, input_size: int) -> Size:
        """Return the size nearest to the image's aspect ratio."""
        return compute_input_shape(image_size, input_size)

    compute_min_image_size = compute_input_shape

    def preprocess(self, image: ImageArray, shape: Size) -> NDArray[np.uint8]:
        """Return the resized BGR bytes, with shape (1, height, width, 3). The graph normalizes them."""
        return resize_image(image, shape)[None]

    def decode(self, outputs: Outputs, image_size: Size, shape: Size, min_score: float) -> Candidates:
        """Select the anchors whose best score reaches `min_score`."""
        boxes, class_scores = outputs
        scores = reduce(np.maximum, class_scores.T)  # Many times faster than `max` over so short an axis.
        indices = np.flatnonzero(scores >= min_score)
        normalized_boxes = (boxes[indices] / (shape * 2)).clip(0, 1)
        return Candidates(normalized_boxes, scores[indices], class_scores[indices].argmax(1))

    @model_validator(mode="after")
    def _validate_classes(self) -> Self:
        if self.classes not in (list(LABELS), list(TRAINED_CLASSES)):
            raise ValueError(f"the classes must be {list(LABELS)} or {list(TRAINED_CLASSES)}")
        if unknown_labels := set(self.network_classes) - set(CLASSES):
            raise ValueError(f"network_classes must be among {list(CLASSES)}, not {sorted(unknown_labels)}")
        if self.class_names is not None and len(self.class_names) != len(self.network_classes):
            raise ValueError("class_names and network_classes must have the same length")
        return self


_METADATA_ADAPTER = TypeAdapter(dict[str, Any])
