"""Tracks the boxes of a detector that sets no ids."""

from itertools import count

import numpy as np

from uw_debris_perception.core.detections import Detections
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.perception.tracker import Tracker
from uw_debris_perception.survey.events import Observation

_MAX_UNSEEN_S = DetectorSettings.model_fields["track_seconds"].default
_UNKNOWN_IMAGE_SIZE = 1920, 1080


class FallbackTracker:
    """Runs a `Tracker` for each camera from the first detection on that has no id of its own."""

    def __init__(self) -> None:
        self._trackers: dict[str, Tracker] = {}

    def assign_ids(self, observation: Observation) -> Detections:
        """Return the observation's detections of litter, with a distinct track id each."""
        detections = observation.detections.filter_classes()
        if observation.camera not in self._trackers:
            if len(set(detections.ids.tolist()) - {0}) == len(detections):
                return detections
            # Negative ids cannot collide with those that the detector has set before.
            self._trackers[observation.camera] = Tracker(count(-1, -1))
        image = observation.load_image()
        if image is None:
            width, height = observation.metadata.size or _UNKNOWN_IMAGE_SIZE
            image = np.zeros((height, width, 3), np.uint8)
        frame = Frame(image, observation.metadata.stamp_ns, is_photo=bool(observation.photo_name))
        return self._trackers[observation.camera](frame, detections, _MAX_UNSEEN_S)
