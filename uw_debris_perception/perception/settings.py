"""The settings of the detector."""

from typing import Annotated

from pydantic import Field, field_validator

from uw_debris_perception.core.settings import LIVE
from uw_debris_perception.perception.mask import parse_mask
from uw_debris_perception.runtimes.settings import ModelSettings


class DetectorSettings(ModelSettings):
    """The model, its runtime, and the thresholds of detection and tracking."""

    classes: str = Field(
        default="",
        description="A YAML file that maps the class names of a model or dataset to labels. It extends the built-in "
        "table.",
    )
    confidence: Annotated[float | None, LIVE] = Field(
        default=None,
        ge=0.0,
        le=1.0,
        description="The lowest score kept. More gives fewer false alarms. Unset, the model's own.",
    )
    overlap: Annotated[float, LIVE] = Field(
        default=0.5,
        ge=0.0,
        le=1.0,
        description="Boxes with a higher IoU are one object. More keeps items in a heap apart.",
    )
    tiles: Annotated[int, LIVE] = Field(
        default=1,
        ge=1,
        le=8,
        description="Also run on this many overlapping tiles along the frame's longer side. More finds more distant "
        "items, and takes about tiles² + 1 times as long. 1 runs on the whole frame only.",
    )
    mask: Annotated[str, LIVE] = Field(
        default="",
        description="Areas to ignore, such as the gripper: `left,top,right,bottom` from 0 to 1, with `;` between.",
    )
    track_seconds: Annotated[float, LIVE] = Field(
        default=5.0, ge=0.0, le=60.0, description="How long an unseen object keeps its id. More bridges longer gaps."
    )

    @field_validator("mask")
    @classmethod
    def _validate_mask(cls, text: str) -> str:
        parse_mask(text)
        return text
