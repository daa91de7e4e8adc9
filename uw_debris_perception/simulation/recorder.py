"""Writes a simulated dive as a bag with its ground truth, or many dives as a training set."""

import heapq
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from uw_debris_perception.core.detections import LABELS, compute_centers, compute_sizes
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io import messages
from uw_debris_perception.io.bags.writer import open_bag_writer
from uw_debris_perception.io.depth import build_depth_message
from uw_debris_perception.io.detection_messages import build_detections_message
from uw_debris_perception.io.encodings import build_jpeg_message
from uw_debris_perception.io.images import encode_jpeg
from uw_debris_perception.io.messages import build_header, build_message, build_xyz
from uw_debris_perception.simulation.dive import FIRST_CAMERA, Camera, Dive
from uw_debris_perception.simulation.sensors import BagEntry, generate_navigation
from uw_debris_perception.simulation.settings import LAP_SECONDS, DiveSettings, Vehicle

_IMAGES_PER_DIVE = 8


def write_bag(dive: Dive, directory: Path) -> None:
    """Write the dive's sensors to a new bag, with the true boxes and items under `/truth`."""
    cameras = [_generate_camera_entries(dive, camera) for camera in dive.cameras]
    streams = [_generate_true_items(dive), generate_navigation(dive), *cameras]
    with open_bag_writer(directory) as write:
        for entry in heapq.merge(*streams, key=lambda entry: entry.stamp_ns):
            write(*entry)


def write_dataset(settings: DiveSettings, image_count: int, directory: Path) -> None:
    """Write a YOLO training set with a few images from each dive, whose seeds count up from `settings.seed`."""
    for name in ("images", "labels"):
        (directory / "train" / name).mkdir(parents=True)
    (directory / "data.yaml").write_text(f"train: train/images\nnames: [{', '.join(LABELS)}]\n")
    for index in range(image_count):
        dive_index, frame_index = divmod(index, _IMAGES_PER_DIVE)
        if frame_index == 0:
            dive = Dive(settings.replace(seed=settings.seed + dive_index))
        seconds = frame_index * LAP_SECONDS / _IMAGES_PER_DIVE
        stem = f"simulated{dive.settings.seed}_frame{index}"
        (directory / "train/images" / f"{stem}.jpg").write_bytes(encode_jpeg(dive.render_image(seconds), 95))
        labels = dive.get_true_detections(seconds)
        columns = labels.classes, compute_centers(labels.boxes) / dive.size, compute_sizes(labels.boxes) / dive.size
        np.savetxt(directory / "train/labels" / f"{stem}.txt", np.column_stack(columns), "%.5g")


def _generate_camera_entries(dive: Dive, camera: Camera) -> Iterator[BagEntry]:
    labels_topic = "/truth/labels" if camera == FIRST_CAMERA else f"/truth{camera.namespace}/labels"
    for seconds in dive.get_frame_times(camera):
        view = dive.get_view(seconds, camera)
        frame = Frame(dive.site.render_image(view), dive.get_stamp_ns(seconds), camera.frame_id)
        if dive.settings.depth_camera and camera == FIRST_CAMERA:
            depth_message = build_depth_message(dive.render_depth_image(view))
            yield BagEntry(f"{camera.namespace}/depth/image_raw", frame.stamp_ns, depth_message)
        yield BagEntry(camera.image_topic, frame.stamp_ns, build_jpeg_message(frame))
        yield BagEntry(labels_topic, frame.stamp_ns, build_detections_message(dive.project_items(view), frame))


def _generate_true_items(dive: Dive) -> Iterator[BagEntry]:
    """Yield the items in the odometry frame: once, or every second if they drift."""
    for seconds in range(int(dive.settings.seconds) + 1 if dive.settings.vehicle == Vehicle.ASV else 1):
        positions = dive.transform_to_odometry(dive.get_item_positions(seconds))
        detections = [
            {
                "id": item.id,
                "results": [{"hypothesis": {"class_id": item.label, "score": 1}}],
                "bbox": {"center": {"position": build_xyz(position)}, "size": build_xyz(np.ptp(item.outline, axis=0))},
            }
            for item, position in zip(dive.items, positions, strict=True)
        ]
        stamp_ns = dive.get_stamp_ns(seconds)
        message = build_message(messages.ITEMS, header=build_header(stamp_ns, "odom"), detections=detections)
        yield BagEntry("/truth/items", stamp_ns, message)
