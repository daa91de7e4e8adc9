"""Drives a vehicle to the nearest item on `detections_3d`, by publishing velocities on `cmd_vel`.

It suits a camera that faces forward and is tilted down by `camera_tilt` degrees. Depth is left to the autopilot.

    python3 examples/approach_nearest_item.py --ros-args -r __ns:=/uw_debris -p camera_tilt:=45.0
"""

import math
from contextlib import suppress
from typing import NamedTuple

import rclpy
from geometry_msgs.msg import Twist
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from vision_msgs.msg import Detection3D, Detection3DArray

LINEAR_GAIN = 1.0  # In 1/s.
ANGULAR_GAIN = 1.5  # In 1/s.
MAX_YAW_RATE = 0.8  # In rad/s.
TARGET_TIMEOUT_SECONDS = 0.5


class Target(NamedTuple):
    """An item's horizontal distance in meters, and its azimuth in radians, positive to the left."""

    distance: float
    azimuth: float


class ApproachController(Node):
    """A proportional controller. It keeps one target until that is lost, and stops without one."""

    def __init__(self) -> None:
        super().__init__("approach_controller")
        self._camera_tilt = math.radians(self.declare_parameter("camera_tilt", 45.0).value)
        self._stop_distance = self.declare_parameter("stop_distance", 1.0).value
        self._max_speed = self.declare_parameter("max_speed", 0.5).value
        self._target_id: str | None = None
        self._publisher = self.create_publisher(Twist, "cmd_vel", 10)
        self._watchdog = self.create_timer(TARGET_TIMEOUT_SECONDS, self._stop_vehicle)
        self.create_subscription(Detection3DArray, "detections_3d", self._on_detections, 10)

    def _on_detections(self, message: Detection3DArray) -> None:
        candidates = [detection for detection in message.detections if self._target_id in (None, detection.id)]
        if not candidates:
            return
        nearest = min(candidates, key=self._compute_target)
        self._target_id = nearest.id
        self._watchdog.reset()
        target = self._compute_target(nearest)
        speed = LINEAR_GAIN * (target.distance - self._stop_distance) * math.cos(target.azimuth)
        command = Twist()
        command.linear.x = min(max(speed, 0.0), self._max_speed)
        command.angular.z = min(max(ANGULAR_GAIN * target.azimuth, -MAX_YAW_RATE), MAX_YAW_RATE)
        self._publisher.publish(command)

    def _compute_target(self, detection: Detection3D) -> Target:
        position = detection.bbox.center.position  # The optical frame is x right, y down, z forward.
        forward = position.z * math.cos(self._camera_tilt) - position.y * math.sin(self._camera_tilt)
        return Target(math.hypot(forward, position.x), math.atan2(-position.x, forward))

    def _stop_vehicle(self) -> None:
        self._target_id = None
        self._publisher.publish(Twist())


def main() -> None:
    """Run the controller until it is interrupted."""
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(ApproachController())
    rclpy.try_shutdown()


if __name__ == "__main__":
    main()
