"""The typed events that drive a `Survey`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Self

from pydantic import JsonValue

from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.core.detections import Detections
from uw_debris_perception.core.frame import Frame, ImageArray
from uw_debris_perception.geometry.localizer import ImageMetadata
from uw_debris_perception.navigation.events import CameraInfo, NavigationEvent


@dataclass(frozen=True)
class Observation:
    """The detections of one frame. Send one for every frame, also without detections.

    Attributes:
        metadata: The image's stamp, optical frame and size.
        detections: The boxes. The survey tracks them itself if they have no track ids.
        load_image: Returns the BGR image, or None if it was lost. It is called only if the image is needed.
        camera: Distinguishes several cameras.
        photo_name: The file name, if the frame is a photo.
    """

    metadata: ImageMetadata
    detections: Detections
    load_image: Callable[[], ImageArray | None] = lambda: None
    camera: str = ""
    photo_name: str = ""

    @classmethod
    def from_frame(cls, frame: Frame, detections: Detections, camera: str = "") -> Self:
        """Return the observation of a decoded frame."""
        metadata = ImageMetadata(frame.stamp_ns, frame.frame_id, frame.size, frame.pixel_aspect_ratio, frame.topic)
        return cls(metadata, detections, lambda: frame.image, camera, PurePath(frame.source).name * frame.is_photo)


@dataclass(frozen=True)
class TrackerRestart:
    """From here on, a camera's track ids refer to other objects."""

    camera: str = ""


@dataclass(frozen=True)
class Provenance:
    """Additions to `SurveyMetadata`'s fields of the same names."""

    detector: dict[str, JsonValue] = field(default_factory=dict)
    losses: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class EndOfInput:
    """No frame is expected soon: process the buffered ones and commit. The survey can continue afterward."""


type SurveyEvent = Observation | NavigationEvent | CameraInfo | DepthImage | TrackerRestart | Provenance | EndOfInput
