"""Writes the detections in every frame of one recording."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from uw_debris_perception.batch.job import Job, prefetch
from uw_debris_perception.core.detections import Detections
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.datasets.writers import DatasetWriter
from uw_debris_perception.io.detection_messages import build_detections_message
from uw_debris_perception.io.images import encode_jpeg
from uw_debris_perception.io.recording import Recording
from uw_debris_perception.io.selection import FrameSelector, Selection
from uw_debris_perception.perception.drawing import draw_detections
from uw_debris_perception.perception.pipeline import Pipeline, TrackedFrame

DETECTIONS_FILE = "detections.jsonl"
VIDEO_FILE = "annotated.mp4"
BAG_DIRECTORY = "bag"
DATASET_DIRECTORY = "model_labelled"
BAG_TOPIC = "/uw_debris/detections"
_DATASET_DESCRIPTION = "Model-labelled by uw_debris_perception. Correct the boxes before training on them."
_DEFAULT_EXPORT_INTERVAL = 1.0

type _Sink = Callable[[Frame, Detections], object]


@dataclass(frozen=True)
class DetectJob(Job):
    """Writes `DETECTIONS_FILE`, and optionally a video, a bag and a dataset.

    Attributes:
        writes_video: Whether to write `VIDEO_FILE`.
        writes_bag: Whether to write `BAG_DIRECTORY`.
        export_formats: The label formats of `DATASET_DIRECTORY`, or empty for none.
        export_interval: The seconds between exported frames. None exports every photo, and otherwise means 1.
    """

    writes_video: bool = False
    writes_bag: bool = False
    export_formats: tuple[str, ...] = ()
    export_interval: float | None = None

    @property
    def needs_full_size(self) -> bool:
        """Whether a video or a dataset is written."""
        return self.writes_video or bool(self.export_formats)

    def _process(self, recording: Recording, pipeline: Pipeline, directory: Path) -> Iterator[None]:
        with ExitStack() as stack:
            sinks = [stack.enter_context(_open_jsonl(directory / DETECTIONS_FILE))]
            if self.writes_video:
                sinks.append(stack.enter_context(_open_video(directory / VIDEO_FILE)))
            if self.writes_bag:
                sinks.append(stack.enter_context(_open_bag(directory / BAG_DIRECTORY)))
            if self.export_formats:
                sinks.append(stack.enter_context(self._open_dataset(directory, pipeline)))
            results: Iterator[TrackedFrame] = pipeline.track_stream(prefetch(recording.read_frames()))
            for frame, detections in results:
                for sink in sinks:
                    sink(frame, detections)
                yield

    @contextmanager
    def _open_dataset(self, directory: Path, pipeline: Pipeline) -> Iterator[_Sink]:
        model = pipeline.detector.model
        class_names = [name for name, label in model.output_classes if label in (None, *model.classes)]
        writer = DatasetWriter(directory / DATASET_DIRECTORY, self.export_formats, class_names, _DATASET_DESCRIPTION)
        selector = FrameSelector(Selection(max_rate=1 / (self.export_interval or _DEFAULT_EXPORT_INTERVAL)))
        video_name = re.sub(r"[^\w-]", "_", directory.name)

        def add_frame(frame: Frame, detections: Detections) -> None:
            if (frame.is_photo and self.export_interval is None) or selector.select_frame(frame.recorded_ns):
                stem = f"{video_name}_frame_{frame.index:06}"
                writer.add_image(stem, encode_jpeg(frame.image, 95), frame.size, detections)

        yield add_frame
        writer.write_labels()


@contextmanager
def _open_jsonl(path: Path) -> Iterator[_Sink]:
    with path.open("w") as file:
        yield lambda frame, detections: file.write(_format_line(frame, detections))


@contextmanager
def _open_video(path: Path) -> Iterator[_Sink]:
    from uw_debris_perception.io.video_writer import VideoWriter

    with closing(VideoWriter(path)) as writer:
        yield lambda frame, detections: writer.write(replace(frame, image=draw_detections(frame.image, detections)))


@contextmanager
def _open_bag(directory: Path) -> Iterator[_Sink]:
    from uw_debris_perception.io.bags.writer import open_bag_writer

    with open_bag_writer(directory) as write:
        yield lambda frame, detections: write(BAG_TOPIC, frame.recorded_ns, build_detections_message(detections, frame))


def _format_line(frame: Frame, detections: Detections) -> str:
    rows = [
        {
            "label": detection.label,
            "score": round(detection.score, 4),
            "box": [round(value, 2) for value in detection.box],
            "id": detection.id,
            "class_name": detection.class_name,
        }
        for detection in detections
    ]
    width, height = frame.size
    fields = {
        "source": frame.source,
        "frame": frame.index,
        "stamp_ns": frame.stamp_ns,
        "width": width,
        "height": height,
    }
    return json.dumps(fields | {"detections": rows}) + "\n"
