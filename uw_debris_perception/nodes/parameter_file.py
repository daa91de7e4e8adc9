"""Reads a parameter file with rcl's own parser. launch_ros gives components only `/**` and exact node names."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import rclpy
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import read_yaml_mapping
from uw_debris_perception.io.dds_transport import remove_unfinished_ports

# A name and namespace that only a wildcard matches.
_PLACEHOLDER = "parameter_file_reader"


class ParameterFile:
    """A parameter file, until `close`.

    Args:
        path: The file, or empty text for none.

    Raises:
        InputError: rcl rejects the file.
    """

    def __init__(self, path: str) -> None:
        self._path = Path(path).expanduser()
        self._context = rclpy.Context()
        self._nodes: list[Node] = []
        if not path:
            return
        read_yaml_mapping(self._path)  # Its errors name the line and the cause better than rcl's.
        remove_unfinished_ports()
        try:
            self._context.init(["--ros-args", "--params-file", str(self._path)], initialize_logging=False)
        except rclpy_implementation.RCLError as error:
            reason = str(error).rpartition("Error: ")[2].partition(", at ")[0]
            raise InputError(f"{path} is not a valid parameter file: {reason}") from None

    def read_parameters(self, name: str, namespaces: Sequence[str], known_names: Collection[str]) -> dict[str, Any]:
        """Return a node's parameters.

        Args:
            name: The node's name.
            namespaces: The namespaces whose section for that name applies, in order of increasing precedence.
            known_names: The node's parameters. Others are ignored under `/**`, and an error in its own section.
        """
        if not self._context.ok():
            return {}
        wildcard_values = self._read_overrides(name, f"/{_PLACEHOLDER}")
        values = dict(wildcard_values)
        for namespace in namespaces:
            overrides = self._read_overrides(name, namespace)
            values |= {key: value for key, value in overrides.items() if wildcard_values.get(key) != value}
        shared_names = self._read_overrides(_PLACEHOLDER, namespaces[-1]).keys()
        if unknown_names := values.keys() - shared_names - set(known_names):
            raise InputError(f"{self._path} sets {', '.join(sorted(unknown_names))}, which {name} does not have")
        return {key: value for key, value in values.items() if key in known_names}

    def close(self) -> None:
        """Release the ROS context."""
        for node in self._nodes:
            node.destroy_node()
        self._context.try_shutdown()

    def _read_overrides(self, name: str, namespace: str) -> dict[str, Any]:
        # rclpy exposes rcl's matching of sections only through a node. They all share one DDS participant.
        node = Node(
            name,
            namespace=namespace,
            context=self._context,
            enable_rosout=False,
            start_parameter_services=False,
            automatically_declare_parameters_from_overrides=True,
        )
        self._nodes.append(node)
        values = {key: parameter.value for key, parameter in node.get_parameters_by_prefix("").items()}
        # Every node declares use_sim_time, and false is its default.
        return {key: value for key, value in values.items() if key != "use_sim_time" or value}
