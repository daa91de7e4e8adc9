"""The networks that a model directory can name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AttentionConfig:
    """Which pyramid levels get CBAM, and which of its two halves."""

    levels: tuple[str, ...] = ("P3", "P4", "P5")
    channel: bool = True
    spatial: bool = True


UWAD_NETS = {
    "uwad-net": AttentionConfig(),
    "uwad-net-channel": AttentionConfig(spatial=False),
    "uwad-net-spatial": AttentionConfig(channel=False),
    "uwad-net-p3": AttentionConfig(levels=("P3",)),
    "uwad-net-p4": AttentionConfig(levels=("P4",)),
    "uwad-net-p5": AttentionConfig(levels=("P5",)),
}
# The baselines of UWAD-Net's paper, as ultralytics defines them.
STOCK_ARCHITECTURES = ("yolov8n", "yolov8s", "yolov10n", "yolov10s", "yolo11n", "yolo11s")
# Teachers for distillation, with the hidden size of their transformer.
DINOV2_DETECTORS = {"dinov2-small": 384, "dinov2-base": 768}
ARCHITECTURES = (*UWAD_NETS, "yolov13n", *STOCK_ARCHITECTURES, *DINOV2_DETECTORS)

# The enhancer outputs its residual as uint8 around this value, since OpenCV resizes uint8 several times faster.
RESIDUAL_OFFSET = 128
