"""Derives the node graph from the launch arguments, for both the launch file and the demo."""

from collections.abc import Container
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.settings import Settings
from uw_debris_perception.geometry.settings import GeometrySettings
from uw_debris_perception.nodes.launch_settings import LaunchSettings
from uw_debris_perception.nodes.parameter_file import ParameterFile
from uw_debris_perception.nodes.settings import NODE_SETTINGS

_TRANSPORTS = ("compressed", "ffmpeg", "foxglove")
# The player publishes a bag's transforms inside its namespace, hidden from a running vehicle.
_REPLAY_REMAPPINGS = {"/tf": "tf", "/tf_static": "tf_static"}


@dataclass
class PlannedNode:
    """A node to start. `name` is a key of `NODE_SETTINGS`, and `namespace` is absolute."""

    name: str
    namespace: str
    parameters: dict[str, Any]
    remappings: dict[str, str] = field(default_factory=dict)


@dataclass
class LaunchPlan:
    """The nodes to start, the absolute namespace of the launch, and the remappings that RViz needs."""

    nodes: list[PlannedNode]
    namespace: str
    rviz_remappings: dict[str, str]


class _Camera(NamedTuple):
    """`name` is the camera's sub-namespace, and empty for an only camera. `topics` remap its relative inputs."""

    name: str
    topics: dict[str, str]


class _ClockSettings(Settings):
    use_sim_time: bool = False


def build_launch_plan(settings: LaunchSettings, outer_namespace: str = "") -> LaunchPlan:
    """Plan the nodes, with validated parameters.

    Args:
        settings: The launch arguments.
        outer_namespace: The namespace that an including launch file has pushed.

    Raises:
        InputError: An argument or the parameter file is invalid.
    """
    with closing(ParameterFile(settings.params_file)) as parameter_file:
        return _Planner(settings, str(PurePosixPath("/", outer_namespace, settings.namespace)), parameter_file).plan()


class _Planner:
    def __init__(self, settings: LaunchSettings, namespace: str, parameter_file: ParameterFile) -> None:
        self._settings = settings
        self._namespace = namespace
        self._parameter_file = parameter_file

    def plan(self) -> LaunchPlan:
        settings = self._settings
        player = self._plan_node("player")
        # A camera topic on the command line overrides a source in the parameter file.
        source = "" if settings.image_topic and not settings.source else player.parameters.get("source", "")
        if source and "," in settings.image_topic:
            raise InputError("a source is played as one camera. For several, use `ros2 bag play` in place of source")
        if source and "://" not in source:
            player.parameters.setdefault("readers", 1 + settings.survey + settings.localize)
            player.parameters |= {"topic": settings.image_topic} if settings.image_topic else {}
            cameras = [_Camera("", {})]
            navigation = _REPLAY_REMAPPINGS
        else:  # A stream is live too, so its navigation is the vehicle's own.
            cameras = _parse_cameras(settings.replace(image_topic="") if source else settings)
            topics = {"odom": settings.odom_topic, "fix": settings.fix_topic, "range": settings.range_topic}
            navigation = {name: topic for name, topic in topics.items() if topic}

        surveyor = self._plan_node("surveyor")
        nodes = [node for camera in cameras for node in self._plan_camera(camera, surveyor, navigation)]
        if settings.survey:
            surveyor.remappings = navigation | {
                str(PurePosixPath(camera.name, name)): topic
                for camera in cameras
                for name, topic in camera.topics.items()
            }
            if len(cameras) > 1:
                surveyor.parameters["cameras"] = ",".join(camera.name for camera in cameras)
            nodes.append(surveyor)
        if source:
            nodes.append(player)
        viewed_topics = ("image_annotated", "bearings", "debris_cloud") if cameras[0].name else ()
        rviz_remappings = navigation | {topic: f"{cameras[0].name}/{topic}" for topic in viewed_topics}
        return LaunchPlan(nodes, self._namespace, rviz_remappings)

    def _plan_camera(self, camera: _Camera, surveyor: PlannedNode, navigation: dict[str, str]) -> list[PlannedNode]:
        image_remapping = {name: topic for name, topic in camera.topics.items() if name == "image_raw"}
        detector = self._plan_node("detector", camera.name)
        detector.remappings = {"image_raw": "image_enhanced"} if self._settings.enhance else image_remapping
        nodes = [detector]
        if self._settings.enhance:
            enhancer = self._plan_node("enhancer", camera.name)
            enhancer.parameters = _select(detector.parameters, ("model", "input_size")) | enhancer.parameters
            enhancer.remappings = image_remapping
            nodes.append(enhancer)
        if self._settings.localize:
            localizer = self._plan_node("localizer", camera.name)
            localizer.parameters = _select(surveyor.parameters, GeometrySettings.model_fields) | localizer.parameters
            # A camera's sub-namespace must not change the vehicle's topics.
            vehicle_topics = {name: name for name in ("odom", "fix", "range") if camera.name} | navigation
            localizer.remappings = camera.topics | {
                name: str(PurePosixPath(self._namespace, topic)) for name, topic in vehicle_topics.items()
            }
            nodes.append(localizer)
        return nodes

    def _plan_node(self, name: str, camera_name: str = "") -> PlannedNode:
        namespace = str(PurePosixPath(self._namespace, camera_name))
        settings_classes = (NODE_SETTINGS[name], _ClockSettings)
        fields = {key: each for settings_class in settings_classes for key, each in settings_class.model_fields.items()}
        values = self._parameter_file.read_parameters(name, [*dict.fromkeys(["/", self._namespace, namespace])], fields)
        # An unquoted `mask: [0, 0, 1, 1]` is a list.
        values |= {key: ",".join(map(str, value)) for key, value in values.items() if isinstance(value, list)}
        values |= {key: text for key, text in self._settings if text != "" and key in fields}
        parameters: dict[str, Any] = {}
        # Validate here, because launch only logs a component's failure to load and keeps running without it.
        for settings_class in settings_classes:
            validated = settings_class(**_select(values, settings_class.model_fields))
            parameters |= validated.model_dump(mode="json", exclude_unset=True)
        return PlannedNode(name, namespace, parameters)


def _select(values: dict[str, Any], names: Container[str]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in names}


def _parse_cameras(settings: LaunchSettings) -> list[_Camera]:
    image_topics = [topic.strip() for topic in settings.image_topic.split(",")]
    base_paths = [path.parent if path.name in _TRANSPORTS else path for path in map(PurePosixPath, image_topics)]
    if len(set(base_paths)) < len(base_paths) or (len(image_topics) > 1 and "" in image_topics):
        raise InputError(f"image_topic must list different cameras, not {settings.image_topic!r}")
    cameras = []
    for index, (name, image_topic) in enumerate(zip(_name_cameras(base_paths), image_topics, strict=True)):
        topics = {
            "image_raw": image_topic,
            "camera_info": image_topic and str(base_paths[index].parent / "camera_info"),
        }
        for role, text in {"camera_info": settings.camera_info_topic, "depth": settings.depth_topic}.items():
            if text and text.count(",") + 1 != len(image_topics):
                raise InputError(
                    f"{role}_topic must have one entry, which may be empty, for each camera in image_topic"
                )
            topics[role] = (text and text.split(",")[index].strip()) or topics.get(role, "")
        cameras.append(_Camera(name, {role: topic for role, topic in topics.items() if topic}))
    return cameras


def _name_cameras(base_paths: list[PurePosixPath]) -> list[str]:
    """Name each camera by the first component in which all topics differ, as `left` in `/stereo/left/image_raw`."""
    if len(base_paths) == 1:
        return [""]
    for names in zip(*(path.parts for path in base_paths), strict=False):
        if len(set(names)) == len(names) and all(name.isidentifier() for name in names):
            return list(names)
    return [f"camera_{number}" for number in range(1, len(base_paths) + 1)]
