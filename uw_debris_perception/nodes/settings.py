"""Each node's parameters."""

from typing import Annotated

from pydantic import Field

from uw_debris_perception.core.settings import LIVE, Settings
from uw_debris_perception.geometry.settings import GeometrySettings
from uw_debris_perception.navigation.topics import NavigationTopics
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.runtimes.settings import ModelSettings
from uw_debris_perception.survey.settings import SurveySettings


class NodeSettings(Settings):
    """The parameters of every node."""

    autostart: bool = Field(
        default=True, description="Configure and activate at once. Turn it off under a lifecycle manager."
    )
    camera_timeout: Annotated[float, LIVE] = Field(
        default=2.0, ge=0.1, le=3600.0, description="Seconds without a frame before the node warns."
    )
    hang_timeout: Annotated[float, LIVE] = Field(
        default=20.0,
        ge=0.01,
        le=3600.0,
        description="Seconds on one frame before the node counts as hung and breaks its bond.",
    )


class FrameNodeSettings(NodeSettings):
    """The parameters of a node that processes the newest frame."""

    max_rate: Annotated[float, LIVE] = Field(
        default=0.0,
        ge=0.0,
        le=1000.0,
        description="The most frames to process a second. Less leaves more CPU. 0 means no limit.",
    )


class DetectorNodeSettings(FrameNodeSettings, DetectorSettings):
    """The detector's parameters."""


class EnhancerNodeSettings(FrameNodeSettings, ModelSettings):
    """The enhancer's parameters."""


class LocalizerNodeSettings(NodeSettings, GeometrySettings):
    """The localizer's parameters."""

    classes: str = Field(default="", description="A YAML file that maps another detector's class ids onto the labels.")
    sync_timeout: Annotated[float, LIVE] = Field(
        default=0.1,
        ge=0.0,
        le=60.0,
        description="The most seconds that detections wait for their depth image, or for the next odometry.",
    )


class SurveyorNodeSettings(NodeSettings, SurveySettings):
    """The surveyor's parameters."""

    output_dir: str = Field(
        default="~/uw_debris_surveys", description="Each survey gets a new dated directory in here."
    )
    resume: str = Field(default="", description="A survey's directory to continue, in place of a new one.")
    cameras: str = Field(
        default="", description="With several cameras: the sub-namespaces of their topics, as in `left,right`."
    )
    classes: str = Field(default="", description="A YAML file that maps another detector's class ids onto the labels.")
    item_timeout: Annotated[float, LIVE] = Field(
        default=30.0, ge=0.1, le=86_400.0, description="Seconds after which an unseen drifting item leaves `items`."
    )


class PlayerNodeSettings(NodeSettings, NavigationTopics):
    """The player's parameters."""

    source: str = Field(default="", description="A bag, a video, an image directory, or a udp:// or rtsp:// address.")
    topic: str = Field(default="", description="A bag's camera topic, if it has several.")
    rate: Annotated[float, LIVE] = Field(
        default=1.0, ge=0.01, le=100.0, description="The speed of replay. 1 is as recorded."
    )
    loop: Annotated[bool, LIVE] = Field(default=False, description="Start again at the end.")
    readers: int = Field(
        default=1, ge=0, le=100, description="The number of image subscribers to wait for before replaying."
    )
    frame_id: str = Field(default="camera", description="The optical frame of a source that is not a bag.")


NODE_SETTINGS: dict[str, type[NodeSettings]] = {
    "detector": DetectorNodeSettings,
    "enhancer": EnhancerNodeSettings,
    "localizer": LocalizerNodeSettings,
    "player": PlayerNodeSettings,
    "surveyor": SurveyorNodeSettings,
}
