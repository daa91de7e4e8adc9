"""What `survey.sqlite` holds beside the items."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import JsonValue

from uw_debris_perception.survey.location import GeoReference


class Segment(NamedTuple):
    """The odometry between two resets.

    Attributes:
        id: Increases with each reset.
        frame_id: The odometry frame.
        heading: Radians counterclockwise from east to the frame's x axis, if known.
    """

    id: int
    frame_id: str
    heading: float | None


class TrackPoint(NamedTuple):
    """The vehicle's position, stored about once a second. The odometry or the fix may be missing.

    Attributes:
        stamp_ns: The navigation time.
        segment_id: The odometry segment of `x` and `y`.
        x: Meters.
        y: Meters.
        latitude: Degrees.
        longitude: Degrees.
        variance: The noise along one axis in m²: of `x` and `y`, else of the fix. None if unknown.
    """

    stamp_ns: int
    segment_id: int | None
    x: float | None
    y: float | None
    latitude: float | None
    longitude: float | None
    variance: float | None = None


@dataclass(frozen=True)
class Footprint:
    """The searched area of one frame, stored about once a second for each camera.

    Attributes:
        stamp_ns: The navigation time.
        segment_id: The odometry segment of `vertices`.
        vertices: A convex polygon, as x and y in meters.
        geo_reference: Converts the vertices to latitude and longitude.
    """

    stamp_ns: int
    segment_id: int
    vertices: list[tuple[float, float]]
    geo_reference: GeoReference | None


class StoredBox(NamedTuple):
    """One detection in a stored frame. `item_id` is None if it never became part of an item."""

    left: float
    top: float
    right: float
    bottom: float
    label: str
    class_name: str
    score: float
    item_id: int | None

    @property
    def box(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom in pixels."""
        return self.left, self.top, self.right, self.bottom


class StoredFrame(NamedTuple):
    """A frame whose JPEG is stored.

    Attributes:
        id: Unique in the survey. Frames are never deleted.
        stamp_ns: The image's stamp.
        camera: The camera's name, which is empty if there is only one.
        source: A photo's file name, or empty.
        size: Width and height in pixels.
        boxes: All detections of litter, in a fixed order.
    """

    id: int
    stamp_ns: int
    camera: str
    source: str
    size: tuple[int, int]
    boxes: list[StoredBox]


class ItemView(NamedTuple):
    """An item's box in a stored frame. A higher `quality` is more confident, larger or less truncated."""

    item_id: int
    frame_id: int
    box_index: int
    quality: float


@dataclass(frozen=True)
class StoredPose:
    """The vehicle's last pose, by which a resumed survey detects an odometry reset.

    Attributes:
        stamp_ns: The navigation time.
        segment_id: The odometry segment.
        position: x, y and z in meters.
        quaternion: x, y, z and w.
    """

    stamp_ns: int
    segment_id: int
    position: list[float]
    quaternion: list[float]


@dataclass
class SurveyMetadata:
    """A survey's provenance.

    Attributes:
        frame_count: The number of processed frames.
        first_ns: The earliest frame's navigation time, or 0 without frames.
        last_ns: The latest frame's navigation time, or 0 without frames.
        is_simulated: Whether the frames come from the simulator.
        settings: The survey's settings.
        detector: The detector's model and settings.
        losses: One message for each part of the input that could not be read.
        notes: How the navigation was interpreted.
        last_pose: The vehicle's last pose.
    """

    frame_count: int = 0
    first_ns: int = 0
    last_ns: int = 0
    is_simulated: bool = False
    settings: dict[str, JsonValue] = field(default_factory=dict)
    detector: dict[str, JsonValue] = field(default_factory=dict)
    losses: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    last_pose: StoredPose | None = None

    def add_frame(self, time_ns: int, frame_id: str) -> None:
        """Count a frame, given its navigation time and its optical frame."""
        if not self.frame_count:
            self.first_ns = self.last_ns = time_ns
            self.is_simulated = frame_id.startswith("simulated")
        self.frame_count += 1
        self.first_ns = min(self.first_ns, time_ns)
        self.last_ns = max(self.last_ns, time_ns)
