"""A camera for cases worked by hand: 640×480 with a focal length of 320 pixels, so its sides are 45° off its axis."""

import numpy as np

from uw_debris_perception.core.detections import Detections
from uw_debris_perception.geometry.localizer import ImageMetadata, Localizer
from uw_debris_perception.geometry.settings import GeometrySettings
from uw_debris_perception.io import messages
from uw_debris_perception.io.messages import SECOND, build_header, build_message
from uw_debris_perception.navigation.messages import convert_message
from uw_debris_perception.navigation.state import Navigation

IMAGE_SIZE = (640, 480)
FRAME_ID = "optical"
DOWNWARD_MOUNTING = "0,0,0,0,90,0"
FORWARD_MOUNTING = "0,0,0,0,0,0"


def create_localizer(navigation_messages=(), **settings):
    navigation = Navigation()
    for message in navigation_messages:
        for event in convert_message(message):
            navigation.add_event(event)
    return Localizer(navigation, GeometrySettings(**{"field_of_view": 90.0} | settings))


def create_detections(*centers):
    """Return one 80×32 box for each center, with track ids from 1."""
    boxes = [(x - 40, y - 16, x + 40, y + 16) for x, y in centers]
    return Detections.from_arrays(boxes, [0.9] * len(boxes), [1] * len(boxes), range(1, len(boxes) + 1))


def localize_box(localizer, center=(320, 240), seconds=1.0, frame_id=FRAME_ID):
    return localizer.localize(create_detections(center), ImageMetadata(round(seconds * SECOND), frame_id, IMAGE_SIZE))


def build_camera_info(frame_id=FRAME_ID, focal_length=320.0, **fields):
    intrinsics = np.array([focal_length, 0, 319.5, 0, focal_length, 239.5, 0, 0, 1])
    defaults = {"header": build_header(0, frame_id), "width": 640, "height": 480, "k": intrinsics}
    return build_message(messages.CAMERA_INFO, **defaults | fields)
