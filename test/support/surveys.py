"""Navigation messages from plain numbers, and a vehicle that feeds them to a survey."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from uw_debris_perception.core.detections import Detections
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io import messages
from uw_debris_perception.io.messages import SECOND, build_header, build_message, build_xyz
from uw_debris_perception.navigation.messages import convert_message
from uw_debris_perception.survey.events import EndOfInput, Observation
from uw_debris_perception.survey.settings import SurveySettings
from uw_debris_perception.survey.survey import Survey

BLANK_IMAGE = np.zeros((480, 640, 3), np.uint8)
DOWNWARD_CAMERA = SurveySettings(mounting="0,0,0,0,90,0", field_of_view=90.0)
PIXELS_PER_METER = 160  # With that camera, 2 m above the bed.


def build_header_at(seconds, frame_id):
    return build_header(round(seconds * SECOND), frame_id)


def build_quaternion(roll=0, pitch=0, yaw=0):
    return build_xyz(Rotation.from_euler("xyz", [roll, pitch, yaw], degrees=True).as_quat())


def build_odometry(seconds, position=(0, 0, 0), frame_id="odom", **angles):
    pose = {"position": build_xyz(position), "orientation": build_quaternion(**angles)}
    return build_message(
        messages.ODOMETRY, header=build_header_at(seconds, frame_id), child_frame_id="base_link", pose={"pose": pose}
    )


def build_range(seconds, meters, frame_id="altimeter"):
    return build_message(
        messages.RANGE, header=build_header_at(seconds, frame_id), range=meters, min_range=0.3, max_range=30
    )


def build_fix(seconds, latitude, longitude, status=0):
    return build_message(
        messages.FIX,
        header=build_header_at(seconds, "gps"),
        latitude=latitude,
        longitude=longitude,
        status={"status": status},
    )


def build_transform(seconds, parent, child, position=(0, 0, 0), **angles):
    pose = {"translation": build_xyz(position), "rotation": build_quaternion(**angles)}
    return build_message(
        messages.TRANSFORMS,
        transforms=[{"header": build_header_at(seconds, parent), "child_frame_id": child, "transform": pose}],
    )


def build_detections(tracks, score=0.8, class_index=1, class_name=None):
    """`tracks` maps each track id to a box, or to the center of a box of 20×20 pixels."""
    boxes = [
        value if len(value) == 4 else np.tile(value, 2) + np.array([-10, -10, 10, 10]) for value in tracks.values()
    ]
    count = len(boxes)
    class_names = class_name and [class_name] * count
    return Detections.from_arrays(boxes, [score] * count, [class_index] * count, list(tracks), class_names)


def create_seabed(seed):
    """Return a random texture of 1600×480 pixels."""
    noise = np.random.default_rng(seed).integers(60, 160, (60, 200, 3), np.uint8)
    return cv2.resize(noise, (1600, 480), interpolation=cv2.INTER_CUBIC)


class SurveyDriver:
    """Feeds a survey the frames of a vehicle that looks straight down from 2 m."""

    def __init__(self, database, settings=DOWNWARD_CAMERA):
        self.database = database
        self.survey = Survey(database, settings)
        self.seconds = 0.0
        self.new_items = []

    def send_events(self, *events):
        self.new_items += self.survey.process_events(events).new_items

    def send_messages(self, *navigation_messages):
        self.send_events(*(event for message in navigation_messages for event in convert_message(message)))

    def send_frames(self, tracks, count=8, position=(0, 0, 0), rate=10, image=BLANK_IMAGE, camera="", **detection):
        """Hover at `position`, or send no navigation if it is None."""
        for _ in range(count):
            if position is not None:
                self.send_messages(build_odometry(self.seconds, position), build_range(self.seconds, 2))
            frame = Frame(image, round(self.seconds * SECOND), "optical")
            self.send_events(Observation.from_frame(frame, build_detections(tracks, **detection), camera))
            self.seconds = round(self.seconds + 1 / rate, 6)

    def finish(self):
        """End the input, and return all items."""
        self.send_events(EndOfInput())
        return self.database.read_items()
