"""Detect debris in live camera topics, or in a recording or stream. docs/parameters.md describes the arguments."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import ComposableNodeContainer, Node
from launch_ros.descriptions import ComposableNode

from uw_debris_perception.nodes.launch_plan import build_launch_plan
from uw_debris_perception.nodes.launch_settings import LaunchSettings

PACKAGE = "uw_debris_perception"


def generate_launch_description() -> LaunchDescription:
    defaults = LaunchSettings(params_file=_get_config_path("params.yaml"))
    arguments = [
        DeclareLaunchArgument(
            name,
            default_value=str(default).lower() if isinstance(default, bool) else default,
            description=LaunchSettings.model_fields[name].description,
        )
        for name, default in defaults
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_build_actions)])


def _build_actions(context: LaunchContext) -> list[Action]:
    settings = LaunchSettings(**{name: context.launch_configurations[name] for name in LaunchSettings.model_fields})
    plan = build_launch_plan(settings, context.launch_configurations.get("ros_namespace", ""))
    process = {"package": PACKAGE, "output": "screen", "arguments": ["--ros-args", "--log-level", settings.log_level]}
    actions = []
    components = []
    for node in plan.nodes:
        options = {
            "name": node.name,
            "namespace": node.namespace,
            "parameters": [node.parameters],
            "remappings": list(node.remappings.items()),
        }
        if node.name == "player":  # It replaces a camera driver, and its exit ends the launch.
            actions.append(Node(executable="player", on_exit=_on_player_exit, **options, **process))
        elif settings.use_composition and not settings.use_respawn:  # A respawned container would be empty.
            components.append(ComposableNode(package=PACKAGE, plugin=f"{PACKAGE}::{node.name.title()}", **options))
        else:
            respawn = {"respawn": settings.use_respawn, "respawn_delay": 2.0}
            actions.append(Node(executable=node.name, **respawn, **options, **process))
    if components:
        container = {"executable": "container", "name": settings.container_name, "namespace": plan.namespace}
        actions.append(ComposableNodeContainer(composable_node_descriptions=components, **container, **process))
    if settings.rviz:
        rviz = Node(
            package="rviz2",
            executable="rviz2",
            namespace=plan.namespace,
            arguments=["-d", _get_config_path("debris.rviz")],
            parameters=[{"use_sim_time": plan.nodes[0].parameters.get("use_sim_time", False)}],
            remappings=list(plan.rviz_remappings.items()),
        )
        actions.append(rviz)
    return actions


def _get_config_path(name: str) -> str:
    return str(Path(get_package_share_directory(PACKAGE), "config", name))


def _on_player_exit(event: ProcessExited, context: LaunchContext) -> Shutdown | None:
    if context.is_shutdown:
        return None
    if event.returncode:
        raise RuntimeError("the source could not be played")
    return Shutdown(reason="the source has ended")
