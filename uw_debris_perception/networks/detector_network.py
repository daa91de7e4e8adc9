"""The base classes of the detector networks: a feature pyramid at strides 8, 16 and 32, and Ultralytics' head."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Detect
from ultralytics.nn.tasks import BaseModel, DetectionModel
from ultralytics.utils.torch_utils import initialize_weights


class HeadOutput(NamedTuple):
    """A detector's undecoded output. The anchors are ordered by pyramid level, then row, then column.

    Attributes:
        box_logits: Shape (batch, 4 × bins, anchors): the distribution of the distance to each side, in float32.
        class_logits: Shape (batch, classes, anchors), in float32.
        features: The pyramid, in float32: the loss creates its anchors in this dtype.
    """

    box_logits: Tensor
    class_logits: Tensor
    features: list[Tensor]


class DetectorNetwork(DetectionModel):
    """A stock Ultralytics network. It takes RGB in [0, 1], of shape (batch, 3, height, width) in multiples of 32."""

    @property
    def pyramid_channels(self) -> list[int]:
        """The channel count of each pyramid level."""
        return [branch[0].conv.in_channels for branch in self.model[-1].cv2]

    def get_early_layers(self) -> nn.Module:
        """Return the backbone up to P3, which has large feature maps and few parameters."""
        return self.model[:5]

    def get_backbone(self) -> nn.Module:
        """Return the layers before the neck."""
        return self.model[: len(self.yaml["backbone"])]

    def forward_pyramid(self, images: Tensor) -> list[Tensor]:
        """Return the three feature maps that the head reads."""
        outputs: list[Tensor] = [self.model[0](images)]
        self._run_layers(outputs, self.model[1:-1])
        return [outputs[index] for index in self.model[-1].f]

    def forward_raw(self, images: Tensor) -> HeadOutput:
        """Return the input of the losses. YOLOv10's one-to-one head is unused, because inference always applies NMS."""
        head = self.model[-1]
        output = head.forward_head(self.forward_pyramid(images), **head.one2many)
        features = [level.float() for level in output["feats"]]
        return HeadOutput(output["boxes"].float(), output["scores"].float(), features)

    def forward_decoded(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return the boxes (batch, anchors, 4) as left, top, right and bottom in pixels, and the class scores."""
        head = self.model[-1]
        bin_distances = torch.arange(head.reg_max, dtype=torch.float32, device=images.device)
        signs = torch.arange(4, device=images.device) // 2 * 2 - 1
        boxes = []
        logits = []
        for level, features in enumerate(self.forward_pyramid(images)):
            batch, _, height, width = features.shape
            bins = head.cv2[level](features).permute(0, 2, 3, 1).reshape(batch, height, width, 4, head.reg_max)
            distances = (bins.float().softmax(-1) * bin_distances).sum(-1)
            x = torch.arange(width, device=images.device).expand(height, width)
            y = torch.arange(height, device=images.device)[:, None].expand(height, width)
            centers = torch.stack([x, y, x, y], -1) + 0.5
            corners = (centers + distances * signs) * 2 ** (level + 3)
            boxes.append(corners.flatten(1, 2))
            logits.append(head.cv3[level](features).permute(0, 2, 3, 1).flatten(1, 2))
        return torch.cat(boxes, 1), torch.cat(logits, 1).float().sigmoid()

    @staticmethod
    def _run_layers(outputs: list[Tensor], layers: Iterable[Any]) -> None:
        """Append the output of each stock layer. Its attribute `f` holds the indices of its inputs in `outputs`."""
        for layer in layers:
            outputs.append(layer(outputs[layer.f] if isinstance(layer.f, int) else [outputs[i] for i in layer.f]))


class _Head(Detect):
    legacy = False  # Building a YOLOv8 sets this on Detect itself.


class CustomDetectorNetwork(DetectorNetwork):
    """A network that no Ultralytics YAML file can describe.

    Args:
        body: Maps images to the feature pyramid.
        class_count: The number of class scores.
        channels: The channel count of each pyramid level.
    """

    def __init__(self, body: nn.Module, class_count: int, channels: tuple[int, ...]) -> None:
        BaseModel.__init__(self)  # Skips the YAML parser of DetectionModel.
        head = _Head(class_count, ch=channels)
        head.stride = torch.tensor([8.0, 16, 32])
        head.bias_init()
        self.model = nn.Sequential(body, head)
        initialize_weights(self)

    def forward_pyramid(self, images: Tensor) -> list[Tensor]:
        """Return the three feature maps that the head reads."""
        return self.model[0](images)
