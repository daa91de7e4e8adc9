"""Declares a `Settings` class as ROS parameters."""

from collections.abc import Iterable
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.settings import SettingDefinition, Settings

_FLOAT_TYPES = (float, float | None)


def declare_parameters[S: Settings](node: Node, settings_class: type[S]) -> S:
    """Declare one parameter for each field, and return the settings that the node was started with.

    Raises:
        InputError: A parameter override is invalid.
    """
    defaults = settings_class().model_dump(mode="json")
    try:
        parameters = [
            node.declare_parameter(definition.name, defaults[definition.name], _build_descriptor(definition))
            for definition in settings_class.get_definitions()
        ]
    except ParameterException as error:
        raise InputError(str(error)) from error
    return apply_parameters(settings_class(), [each for each in parameters if each.value != defaults[each.name]])


def apply_parameters[S: Settings](settings: S, parameters: Iterable[Parameter]) -> S:
    """Return a validated copy of `settings`. Parameters that are not settings, such as `use_sim_time`, are ignored."""
    fields = type(settings).model_fields
    values: dict[str, Any] = {parameter.name: parameter.value for parameter in parameters if parameter.name in fields}
    for name, value in values.items():
        # pydantic would coerce these, and the parameter server would then report another type than the setting's.
        if fields[name].annotation in _FLOAT_TYPES and isinstance(value, bool | str):
            raise InputError(f"{name} must be a number, not {value!r}")
    return settings.replace(**values)


def _build_descriptor(definition: SettingDefinition) -> ParameterDescriptor:
    # Dynamic typing accepts `max_rate: 5` for 5.0, and an unset value.
    is_dynamic = definition.type in _FLOAT_TYPES or definition.default is None
    descriptor = ParameterDescriptor(description=definition.description, dynamic_typing=is_dynamic)
    minimum = definition.minimum
    maximum = definition.maximum
    if minimum is None or maximum is None:
        return descriptor
    if definition.type in _FLOAT_TYPES:
        descriptor.floating_point_range = [FloatingPointRange(from_value=float(minimum), to_value=float(maximum))]
    else:
        descriptor.integer_range = [IntegerRange(from_value=minimum, to_value=maximum, step=1)]
    return descriptor
