"""The classes that a network scores: the four `TRAINED_CLASSES`, or the datasets' own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.core.detections import CLASSES, TRAINED_CLASSES
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.datasets.class_table import normalize_class_name
from uw_debris_perception.datasets.dataset import Dataset, LabeledImage, get_images
from uw_debris_perception.runtimes.model import Model


@dataclass(frozen=True)
class ClassList:
    """The meaning of each class score of a network.

    Attributes:
        labels: The member of `CLASSES` of each score.
        names: The name of each score, such as `bottle`. None if the network scores labels.
    """

    labels: tuple[str, ...] = TRAINED_CLASSES
    names: tuple[str, ...] | None = None

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """Return the classes of the model's detector."""
        return cls(tuple(model.network_classes), tuple(model.class_names) if model.class_names else None)

    def extend(self, datasets: Sequence[Dataset]) -> Self:
        """Return the present names, followed by the other names that `datasets` use for `TRAINED_CLASSES`.

        Raises:
            InputError: The result would be empty.
        """
        pairs = list(zip(self.names, self.labels, strict=True)) if self.names else []
        pairs += sorted(
            {
                (name, CLASSES[index])
                for image in get_images(datasets)
                for name, index in zip(image.class_names, image.classes, strict=True)
                if index < len(TRAINED_CLASSES)
            }
        )
        unique_pairs: dict[str, tuple[str, str]] = {}
        for name, label in pairs:
            unique_pairs.setdefault(normalize_class_name(name), (name, label))
        if not unique_pairs:
            raise InputError("--keep-classes needs datasets with at least one labeled object")
        names, labels = zip(*unique_pairs.values(), strict=True)
        return type(self)(labels, names)

    def get_indices(self, image: LabeledImage) -> NDArray[np.int64]:
        """Return the index of each object's score, or -1 for an object that counts as background."""
        if self.names is None:
            return np.where(image.classes < len(TRAINED_CLASSES), image.classes, -1)
        indices = {normalize_class_name(name): index for index, name in enumerate(self.names)}
        return np.array([indices.get(normalize_class_name(name), -1) for name in image.class_names], np.int64)

    def build_label_matrix(self) -> NDArray[np.bool_]:
        """Return whether each score belongs to each label, with shape (len(TRAINED_CLASSES), scores)."""
        return np.array(TRAINED_CLASSES)[:, None] == np.array(self.labels)
