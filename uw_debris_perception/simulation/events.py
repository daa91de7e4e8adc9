"""A dive as a stream of events, with a detector's errors but no rendering or inference, for statistical tests."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.core.detections import Detections, compute_sizes
from uw_debris_perception.geometry.localizer import ImageMetadata
from uw_debris_perception.simulation.dive import FIRST_CAMERA, Camera, Dive
from uw_debris_perception.simulation.sensors import BagEntry, generate_navigation


@dataclass(frozen=True)
class DetectorNoise:
    """The errors of a simulated detector.

    Attributes:
        jitter: The standard deviation of each box edge, as a fraction of the box's size.
        miss_probability: Of dropping a true box.
        label_error_probability: Of giving a box the other label.
        false_positives_per_frame: The mean number of boxes at random positions.
    """

    jitter: float = 0.08
    miss_probability: float = 0.2
    label_error_probability: float = 0.1
    false_positives_per_frame: float = 0.5

    def apply(self, truth: Detections, size: tuple[int, int], rng: np.random.Generator) -> Detections:
        """Return `truth` with these errors, in an image of `size`. False positives have id 0."""
        detected = truth[rng.random(len(truth)) >= self.miss_probability]
        edge_errors = rng.normal(0, self.jitter, detected.boxes.shape) * np.tile(compute_sizes(detected.boxes), 2)
        corners = rng.uniform(0, 0.85, (rng.poisson(self.false_positives_per_frame), 2)) * size
        false_boxes = np.hstack([corners, corners + rng.uniform(0.04, 0.15, corners.shape) * size[0]])
        boxes = np.vstack([detected.boxes + edge_errors, false_boxes]).clip(0, size * 2)
        classes = detected.classes ^ (rng.random(len(detected)) < self.label_error_probability)
        return Detections.from_arrays(
            boxes,
            rng.uniform(0.4, 0.9, len(boxes)),
            np.append(classes, rng.integers(0, 2, len(false_boxes))),
            np.append(detected.ids, np.zeros(len(false_boxes), np.int64)),
        )


class SimulatedFrame(NamedTuple):
    """One frame's detections.

    Attributes:
        metadata: The image's stamp, frame and size.
        detections: With the ids of an ideal tracker: a new one each time an item enters the view, and for each
            false positive. Ids are unique within a camera.
        true_ids: Each detection's `Item.id`, or 0 for a false positive.
        seconds: The time in the dive. `dive.render_image(seconds, camera)` gives the image.
        camera: The camera that took it.
    """

    metadata: ImageMetadata
    detections: Detections
    true_ids: NDArray[np.int64]
    seconds: float
    camera: Camera

    @property
    def stamp_ns(self) -> int:
        """The image's stamp."""
        return self.metadata.stamp_ns


type SimulatedEvent = BagEntry | DepthImage | SimulatedFrame


def generate_events(dive: Dive, noise: DetectorNoise | None = None) -> Iterator[SimulatedEvent]:
    """Yield the dive's navigation, depth images and detections in stamp order. `noise` defaults to a poor detector."""
    cameras = [_generate_frames(dive, camera, noise or DetectorNoise()) for camera in dive.cameras]
    streams: list[Iterator[SimulatedEvent]] = [generate_navigation(dive), *cameras]
    return heapq.merge(*streams, key=lambda event: event.stamp_ns)


def _generate_frames(dive: Dive, camera: Camera, noise: DetectorNoise) -> Iterator[DepthImage | SimulatedFrame]:
    rng = np.random.default_rng([dive.settings.seed, 7, dive.settings.visit, dive.cameras.index(camera)])
    new_track_ids = count(1)
    track_ids: dict[int, int] = {}
    for seconds in dive.get_frame_times(camera):
        view = dive.get_view(seconds, camera)
        if dive.settings.depth_camera and camera == FIRST_CAMERA:
            yield dive.render_depth_image(view)
        truth = dive.project_items(view)
        track_ids = {item_id: track_ids.get(item_id) or next(new_track_ids) for item_id in truth.ids.tolist()}
        detections = noise.apply(truth, dive.size, rng)
        ids = [track_ids.get(item_id) or next(new_track_ids) for item_id in detections.ids.tolist()]
        metadata = ImageMetadata(dive.get_stamp_ns(seconds), camera.frame_id, dive.size)
        yield SimulatedFrame(
            metadata, replace(detections, ids=np.array(ids, np.int64)), detections.ids, seconds, camera
        )
