"""The settings of a survey."""

from enum import StrEnum
from typing import Annotated

from pydantic import Field

from uw_debris_perception.core.settings import LIVE
from uw_debris_perception.geometry.settings import GeometrySettings, Plane


class MotionModelName(StrEnum):
    """How litter moves."""

    AUTO = "auto"
    STATIC = "static"
    DRIFTING = "drifting"


class SurveySettings(GeometrySettings):
    """How observations become items."""

    confirm_seconds: Annotated[float, LIVE] = Field(
        default=0.3,
        ge=0.0,
        le=60.0,
        description="How long a track needs a box in half of the frames to be an item. More gives fewer false ones.",
    )
    confirm_frames: Annotated[int, LIVE] = Field(
        default=0,
        ge=0,
        le=1000,
        description="Unless 0, the boxes within twice as many frames that make an item, in place of `confirm_seconds`.",
    )
    merge_distance: Annotated[float, LIVE] = Field(
        default=0.5,
        ge=0.0,
        le=100.0,
        description="Meters within which two positions are one item. Uncertain positions merge from further apart.",
    )
    motion_model: MotionModelName = Field(
        default=MotionModelName.AUTO,
        description="Whether litter is `static` or `drifting`. With `auto`, it drifts if `plane` is `surface`.",
    )

    @property
    def is_drifting(self) -> bool:
        """Whether items have a velocity."""
        if self.motion_model == MotionModelName.AUTO:
            return self.plane == Plane.SURFACE
        return self.motion_model == MotionModelName.DRIFTING
