"""Underwater litter detection for ROS 2. docs/python-api.md describes the names exported here."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from uw_debris_perception.api.detector import Detector, ImageDetections
    from uw_debris_perception.api.survey import load_survey
    from uw_debris_perception.core.detections import Detections
    from uw_debris_perception.core.errors import InputError
    from uw_debris_perception.core.frame import Frame

__version__ = "0.1.0"
__all__ = ["Detections", "Detector", "Frame", "ImageDetections", "InputError", "load_survey"]

# Imported on first use, so that every command and node pays only for what it needs.
_MODULES = {
    "Detections": "core.detections",
    "Detector": "api.detector",
    "Frame": "core.frame",
    "ImageDetections": "api.detector",
    "InputError": "core.errors",
    "load_survey": "api.survey",
}

# OpenVINO and NNCF send analytics from their first import unless this is set.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # So does ONNX Runtime.
# OpenCV then rejects an oversized image from its header. The value is the square of core.frame.MAX_SIDE.
os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(2**28))


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
