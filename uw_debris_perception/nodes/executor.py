"""Runs each node on its own executor and thread, and exits promptly on a signal."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import NoReturn

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.memory import configure_allocator
from uw_debris_perception.io.dds_transport import remove_unfinished_ports, use_large_image_profile

_SHUTDOWN_TIMEOUT_SECONDS = 1.6


class NodeExecutor:
    """Spins one node on its own thread, so that a node that loads a model cannot stall another's services or bond."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self._is_stopping = False
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        # After `Executor.wake`, `spin_once` resumes waiting if there is no callback to run.
        self._guard_condition = node.create_guard_condition(lambda: None)
        self.thread = threading.Thread(target=self._spin_node, daemon=True)
        self.thread.start()

    def stop(self) -> None:
        """Request the shutdown. The node has been destroyed once `thread` has exited."""
        self._is_stopping = True
        with suppress(rclpy_implementation.InvalidHandle):  # The node has already exited.
            self._guard_condition.trigger()

    def _spin_node(self) -> None:
        while not self._is_stopping and getattr(self.node, "exit_status", None) is None:
            try:
                self._executor.spin_once()
            except Exception:  # One failed callback must not stop the node's services.
                self.node.get_logger().error(traceback.format_exc(), throttle_duration_sec=5)
        self._executor.remove_node(self.node)
        self.node.destroy_node()
        self._executor.shutdown()


def run_node_process(create_node: Callable[[], Node], sends_images: bool = True) -> NoReturn:
    """Initialize rclpy, run one node until it finishes or a signal arrives, and exit the process.

    Args:
        create_node: Constructs the node.
        sends_images: Whether to reserve a shared-memory segment for large images.
    """
    configure_allocator(64)
    received_signals: list[int] = []
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda number, _: received_signals.append(number))
    remove_unfinished_ports()
    try:
        with use_large_image_profile() if sends_images else nullcontext():
            # rclpy's handlers would shut the context down before the nodes could break their bonds.
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            executor = NodeExecutor(create_node())
    except InputError as error:
        sys.exit(f"error: {error}")
    while executor.thread.is_alive() and not received_signals:
        executor.thread.join(0.1)

    exit_status = getattr(executor.node, "exit_status", None) or 0
    threading.Timer(_SHUTDOWN_TIMEOUT_SECONDS, os._exit, [exit_status]).start()
    executor.stop()
    executor.thread.join()
    rclpy.try_shutdown()
    sys.stdout.flush()
    os._exit(exit_status)  # Interpreter finalization can crash while a worker is inside native code.
