"""The settings that name the navigation topics of a bag."""

from pydantic import Field

from uw_debris_perception.core.settings import Settings


class NavigationTopics(Settings):
    """The topics that the user has named. An empty name selects automatically."""

    camera_info_topic: str = Field(
        default="", description="A bag's CameraInfo topic, if it is not the camera's sibling."
    )
    odom_topic: str = Field(default="", description="A bag's Odometry topic, if it has several.")
    fix_topic: str = Field(default="", description="A bag's NavSatFix topic, if it has several.")
    range_topic: str = Field(default="", description="A bag's Range topic to the bed, if it has several.")
