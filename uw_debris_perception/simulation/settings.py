"""The settings of a simulated dive."""

from enum import StrEnum

from pydantic import Field

from uw_debris_perception.core.settings import Settings

LAP_SECONDS = 30.0


class Vehicle(StrEnum):
    """The simulated vehicle, which also selects the site."""

    ROV = "rov"
    ASV = "asv"


class DiveSettings(Settings):
    """The site, the vehicle and its sensors."""

    seed: int = Field(default=0, ge=0, le=2**31 - 1, description="Decides the bed and the litter.")
    seconds: float = Field(
        default=LAP_SECONDS, ge=0.1, le=36_000.0, description="The length of the dive. A lap takes 30 s."
    )
    rate: float = Field(default=15.0, ge=0.1, le=120.0, description="Frames a second.")
    width: int = Field(default=640, ge=64, le=3840, description="The camera's width in pixels. Its shape is 16:9.")
    items: int = Field(default=14, ge=0, le=30, description="How many items to lay, as far as they fit a metre apart.")
    turbidity: float = Field(default=0.5, ge=0.0, le=4.0, description="0 is no water at all, and 1 hides much at 2 m.")
    vehicle: Vehicle = Field(
        default=Vehicle.ROV, description="An `rov` over litter on the bed, or an `asv` among floating litter."
    )
    slope: float = Field(default=0.0, ge=0.0, le=30.0, description="The bed's slope in degrees.")
    bed_depth: float = Field(
        default=0.0, ge=0.0, le=11_000.0, description="Metres from the odometry's origin down to the bed."
    )
    wave_height: float = Field(default=0.15, ge=0.0, le=0.5, description="An ASV's significant wave height in metres.")
    current: float = Field(default=0.2, ge=0.0, le=1.0, description="The drift of floating litter in m/s.")
    altimeter: bool = Field(default=True, description="Record an ROV's range to the bed.")
    depth_camera: bool = Field(default=False, description="Record depth images, registered to the first camera.")
    second_camera: bool = Field(default=False, description="Record a second camera, whose view overlaps the first's.")
    position_noise: float = Field(
        default=0.02, ge=0.0, le=10.0, description="The standard deviation of the odometry's x and y in metres."
    )
    report_covariance: bool = Field(default=True, description="Fill in the odometry's covariance.")
    navigation_rate: float = Field(default=10.0, ge=0.1, le=200.0, description="Odometry messages a second.")
    visit: int = Field(
        default=0,
        ge=0,
        le=1000,
        description="Days after the first dive at this site. A repeat dive has its own start and odometry frame.",
    )
    replaced_items: int = Field(
        default=0, ge=0, le=30, description="How many of the seed's items on the bed are gone, and how many are new."
    )
