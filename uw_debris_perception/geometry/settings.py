"""The settings that locate a detection in the world."""

import math
from enum import StrEnum
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.settings import LIVE, Settings


class Plane(StrEnum):
    """The plane that litter lies on."""

    BED = "bed"
    SURFACE = "surface"


class Rectification(StrEnum):
    """Whether images are rectified. `AUTO` decides by the image topic's name."""

    AUTO = "auto"
    RAW = "raw"
    RECTIFIED = "rectified"


class GeometrySettings(Settings):
    """The camera's model and mounting, and the plane that litter lies on."""

    plane: Plane = Field(
        default=Plane.BED, description="Where litter lies: on the `bed`, found by the range, or on the `surface`."
    )
    waterline: Annotated[float, LIVE] = Field(
        default=0.0,
        ge=-20.0,
        le=20.0,
        description="On the surface: the water's height above the vehicle's origin, in metres.",
    )
    altitude: Annotated[float, LIVE] = Field(
        default=0.0,
        ge=0.0,
        le=100.0,
        description="The vehicle's usual height above the bed in metres, used without a range. 0 means unknown.",
    )
    bed_depth: Annotated[float, LIVE] = Field(
        default=0.0,
        ge=0.0,
        le=11_000.0,
        description="The bed's depth in metres, used with the vehicle's depth without a range. 0 means unknown.",
    )
    mounting: Annotated[str, LIVE] = Field(
        default="",
        description="The camera on the vehicle, in place of tf: `x,y,z,roll,pitch,yaw` in metres and degrees. "
        "All zeros looks forward, and a pitch of 90 looks down.",
    )
    calibration: str = Field(default="", description="A camera_calibration YAML file, in place of CameraInfo.")
    field_of_view: float = Field(
        default=0.0,
        ge=0.0,
        le=170.0,
        description="Horizontal degrees in the water, for a camera with no calibration. 0 means unknown.",
    )
    rectification: Annotated[Rectification, LIVE] = Field(
        default=Rectification.AUTO,
        description="Whether images are `raw` or `rectified`. `auto` takes topics like `image_rect` as rectified.",
    )
    time_offset: Annotated[float, LIVE] = Field(
        default=0.0,
        ge=-4e9,
        le=4e9,
        description="Seconds from an image's stamp to the navigation's time. Negative if video lags.",
    )
    navigation_timeout: Annotated[float, LIVE] = Field(
        default=1.5,
        ge=0.01,
        le=60.0,
        description="The longest gap in seconds to interpolate poses and ranges across, except for slow sensors.",
    )
    min_ray_angle: Annotated[float, LIVE] = Field(
        default=0.0,
        ge=0.0,
        le=89.0,
        description="Rays that meet the plane at fewer degrees get no range from it. "
        "0 means 10 on the bed and 0.5 on the surface.",
    )
    search_range: Annotated[float, LIVE] = Field(
        default=10.0,
        ge=0.1,
        le=1000.0,
        description="Horizontal metres from the camera within which the plane counts as searched.",
    )

    @property
    def min_grazing_angle(self) -> float:
        """`min_ray_angle` in radians, with the plane's default in place of 0."""
        return math.radians(self.min_ray_angle or (0.5 if self.plane == Plane.SURFACE else 10.0))

    @field_validator("mounting")
    @classmethod
    def _validate_mounting(cls, text: str) -> str:
        parse_mounting(text)
        return text

    @model_validator(mode="after")
    def _validate_bed(self) -> Self:
        if self.altitude and self.bed_depth:
            raise InputError(f"altitude ({self.altitude}) and bed_depth ({self.bed_depth}) conflict: set only one")
        return self


def parse_mounting(text: str) -> list[float]:
    """Parse `x,y,z,roll,pitch,yaw`.

    Returns:
        The six values in meters and degrees, or an empty list for blank text.

    Raises:
        InputError: The text is not six finite numbers.
    """
    try:
        values = [float(value) for value in text.split(",")] if text.strip() else []
        if len(values) not in (0, 6) or not all(map(math.isfinite, values)):
            raise ValueError
    except ValueError:
        raise InputError(f"mounting {text!r} is not x,y,z,roll,pitch,yaw, like 0.2,0,0,0,45,0") from None
    return values
