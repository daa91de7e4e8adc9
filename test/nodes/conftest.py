import pytest
import rclpy
from rclpy.signals import SignalHandlerOptions

from uw_debris_perception.io.dds_transport import remove_unfinished_ports, use_large_image_profile

from support.ros import RosHarness


@pytest.fixture(scope="package")
def ros():
    remove_unfinished_ports()
    with use_large_image_profile():
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = rclpy.create_node("participant_holder")  # Keeps the participant, and its profile, between tests.
    yield
    node.destroy_node()
    rclpy.shutdown()


@pytest.fixture
def harness(ros, tmp_path):
    with RosHarness(tmp_path) as harness:
        yield harness
