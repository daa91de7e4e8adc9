"""A real ROS node that acts as the rest of the vehicle, and functions that start the nodes under test."""

import itertools
import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy

from uw_debris_perception.io import messages
from uw_debris_perception.io.messages import serialize_message
from uw_debris_perception.nodes.executor import NodeExecutor
from uw_debris_perception.nodes.managed import get_message_class

from support.scenes import build_raw_message

BEST_EFFORT = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
CONFIGURE, CLEANUP, ACTIVATE, DEACTIVATE = 1, 2, 3, 4
TIMEOUT_SECONDS = 60
_namespaces = (f"/test_{os.getpid()}_{index}" for index in itertools.count())


def wait_until(condition, timeout=TIMEOUT_SECONDS):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out after {timeout} s"
        time.sleep(0.01)
    return result


def get_stamp_ns(message):
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


class RosHarness(ExitStack):
    """Starts nodes and processes in a unique namespace, and stops them on exit."""

    def __init__(self, log_directory):
        super().__init__()
        self.log_directory = log_directory
        self.namespace = next(_namespaces)
        self.node = self._spin_node(Node("peer", namespace=self.namespace))
        self._diagnostics = self.subscribe(DiagnosticArray, "/diagnostics")
        self._clients = {}
        self._stamps = itertools.count(10**9, 10**7)

    def _spin_node(self, node):
        executor = NodeExecutor(node)
        self.callback(executor.thread.join)
        self.callback(executor.stop)
        return node

    def add_node(self, node_class, remap=(), **parameters):
        """Run a node in this process."""
        overrides = [Parameter(name, value=value) for name, value in parameters.items()]
        arguments = ["--ros-args", *(argument for rule in remap for argument in ("-r", rule))]
        return self._spin_node(node_class(namespace=self.namespace, parameter_overrides=overrides, cli_args=arguments))

    def start_node(self, name, remap=(), prefix=(), **parameters):
        """Run a node in its own process."""
        arguments = [argument for rule in (f"__ns:={self.namespace}", *remap) for argument in ("-r", rule)]
        for key, value in parameters.items():
            arguments += ["-p", f"{key}:={json.dumps(value, default=str)}"]
        module = f"uw_debris_perception.nodes.{name}"
        return self.start_process(*prefix, sys.executable, "-m", module, "--ros-args", *arguments)

    def start_process(self, *command):
        """Start a process. Its `log` attribute is the path of its output."""
        log_path = self.log_directory / f"{time.monotonic_ns()}.log"
        log_file = self.enter_context(log_path.open("w"))
        process = subprocess.Popen(command, stdout=log_file, stderr=subprocess.STDOUT, process_group=0)
        process.log = log_path
        self.callback(lambda: print(log_path.read_text()))
        self.callback(_stop_process_group, process)
        return process

    def subscribe(self, message_type, topic, qos=200):
        """Return a list that receives the messages, deserialized by rclpy."""
        received = []
        message_class = get_message_class(message_type) if isinstance(message_type, str) else message_type
        self.node.create_subscription(message_class, topic, received.append, qos)
        return received

    def create_publisher(self, message_type=messages.IMAGE, topic="image_raw", qos=10, subscriber_count=1):
        """Create a publisher, and wait for its subscribers."""
        publisher = self.node.create_publisher(get_message_class(message_type), topic, qos)
        wait_until(lambda: publisher.get_subscription_count() >= subscriber_count)
        return publisher

    def publish_and_wait(self, publisher, results, message):
        """Publish `message` under new stamps until `results` has a message with the latest stamp, and return that."""
        for attempt in range(1, 16):
            stamp_ns = next(self._stamps)
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp_ns, 10**9)
            publisher.publish(serialize_message(message))
            for _ in range(50 * attempt):
                if result := next((each for each in results[-5:] if get_stamp_ns(each) == stamp_ns), None):
                    return result
                time.sleep(0.01)
        raise AssertionError(f"no result for a message on {publisher.topic_name}")

    @contextmanager
    def stream_images(self, publisher, image, rate=30):
        """Publish `image` at `rate`, stamped by the wall clock."""
        stop_event = threading.Event()

        def publish_images():
            while not stop_event.wait(1 / rate):
                publisher.publish(serialize_message(build_raw_message(image, stamp_ns=time.time_ns())))

        thread = threading.Thread(target=publish_images)
        thread.start()
        try:
            yield
        finally:
            stop_event.set()
            thread.join()

    def call_service(self, service_type, service_name, **fields):
        if service_name not in self._clients:
            self._clients[service_name] = self.node.create_client(service_type, service_name)
        assert self._clients[service_name].wait_for_service(TIMEOUT_SECONDS)
        future = self._clients[service_name].call_async(service_type.Request(**fields))
        wait_until(future.done)
        return future.result()

    def change_state(self, transition_id, node="detector"):
        transition = ChangeState.Request().transition
        transition.id = transition_id
        return self.call_service(ChangeState, f"{node}/change_state", transition=transition).success

    def get_state(self, node="detector"):
        return self.call_service(GetState, f"{node}/get_state").current_state.label

    def set_parameter(self, name, value, node="detector"):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call_service(SetParameters, f"{node}/set_parameters", parameters=parameters).results[0]

    def wait_for_diagnostics(self, condition, node="detector", timeout=TIMEOUT_SECONDS):
        """Return the level, message and values of the next status for which `condition`, given those, is true."""
        start_index = len(self._diagnostics)

        def find_status():
            for status in (array.status[0] for array in self._diagnostics[start_index:]):
                fields = ord(status.level), status.message, {pair.key: pair.value for pair in status.values}
                if status.name == f"{self.namespace}/{node}" and condition(*fields):
                    return fields
            return None

        return wait_until(find_status, timeout)


def _stop_process_group(process):
    with suppress(ProcessLookupError, subprocess.TimeoutExpired):
        os.killpg(process.pid, signal.SIGCONT)
        os.killpg(process.pid, signal.SIGINT)
        process.wait(10)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
