"""An ONNX file that Ultralytics exported, with Ultralytics' preprocessing and box decoding."""

import ast
import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.core.detections import LABELS, Boxes
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.frame import ImageArray, get_image_size
from uw_debris_perception.core.resizing import STRIDE
from uw_debris_perception.runtimes.interfaces import Candidates, Outputs, Size
from uw_debris_perception.runtimes.openvino_graphs import list_operation_types, parse_graph

_BOX_TASKS = ("detect", "segment", "pose")
_PADDING_COLOR = (114, 114, 114)
_END_TO_END_COLUMN_COUNT = 6  # A box, its score and its class.


class UltralyticsModel:
    """Implements `InferenceModel`.

    Args:
        path: The ONNX file.
        name: The file name that the user gave, for messages.

    Raises:
        InputError: The file is not Ultralytics' export of a model that finds upright boxes in color images.
    """

    confidence = 0.25  # Ultralytics' default.

    def __init__(self, path: Path, name: str) -> None:
        self._path = path
        self.description = name
        self.classes = list(LABELS)
        graph = parse_graph(path.read_bytes(), path)
        try:
            # OpenVINO exposes the ONNX metadata under `framework`.
            metadata = {key: value.astype(str) for key, value in graph.get_rt_info()["framework"].items()}
            names = ast.literal_eval(metadata["names"])
            self.output_classes: list[tuple[str, str | None]] = [(str(names[i]), None) for i in range(len(names))]
            self.input_size = max(map(int, ast.literal_eval(metadata["imgsz"])))
            self._stride = int(metadata.get("stride", STRIDE))
            batch, channels, height, width = graph.input().get_partial_shape()
        except (AttributeError, KeyError, RuntimeError, SyntaxError, TypeError, ValueError) as error:
            raise InputError(
                f"{name} lacks the metadata of an Ultralytics export: create it with `yolo export format=onnx`. For a "
                "file that `uw-debris export` wrote, set `model` to its directory"
            ) from error
        if (task := metadata.get("task", "detect")) not in _BOX_TASKS:
            raise InputError(f"{name} is a model for the task {task!r}. Supported tasks: {', '.join(_BOX_TASKS)}")
        if channels.is_static and channels.get_length() != 3:
            raise InputError(f"{name} takes images with {channels} channels, not 3")
        self._batch_size = batch.get_length() if batch.is_static else 1
        self._fixed_shape = (width.get_length(), height.get_length()) if width.is_static else None
        self._dtype = graph.input().get_element_type().to_dtype()
        # Older exports have no metadata on their head, so the graph's operations identify it.
        operation_types = list_operation_types(graph)
        self._is_rt_detr = "GridSample" in operation_types
        self.is_end_to_end = bool(operation_types & {"TopK", "NonMaxSuppression"})

    def get_onnx_path(self, part: str) -> Path:
        """Return the file, which holds only a detector."""
        if part != "detector":
            raise InputError(f"{self.description} has no {part}: only model directories and built-in models have one")
        return self._path

    def select_outputs(self, part: str, output_names: list[str]) -> list[str]:
        """Select the boxes, and omit a segmentation model's mask prototypes."""
        return output_names[:1]

    def compute_input_shape(self, image_size: Size, input_size: int) -> Size:
        """Return the export's fixed size, a square for RT-DETR, or else the smallest padded rectangle."""
        if self._fixed_shape:
            if input_size != self.input_size:
                raise InputError(
                    f"{self.description} has a fixed input of {self._fixed_shape[0]}×{self._fixed_shape[1]}, so "
                    f"input_size cannot be {input_size}. Leave it at 0, or export with dynamic=True"
                )
            return self._fixed_shape
        side = self._round_up(input_size)
        if self._is_rt_detr:
            return side, side
        width, height = map(self._round_up, _scale_size(image_size, side / max(image_size)))
        return width, height

    def compute_min_image_size(self, image_size: Size, input_size: int) -> Size:
        """Return `image_size`, since a decoder's scaling is not the one that the model was trained with."""
        return image_size

    def preprocess(self, image: ImageArray, shape: Size) -> NDArray[Any]:
        """Return the letterboxed RGB image in [0, 1], with shape (batch, 3, height, width)."""
        (left, top), (width, height) = self._compute_letterbox(get_image_size(image), shape)
        borders = (top, shape[1] - height - top, left, shape[0] - width - left)
        image = cv2.resize(image, (width, height))
        image = cv2.copyMakeBorder(image, *borders, cv2.BORDER_CONSTANT, value=_PADDING_COLOR)
        tensor = np.empty((self._batch_size, 3, *image.shape[:2]), self._dtype)
        return np.divide(cv2.split(image)[::-1], np.float32(255), out=tensor)

    def decode(self, outputs: Outputs, image_size: Size, shape: Size, min_score: float) -> Candidates:
        """Select the rows whose best score reaches `min_score`, and undo the letterbox."""
        rows = outputs[0] if self.is_end_to_end else outputs[0].T
        # Older RT-DETR exports have one score for each class. With two classes, only the values tell them apart.
        has_class_column = self.is_end_to_end and (
            not self._is_rt_detr or (rows.shape[1] == _END_TO_END_COLUMN_COUNT and not (rows[:, 5] % 1).any())
        )
        class_scores = rows[:, 4:5] if has_class_column else rows[:, 4 : 4 + len(self.output_classes)]
        scores = class_scores.max(1)
        indices = np.flatnonzero(scores >= min_score)
        class_indices = rows[indices, 5].astype(np.int64) if has_class_column else class_scores[indices].argmax(1)
        boxes = rows[indices, :4].astype(np.float64)
        if self._is_rt_detr or not self.is_end_to_end:
            boxes = _convert_centers_to_corners(boxes)
        if not self._is_rt_detr:  # Its boxes are fractions of the image already.
            offset, size = self._compute_letterbox(image_size, shape)
            boxes = (boxes - offset * 2) / (size * 2)
        return Candidates(boxes, scores[indices], class_indices)

    def _round_up(self, side: int) -> int:
        return math.ceil(side / self._stride) * self._stride

    def _compute_letterbox(self, image_size: Size, shape: Size) -> tuple[Size, Size]:
        """Return the offset and the size of the image within the network input."""
        if self._is_rt_detr:
            return (0, 0), shape
        scale = min(np.divide(shape, image_size)) if self._fixed_shape else max(shape) / max(image_size)
        width, height = map(min, _scale_size(image_size, scale), shape)
        return ((shape[0] - width) // 2, (shape[1] - height) // 2), (width, height)


def _scale_size(size: Size, scale: float) -> Size:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _convert_centers_to_corners(boxes: Boxes) -> Boxes:
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
