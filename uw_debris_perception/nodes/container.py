"""A component container for this package's nodes, with the same services as rclcpp's."""

from importlib import import_module
from itertools import count
from typing import Any

from composition_interfaces.srv import ListNodes, LoadNode, UnloadNode
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from rclpy.validate_namespace import validate_namespace

from uw_debris_perception.core.errors import InputError, format_error
from uw_debris_perception.nodes import NODES
from uw_debris_perception.nodes.executor import NodeExecutor, run_node_process

PACKAGE = "uw_debris_perception"
_PLUGINS = {f"{PACKAGE}::{name.title()}": name for name in NODES}


class Container(Node):
    """Loads, lists and unloads nodes, each with its own executor."""

    def __init__(self) -> None:
        super().__init__("container")
        self._components: dict[int, NodeExecutor] = {}
        self._ids = count(1)
        services = [
            (LoadNode, "load_node", self._load_node),
            (UnloadNode, "unload_node", self._unload_node),
            (ListNodes, "list_nodes", self._list_nodes),
        ]
        for service_type, name, callback in services:
            self.create_service(service_type, f"~/_container/{name}", callback, qos_profile=QoSProfile(depth=200))

    def destroy_node(self) -> None:
        """Stop all components, then destroy the container."""
        for component in self._components.values():
            component.stop()
        for component in self._components.values():
            component.thread.join()
        super().destroy_node()

    def _load_node(self, request: Any, response: Any) -> Any:
        try:
            node = self._create_node(request)
        except Exception as error:  # No failure may affect the other components.
            response.error_message = format_error(error)
            self.get_logger().error(f"Failed to load {request.plugin_name}: {response.error_message}")
            return response
        response.success = True
        response.unique_id = next(self._ids)
        response.full_node_name = node.get_fully_qualified_name()
        self._components[response.unique_id] = NodeExecutor(node)
        return response

    def _create_node(self, request: Any) -> Node:
        name = _PLUGINS.get(request.plugin_name, request.plugin_name)
        if request.package_name != PACKAGE or name not in NODES:
            raise InputError(f"this container loads only {', '.join(_PLUGINS)}, from the package {PACKAGE}")
        validate_namespace(request.node_namespace or "/")
        if (
            full_name := f"{request.node_namespace.rstrip('/')}/{request.node_name or name}"
        ) in self._get_ids_by_name():
            raise InputError(f"{full_name} is already loaded")
        renames = {"__node": request.node_name, "__ns": request.node_namespace}
        rules = [*request.remap_rules, *(f"{key}:={value}" for key, value in renames.items() if value)]
        extra_arguments = {each.name: each.value.bool_value for each in request.extra_arguments}
        return getattr(import_module(f"{PACKAGE}.nodes.{name}"), f"{name.title()}Node")(
            cli_args=["--ros-args", *(argument for rule in rules for argument in ("-r", rule))],
            parameter_overrides=[Parameter.from_parameter_msg(each) for each in request.parameters],
            # Otherwise the container's own name would be given to the component.
            use_global_arguments=extra_arguments.get("forward_global_arguments", False),
        )

    def _unload_node(self, request: Any, response: Any) -> Any:
        if component := self._components.pop(request.unique_id, None):
            component.stop()
            component.thread.join()
            response.success = True
        else:
            response.error_message = f"no node has the id {request.unique_id}"
        return response

    def _list_nodes(self, _: Any, response: Any) -> Any:
        ids_by_name = self._get_ids_by_name()
        response.full_node_names = list(ids_by_name)
        response.unique_ids = list(ids_by_name.values())
        return response

    def _get_ids_by_name(self) -> dict[str, int]:
        """Return the ids of the running components. A player that has finished is omitted."""
        running = {key: each for key, each in self._components.items() if each.node.exit_status is None}
        return {each.node.get_fully_qualified_name(): key for key, each in running.items()}


def main() -> None:
    """Run the container."""
    run_node_process(Container)


if __name__ == "__main__":
    main()
