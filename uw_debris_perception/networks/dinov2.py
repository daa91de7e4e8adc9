"""A detector on a pretrained DINOv2. It is too slow for a vehicle, and serves as a teacher for the other networks."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize
from ultralytics.nn.modules import Conv

from uw_debris_perception.core.errors import InputError, format_error
from uw_debris_perception.core.requirements import require_pip
from uw_debris_perception.networks.detector_network import CustomDetectorNetwork

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)
_PATCH_SIZE = 14
_PRETRAINING_SIZE = 518
_HEAD_CHANNELS = 64  # Of one attention head.
_FEATURE_LAYERS = (4, 7, 10, 12)
_LORA_RANK = 32
_PYRAMID_CHANNELS = 128


def load_dinov2(name: str) -> Any:
    """Return a `transformers` DINOv2 model from the Hugging Face hub or a directory, without running code from it.

    Raises:
        InputError: The model cannot be loaded or is no DINOv2.
    """
    require_pip("[teacher]")
    from transformers import AutoModel

    try:
        network = AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load {name} from a directory or the hub: {format_error(error)}") from error
    if not network.config.model_type.startswith("dinov2"):
        raise InputError(f"{name} must be a DINOv2 model, not {network.config.model_type}")
    return network


def create_input_normalization() -> nn.Module:
    """Return a frozen layer that standardizes RGB in [0, 1] as DINOv2 expects.

    It is a convolution because `DetectorGraph` folds its own scaling into a network's first one.
    """
    layer = nn.Conv2d(3, 3, 1)
    scales = 1 / torch.tensor(_IMAGENET_STD)
    layer.load_state_dict({"weight": scales.diag()[..., None, None], "bias": -scales * torch.tensor(_IMAGENET_MEAN)})
    return layer.requires_grad_(False)


class _LowRankUpdate(nn.Module):
    """LoRA, as a parametrization of a frozen weight matrix. It starts as the identity."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(_LORA_RANK, layer.in_features) * 0.5 / layer.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, _LORA_RANK))

    def forward(self, weight: Tensor) -> Tensor:
        return weight + self.up @ self.down


class _Body(nn.Module):
    """The transformer gives stride 16, and a small convolutional stem adds the detail of stride 8."""

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.normalization = create_input_normalization()
        self.set_backbone(backbone)
        width = backbone.config.hidden_size
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in _FEATURE_LAYERS)
        self.stem = nn.Sequential(Conv(3, 16, 3, 2), Conv(16, 32, 3, 2), Conv(32, 64, 3, 2))
        self.reduction = Conv(width * len(_FEATURE_LAYERS), 256)
        self.upsampling = nn.Sequential(Conv(256, 4 * 64), nn.PixelShuffle(2))
        self.p3 = Conv(2 * 64, _PYRAMID_CHANNELS, 3)
        self.p4 = Conv(256, _PYRAMID_CHANNELS, 3)
        self.p5 = Conv(256, _PYRAMID_CHANNELS, 3, 2)

    def set_backbone(self, backbone: Any) -> None:
        self.backbone = backbone.requires_grad_(False)
        for layer in list(backbone.modules()):
            if isinstance(layer, nn.Linear):
                parametrize.register_parametrization(layer, "weight", _LowRankUpdate(layer))

    def forward(self, images: Tensor) -> list[Tensor]:
        images = self.normalization(images)
        row_count = images.shape[2] // 16
        column_count = images.shape[3] // 16
        resized = functional.interpolate(images, (row_count * _PATCH_SIZE, column_count * _PATCH_SIZE), mode="bilinear")
        states = self.backbone(resized, output_hidden_states=True).hidden_states
        tokens = torch.cat(
            [norm(states[index][:, 1:]) for norm, index in zip(self.norms, _FEATURE_LAYERS, strict=True)], 2
        )
        features = self.reduction(tokens.transpose(1, 2).reshape(-1, tokens.shape[2], row_count, column_count))
        p3 = self.p3(torch.cat([self.upsampling(features), self.stem(images)], 1))
        return [p3, self.p4(features), self.p5(features)]


class Dinov2Detector(CustomDetectorNetwork):
    """A frozen DINOv2 with LoRA, and a YOLO head on the anchors of the other networks.

    Args:
        class_count: The number of class scores.
        width: The hidden size of the 12-layer transformer, which is random until `load_backbone`.
    """

    def __init__(self, class_count: int, width: int) -> None:
        require_pip("[teacher]")
        from transformers import Dinov2Config, Dinov2Model

        config = Dinov2Config(
            hidden_size=width, num_attention_heads=width // _HEAD_CHANNELS, image_size=_PRETRAINING_SIZE
        )
        super().__init__(_Body(Dinov2Model(config)), class_count, (_PYRAMID_CHANNELS,) * 3)

    def load_backbone(self, name: str) -> None:
        """Load the pretrained transformer from the hub or a directory.

        Raises:
            InputError: The model cannot be loaded, or has other dimensions than this network.
        """
        body: Any = self.model[0]
        backbone = load_dinov2(name)
        for key in (
            "model_type",
            "hidden_size",
            "num_hidden_layers",
            "num_attention_heads",
            "image_size",
            "patch_size",
        ):
            if (value := getattr(backbone.config, key)) != (expected := getattr(body.backbone.config, key)):
                raise InputError(f"{name} has {key} {value}, but this --architecture needs {expected}")
        body.set_backbone(backbone)

    def get_backbone(self) -> nn.Module:
        """Return the transformer, including its LoRA weights."""
        return self.model[0].get_submodule("backbone")

    get_early_layers = get_backbone
