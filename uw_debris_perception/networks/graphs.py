"""The networks as the runtimes execute them: BGR bytes (batch, height, width, 3) in, decoded results out."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import C2f

from uw_debris_perception.core.architectures import RESIDUAL_OFFSET
from uw_debris_perception.networks.blocked import create_blocked_convolution, create_blocked_upsampling
from uw_debris_perception.networks.detector_network import DetectorNetwork
from uw_debris_perception.networks.ifem import IFEM


def normalize_images(pixels: Tensor) -> Tensor:
    """Convert BGR bytes (batch, height, width, 3) to the networks' input: RGB in [0, 1], (batch, 3, height, width)."""
    return _swap_red_and_blue(pixels.permute(0, 3, 1, 2)).float() / 255


def _swap_red_and_blue(images: Tensor) -> Tensor:
    """Reverse the channels. `flip` would export as a strided Slice, which OpenVINO runs element by element."""
    return torch.cat(images.split(1, 1)[::-1], 1)


class DetectorGraph(nn.Module):
    """Outputs every anchor's box and scores.

    Args:
        network: The detector, which is modified in place.
        score_groups: For each output score, the indices of the network's classes of which it is the maximum.
    """

    group_matrix: Tensor

    def __init__(self, network: DetectorNetwork, score_groups: list[list[int]]) -> None:
        super().__init__()
        self.network = network.fuse(verbose=False)
        self._is_prefix = score_groups == [[index] for index in range(len(score_groups))]
        class_indices = range(network.model[-1].nc)
        rows = [[float(index in group) for index in class_indices] for group in score_groups]
        self.register_buffer("group_matrix", torch.tensor(rows))
        # The first convolution absorbs the normalization, which saves a pass over the image.
        stem = next(layer for layer in self.network.modules() if isinstance(layer, nn.Conv2d))
        stem.weight.data = stem.weight.data.flip(1) / 255
        for block in self.network.modules():
            if isinstance(block, C2f):  # One Split in the graph, rather than Slices at computed offsets.
                block.forward = block.forward_split

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the boxes (batch, anchors, 4) in input pixels, and the scores (batch, anchors, groups)."""
        boxes, scores = self.network.forward_decoded(pixels.permute(0, 3, 1, 2).float())
        if self._is_prefix:
            return boxes, scores[..., : len(self.group_matrix)]
        return boxes, (scores[..., None, :] * self.group_matrix).amax(-1)


class _PlanarConvolution(nn.Module):
    """A 1×1 convolution as a matrix product, which fills the vector lanes with pixels instead of its few channels."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.weight = nn.Parameter(convolution.weight.flatten(1))
        self.bias = None if convolution.bias is None else nn.Parameter(convolution.bias[:, None, None])

    def forward(self, features: Tensor) -> Tensor:
        batch_size, _, height, width = features.shape
        product = (self.weight @ features.flatten(2)).reshape(batch_size, len(self.weight), height, width)
        return product if self.bias is None else product + self.bias


class EnhancerGraph(nn.Module):
    """Outputs IFEM's change to the image, from equivalents of its layers that run faster on a CPU."""

    def __init__(self, network: IFEM) -> None:
        super().__init__()
        self.network = copy.deepcopy(network)
        self.network.upsample = create_blocked_upsampling(network.upsample)
        fusion: Any = self.network.fusion
        fusion[0] = _PlanarConvolution(fusion[0])
        fusion[2].conv = create_blocked_convolution(fusion[2].conv)
        fusion[3] = _PlanarConvolution(fusion[3])

    def forward(self, pixels: Tensor) -> Tensor:
        """Return the residual plus `RESIDUAL_OFFSET`, as BGR bytes of the input's shape."""
        images = normalize_images(pixels)
        residual = ((self.network(images) - images) * 255 + RESIDUAL_OFFSET).round().clamp(0, 255)
        return _swap_red_and_blue(residual).to(torch.uint8).permute(0, 2, 3, 1)
