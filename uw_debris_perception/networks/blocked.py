"""Exact equivalents of two of IFEM's layers that work on 4×4 blocks of pixels.

CPU kernels fill their vector lanes with channels, so layers with one or two run several times slower than these.
"""

from itertools import product
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

_BLOCK_SIZE = 4


def create_blocked_convolution(conv: nn.Conv2d) -> nn.Module:
    """Replace a bias-free convolution to one channel, with "same" padding and a kernel of up to 9×9."""
    margin = _BLOCK_SIZE - conv.weight.shape[-1] // 2
    kernels = [
        functional.pad(
            conv.weight, (margin + x, margin + _BLOCK_SIZE - 1 - x, margin + y, margin + _BLOCK_SIZE - 1 - y)
        )
        for y, x in product(range(_BLOCK_SIZE), repeat=2)
    ]
    weight = functional.pixel_unshuffle(torch.cat(kernels), _BLOCK_SIZE)
    return nn.Sequential(
        nn.PixelUnshuffle(_BLOCK_SIZE), _create_convolution(weight, "zeros"), nn.PixelShuffle(_BLOCK_SIZE)
    )


def create_blocked_upsampling(upsample: nn.Module) -> nn.Module:
    """Replace the bilinear upsampling of one channel by 4. The weights are its impulse responses."""
    responses = upsample(torch.eye(9).view(9, 1, 3, 3))[
        ..., _BLOCK_SIZE : 2 * _BLOCK_SIZE, _BLOCK_SIZE : 2 * _BLOCK_SIZE
    ]
    return nn.Sequential(
        _create_convolution(responses.flatten(1).T.reshape(-1, 1, 3, 3), "replicate"), nn.PixelShuffle(_BLOCK_SIZE)
    )


def _create_convolution(weight: Tensor, padding: Literal["zeros", "replicate"]) -> nn.Conv2d:
    conv = nn.Conv2d(weight.shape[1], weight.shape[0], 3, padding=1, padding_mode=padding, bias=False)
    conv.load_state_dict({"weight": weight})
    return conv
