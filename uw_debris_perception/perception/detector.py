"""Finds debris in one image."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from uw_debris_perception.core.detections import CLASSES, Detections, compute_sizes
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.frame import ImageArray, get_image_size
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.perception.mask import is_masked, parse_mask
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.perception.tiling import MAX_TILE_BOX_SIDE, compute_tiles, is_truncated
from uw_debris_perception.runtimes.interfaces import Candidates, InferenceModel, Runtime, Size
from uw_debris_perception.runtimes.loading import open_model
from uw_debris_perception.runtimes.selection import create_runtime

MAX_DETECTIONS = 300
_DUPLICATE_IOU = 0.999  # An end-to-end network repeats a box for each class that reaches the threshold.


class Detector:
    """Runs a model and filters its boxes. Several threads may call it concurrently.

    Args:
        settings: The model, the runtime and the thresholds. Replacing the attribute changes the live fields.
        runtime: A runtime to use in place of the one that `settings` names.
        request_count: The number of concurrent calls to optimize for.

    Raises:
        InputError: The model can't be loaded, or the class table lacks one of its class names.
    """

    def __init__(self, settings: DetectorSettings, runtime: Runtime | None = None, request_count: int = 1) -> None:
        self.settings = settings
        self.model = open_model(settings.model)
        self.input_size = settings.input_size or self.model.input_size
        self.model.compute_input_shape((1, 1), self.input_size)  # A fixed-shape model rejects other sizes here.
        self._class_names = np.array([name for name, _ in self.model.output_classes])
        self._label_indices = np.array(_map_class_names(self.model, settings.classes))
        self.runtime = runtime or create_runtime(self.model, "detector", settings, request_count)

    @property
    def confidence(self) -> float:
        """The score threshold in force."""
        return self.model.confidence if self.settings.confidence is None else self.settings.confidence

    def __call__(self, image: ImageArray, full_size: Size | None = None) -> Detections:
        """Return the detections in a BGR image, highest score first.

        Args:
            image: Shape (height, width, 3), uint8.
            full_size: The size from which `image` was scaled down. The boxes are in its pixels.
        """
        settings = self.settings
        full_size = full_size or get_image_size(image)
        shape = self.model.compute_input_shape(full_size, self.input_size)
        candidates = self._find_candidates(image, shape)
        if settings.tiles > 1:
            tiles = compute_tiles(get_image_size(image), settings.tiles)
            tile_candidates = [self._find_tile_candidates(image, tile, shape) for tile in tiles]
            candidates = Candidates(*map(np.concatenate, zip(candidates, *tile_candidates, strict=True)))

        normalized_boxes, scores, class_indices = candidates
        detections = Detections.from_arrays(
            normalized_boxes, scores, self._label_indices[class_indices], class_names=self._class_names[class_indices]
        ).filter_classes(self.model.classes)
        if settings.mask:
            detections = detections[~is_masked(detections.boxes.clip(0, 1), parse_mask(settings.mask))]
        is_end_to_end = self.model.is_end_to_end and settings.tiles == 1
        # IoU is invariant to scaling the axes. As in Ultralytics, boxes are clipped to the image after suppression.
        detections = apply_nms(detections, _DUPLICATE_IOU if is_end_to_end else settings.overlap)
        boxes = detections.boxes.clip(0, 1) * (full_size * 2)
        return replace(detections, boxes=boxes)[compute_sizes(boxes).min(1) > 0]

    def _find_candidates(self, image: ImageArray, shape: Size) -> Candidates:
        min_score = self.confidence
        return self.model.decode(self.runtime(image, shape, min_score), get_image_size(image), shape, min_score)

    def _find_tile_candidates(self, image: ImageArray, tile: tuple[int, int, int, int], shape: Size) -> Candidates:
        left, top, right, bottom = tile
        boxes, scores, class_indices = self._find_candidates(image[top:bottom, left:right], shape)
        normalized_tile = np.divide(tile, get_image_size(image) * 2)
        keep_mask = ~is_truncated(boxes, normalized_tile)
        boxes = boxes * np.tile(compute_sizes(normalized_tile), 2) + np.tile(normalized_tile[:2], 2)
        keep_mask &= (compute_sizes(boxes) * shape).max(1) < MAX_TILE_BOX_SIDE
        return Candidates(boxes[keep_mask], scores[keep_mask], class_indices[keep_mask])


def apply_nms(detections: Detections, iou_threshold: float) -> Detections:
    """Apply class-agnostic non-maximum suppression, and return at most `MAX_DETECTIONS`, highest score first."""
    rectangles = np.column_stack([detections.boxes[:, :2], compute_sizes(detections.boxes)])
    keep_indices = cv2.dnn.NMSBoxes(rectangles.tolist(), detections.scores.tolist(), 0.0, iou_threshold)
    return detections[np.array(keep_indices, np.int64)[:MAX_DETECTIONS]]


def _map_class_names(model: InferenceModel, table_path: str) -> list[int]:
    """Return the index in `CLASSES` of each output class. A user's table overrides the labels that a model stores."""
    table = ClassTable(Path(table_path).expanduser() if table_path else None)
    labels = []
    for name, stored_label in model.output_classes:
        table_label = table.get_class(name)
        labels.append((table_label or stored_label) if table_path else (stored_label or table_label))
    unknown_names = [name for (name, _), label in zip(model.output_classes, labels, strict=True) if label is None]
    if unknown_names:
        try:
            table.get_class_index(unknown_names[0], model.description)
        except InputError as error:
            others = f". Also unknown: {', '.join(unknown_names[1:])}" if unknown_names[1:] else ""
            raise InputError(f"{error}{others}") from None
    return [CLASSES.index(label) for label in labels]
