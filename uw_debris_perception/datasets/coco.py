"""Reads COCO datasets, as labeling tools export them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import numpy as np
from PIL import ExifTags

from uw_debris_perception.core.detections import Boxes
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.datasets.coco_labels import CocoImage, read_coco_labels
from uw_debris_perception.datasets.dataset import Dataset, LabeledImage, VideoGroups, infer_class_mask
from uw_debris_perception.io.images import open_image_header

# By EXIF orientation: whether x and y are swapped, and then whether x and y are mirrored, to make an image upright.
_ORIENTATIONS = {
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
_IDENTITY = (False, False, False)


class _ImageHeader:
    """The size and EXIF orientation of an image file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with open_image_header(path) as image:
            self.stored_size = image.size
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        self.is_transposed, *self._mirrored_axes = _ORIENTATIONS.get(orientation, _IDENTITY)
        self.upright_size = self.stored_size[::-1] if self.is_transposed else self.stored_size

    def is_transpose_of(self, size: tuple[int, int] | None) -> bool:
        """Return whether `size` is the upright size with its sides swapped."""
        return size != self.upright_size and size == self.upright_size[::-1]

    def rotate_upright(self, boxes: Boxes) -> Boxes:
        """Convert normalized boxes from the stored orientation to the upright one."""
        corners = boxes.reshape(-1, 2, 2)[..., :: -1 if self.is_transposed else 1]
        return np.sort(np.where(self._mirrored_axes, 1 - corners, corners), axis=1).reshape(-1, 4)


def read_coco(path: Path, split: str, table: ClassTable) -> Dataset:
    """Read a COCO file and locate its images. The file is one split, so `split` is ignored."""
    labels = read_coco_labels(path, table)
    headers = [_ImageHeader(_locate_image(image.file_name, path)) for image in labels.images]
    pairs = list(zip(labels.images, headers, strict=True))
    # The sizes reveal a tool that ignored EXIF orientation, and it then did so for every image.
    ignores_exif = any(header.is_transposed and header.is_transpose_of(image.size) for image, header in pairs)
    videos = VideoGroups(path.parent)
    images = [_convert_image(image, header, ignores_exif, videos.get_group(header.path)) for image, header in pairs]
    directory = path.resolve().parent
    return Dataset(f"{directory.parent.name}/{directory.name}", images, infer_class_mask(labels.class_names, table))


def _convert_image(image: CocoImage, header: _ImageHeader, ignores_exif: bool, video: str) -> LabeledImage:
    if header.is_transpose_of(image.size) and not header.is_transposed and image.annotations:
        raise InputError(
            f"{header.path} has the size {header.upright_size}, but its labels are for {image.size}. "
            "It was rotated or lost its EXIF orientation after labeling"
        )
    is_stored_orientation = ignores_exif and not (header.is_transposed and image.size == header.upright_size)
    size = header.stored_size if is_stored_orientation else header.upright_size
    labeled_image = replace(image.normalize(size), path=header.path, video=video)
    if is_stored_orientation:
        return replace(labeled_image, boxes=header.rotate_upright(labeled_image.boxes))
    return labeled_image


def _locate_image(file_name: str, coco_path: Path) -> Path:
    if image_path := next(filter(Path.is_file, _generate_candidate_paths(file_name, coco_path)), None):
        return image_path
    raise InputError(f"{coco_path}: image {file_name} is not beside it, nor in an `images` or `data` directory")


def _generate_candidate_paths(file_name: str, coco_path: Path) -> Iterator[Path]:
    """Yield the locations that Roboflow, CVAT, Label Studio, FiftyOne and COCO itself use, longest match first."""
    directory = coco_path.resolve().parent
    subset = coco_path.stem.removeprefix("instances_")
    parent = directory.parent
    roots = [directory, directory / "images", directory / "data", parent / "images" / subset, parent / subset]
    # Label Studio refers to local files by a URL whose query parameter `d` is the path.
    _, _, query_path = file_name.partition("?d=")
    parts = PurePosixPath((unquote(query_path) or file_name).replace("\\", "/")).parts
    for start in range(len(parts)):
        for root in (*roots, parent / "images"):
            yield root.joinpath(*parts[start:])
