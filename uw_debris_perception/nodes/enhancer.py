"""The enhancer node: images in, enhanced images of the same size and header out."""

from contextlib import ExitStack
from typing import Any

from uw_debris_perception.core.frame import Frame
from uw_debris_perception.nodes.executor import run_node_process
from uw_debris_perception.nodes.frame_node import FrameNode
from uw_debris_perception.nodes.health import OK, Health
from uw_debris_perception.nodes.image_output import ImageOutput
from uw_debris_perception.nodes.intra_process import advertise_topic
from uw_debris_perception.nodes.settings import EnhancerNodeSettings
from uw_debris_perception.perception.enhancer import Enhancer

_TOPIC = "image_enhanced"


class EnhancerNode(FrameNode[EnhancerNodeSettings]):
    """Runs IFEM. A detector in the same process gets the result in memory, at the network's size."""

    def __init__(self, **options: Any) -> None:
        super().__init__("enhancer", EnhancerNodeSettings, **options)

    def configure(self, resources: ExitStack) -> None:
        """Load the model and create the publishers."""
        self._enhancer = Enhancer(self.settings)
        resources.callback(delattr, self, "_enhancer")
        self.warm_up_network(self._enhancer)
        self._local_callbacks = resources.enter_context(advertise_topic(self.resolve_topic_name(_TOPIC)))
        self._output = ImageOutput(self, resources, _TOPIC)

    def poll_camera(self) -> Health:
        """Subscribe to the camera only while the output has subscribers."""
        has_subscribers = bool(self._local_callbacks or self._output.subscriber_count)
        return self.camera.poll(has_subscribers) or Health(OK, "Running" if has_subscribers else "Idle: no subscribers")

    def process_frame(self, frame: Frame) -> None:
        """Enhance `frame`, and render it at full size only for DDS subscribers."""
        enhanced = self._enhancer.enhance(frame)
        for callback in self._local_callbacks.copy():
            callback(enhanced)
        if self._output.subscriber_count:
            self._output.publish(enhanced.render_full_size())


def main() -> None:
    """Run the enhancer."""
    run_node_process(EnhancerNode)


if __name__ == "__main__":
    main()
