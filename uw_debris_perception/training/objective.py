"""The forward pass and the sum of all losses of a training step."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from uw_debris_perception.datasets.dataset import Dataset, get_image_paths
from uw_debris_perception.networks.detector_network import DetectorNetwork, HeadOutput
from uw_debris_perception.networks.graphs import normalize_images
from uw_debris_perception.runtimes.weights import load_detector
from uw_debris_perception.training.classes import ClassList
from uw_debris_perception.training.config import Part, TrainingConfig
from uw_debris_perception.training.criterion import BalancedFocalLoss, DetectionLoss
from uw_debris_perception.training.dinov2_distillation import Dinov2FeatureLoss, Dinov2Features
from uw_debris_perception.training.distillation import DistillationLoss, create_projections
from uw_debris_perception.training.initialization import InitialModel
from uw_debris_perception.training.loader import Batch
from uw_debris_perception.training.teachers import Teachers

# A mean change of 1 % in a clear image costs a sixth of the detection loss, which ends near 3 per image.
_IDENTITY_GAIN = 50.0


class Objective(nn.Module):
    """Maps a batch to its loss per image. It is one module so that DistributedDataParallel can wrap it.

    Args:
        initial: The networks to train, on `device`.
        teachers: The sources of targets besides the labels.
        config: The resolved settings.
        datasets: The training data.
        device: The device of the batches.

    Attributes:
        dtype: The precision of the detectors' forward passes.
        auxiliary: The losses whose parameters are trained but not exported, by their key in a checkpoint.
    """

    def __init__(
        self,
        initial: InitialModel,
        teachers: Teachers,
        config: TrainingConfig,
        datasets: Sequence[Dataset],
        device: torch.device,
    ) -> None:
        super().__init__()
        self.dtype = _select_dtype(device)
        self.auxiliary = nn.ModuleDict()
        self._config = config
        self._is_retaining = teachers.is_original
        self._detector = initial.detector
        self._enhancer = None if config.part == Part.DETECTOR else initial.enhancer
        classes = ClassList.from_model(initial.model)
        class_loss = BalancedFocalLoss(datasets, classes) if config.focal else None
        self._detection_loss = DetectionLoss(initial.detector, classes, class_loss)
        self._teacher: DetectorNetwork | None = None
        if teachers.detector:
            self._teacher = load_detector(teachers.detector).fuse(verbose=False).requires_grad_(False)
            identities: list[nn.Module] = [nn.Identity() for _ in self._teacher.pyramid_channels]
            projections = identities if teachers.is_original else create_projections(self._detector, self._teacher)
            teacher_classes = ClassList.from_model(teachers.detector)
            self.auxiliary["distillation"] = DistillationLoss(classes, teacher_classes, projections)
        if teachers.dinov2_name:
            features = Dinov2Features(teachers.dinov2_name, get_image_paths(datasets), device, self.dtype)
            self.auxiliary["imitation"] = Dinov2FeatureLoss(self._detector, features)
        self.to(device).to(memory_format=torch.channels_last)

    def forward(self, batch: Batch) -> Tensor:
        """Return the loss per image."""
        images = _convert_images(batch.images)
        residual = self._enhancer(images) - images if self._enhancer else None
        output = self._run_detector(self._detector, images if residual is None else _apply_residual(residual, images))
        loss, is_supervised = self._detection_loss.compute_loss(output, batch)
        if residual is not None and self._config.part == Part.ENHANCER:
            loss = loss + _IDENTITY_GAIN * (residual.abs().mean((1, 2, 3)) * batch.is_clear).mean()
        if self._teacher and self._is_retaining:
            # The labels correct the original model, so it is a target only where they say nothing.
            if not is_supervised.all():
                target = self._run_detector(self._teacher, images)
                loss = loss + self._config.retention * self.auxiliary["distillation"](output, target, ~is_supervised)
        elif self._teacher:
            target = self._run_detector(self._teacher, _convert_images(batch.clean_images))
            loss = loss + self.auxiliary["distillation"](output, target, torch.ones_like(is_supervised))
        if "imitation" in self.auxiliary:
            loss = loss + self.auxiliary["imitation"](output.features, batch.source_points)
        return loss

    def _run_detector(self, detector: DetectorNetwork, images: Tensor) -> HeadOutput:
        with torch.autocast(images.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            return detector.forward_raw(images)


def _convert_images(images: Tensor) -> Tensor:
    return normalize_images(images).contiguous(memory_format=torch.channels_last)


def _apply_residual(residual: Tensor, images: Tensor) -> Tensor:
    """Reproduce inference, where the residual is limited to a byte, scaled up to the camera's size and back down."""
    residual = functional.interpolate(residual.clamp(-0.5, 0.5), scale_factor=1.5, mode="bilinear")
    enhanced = images + functional.interpolate(residual, images.shape[2:], mode="bilinear")
    return enhanced.clamp(0, 1).contiguous(memory_format=torch.channels_last)


def _select_dtype(device: torch.device) -> torch.dtype:
    """Return bfloat16 if the hardware has it. Its emulation is slower than float32."""
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if has_bfloat16 else torch.float32
