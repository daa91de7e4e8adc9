"""The supervised loss: Ultralytics' detection loss with class masks, and the focal term of IFEM's paper."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from ultralytics.utils import DEFAULT_CFG
from ultralytics.utils.loss import v8DetectionLoss
from ultralytics.utils.tal import make_anchors

from uw_debris_perception.datasets.dataset import Dataset, get_images
from uw_debris_perception.networks.detector_network import DetectorNetwork, HeadOutput
from uw_debris_perception.training.classes import ClassList
from uw_debris_perception.training.dataset import CELL_SIZE
from uw_debris_perception.training.loader import Batch


class BalancedFocalLoss(nn.Module):
    """Equations 9 and 10, extended to YOLO's soft targets so that the minimum stays where score and target agree.

    Args:
        datasets: The training data, whose object counts give the class weights.
        classes: The network's classes.
    """

    alpha: Tensor

    def __init__(self, datasets: Sequence[Dataset], classes: ClassList) -> None:
        super().__init__()
        indices = np.concatenate([classes.get_indices(image) for image in get_images(datasets)])
        counts = np.bincount(indices[indices >= 0], minlength=len(classes.labels))
        self.register_buffer("alpha", torch.tensor(counts.sum() / counts.clip(1), dtype=torch.float32))

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Return the unreduced loss. All three tensors have shape (..., classes)."""
        cross_entropy = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        return torch.where(targets > 0, self.alpha, 1) * (targets - logits.sigmoid()).square() * cross_entropy


class SupervisedLoss(NamedTuple):
    """A loss per image, and whether the labels determine each (batch, anchors, len(TRAINED_CLASSES)) target."""

    value: Tensor
    is_supervised: Tensor


class DetectionLoss(v8DetectionLoss):
    """Ignores the scores of the classes that an anchor's dataset does not label, except on a labeled object.

    Args:
        detector: The network, on its device.
        classes: The network's classes.
        class_loss: Maps logits and targets to an unreduced loss. None means binary cross entropy.
    """

    def __init__(self, detector: DetectorNetwork, classes: ClassList, class_loss: nn.Module | None = None) -> None:
        detector.args = DEFAULT_CFG  # The base class reads its gains here.
        super().__init__(detector)
        self._class_loss = (class_loss or nn.BCEWithLogitsLoss(reduction="none")).to(self.device)
        self._label_matrix = torch.tensor(classes.build_label_matrix(), dtype=torch.float32, device=self.device)
        self._is_supervised = torch.empty(0)
        self.bce = self._compute_masked_class_loss

    def compute_loss(self, output: HeadOutput, batch: Batch) -> SupervisedLoss:
        """Compare the detector's output with the labels of `batch`."""
        anchors, strides = make_anchors(output.features, self.stride)
        columns, rows = (anchors * strides / CELL_SIZE).long().T
        self._is_supervised = batch.class_mask[:, rows, columns]
        predictions = {"boxes": output.box_logits, "scores": output.class_logits, "feats": output.features}
        labels = {"batch_idx": batch.targets[:, 0], "cls": batch.targets[:, 1], "bboxes": batch.targets[:, 2:]}
        losses, _ = self(predictions, labels)
        return SupervisedLoss(losses.sum() / len(batch.images), self._is_supervised)

    def _compute_masked_class_loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        self._is_supervised = self._is_supervised | (targets > 0).any(-1, keepdim=True)
        return self._class_loss(logits, targets) * (self._is_supervised.float() @ self._label_matrix)
