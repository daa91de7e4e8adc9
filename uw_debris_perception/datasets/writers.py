"""Writes datasets in COCO and YOLO format."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from uw_debris_perception.core.detections import Detections, compute_centers, compute_sizes
from uw_debris_perception.core.errors import InputError


class _Entry(NamedTuple):
    file_name: str
    size: tuple[int, int]
    detections: Detections


@dataclass(frozen=True)
class _Contents:
    description: str
    class_names: list[str]
    entries: list[_Entry]


class DatasetWriter:
    """Writes a dataset without splits: `images/`, and `annotations.json` (COCO) or `labels/` and `data.yaml` (YOLO).

    Args:
        directory: The dataset's directory, which is created. `create_directory_atomically` can supply it.
        formats: Keys of `LABEL_WRITERS`.
        class_names: The classes, in order. Other names that occur in the detections are appended.
        description: Who or what made the labels.

    Raises:
        InputError: A format is unknown.
    """

    def __init__(self, directory: Path, formats: Collection[str], class_names: Sequence[str], description: str) -> None:
        validate_formats(formats)
        self._directory = directory
        self._formats = formats
        self._contents = _Contents(description, list(class_names), [])
        (directory / "images").mkdir(parents=True)

    def add_image(self, stem: str, jpeg: bytes, size: tuple[int, int], detections: Detections) -> None:
        """Write one image.

        Args:
            stem: A unique file name without a suffix. `VIDEO_frame_NUMBER` keeps a video's frames in one split.
            jpeg: The encoded image.
            size: Its width and height in pixels.
            detections: Its objects, in those pixels, which are written with their `class_names`. Empty for a negative.
        """
        with (self._directory / "images" / f"{stem}.jpg").open("xb") as file:
            file.write(jpeg)
        self._contents.entries.append(_Entry(f"{stem}.jpg", size, detections))
        class_names = self._contents.class_names
        class_names += [name for name in dict.fromkeys(detections.class_names.tolist()) if name not in class_names]

    def write_labels(self) -> None:
        """Write the labels of all images. Call it once, after the last image."""
        for name in self._formats:
            LABEL_WRITERS[name](self._directory, self._contents)


def validate_formats(formats: Collection[str]) -> None:
    """Raise `InputError` unless all `formats` are keys of `LABEL_WRITERS`."""
    if unknown_formats := set(formats) - set(LABEL_WRITERS):
        raise InputError(f"unknown dataset format {min(unknown_formats)!r}. Choose from: {', '.join(LABEL_WRITERS)}")


def _write_coco(directory: Path, contents: _Contents) -> None:
    images = []
    annotations: list[dict[str, object]] = []
    for image_id, (file_name, (width, height), detections) in enumerate(contents.entries, 1):
        images.append({"id": image_id, "file_name": file_name, "width": width, "height": height})
        for detection in detections:
            left, top, right, bottom = detection.box
            bbox = [round(value, 1) for value in (left, top, right - left, bottom - top)]
            annotation = {
                "id": len(annotations) + 1,
                "image_id": image_id,
                "category_id": contents.class_names.index(detection.class_name) + 1,
                "bbox": bbox,
                "area": round(bbox[2] * bbox[3], 2),
                "iscrowd": 0,
                "score": round(detection.score, 4),
            }
            annotations.append(annotation)
    content = {
        "info": {"description": contents.description},
        "categories": [{"id": index, "name": name} for index, name in enumerate(contents.class_names, 1)],
        "images": images,
        "annotations": annotations,
    }
    (directory / "annotations.json").write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def _write_yolo(directory: Path, contents: _Contents) -> None:
    (directory / "labels").mkdir()
    for file_name, size, detections in contents.entries:
        boxes = detections.boxes / (size * 2)
        rows = np.hstack([compute_centers(boxes), compute_sizes(boxes)])
        lines = [
            f"{contents.class_names.index(name)} {' '.join(f'{value:.6f}' for value in row)}\n"
            for name, row in zip(detections.class_names.tolist(), rows, strict=True)
        ]
        (directory / "labels" / file_name).with_suffix(".txt").write_text("".join(lines))
    # Ultralytics requires both splits.
    content = {"description": contents.description, "train": "images", "val": "images", "names": contents.class_names}
    (directory / "data.yaml").write_text(yaml.safe_dump(content, sort_keys=False, allow_unicode=True), encoding="utf-8")


LABEL_WRITERS: dict[str, Callable[[Path, _Contents], None]] = {"coco": _write_coco, "yolo": _write_yolo}
