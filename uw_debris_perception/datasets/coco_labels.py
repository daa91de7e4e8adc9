"""Parses COCO annotation files."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pycocotools import mask as rle
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, ValidationError

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import read_text
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.datasets.dataset import Annotation, LabeledImage


class _Schema(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


class _Category(_Schema):
    id: str
    name: str


class _Image(_Schema):
    id: str
    file_name: str
    # Label Studio writes null for an image without annotations.
    width: NonNegativeFloat | None = None
    height: NonNegativeFloat | None = None


class _CvatAttributes(_Schema):
    rotation: float = 0  # Degrees, about the center of `bbox`.


class _RunLengthMask(_Schema):
    size: list[int]
    counts: list[int] | str


class _Annotation(_Schema):
    image_id: str
    category_id: str
    bbox: tuple[float, float, NonNegativeFloat, NonNegativeFloat] | tuple[()] | None = None
    segmentation: list[list[float]] | _RunLengthMask | None = None
    iscrowd: bool | None = None
    attributes: _CvatAttributes | None = None


class _CocoFile(_Schema):
    categories: list[_Category]
    images: list[_Image]
    annotations: list[_Annotation]


@dataclass(frozen=True)
class CocoImage:
    """One entry of `images`, with its boxes in pixels. `size` is its width and height, if the file states them."""

    file_name: str
    size: tuple[int, int] | None
    annotations: list[Annotation] = field(default_factory=list)

    def normalize(self, default_size: tuple[int, int]) -> LabeledImage:
        """Return the image with its boxes divided by `size`, or by `default_size` if there is none."""
        divisors = (self.size or default_size) * 2
        annotations = [each._replace(box=tuple(np.divide(each.box, divisors))) for each in self.annotations]
        return LabeledImage.from_annotations(Path(self.file_name), annotations, "")


@dataclass(frozen=True)
class CocoLabels:
    """The content of a COCO file."""

    class_names: list[str]
    images: list[CocoImage]


def read_coco_labels(path: Path, table: ClassTable) -> CocoLabels:
    """Read a COCO file without opening its images.

    Raises:
        InputError: The file is not COCO, is inconsistent, or has an annotation that is not one object.
    """
    try:
        content = _CocoFile.model_validate_json(read_text(path))
    except ValidationError as error:
        detail = error.errors()[0]
        key = ".".join(str(part) for part in detail["loc"][:3]) or "content"
        raise InputError(f"{path} is not a valid COCO file: {key}: {detail['msg']}") from None
    class_names = {category.id: category.name for category in content.categories}
    images = {
        image.id: CocoImage(
            image.file_name, (int(image.width), int(image.height)) if image.width and image.height else None
        )
        for image in content.images
    }
    if not images or len(images) < len(content.images):
        raise InputError(f"{path} must list at least one image, each with a unique id")
    for index, annotation in enumerate(content.annotations):
        location = f"{path}, annotations.{index}"
        if (name := class_names.get(annotation.category_id)) is None:
            raise InputError(f"{location}: category {annotation.category_id} is not among the categories")
        if (image := images.get(annotation.image_id)) is None:
            raise InputError(f"{location}: image {annotation.image_id} is not among the images")
        image.annotations.append(
            Annotation(name, table.get_class_index(name, location), _compute_box(annotation, location))
        )
    return CocoLabels(list(class_names.values()), list(images.values()))


def _compute_box(annotation: _Annotation, location: str) -> tuple[float, ...]:
    """Return the axis-aligned extent of a box, rotated box, polygon or mask."""
    # CVAT, which always writes `attributes`, sets iscrowd on every mask.
    if annotation.iscrowd and annotation.attributes is None:
        raise InputError(f"{location}: a crowd region (iscrowd) cannot be scored. Label its objects one by one")
    if annotation.bbox and any(annotation.bbox):
        left, top, width, height = annotation.bbox
    elif isinstance(mask := annotation.segmentation, _RunLengthMask):
        encoded = mask.model_dump()
        left, top, width, height = rle.toBbox(
            encoded if isinstance(mask.counts, str) else rle.frPyObjects(encoded, *mask.size)
        )
    elif mask and (coordinates := np.concatenate(mask)).size and coordinates.size % 2 == 0:
        points = coordinates.reshape(-1, 2)
        return (*points.min(0), *points.max(0))
    else:
        raise InputError(f"{location} has neither a bbox nor a valid segmentation")
    angle = math.radians(annotation.attributes.rotation if annotation.attributes else 0)
    cosine = abs(math.cos(angle))
    sine = abs(math.sin(angle))
    center = np.array([left + width / 2, top + height / 2])
    half_size = np.array([width * cosine + height * sine, width * sine + height * cosine]) / 2
    return (*(center - half_size), *(center + half_size))
