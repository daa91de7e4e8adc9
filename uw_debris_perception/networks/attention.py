"""CBAM as UWAD-Net's equations 1 to 4 define it. Ultralytics' own lacks the max pooling and the bottleneck."""

import torch
from torch import Tensor, nn


class ChannelAttention(nn.Module):
    """Equations 1 and 2: weights each channel by a shared MLP of its mean and its maximum."""

    def __init__(self, channels: int, reduction: int = 16) -> None:
        super().__init__()
        self.mlp = nn.Sequential(
            nn.Conv2d(channels, channels // reduction, 1, bias=False),
            nn.ReLU(),
            nn.Conv2d(channels // reduction, channels, 1, bias=False),
        )

    def forward(self, features: Tensor) -> Tensor:
        """Return the reweighted features, of the same shape (batch, channels, height, width)."""
        mean = features.mean((2, 3), keepdim=True)
        maximum = features.amax((2, 3), keepdim=True)
        return features * torch.sigmoid(self.mlp(mean) + self.mlp(maximum))


class SpatialAttention(nn.Module):
    """Equations 3 and 4: weights each pixel by a 7×7 convolution of its channel mean and maximum."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(2, 1, 7, padding=3, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        """Return the reweighted features, of the same shape (batch, channels, height, width)."""
        pooled = torch.cat([features.mean(1, keepdim=True), features.amax(1, keepdim=True)], 1)
        return features * torch.sigmoid(self.conv(pooled))
