"""The settings that select a model and its runtime."""

from enum import StrEnum

from pydantic import Field

from uw_debris_perception.core.settings import Settings


class RuntimeName(StrEnum):
    """The registry of backends. Each member but `AUTO` names a module in `runtimes.backends`."""

    AUTO = "auto"
    OPENVINO = "openvino"
    ONNXRUNTIME = "onnxruntime"
    CUDA = "cuda"


class ModelSettings(Settings):
    """The settings that the enhancer and the detector share."""

    model: str = Field(
        default="",
        description="`uwad-net`, a model directory, or an Ultralytics .onnx or .pt file. Empty is `uwad-net`.",
    )
    input_size: int = Field(
        default=0,
        ge=0,
        le=2048,
        description="The network's longer side. More finds smaller items, slower. 0 means the model's own.",
    )
    runtime: RuntimeName = Field(
        default=RuntimeName.AUTO,
        description="`openvino` (CPU), `onnxruntime` (TensorRT, CUDA or CPU), `cuda` (torch), or `auto`: the fastest "
        "that agrees with `openvino`.",
    )
    threads: int = Field(default=0, ge=0, le=256, description="Inference threads. 0 means one for each core.")
