"""Copy-paste augmentation: segments labeled objects with GrabCut, and composites them into other images."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.core.detections import Boxes, compute_intersection_matrix, compute_sizes
from uw_debris_perception.core.frame import ImageArray, get_image_size
from uw_debris_perception.datasets.dataset import LabeledImage
from uw_debris_perception.io.images import read_image
from uw_debris_perception.training.classes import ClassList

# Animals are pasted too, or the network would learn that every object with a pasted edge is debris.
_PASTED_LABELS = ("biodegradable", "non_biodegradable", "life")
_MAX_CANDIDATES = 2400
_MAX_CANDIDATES_PER_IMAGE = 2
_MIN_SIDE_PIXELS = 32
_MAX_SIDE_PIXELS = 160  # GrabCut's time grows with the area.
_MARGIN_PIXELS = 12
_MAX_OCCLUSION = 0.25


def segment_object(image: ImageArray, normalized_box: Boxes) -> ImageArray | None:
    """Return the object in a box as a BGRA image, or None if GrabCut finds no segment that spans the box."""
    corners = normalized_box.reshape(2, 2) * get_image_size(image)
    box_size = corners[1] - corners[0]
    scale = min(1, _MAX_SIDE_PIXELS / box_size.max())
    width, height = (box_size * scale).astype(int).tolist()
    matrix = np.column_stack([np.eye(2) * scale, _MARGIN_PIXELS - corners[0] * scale])
    crop_size = (width + 2 * _MARGIN_PIXELS, height + 2 * _MARGIN_PIXELS)
    crop = cv2.warpAffine(image, matrix, crop_size, borderMode=cv2.BORDER_REPLICATE)
    mask = np.zeros(crop.shape[:2], np.uint8)
    rectangle = (_MARGIN_PIXELS, _MARGIN_PIXELS, width, height)
    cv2.setRNGSeed(0)
    cv2.grabCut(crop, mask, rectangle, np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_RECT)
    _, components, stats, _ = cv2.connectedComponentsWithStats((mask == cv2.GC_PR_FGD).astype(np.uint8))
    if len(stats) == 1:
        return None
    largest_index = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    left, top, segment_width, segment_height, area = stats[largest_index]
    if segment_width < 0.8 * width or segment_height < 0.8 * height or area < 0.2 * width * height:
        return None
    alpha = cv2.GaussianBlur((components == largest_index).astype(np.uint8) * 255, (3, 3), 0)
    return np.dstack([crop, alpha])[top : top + segment_height, left : left + segment_width]


class Cutouts:
    """A pool of segmented objects. Each class is pasted equally often, however rare it is.

    Args:
        images: The source images.
        weights: The sampling probability of each image.
        classes: The network's classes.
    """

    def __init__(self, images: Sequence[LabeledImage], weights: NDArray[np.float64], classes: ClassList) -> None:
        weighted_order = np.argsort(-weights / np.random.default_rng(0).exponential(size=len(images)))
        pasted_indices = [index for index, label in enumerate(classes.labels) if label in _PASTED_LABELS]
        candidates: defaultdict[int, list[tuple[LabeledImage, Boxes]]] = defaultdict(list)
        for image in (images[index] for index in weighted_order):
            is_whole = (image.boxes[:, :2].min(1) > 0.005) & (image.boxes[:, 2:].max(1) < 0.995)
            is_usable = is_whole & (compute_sizes(image.boxes).min(1) > 0.08)
            class_indices = classes.get_indices(image)
            for class_index in set(pasted_indices) & set(class_indices.tolist()):
                boxes = image.boxes[is_usable & (class_indices == class_index)]
                candidates[class_index] += [(image, box) for box in boxes[:_MAX_CANDIDATES_PER_IMAGE]]
        self._cutouts: dict[int, list[ImageArray]] = {}
        with ThreadPoolExecutor() as pool:
            for class_index in pasted_indices:
                results = pool.map(_read_cutout, candidates[class_index][: _MAX_CANDIDATES // len(pasted_indices)])
                if cutouts := [cutout for cutout in results if cutout is not None]:
                    self._cutouts[class_index] = cutouts

    def paste_object(
        self, image: ImageArray, targets: NDArray[np.float64], rng: np.random.Generator
    ) -> NDArray[np.float64]:
        """Draw one object into `image`, unless it would occlude another, and return `targets` with its row appended."""
        if not self._cutouts:
            return targets
        class_index = list(self._cutouts)[rng.integers(len(self._cutouts))]
        cutouts = self._cutouts[class_index]
        cutout = _rotate_randomly(cutouts[rng.integers(len(cutouts))], min(get_image_size(image)), rng)
        width, height = get_image_size(cutout)
        left, top = (rng.random(2) * np.subtract(get_image_size(image), (width, height))).astype(int).tolist()
        box = np.array([left, top, left + width, top + height], float)
        occluded_areas = compute_intersection_matrix(box[None], targets[:, 1:])
        if min(width, height) < 4 or (occluded_areas > _MAX_OCCLUSION * compute_sizes(targets[:, 1:]).prod(1)).any():
            return targets
        _composite(cutout, image[top : top + height, left : left + width], rng)
        return np.vstack([targets, [class_index, *box]])


def _read_cutout(candidate: tuple[LabeledImage, Boxes]) -> ImageArray | None:
    source, normalized_box = candidate
    image = read_image(source.path)
    is_large_enough = (compute_sizes(normalized_box) * get_image_size(image)).min() >= _MIN_SIDE_PIXELS
    return segment_object(image, normalized_box) if is_large_enough else None


def _rotate_randomly(cutout: ImageArray, max_side: int, rng: np.random.Generator) -> ImageArray:
    """Rotate and scale a BGRA image to fit within `max_side` pixels, and crop it to its opaque part."""
    side = max(1, round(max_side * np.exp(rng.uniform(np.log(0.2), np.log(0.8)))))
    center = np.array(get_image_size(cutout)) / 2
    matrix = cv2.getRotationMatrix2D(center.tolist(), rng.uniform(0, 360), side / np.hypot(*get_image_size(cutout)))
    matrix[:, 2] += side / 2 - center
    rotated = cv2.warpAffine(cutout, matrix, (side, side))
    left, top, width, height = cv2.boundingRect((rotated[..., 3] > 127).astype(np.uint8))
    return rotated[top : top + height, left : left + width]


def _composite(cutout: ImageArray, background: ImageArray, rng: np.random.Generator) -> None:
    """Alpha-blend `cutout` into `background`, partly matched to the background's illumination and haze."""
    ambient = np.array(cv2.mean(background)[:3]) + 10
    gains = (ambient / ambient.mean()) ** rng.uniform(0.3, 1) * (ambient.mean() / 128) ** rng.uniform(0, 0.6)
    haze = rng.uniform(0, 0.45)
    foreground = cv2.transform(cutout[..., :3].copy(), np.column_stack([np.diag(gains * (1 - haze)), ambient * haze]))
    foreground = cv2.GaussianBlur(foreground, (3, 3), rng.uniform(0.3, 1))
    alpha = cutout[..., 3] / np.float32(255)
    background[:] = cv2.blendLinear(foreground, background, alpha, 1 - alpha)
