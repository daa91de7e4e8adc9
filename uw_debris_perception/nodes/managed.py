"""The lifecycle, parameters and supervision that all nodes share."""

import traceback
from collections.abc import Callable
from contextlib import ExitStack, closing
from enum import StrEnum, auto
from functools import partial
from importlib import import_module
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile

from uw_debris_perception.core.errors import InputError, format_error
from uw_debris_perception.core.requirements import require_ros
from uw_debris_perception.nodes.health import ERROR, HEARTBEAT_SECONDS, OK, Bond, Diagnostics, Health
from uw_debris_perception.nodes.parameters import apply_parameters, declare_parameters
from uw_debris_perception.nodes.settings import NodeSettings
from uw_debris_perception.nodes.worker import Worker

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
RosError = rclpy_implementation.RCLError


class _State(StrEnum):
    """The primary lifecycle states. rclpy has no public accessor for the current one."""

    UNCONFIGURED = auto()
    INACTIVE = auto()
    ACTIVE = auto()
    FINALIZED = auto()


def get_message_class(message_type: str) -> Any:
    """Return the rclpy class of a type such as `sensor_msgs/msg/Image`, or raise `InputError` with the fix."""
    package, _, name = message_type.split("/")
    require_ros(package)
    return getattr(import_module(f"{package}.msg"), name)


class ManagedNode[S: NodeSettings](LifecycleNode):
    """A lifecycle node whose subclass implements `configure`, `activate` and `get_diagnostics`.

    The first two register all that they acquire on an `ExitStack`. Cleanup and deactivation unwind those stacks, as
    do an error, a shutdown and an unload, in any state.

    Args:
        name: The default node name.
        settings_class: The settings to declare as parameters.
        **options: The keyword arguments of rclpy's `Node`.

    Attributes:
        settings: The current parameter values.
        exit_status: Set by a node that has finished. A process with only this node then exits with it.
    """

    def __init__(self, name: str, settings_class: type[S], **options: Any) -> None:
        super().__init__(name, **options)
        self._configured_resources = ExitStack()
        self._active_resources = ExitStack()
        self._state = _State.UNCONFIGURED
        self._error: str | None = None
        self._workers: list[Worker[Any]] = []
        try:
            self.settings = declare_parameters(self, settings_class)
        except InputError:
            self._destroy_handles()
            raise
        self.exit_status: int | None = None
        self.add_on_set_parameters_callback(self._on_set_parameters)
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(self._guard_transition, service.callback)
        self._bond = Bond(self)
        self._diagnostics = Diagnostics(self)
        steady_clock = Clock(clock_type=ClockType.STEADY_TIME)  # A paused simulation must not stop these timers.
        self.create_timer(HEARTBEAT_SECONDS, self._publish_health, clock=steady_clock)
        self._autostart_timer = self.create_timer(0.001, self._run_autostart, clock=steady_clock)

    def configure(self, resources: ExitStack) -> None:
        """Acquire what lasts until cleanup. An exception fails the transition."""
        raise NotImplementedError

    def activate(self, resources: ExitStack) -> None:
        """Acquire what lasts until deactivation. An exception fails the transition."""
        raise NotImplementedError

    def get_diagnostics(self) -> tuple[Health, dict[str, object]]:
        """Return the health and the diagnostic values. Called at every heartbeat while active, by the executor."""
        raise NotImplementedError

    def on_start_failed(self) -> None:
        """Handle a failed autostart. By default the node stays alive, so that its parameters can be corrected."""

    def add_publisher(self, resources: ExitStack, message_type: str, topic: str, qos: QoSProfile | int) -> Publisher:
        """Create a publisher that is destroyed with `resources`."""
        publisher = self.create_publisher(get_message_class(message_type), topic, qos)
        resources.callback(self.destroy_publisher, publisher)
        return publisher

    def add_subscription(
        self,
        resources: ExitStack,
        message_type: str,
        topic: str,
        callback: Callable[[bytes], None],
        qos: QoSProfile | int,
    ) -> None:
        """Create a subscription to serialized messages that is destroyed with `resources`."""
        subscription = self.create_subscription(get_message_class(message_type), topic, callback, qos, raw=True)
        resources.callback(self.destroy_subscription, subscription)

    def add_worker[W: Worker[Any]](self, resources: ExitStack, worker: W) -> W:
        """Supervise `worker` until `resources` closes. If it fails or hangs, the node breaks its bond."""
        self._workers.append(worker)
        resources.callback(self._workers.remove, worker)
        return resources.enter_context(closing(worker))

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Call `configure`."""
        return self._acquire_resources(self.configure, self._configured_resources, _State.INACTIVE)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Call `activate`, and form the bond."""
        result = self._acquire_resources(self.activate, self._active_resources, _State.ACTIVE)
        if result == TransitionCallbackReturn.SUCCESS:
            self._bond.form_bond()
        return result

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Release what `activate` acquired."""
        return self._release_resources(_State.INACTIVE, self._active_resources)

    def on_cleanup(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        """Release all resources."""
        return self._release_resources(_State.UNCONFIGURED, self._active_resources, self._configured_resources)

    on_error = on_cleanup

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Release all resources."""
        return self._release_resources(_State.FINALIZED, self._active_resources, self._configured_resources)

    def destroy_node(self) -> None:
        """Release all resources, since rclpy runs no lifecycle callback here, and destroy the node."""
        self.on_cleanup(None)
        self._destroy_handles()

    def _destroy_handles(self) -> None:
        super().destroy_node()
        # rclpy leaks the state machine, which keeps the node and the process's DDS participant alive.
        self._state_machine.destroy_when_not_in_use()

    def _guard_transition(self, callback: Callable[[Any, Any], Any], request: Any, response: Any) -> Any:
        """Respond to a request for an invalid transition id, on which Jazzy's service callback raises."""
        try:
            return callback(request, response)
        except RosError:
            self.get_logger().warning(f"Transition {request.transition.id} is invalid in the state {self._state}")
            response.success = False
            return response

    def _run_autostart(self) -> None:
        self._autostart_timer.cancel()
        if self.settings.autostart and self._state == _State.UNCONFIGURED:
            success = TransitionCallbackReturn.SUCCESS
            if self.trigger_configure() != success or self.trigger_activate() != success:
                self.on_start_failed()

    def _acquire_resources(
        self, acquire: Callable[[ExitStack], None], resources: ExitStack, next_state: _State
    ) -> TransitionCallbackReturn:
        try:
            acquire(resources)
        except Exception as error:  # rclpy would discard it without logging.
            resources.close()
            reason = format_error(error) if isinstance(error, InputError | OSError) else traceback.format_exc()
            self._error = f"Failed to {acquire.__name__}: {reason}"
            self._diagnostics.update_status(Health(ERROR, self._error), {})
            return TransitionCallbackReturn.FAILURE
        self._state = next_state
        self._error = None
        return TransitionCallbackReturn.SUCCESS

    def _release_resources(self, next_state: _State, *stacks: ExitStack) -> TransitionCallbackReturn:
        self._bond.break_bond()
        self._state = next_state
        self._error = None
        for resources in stacks:
            try:
                resources.close()
            except Exception as error:  # The stack has still released its other resources.
                self.get_logger().error(f"Failed to release a resource: {format_error(error)}")
        return TransitionCallbackReturn.SUCCESS

    def _publish_health(self) -> None:
        health, values = self.get_diagnostics() if self._state == _State.ACTIVE else (Health(OK, str(self._state)), {})
        worker_errors = (worker.get_error(self.settings.hang_timeout) for worker in self._workers)
        self._error = self._error or next(filter(None, worker_errors), None)
        if self._error:
            self._bond.break_bond()
        self._bond.publish_heartbeat()
        self._diagnostics.update_status(Health(ERROR, self._error) if self._error else health, values)

    def _on_set_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            settings = apply_parameters(self.settings, parameters)
            for definition in settings.get_definitions():
                name = definition.name
                is_read_only = not definition.is_live and self._state != _State.UNCONFIGURED
                if is_read_only and getattr(settings, name) != getattr(self.settings, name):
                    raise InputError(f"{name} is read on configure: deactivate and clean up the node first")
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = settings
        return SetParametersResult(successful=True)
