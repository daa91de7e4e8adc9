"""What a node reports to its supervisors: diagnostics, and the bond of Nav2's lifecycle manager."""

import time
import uuid
from collections import deque
from typing import NamedTuple

from bond.msg import Status
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

OK = DiagnosticStatus.OK
WARN = DiagnosticStatus.WARN
ERROR = DiagnosticStatus.ERROR
HEARTBEAT_SECONDS = 0.25
_BOND_TIMEOUT_SECONDS = 4.0
_RATE_WINDOW_SECONDS = 3.0
_LOG_INTERVAL_SECONDS = 15.0


class Health(NamedTuple):
    """A diagnostic level and its message."""

    level: bytes
    message: str


class RateMonitor:
    """Counts events in `total`, and keeps the values of those in the last three seconds."""

    def __init__(self) -> None:
        self.total = 0
        self._start_time = time.monotonic()
        self._events: deque[tuple[float, float]] = deque(maxlen=2048)

    def add(self, value: float = 0.0, count: int = 1) -> None:
        """Record `count` events with one value."""
        self.total += count
        self._events.append((time.monotonic(), value))

    def get_recent_values(self) -> list[float]:
        """Return the values in the window, oldest first."""
        window_start = time.monotonic() - _RATE_WINDOW_SECONDS
        return [value for event_time, value in self._events.copy() if event_time > window_start]

    @property
    def rate(self) -> float:
        """The events a second in the window."""
        return round(len(self.get_recent_values()) / min(_RATE_WINDOW_SECONDS, time.monotonic() - self._start_time), 1)


class Diagnostics:
    """Publishes a node's status once a second, and immediately when its level changes. Logs warnings and errors."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._level = OK
        self._publish_time = 0.0
        self._log_time = 0.0

    def update_status(self, health: Health, values: dict[str, object]) -> None:
        """Publish and log the status if that is due."""
        now = time.monotonic()
        has_changed = health.level != self._level
        if has_changed or (health.level != OK and now - self._log_time > _LOG_INTERVAL_SECONDS):
            self._log_health(health)
            self._log_time = now
        if has_changed or now - self._publish_time > 1 - HEARTBEAT_SECONDS / 2:
            status = DiagnosticStatus(
                level=health.level,
                name=self._node.get_fully_qualified_name(),
                message=health.message,
                hardware_id=self._node.get_namespace(),
                values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
            )
            array = DiagnosticArray(status=[status])
            array.header.stamp = self._node.get_clock().now().to_msg()
            self._publisher.publish(array)
            self._level = health.level
            self._publish_time = now

    def _log_health(self, health: Health) -> None:
        logger = self._node.get_logger()
        if health.level == ERROR:  # rclpy binds each call site to one severity.
            logger.error(health.message)
        elif health.level == WARN:
            logger.warning(health.message)
        else:
            logger.info(health.message)


class Bond:
    """The node's side of a bond. It only publishes heartbeats, so it does not need bondpy."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(Status, "bond", 5)
        self._instance_id: str | None = None

    def form_bond(self) -> None:
        """Start a bond with a new instance id."""
        self._instance_id = str(uuid.uuid4())
        self.publish_heartbeat()

    def publish_heartbeat(self, active: bool = True) -> None:
        """Publish a status if the bond is formed."""
        if self._instance_id:
            status = Status(
                id=self._node.get_name(),
                instance_id=self._instance_id,
                active=active,
                heartbeat_timeout=_BOND_TIMEOUT_SECONDS,
                heartbeat_period=HEARTBEAT_SECONDS,
            )
            status.header.stamp = self._node.get_clock().now().to_msg()
            self._publisher.publish(status)

    def break_bond(self) -> None:
        """End the bond if it is formed."""
        self.publish_heartbeat(active=False)
        self._instance_id = None
