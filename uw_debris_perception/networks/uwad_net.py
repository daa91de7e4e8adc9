"""UWAD-Net: YOLOv8s with CBAM between the backbone and the neck."""

from torch import Tensor, nn

from uw_debris_perception.core.architectures import AttentionConfig
from uw_debris_perception.networks.attention import ChannelAttention, SpatialAttention
from uw_debris_perception.networks.detector_network import DetectorNetwork

_LAST_LAYER_INDICES = {"P3": 4, "P4": 6, "P5": 9}
_CHANNEL_COUNTS = {"P3": 128, "P4": 256, "P5": 512}
_BACKBONE_LAYER_COUNT = 10


class UWADNet(DetectorNetwork):
    """The attention is outside the stock layer list, so those layers keep the state dict keys of YOLOv8s."""

    def __init__(self, class_count: int, variant: AttentionConfig) -> None:
        super().__init__("yolov8s.yaml", nc=class_count, verbose=False)
        self.attention = nn.ModuleDict()
        for level in variant.levels:
            channel = ChannelAttention(_CHANNEL_COUNTS[level]) if variant.channel else nn.Identity()
            spatial = SpatialAttention() if variant.spatial else nn.Identity()
            self.attention[level] = nn.Sequential(channel, spatial)

    def forward_pyramid(self, images: Tensor) -> list[Tensor]:
        """Return the three feature maps that the head reads."""
        outputs = [self.model[0](images)]
        self._run_layers(outputs, self.model[1:_BACKBONE_LAYER_COUNT])
        for level, attention in self.attention.items():
            index = _LAST_LAYER_INDICES[level]
            outputs[index] = attention(outputs[index])
        self._run_layers(outputs, self.model[_BACKBONE_LAYER_COUNT:-1])
        return [outputs[index] for index in self.model[-1].f]

    def predict(self, x: Tensor, *_: object, **__: object) -> object:
        """Return the head's output, as Ultralytics' predictor expects it."""
        if not hasattr(self, "attention"):  # The stock constructor runs once to measure the strides.
            return super().predict(x)
        return self.model[-1](self.forward_pyramid(x))
