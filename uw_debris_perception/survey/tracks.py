"""A survey's working state: the frames being processed, and the tracks that are in view."""

from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.core.detections import Boxes, Detections, compute_intersection_matrix, compute_sizes
from uw_debris_perception.geometry.localization import Localization
from uw_debris_perception.perception.registration import ImageFeatures
from uw_debris_perception.survey.events import Observation
from uw_debris_perception.survey.items import Item


@dataclass(eq=False)
class SurveyFrame:
    """An observation in processing.

    Attributes:
        observation: The event.
        detections: Its detections of litter, with track ids.
        time_ns: Its stamp in the navigation's time.
        localization: The geometry of `detections`.
        box_owners: The track of each detection.
        stored_id: Its id in the database, or 0 if it is not stored.
    """

    observation: Observation
    detections: Detections
    time_ns: int
    localization: Localization
    box_owners: list["BoxOwner"] = field(default_factory=list)
    stored_id: int = 0

    @cached_property
    def features(self) -> ImageFeatures | None:
        """The image with its features, or None if it was lost."""
        image = self.observation.load_image()
        return None if image is None else ImageFeatures(image)


@dataclass(eq=False)
class BoxOwner:
    """What a frame knows of a track. It refers to no frame, so that frames do not keep each other in memory.

    Attributes:
        item_id: The track's item, or 0 until the track is confirmed.
        unassigned_boxes: The frame id and box index of each of its boxes that was stored before then.
    """

    item_id: int = 0
    unassigned_boxes: list[tuple[int, int]] = field(default_factory=list)


class View(NamedTuple):
    """One box in a frame, with its `snapshots.compute_view_quality`."""

    frame: SurveyFrame
    row: int
    quality: float

    @property
    def box(self) -> Boxes:
        """The box, with shape (1, 4)."""
        return self.frame.detections.boxes[self.row : self.row + 1]


class Hit(NamedTuple):
    """A frame in which a track was detected, with the tracks that were detected elsewhere in that frame."""

    frame_index: int
    neighbors: list[BoxOwner]


@dataclass(eq=False)
class Track:
    """The observations under one track id of one camera.

    Attributes:
        item: Their sum. After confirmation, it may be shared with other tracks.
        last_ns: The navigation time of the last observation.
        owner: The track's identity in frames.
        hits: Until confirmation, the recent detections.
        enclosing: Until confirmation, the tracks whose boxes overlapped most of its last box, or the reverse.
        best_view: Until confirmation, its best box.
        best_quality: The highest quality of its boxes.
    """

    item: Item
    last_ns: int
    owner: BoxOwner = field(default_factory=BoxOwner)
    hits: deque[Hit] = field(default_factory=deque)
    enclosing: list[BoxOwner] = field(default_factory=list)
    best_view: View | None = None
    best_quality: float = 0.0


def find_nested_boxes(box: Boxes, boxes: Boxes, min_fraction: float = 0.6) -> NDArray[np.bool_]:
    """Return for each of `boxes` whether it shares `min_fraction` of the smaller area with `box`, of shape (1, 4)."""
    smaller_areas = np.minimum(compute_sizes(box).prod(), compute_sizes(boxes).prod(1))
    return compute_intersection_matrix(box, boxes)[0] >= min_fraction * smaller_areas
