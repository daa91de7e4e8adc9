"""Creates an untrained detector network from its architecture name."""

from uw_debris_perception.core.architectures import ARCHITECTURES, DINOV2_DETECTORS, STOCK_ARCHITECTURES, UWAD_NETS
from uw_debris_perception.core.detections import TRAINED_CLASSES
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.networks.detector_network import DetectorNetwork
from uw_debris_perception.networks.dinov2 import Dinov2Detector
from uw_debris_perception.networks.uwad_net import UWADNet
from uw_debris_perception.networks.yolov13 import YOLOv13


def create_detector(architecture: str, class_count: int = len(TRAINED_CLASSES)) -> DetectorNetwork:
    """Return a randomly initialized network.

    Raises:
        InputError: `architecture` is not in `ARCHITECTURES`.
    """
    if architecture not in ARCHITECTURES:
        raise InputError(f"unknown architecture {architecture!r}: choose from {', '.join(ARCHITECTURES)}")
    if architecture in UWAD_NETS:
        return UWADNet(class_count, UWAD_NETS[architecture])
    if architecture in DINOV2_DETECTORS:
        return Dinov2Detector(class_count, DINOV2_DETECTORS[architecture])
    if architecture not in STOCK_ARCHITECTURES:
        return YOLOv13(class_count)
    network = DetectorNetwork(f"{architecture}.yaml", nc=class_count, verbose=False)
    network.model[-1].fuse()  # Drops YOLOv10's second head.
    return network
