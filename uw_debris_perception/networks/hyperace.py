"""HyperACE: YOLOv13's module that correlates distant pixels of three scales through learned hyperedges."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from ultralytics.nn.modules import C3, Conv

from uw_debris_perception.networks.separable import create_ds_c3k

_CHANNELS = 64
_HYPEREDGE_COUNT = 4
# Averaging four heads, each scaled by the root of its 16 channels, is one product over all channels divided by this.
_TEMPERATURE = 16


class HypergraphConvolution(nn.Module):
    """Each hyperedge aggregates all pixels and distributes its result to them, with the same weights."""

    def __init__(self) -> None:
        super().__init__()
        self.prototypes = nn.Parameter(nn.init.xavier_uniform_(torch.empty(_HYPEREDGE_COUNT, _CHANNELS)))
        self.context = nn.Linear(2 * _CHANNELS, _HYPEREDGE_COUNT * _CHANNELS)
        self.query = nn.Linear(_CHANNELS, _CHANNELS)
        self.dropout = nn.Dropout(0.1)
        self.gather = nn.Sequential(nn.Linear(_CHANNELS, _CHANNELS), nn.GELU())
        self.scatter = nn.Sequential(nn.Linear(_CHANNELS, _CHANNELS), nn.GELU())

    def forward(self, features: Tensor) -> Tensor:
        """Return updated features of the same shape (batch, 64, height, width)."""
        pixels = features.flatten(2).transpose(1, 2)
        offsets = self.context(torch.cat([pixels.mean(1), pixels.amax(1)], 1))
        prototypes = self.prototypes + offsets.view(-1, _HYPEREDGE_COUNT, _CHANNELS)
        membership = self.dropout(self.query(pixels) @ prototypes.transpose(1, 2) / _TEMPERATURE).softmax(1)
        hyperedges = self.gather(membership.transpose(1, 2) @ pixels)
        return features + self.scatter(membership @ hyperedges).transpose(1, 2).reshape(features.shape)


def _create_c3ah() -> nn.Module:
    block = C3(_CHANNELS, _CHANNELS, 0, e=1)
    block.m.append(HypergraphConvolution())
    return block


class HyperACE(nn.Module):
    """Two high-order (hypergraph) branches, a low-order (convolutional) branch and a shortcut."""

    def __init__(self) -> None:
        super().__init__()
        self.merge = nn.Sequential(Conv(512, 128), Conv(128, 3 * _CHANNELS))
        self.first = _create_c3ah()
        self.second = _create_c3ah()
        self.local = create_ds_c3k(_CHANNELS, 0.5)
        self.output = Conv(5 * _CHANNELS, 128)

    def forward(self, p3: Tensor, p4: Tensor, p5: Tensor) -> Tensor:
        """Map the backbone's pyramid to 128 channels at the resolution of `p4`."""
        scales = torch.cat([functional.avg_pool2d(p3, 2), p4, functional.interpolate(p5, scale_factor=2)], 1)
        shortcut, high_order, low_order = self.merge(scales).split(_CHANNELS, 1)
        branches = [shortcut, self.first(high_order), low_order, self.local(low_order), self.second(high_order)]
        return self.output(torch.cat(branches, 1))
