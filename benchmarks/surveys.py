"""How well simulated dives are counted and located, and how the cost of a frame depends on the number of items."""

import argparse
import operator
import re
import resource
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import StrEnum
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from uw_debris_perception.core.detections import Detections
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.geometry.settings import Plane
from uw_debris_perception.io.messages import CAMERA_INFO, SECOND
from uw_debris_perception.navigation.events import IDENTITY, CameraInfo, Odometry
from uw_debris_perception.navigation.messages import convert_message
from uw_debris_perception.perception.pipeline import Pipeline
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.simulation.dive import Dive
from uw_debris_perception.simulation.events import DetectorNoise, SimulatedFrame, generate_events
from uw_debris_perception.simulation.sensors import BagEntry
from uw_debris_perception.simulation.settings import DiveSettings, Vehicle
from uw_debris_perception.survey.events import EndOfInput, Observation, SurveyEvent
from uw_debris_perception.survey.items import Item
from uw_debris_perception.survey.settings import SurveySettings
from uw_debris_perception.survey.storage import open_database
from uw_debris_perception.survey.survey import Survey

NO_NAVIGATION = "no navigation"
_BLANK_IMAGE = np.zeros((480, 640, 3), np.uint8)


class Source(StrEnum):
    """What the survey is given."""

    BOXES = "boxes"  # Noisy true boxes with ideal track ids, and no images.
    IMAGES = "images"  # Noisy true boxes with rendered images, tracked by `Tracker`.
    DETECTOR = "detector"  # Rendered images, through the shipped model.


def generate_survey_events(dive: Dive, source: Source, noise: DetectorNoise | None = None) -> Iterator[SurveyEvent]:
    pipeline = Pipeline(DetectorSettings()) if source == Source.DETECTOR else None
    for event in generate_events(dive, noise):
        if isinstance(event, BagEntry):
            if event.message.__msgtype__ == CAMERA_INFO:
                yield CameraInfo(event.message)
            yield from convert_message(event.message, event.topic == "/tf_static")
        elif not isinstance(event, SimulatedFrame):
            yield event
        elif source == Source.BOXES:
            yield Observation(event.metadata, event.detections, camera=event.camera.frame_id)
        else:
            frame = Frame(dive.render_image(event.seconds, event.camera), event.stamp_ns, event.camera.frame_id)
            untracked = replace(event.detections, ids=np.zeros_like(event.detections.ids))
            yield Observation.from_frame(frame, pipeline.track(frame) if pipeline else untracked, frame.frame_id)
    yield EndOfInput()


def run_survey(events: Iterable[SurveyEvent], settings: SurveySettings | None = None) -> list[Item]:
    with tempfile.TemporaryDirectory() as directory, open_database(Path(directory), write=True) as database:
        Survey(database, settings or SurveySettings()).process_events(events)
        return database.read_items()


class Accuracy(NamedTuple):
    """The result of one or more dives. The lists have one entry for each located item."""

    item_count: int
    true_count: int
    errors_m: list[float]
    stated_errors_m: list[float]

    @property
    def coverage(self) -> float:
        """The fraction of items that lie within twice their stated error."""
        return float(np.mean(np.less(self.errors_m, 2 * np.array(self.stated_errors_m))))


def measure_accuracy(
    settings: DiveSettings, source: Source, noise: DetectorNoise | None = None, has_navigation: bool = True
) -> Accuracy:
    """Survey one dive. An item's error is its distance to the nearest true item when it was last seen."""
    dive = Dive(settings)
    events = generate_survey_events(dive, source, noise)
    if not has_navigation:
        events = (event for event in events if isinstance(event, Observation | EndOfInput))
    items = run_survey(events, SurveySettings(plane=Plane.SURFACE if settings.vehicle == Vehicle.ASV else Plane.BED))
    visible_ids = {
        item_id
        for camera in dive.cameras
        for seconds in np.arange(0, settings.seconds, 0.5)
        for item_id in dive.get_true_detections(seconds, camera).ids.tolist()
    }
    accuracy = Accuracy(len(items), len(visible_ids), [], [])
    for item in items:
        if item.location:
            truth = dive.transform_to_odometry(dive.get_item_positions((item.last_ns - dive.get_stamp_ns(0)) / SECOND))
            accuracy.errors_m.append(float(np.linalg.norm(truth[:, :2] - item.location.position[:2], axis=1).min()))
            accuracy.stated_errors_m.append(item.location.horizontal_error_m)
    return accuracy


def print_accuracy(name: str, results: list[Accuracy]) -> None:
    total = Accuracy(*(reduce(operator.add, values) for values in zip(*results, strict=True)))
    excess_counts = [result.item_count - result.true_count for result in results]
    text = f"{name}: {total.item_count} items for {total.true_count}, by dive {excess_counts}"
    if total.errors_m:
        text += f"; median error {np.median(total.errors_m):.2f} m, stated {np.median(total.stated_errors_m):.2f} m"
        text += f"; {total.coverage:.0%} within twice that"
    print(text, flush=True)


def build_scenarios(rates: list[float], noises_m: list[float]) -> dict[str, DiveSettings]:
    """Return the dives by name. Noisy positions come at 1 Hz, as from a USBL."""
    base = DiveSettings(seconds=45, rate=5, width=400)
    scenarios = {
        f"{rate:g} fps, {noise_m:g} m": base.replace(
            rate=rate, position_noise=noise_m, navigation_rate=1.0 if noise_m > 0.1 else 10.0
        )
        for rate in rates
        for noise_m in noises_m
    }
    return scenarios | {
        NO_NAVIGATION: base,
        "two cameras": base.replace(second_camera=True),
        "depth camera": base.replace(depth_camera=True, altimeter=False, slope=15.0),
        "asv": base.replace(vehicle=Vehicle.ASV, seconds=60, width=640),
    }


def generate_transect(item_count: int) -> Iterator[list[SurveyEvent]]:
    """Yield the events of each frame of a straight run at 10 fps, on which ten new items appear every 4 frames."""
    columns = np.arange(10)[:, None] * 60 + np.array([30, 0, 50, 0])
    for index in range(item_count * 4 // 10):
        seconds = index / 10
        boxes = columns + np.array([0, 130, 0, 150]) + np.array([0, 64, 0, 64]) * (index % 4)
        detections = Detections.from_arrays(boxes, [0.8] * 10, [1] * 10, index // 4 * 10 + np.arange(1, 11))
        stamp_ns = round(seconds * SECOND)
        yield [
            Odometry(stamp_ns, (4 * seconds, 0, 0), IDENTITY, "odom"),
            Observation.from_frame(Frame(_BLANK_IMAGE, stamp_ns), detections),
        ]


def measure_scaling(item_count: int) -> None:
    """Print the CPU time of a frame and the process's peak memory, for each tenth of a long survey."""
    settings = SurveySettings(mounting="0,0,0,0,90,0", field_of_view=90.0, altitude=2.0)
    with tempfile.TemporaryDirectory() as directory, open_database(Path(directory), write=True) as database:
        survey = Survey(database, settings)
        frames = generate_transect(item_count)
        frame_count = item_count * 4 // 100
        for _ in range(10):
            start_s = time.process_time()
            for events in islice(frames, frame_count):
                survey.process_events(events)
            frame_ms = 1000 * (time.process_time() - start_s) / frame_count
            peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"{survey.item_count} items: {frame_ms:.1f} ms a frame, {peak_mb:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Source, choices=Source, default=Source.IMAGES)
    parser.add_argument("--false-positives", type=float, default=0.5, help="random boxes a frame")
    parser.add_argument("--first-seed", type=int, default=100, help="the defaults were set on seeds below 10")
    parser.add_argument("--dives", type=int, default=4)
    parser.add_argument("--rates", type=float, nargs="*", default=[1, 5, 30])
    parser.add_argument("--noises", type=float, nargs="*", default=[0.05, 0.3, 1], help="meters")
    parser.add_argument("--report-covariance", action="store_true", help="the odometry states its noise")
    parser.add_argument("--only", default="", help="a regular expression for the scenarios' names")
    parser.add_argument("--scaling", type=int, metavar="ITEMS", help="measure time and memory in place of accuracy")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    if options.scaling:
        measure_scaling(options.scaling)
        return
    noise = DetectorNoise(false_positives_per_frame=options.false_positives)
    seeds = range(options.first_seed, options.first_seed + options.dives)
    for name, settings in build_scenarios(options.rates, options.noises).items():
        if re.search(options.only, name):
            dives = [settings.replace(seed=seed, report_covariance=options.report_covariance) for seed in seeds]
            print_accuracy(
                name, [measure_accuracy(each, options.source, noise, name != NO_NAVIGATION) for each in dives]
            )


if __name__ == "__main__":
    main()
