"""IFEM, the enhancement module. docs/model.md lists where its paper had to be interpreted."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from uw_debris_perception.networks.attention import SpatialAttention

_LUMINANCE_WEIGHTS = (0.27, 0.67, 0.06)


def _blur(images: Tensor, kernel: Tensor) -> Tensor:
    """Filter each channel with its own kernel, with replicate padding."""
    pad_y = kernel.shape[2] // 2
    pad_x = kernel.shape[3] // 2
    padded = functional.pad(images, (pad_x, pad_x, pad_y, pad_y), mode="replicate")
    return functional.conv2d(padded, kernel, groups=kernel.shape[0])


class FilterPredictor(nn.Module):
    """Equations 1 to 3: from a thumbnail, the luminance weights θ, the contrast λ and the sharpening μ."""

    prior: Tensor

    def __init__(self) -> None:
        super().__init__()
        stages: list[nn.Module] = []
        for in_channels, out_channels in ((3, 16), (16, 32), (32, 64)):
            stages += [nn.Conv2d(in_channels, out_channels, 3, padding=1), nn.SiLU(), nn.MaxPool2d(2)]
        self.features = nn.Sequential(
            *stages, SpatialAttention(), nn.AvgPool2d(4), nn.Flatten(), nn.Linear(1024, 72), nn.SiLU()
        )
        self.gate = nn.Sequential(nn.Linear(72, 18, bias=False), nn.ReLU(), nn.Linear(18, 72, bias=False), nn.Sigmoid())
        self.output = nn.Linear(72, 5)
        self.register_buffer("prior", torch.tensor(_LUMINANCE_WEIGHTS).log()[:, None, None], persistent=False)
        nn.init.normal_(self.output.weight, std=0.01)
        nn.init.zeros_(self.output.bias)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return θ of shape (batch, 3, 1, 1), and λ and μ of shape (batch, 1, 1, 1)."""
        hidden = self.features(functional.interpolate(images, (128, 128), mode="bilinear"))
        raw = self.output(hidden * self.gate(hidden))[:, :, None, None]
        return (raw[:, :3] + self.prior).softmax(1), raw[:, 3:4].sigmoid(), raw[:, 4:].sigmoid()


class IFEM(nn.Module):
    """RGB in [0, 1] in and out, with sides that are multiples of 4. Before training it is the identity."""

    gaussian: Tensor
    blur_prior: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.predictor = FilterPredictor()
        mix = nn.Conv2d(8, 3, 1, bias=False)
        gain = nn.Conv2d(8, 1, 3, padding=1, bias=False)
        nn.init.zeros_(mix.weight)
        nn.init.zeros_(gain.weight)
        self.fusion = nn.Sequential(nn.Conv2d(9, 8, 1), nn.SiLU(), SpatialAttention(), mix)
        self.detail_gain = nn.Sequential(nn.AvgPool2d(4), nn.Conv2d(3, 8, 3, padding=1), nn.SiLU(), gain, nn.Tanh())
        self.upsample: nn.Module = nn.Upsample(scale_factor=4, mode="bilinear")
        self.blur_offsets = nn.Parameter(torch.zeros(3, 25))
        squares = torch.arange(-2.0, 3.0) ** 2
        self.register_buffer("blur_prior", -(squares[:, None] + squares).flatten() / 2, persistent=False)
        gaussian = (-((torch.arange(-6.0, 7.0) / 2) ** 2) / 2).softmax(0)
        self.register_buffer("gaussian", gaussian.view(1, 1, 1, 13), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        """Return the enhanced images, of shape (batch, 3, height, width)."""
        weights, contrast, sharpening = self.predictor(images)
        luminance = (images * weights).sum(1, keepdim=True)

        level = luminance.clamp(1 / 255, 1)  # Equation 4.
        sine = torch.sin(math.pi / 2 * level)
        contrasted = images * (1 - contrast + contrast * sine * (sine / level))

        smooth = _blur(_blur(luminance, self.gaussian), self.gaussian.transpose(2, 3))  # Equation 5.
        sharpened = images + sharpening * (luminance - smooth)

        fused = images + self.fusion(torch.cat([images, contrasted, sharpened], 1))  # Equation 6.

        scattered = _blur(fused, (self.blur_offsets + self.blur_prior).softmax(1).view(3, 1, 5, 5))  # Equation 8.
        gain = self.upsample(self.detail_gain(fused))
        return (fused + gain * (fused - scattered)).clamp(0, 1)  # Equation 7.
