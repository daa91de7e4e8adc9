"""YOLOv13's depthwise-separable (DS) blocks."""

from torch import Tensor, nn
from ultralytics.nn.modules import C3, C2f, Conv


def create_ds_conv(in_channels: int, out_channels: int, kernel_size: int, stride: int = 1) -> nn.Module:
    """Return DSConv: a depthwise convolution, then a pointwise one with batch normalization and SiLU."""
    depthwise = nn.Conv2d(
        in_channels, in_channels, kernel_size, stride, kernel_size // 2, groups=in_channels, bias=False
    )
    return nn.Sequential(depthwise, Conv(in_channels, out_channels))


class DSBottleneck(nn.Module):
    """A residual block of a 3×3 and a 7×7 DSConv."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(create_ds_conv(channels, channels, 3), create_ds_conv(channels, channels, 7))

    def forward(self, features: Tensor) -> Tensor:
        """Return features of the same shape."""
        return features + self.branch(features)


def create_ds_c3k(channels: int, expansion: float) -> nn.Module:
    """Return DS-C3k: a C3 block of two DSBottlenecks with `channels` × `expansion` channels."""
    block = C3(channels, channels, 0, e=expansion)
    block.m = nn.Sequential(*(DSBottleneck(int(channels * expansion)) for _ in range(2)))
    return block


def create_ds_c3k2(in_channels: int, out_channels: int, is_deep: bool) -> nn.Module:
    """Return DS-C3k2: a C2f block around a DS-C3k if `is_deep`, and otherwise around a DSBottleneck."""
    block = C2f(in_channels, out_channels, e=0.5 if is_deep else 0.25)
    block.m[0] = create_ds_c3k(block.c, 1) if is_deep else DSBottleneck(block.c)
    return block
