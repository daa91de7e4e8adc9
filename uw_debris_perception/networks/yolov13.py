"""YOLOv13n, the detector of IFEM's paper."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from ultralytics.nn.modules import A2C2f, Conv
from ultralytics.nn.modules.block import AAttn

from uw_debris_perception.networks.detector_network import CustomDetectorNetwork
from uw_debris_perception.networks.hyperace import HyperACE
from uw_debris_perception.networks.separable import create_ds_c3k2, create_ds_conv


def _create_area_attention(channels: int, area_count: int) -> nn.Module:
    block = A2C2f(channels, channels, 2, area=area_count)
    for attention in block.modules():
        if isinstance(attention, AAttn):  # Its position encoding is 7×7, and YOLOv13's is 5×5.
            attention.pe = Conv(channels // 2, channels // 2, 5, g=channels // 2, act=False)
    return block


def _upsample(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2)


class Body(nn.Module):
    """Backbone and neck. FullPAD adds HyperACE's output to seven feature maps, through gates that start at 0."""

    def __init__(self) -> None:
        super().__init__()
        self.to_p3 = nn.Sequential(
            Conv(3, 16, 3, 2),
            Conv(16, 32, 3, 2, g=2),
            create_ds_c3k2(32, 64, is_deep=False),
            Conv(64, 64, 3, 2, g=4),
            create_ds_c3k2(64, 128, is_deep=False),
        )
        self.to_p4 = nn.Sequential(create_ds_conv(128, 128, 3, 2), _create_area_attention(128, 4))
        self.to_p5 = nn.Sequential(create_ds_conv(128, 256, 3, 2), _create_area_attention(256, 1))
        self.hyperace = HyperACE()
        self.context_narrow = Conv(128, 64)
        self.context_p5 = nn.Sequential(nn.AvgPool2d(2), Conv(128, 256))
        self.gates = nn.Parameter(torch.zeros(7))
        self.up_p4 = create_ds_c3k2(384, 128, is_deep=True)
        self.up_p3 = create_ds_c3k2(256, 64, is_deep=True)
        self.halve_p3 = Conv(64, 64, 3, 2)
        self.down_p4 = create_ds_c3k2(192, 128, is_deep=True)
        self.halve_p4 = Conv(128, 128, 3, 2)
        self.down_p5 = create_ds_c3k2(384, 256, is_deep=True)

    def forward(self, images: Tensor) -> list[Tensor]:
        """Return the feature pyramid of RGB `images`."""
        p3 = self.to_p3(images)
        p4 = self.to_p4(p3)
        p5 = self.to_p5(p4)
        context4 = self.hyperace(p3, p4, p5)
        context3 = _upsample(context4)
        context5 = self.context_p5(context4)
        gates = self.gates
        p3 = p3 + gates[0] * context3
        p4 = p4 + gates[1] * context4
        p5 = p5 + gates[2] * context5

        up4 = self.up_p4(torch.cat([_upsample(p5), p4], 1))
        out3 = self.up_p3(torch.cat([_upsample(up4), p3], 1)) + gates[3] * self.context_narrow(context3)
        down4 = self.down_p4(torch.cat([self.halve_p3(out3), up4 + gates[4] * context4], 1))
        down5 = self.down_p5(torch.cat([self.halve_p4(down4), p5], 1))
        return [out3, down4 + gates[5] * context4, down5 + gates[6] * context5]


class YOLOv13(CustomDetectorNetwork):
    """YOLOv13n with `class_count` class scores."""

    def __init__(self, class_count: int) -> None:
        super().__init__(Body(), class_count, (64, 128, 256))

    def get_early_layers(self) -> nn.Module:
        """Return the backbone up to P3."""
        return self.model[0].get_submodule("to_p3")

    def get_backbone(self) -> nn.Module:
        """Return the layers before HyperACE and the neck."""
        return nn.ModuleList(map(self.model[0].get_submodule, ("to_p3", "to_p4", "to_p5")))
