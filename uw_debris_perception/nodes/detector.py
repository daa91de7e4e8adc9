"""The detector node: images in, Detection2DArray out."""

from contextlib import ExitStack
from functools import partial
from itertools import count
from typing import Any

from rclpy.parameter import Parameter

from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io.detection_messages import build_detections_message
from uw_debris_perception.io.messages import (
    DETECTIONS,
    LABEL_INFO,
    VISION_INFO,
    build_header,
    build_message,
    serialize_message,
)
from uw_debris_perception.nodes import intra_process
from uw_debris_perception.nodes.executor import run_node_process
from uw_debris_perception.nodes.frame_node import FrameNode
from uw_debris_perception.nodes.health import OK, Health
from uw_debris_perception.nodes.managed import LATCHED
from uw_debris_perception.nodes.settings import DetectorNodeSettings
from uw_debris_perception.nodes.visualization import Visualization
from uw_debris_perception.nodes.worker import Worker
from uw_debris_perception.perception.enhancer import EnhancedFrame
from uw_debris_perception.perception.pipeline import Pipeline


class DetectorNode(FrameNode[DetectorNodeSettings]):
    """Runs `Pipeline` on a camera topic, or on the output of an enhancer in the same process."""

    def __init__(self, **options: Any) -> None:
        super().__init__("detector", DetectorNodeSettings, **options)
        self._track_ids = count(1)  # Outlives each configuration, so that no id is reused.
        self._model_confidence: float | None = None

    def configure(self, resources: ExitStack) -> None:
        """Load the model and create the publishers."""
        self._pipeline = Pipeline(self.settings, track_ids=self._track_ids)
        resources.callback(delattr, self, "_pipeline")
        self.warm_up_network(self._pipeline.detector)
        # Expose the effective confidence. If it was the previous model's default, this model's replaces it.
        if self.settings.confidence in (None, self._model_confidence):
            self._model_confidence = float(self._pipeline.detector.model.confidence)
            self.set_parameters([Parameter("confidence", value=self._model_confidence)])
        self._detections_publisher = self.add_publisher(resources, DETECTIONS, "detections", 10)
        self._label_info_publisher = self.add_publisher(resources, LABEL_INFO, "label_info", LATCHED)
        self._vision_info_publisher = self.add_publisher(resources, VISION_INFO, "vision_info", LATCHED)
        self._visualization = Visualization(self, resources)

    def activate(self, resources: ExitStack) -> None:
        """Publish the model's description, and start processing with no tracks."""
        self._pipeline.reset_tracks()
        self._publish_vision_info()
        self._publish_label_info()
        # Visualization has its own thread, so that no viewer can delay the detections.
        self._visualization_worker = self.add_worker(resources, Worker(self._visualization.publish_newest))
        super().activate(resources)
        resources.callback(intra_process.unsubscribe, self.camera.topic, self._on_enhanced_frame)

    def poll_camera(self) -> Health:
        """Prefer an enhancer in this process to its DDS topic. That enhancer then reports the camera's health."""
        is_intra_process = intra_process.subscribe(self.camera.topic, self._on_enhanced_frame)
        return self.camera.poll(not is_intra_process) or Health(OK, "Running")

    def get_diagnostics(self) -> tuple[Health, dict[str, object]]:
        """Also republish `label_info` if the confidence has changed."""
        if self._published_confidence != self.settings.confidence:
            self._publish_label_info()
        return super().get_diagnostics()

    def process_frame(self, frame: Frame | EnhancedFrame) -> None:
        """Detect, track and publish."""
        self._pipeline.update_settings(self.settings)
        detections = self._pipeline.track(frame)
        source = frame if isinstance(frame, Frame) else frame.source
        self._detections_publisher.publish(serialize_message(build_detections_message(detections, source)))
        if self._visualization.has_subscribers:
            self._visualization_worker.submit((frame, detections))

    def _on_enhanced_frame(self, frame: EnhancedFrame) -> None:
        self.submit_frame_task(partial(self.process_frame, frame))

    def _publish_vision_info(self) -> None:
        detector = self._pipeline.detector
        message = build_message(
            VISION_INFO,
            header=build_header(self.get_clock().now().nanoseconds, ""),
            method=f"{detector.model.description} at {detector.input_size} px, {detector.runtime.name}",
            database_location=self._label_info_publisher.topic_name,
        )
        self._vision_info_publisher.publish(serialize_message(message))

    def _publish_label_info(self) -> None:
        model = self._pipeline.detector.model
        self._published_confidence = confidence = self.settings.confidence
        message = build_message(
            LABEL_INFO,
            header=build_header(self.get_clock().now().nanoseconds, ""),
            class_map=[{"class_id": index, "class_name": label} for index, label in enumerate(model.classes)],
            threshold=model.confidence if confidence is None else confidence,
        )
        self._label_info_publisher.publish(serialize_message(message))


def main() -> None:
    """Run the detector."""
    run_node_process(DetectorNode)


if __name__ == "__main__":
    main()
