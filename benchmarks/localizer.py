"""The localizer's time for a frame, and its accuracy and covariance coverage on simulated dives."""

import argparse
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import chi2

from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.core.detections import Detections, compute_iou_matrix
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.geometry.arrays import FloatArray
from uw_debris_perception.geometry.localization import Localization
from uw_debris_perception.geometry.localizer import Localizer
from uw_debris_perception.geometry.messages import LocalizationMessageBuilder
from uw_debris_perception.geometry.settings import GeometrySettings, Plane
from uw_debris_perception.io.detection_messages import build_detections_message, parse_detections_message
from uw_debris_perception.io.messages import DETECTIONS, SECOND, deserialize_message, serialize_message
from uw_debris_perception.navigation.messages import convert_message
from uw_debris_perception.navigation.state import Navigation
from uw_debris_perception.perception.pipeline import Pipeline
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.simulation.dive import Dive
from uw_debris_perception.simulation.events import DetectorNoise, SimulatedFrame, generate_events
from uw_debris_perception.simulation.settings import DiveSettings, Vehicle

NOISE = DetectorNoise(false_positives_per_frame=0)
SYNC_DELAY_NS = SECOND // 10  # The node's default sync_timeout.


class Scenario(NamedTuple):
    """A kind of dive, and the localizer's settings for it."""

    dive: DiveSettings
    geometry: GeometrySettings = GeometrySettings()


SCENARIOS = {
    "depth": Scenario(DiveSettings(slope=10, altimeter=False, depth_camera=True)),
    "plane": Scenario(DiveSettings()),
    "sloping plane": Scenario(DiveSettings(slope=10)),
    "triangulation": Scenario(DiveSettings(slope=10, altimeter=False)),
    "altitude": Scenario(DiveSettings(altimeter=False), GeometrySettings(altitude=2.4)),
    "bed_depth": Scenario(DiveSettings(slope=5, bed_depth=12, altimeter=False), GeometrySettings(bed_depth=12)),
    "surface": Scenario(DiveSettings(vehicle=Vehicle.ASV), GeometrySettings(plane=Plane.SURFACE)),
}


class Accuracy(NamedTuple):
    """Metrics over all boxes.

    Attributes:
        availability: The fraction that has a position.
        median_error: In the optical frame, as a fraction of the range.
        camera_coverage: The fraction of errors inside the stated 95 % ellipsoid, in the optical frame.
        odometry_coverage: The same in the odometry frame.
    """

    availability: float
    median_error: float
    camera_coverage: float
    odometry_coverage: float


def replay_dive(dive: Dive, settings: GeometrySettings) -> Iterator[tuple[Localizer, SimulatedFrame]]:
    """Feed the dive's inputs to a localizer, and yield it with each frame when the node would process it."""
    navigation = Navigation()
    localizer = Localizer(navigation, settings)
    events = generate_events(dive, NOISE)
    for event in sorted(events, key=lambda event: event.stamp_ns + SYNC_DELAY_NS * isinstance(event, SimulatedFrame)):
        if isinstance(event, SimulatedFrame):
            yield localizer, event
        elif isinstance(event, DepthImage):
            localizer.add_depth_image(event)
        elif event.topic.endswith("camera_info"):
            localizer.add_camera_info(event.message)
        else:
            for converted in convert_message(event.message, event.topic == "/tf_static"):
                navigation.add_event(converted)


def detect_boxes(dive: Dive, frame: SimulatedFrame, pipeline: Pipeline) -> SimulatedFrame:
    """Replace the frame's boxes with those of `pipeline` that match a true box."""
    detections = pipeline.track(Frame(dive.render_image(frame.seconds), frame.stamp_ns))
    truth = dive.get_true_detections(frame.seconds)
    rows, columns = np.nonzero(compute_iou_matrix(detections.boxes, truth.boxes) > 0.5)
    return frame._replace(detections=detections[rows], true_ids=truth.ids[columns])


def compute_errors(dive: Dive, frame: SimulatedFrame, localization: Localization) -> FloatArray:
    """Return each box's relative error, and its squared Mahalanobis distances in both frames, with shape (N, 3)."""
    view = dive.get_view(frame.seconds)
    positions = dive.get_item_positions(frame.seconds)
    camera_truth = ((positions - view.position) @ view.rotation)[frame.true_ids - 1]
    camera_errors = localization.camera_positions - camera_truth
    odometry_errors = localization.positions - dive.transform_to_odometry(positions)[frame.true_ids - 1]
    distances = [
        np.einsum("ni,nij,nj->n", errors, np.linalg.inv(covariances), errors)
        for errors, covariances in (
            (camera_errors, localization.camera_covariances),
            (odometry_errors, localization.covariances),
        )
    ]
    return np.column_stack([np.linalg.norm(camera_errors, axis=1) / np.linalg.norm(camera_truth, axis=1), *distances])


def measure_accuracy(scenario: Scenario, seeds: range, use_detector: bool = False) -> Accuracy:
    """Localize one dive for each seed: its jittered true boxes, or those of the shipped detector and tracker."""
    rows = []
    for seed in seeds:
        dive = Dive(scenario.dive.replace(seed=seed, rate=5))
        pipeline = Pipeline(DetectorSettings()) if use_detector else None
        for localizer, simulated_frame in replay_dive(dive, scenario.geometry):
            frame = detect_boxes(dive, simulated_frame, pipeline) if pipeline else simulated_frame
            rows.append(compute_errors(dive, frame, localizer.localize(frame.detections, frame.metadata)))
    errors = np.concatenate(rows)
    has_position = np.isfinite(errors[:, 0])
    coverages = (errors[has_position, 1:] < chi2.ppf(0.95, 3)).mean(0)
    return Accuracy(has_position.mean(), np.median(errors[has_position, 0]), *coverages)


def measure_milliseconds(scenario: Scenario, box_count: int) -> tuple[float, float]:
    """Return a frame's median time for the geometry alone, and from serialized input to serialized outputs."""
    dive = Dive(scenario.dive.replace(seconds=10))
    builder = LocalizationMessageBuilder()
    class_table = ClassTable()
    points = np.random.default_rng(0).uniform((-1.2, -0.6), (1.2, 0.6), (box_count, 2))
    times: list[tuple[float, float]] = []
    for localizer, frame in replay_dive(dive, scenario.geometry):
        if len(times) % 10 == 0:  # New objects on the plane keep all boxes in view.
            view = dive.get_view(frame.seconds + 0.3)
            center = view.position - view.rotation[:, 2] * view.position[2] / view.rotation[2, 2]
            outlines = (center + np.pad(points / 2, ((0, 0), (0, 1))))[:, None] + 0.05 * np.eye(3)
            ids = np.arange(box_count) + len(times) * box_count + 1
        boxes = dive.get_view(frame.seconds).compute_boxes(outlines).clip(0, dive.size * 2)
        detections = Detections.from_arrays(boxes, np.ones(box_count), np.ones(box_count), ids)
        image = Frame(np.zeros((1, 1, 3), np.uint8), frame.stamp_ns, frame.metadata.frame_id)
        data = serialize_message(build_detections_message(detections, image))
        start_time = time.perf_counter()
        message = deserialize_message(DETECTIONS, data)
        detections = parse_detections_message(message, class_table)
        parsed_time = time.perf_counter()
        localization = localizer.localize(detections, frame.metadata)
        localized_time = time.perf_counter()
        for output in builder.build_messages(message, detections, localization):
            serialize_message(output)
        times.append((localized_time - parsed_time, time.perf_counter() - start_time))
    geometry_time, total_time = 1000 * np.median(times, 0)
    return geometry_time, total_time


def main() -> None:
    """Print both tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=100, help="the error model was set on seeds below 10")
    parser.add_argument("--dives", type=int, default=10)
    parser.add_argument("--detector", action="store_true", help="run the shipped model on rendered images")
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=SCENARIOS)
    options = parser.parse_args()
    for name in ("depth", "plane", "triangulation"):
        for box_count in (20, 200):
            geometry_time, total_time = measure_milliseconds(SCENARIOS[name], box_count)
            print(f"{name:<14}{box_count:>4} boxes: geometry {geometry_time:.2f} ms, with messages {total_time:.2f} ms")
    seeds = range(options.first_seed, options.first_seed + options.dives)
    for name in options.scenarios if seeds else ():
        accuracy = measure_accuracy(SCENARIOS[name], seeds, options.detector)
        print(f"{name:<14}", ", ".join(f"{key} {value:.1%}" for key, value in accuracy._asdict().items()), flush=True)


if __name__ == "__main__":
    main()
