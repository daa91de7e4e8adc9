"""Distillation from a detector: its dense class scores, box distributions and feature maps are the targets."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from uw_debris_perception.networks.detector_network import DetectorNetwork, HeadOutput
from uw_debris_perception.training.classes import ClassList

_CLASS_GAIN = 1.0
_BOX_GAIN = 3.0
_FEATURE_GAIN = 3.0
_MIN_OBJECT_SCORE = 0.03  # The teacher's boxes are arbitrary where it scores less.
_ABSENT_LOGIT = -20.0


class DistillationLoss(nn.Module):
    """Compares the outputs of two detectors for the same anchors. The projections are discarded after training.

    Args:
        student_classes: The classes of the network in training.
        teacher_classes: The teacher's classes. If they differ, the highest score of each label is compared.
        projections: For each pyramid level, a map from the student's features to the teacher's.
    """

    student_label_matrix: Tensor
    teacher_label_matrix: Tensor

    def __init__(self, student_classes: ClassList, teacher_classes: ClassList, projections: list[nn.Module]) -> None:
        super().__init__()
        self.projections = nn.ModuleList(projections)
        self._has_same_classes = student_classes == teacher_classes
        for name, classes in (("student", student_classes), ("teacher", teacher_classes)):
            self.register_buffer(f"{name}_label_matrix", torch.tensor(classes.build_label_matrix()), persistent=False)

    def forward(self, student: HeadOutput, teacher: HeadOutput, mask: Tensor) -> Tensor:
        """Return the loss per image, which is 0 for equal outputs.

        Args:
            student: The output to train.
            teacher: The target.
            mask: Shape (batch, anchors, len(TRAINED_CLASSES)): the labels to compare at each anchor. Features are
                compared where all of them are set.
        """
        logits = student.class_logits.mT
        target_logits = teacher.class_logits.mT
        if self._has_same_classes:
            class_weights = mask.float() @ self.student_label_matrix.float()
        else:
            logits = _reduce_to_labels(logits, self.student_label_matrix)
            target_logits = _reduce_to_labels(target_logits, self.teacher_label_matrix)
            class_weights = mask * self.student_label_matrix.any(1) * self.teacher_label_matrix.any(1)
        scores = target_logits.sigmoid()
        cross_entropy = functional.binary_cross_entropy_with_logits(logits, scores, reduction="none")
        entropy = functional.binary_cross_entropy_with_logits(target_logits, scores, reduction="none")
        class_loss = ((cross_entropy - entropy) * class_weights).sum()

        object_weights = functional.threshold((scores * class_weights).amax(-1), _MIN_OBJECT_SCORE, 0)
        bins, target_bins = (output.box_logits.unflatten(1, (4, -1)).log_softmax(2) for output in (student, teacher))
        divergence = functional.kl_div(bins, target_bins, reduction="none", log_target=True).sum(2).mean(1)
        box_loss = (divergence * object_weights).sum()

        output_loss = (_CLASS_GAIN * class_loss + _BOX_GAIN * box_loss) / object_weights.sum().clamp(min=len(mask))
        return output_loss + _FEATURE_GAIN * self._compute_feature_loss(student, teacher, mask.all(-1))

    def _compute_feature_loss(self, student: HeadOutput, teacher: HeadOutput, anchor_mask: Tensor) -> Tensor:
        """Return the squared error as a fraction of the teacher's variance, averaged over the pyramid levels."""
        masks = anchor_mask.split([level[0, 0].numel() for level in teacher.features], 1)
        losses = []
        for projection, features, targets, mask in zip(
            self.projections, student.features, teacher.features, masks, strict=True
        ):
            errors = (projection(features) - targets).square().mean(1).flatten(1)
            variance = targets.var((0, 2, 3)).mean().clamp(min=1e-6)
            losses.append((errors * mask).sum() / mask.sum().clamp(min=1) / variance)
        return torch.stack(losses).mean()


def create_projections(student: DetectorNetwork, teacher: DetectorNetwork) -> list[nn.Module]:
    """Return a 1×1 convolution for each pyramid level. They start at zero, so that they do not disturb the student."""
    projections: list[nn.Module] = []
    for channel_counts in zip(student.pyramid_channels, teacher.pyramid_channels, strict=True):
        projection = nn.Conv2d(*channel_counts, kernel_size=1)
        nn.init.zeros_(projection.weight)
        projections.append(projection)
    return projections


def _reduce_to_labels(logits: Tensor, label_matrix: Tensor) -> Tensor:
    return torch.where(label_matrix, logits[..., None, :], _ABSENT_LOGIT).amax(-1)
