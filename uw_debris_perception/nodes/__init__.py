"""The ROS 2 nodes: thin shells around io, perception, geometry and survey. No other package imports rclpy."""

import signal
import sys
from importlib import import_module

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.requirements import require_pip, require_ros

NODES = ("detector", "enhancer", "localizer", "player", "surveyor")


def main() -> None:
    """Run `uw-debris-node NAME`, which `ros2 run` starts."""
    name = sys.argv.pop(1) if len(sys.argv) > 1 else ""
    if name not in (*NODES, "container"):
        sys.exit(f"usage: uw-debris-node {'|'.join(NODES)}|container [--ros-args ...]")
    _prepare_process()
    import_module(f"{__name__}.{name}").main()


def _prepare_process() -> None:
    """Prevent import tracebacks on Ctrl-C or on a missing package."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        require_ros(
            "rclpy", "bond", "composition_interfaces", "diagnostic_msgs", "foxglove_msgs", "sensor_msgs", "vision_msgs"
        )
        require_pip()
    except InputError as error:
        sys.exit(f"error: {error}")


if sys.argv[0] == "-m":  # Its value while `python -m` locates a module of this package.
    _prepare_process()
