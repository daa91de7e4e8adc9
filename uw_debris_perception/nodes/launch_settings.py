"""The arguments of `detect.launch.py`."""

from pydantic import Field

from uw_debris_perception.core.settings import Settings


class LaunchSettings(Settings):
    """An argument that is also a node parameter overrides the parameter file, unless it is empty."""

    image_topic: str = Field(
        default="",
        description="The camera's topic, or several cameras' with commas between. For a bag, the topic in the bag.",
    )
    source: str = Field(
        default="", description="A bag, video or image directory to replay, or a udp:// or rtsp:// stream."
    )
    enhance: bool = Field(default=False, description="Run the enhancer in front of the detector.")
    localize: bool = Field(default=False, description="Run the localizer.")
    survey: bool = Field(default=False, description="Run the surveyor.")
    rviz: bool = Field(default=False, description="Open RViz with the package's configuration.")
    model: str = Field(default="", description="A built-in model's name, a model directory, or a .pt or .onnx file.")
    classes: str = Field(default="", description="A YAML file that extends the class table.")
    confidence: str = Field(default="", description="The minimum score.")
    camera_info_topic: str = Field(
        default="", description="Each camera's CameraInfo, if it is not the image topic's sibling."
    )
    depth_topic: str = Field(default="", description="Each camera's registered depth image.")
    odom_topic: str = Field(default="", description="The vehicle's Odometry.")
    fix_topic: str = Field(default="", description="The vehicle's NavSatFix.")
    range_topic: str = Field(default="", description="The Range to the bed.")
    output_dir: str = Field(default="", description="The parent of the surveyor's output directories.")
    resume: str = Field(default="", description="A survey directory to continue.")
    namespace: str = Field(default="uw_debris", description="The nodes' namespace.")
    params_file: str = Field(default="", description="A parameter file.")
    use_composition: bool = Field(default=True, description="Run the nodes in one container.")
    container_name: str = Field(default="container", description="That container's name.")
    use_respawn: bool = Field(
        default=False, description="Restart a node that crashes. Each node then has its own process."
    )
    use_sim_time: str = Field(default="", description="Follow /clock.")
    autostart: str = Field(default="", description="Whether the nodes activate themselves.")
    log_level: str = Field(default="info", description="The log level.")
