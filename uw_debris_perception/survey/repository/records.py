"""The records that reports, the review and the Python API read: results with the decisions applied."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

from uw_debris_perception.survey.decisions import Box, BoxDecision, Label, RejectionClass, Status


class ItemKey(NamedTuple):
    """Identifies an item among several dives. Its text form is `DIVE:ID`."""

    dive: str
    id: int

    def __str__(self) -> str:
        return f"{self.dive}:{self.id}"


class FrameKey(ItemKey):
    """Identifies a stored frame among several dives. Its text form is `DIVE:ID`."""


class ItemBox(NamedTuple):
    """An item's box, in pixels, in a stored frame."""

    frame: FrameKey
    box: Box


class Change(StrEnum):
    """How an item differs between the dives that searched its position."""

    NEW = "new"
    STILL_THERE = "still_there"
    GONE = "gone"


@dataclass(frozen=True, slots=True, kw_only=True)
class ItemPosition:
    """Where an item is. Values that are unknown are None.

    Attributes:
        latitude: In degrees, WGS 84.
        longitude: In degrees, WGS 84.
        fix_of: Whether the coordinates are the item's, or only the vehicle's when it saw the item.
        global_error_m: The RMS horizontal error of the coordinates, which includes the error of the fixes.
        frame_id: The odometry frame of `x`, `y` and `z`, which are in meters.
        segment_id: The odometry segment. Each odometry reset starts a new one.
        error_m: The RMS horizontal error of `x` and `y`.
        depth_m: The item's depth below the surface.
        width_m: The box's width across the line of sight.
        height_m: The box's height across the line of sight.
        note: Why a position is missing.
    """

    latitude: float | None = None
    longitude: float | None = None
    fix_of: Literal["item", "vehicle"] | None = None
    global_error_m: float | None = None
    frame_id: str | None = None
    segment_id: int | None = None
    x: float | None = None
    y: float | None = None
    z: float | None = None
    error_m: float | None = None
    depth_m: float | None = None
    width_m: float | None = None
    height_m: float | None = None
    note: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class SurveyItem:
    """One piece of litter.

    Attributes:
        key: The dive and the id. A merged item has those of its first member.
        members: The keys of the items that are merged into this one, `key` included.
        label: The reviewer's label, or else the detector's.
        detected_label: The detector's label, or None if the item was drawn in the review.
        class_name: The model's own class name.
        score: The highest confidence, or None if the item was drawn in the review.
        observation_count: The number of frames in which it was detected.
        first_ns: The timestamp of the first observation.
        last_ns: The timestamp of the last observation.
        position: Where it is.
        box_decisions: The reviewer's edits to its boxes.
        status: The review status.
        rejected_as: What it really is. Meaningful only if `status` is rejected.
        category: The reviewer's category, or empty.
        note: The reviewer's note, or empty.
        change: The result of comparing dives, or None if they are not merged or only one searched the position.
    """

    key: ItemKey
    members: tuple[ItemKey, ...]
    label: Label
    detected_label: Label | None = None
    class_name: str = ""
    score: float | None = None
    observation_count: int = 0
    first_ns: int
    last_ns: int
    position: ItemPosition
    box_decisions: tuple[BoxDecision, ...] = ()
    status: Status = Status.UNREVIEWED
    rejected_as: RejectionClass = "background"
    category: str = ""
    note: str = ""
    change: Change | None = None

    @property
    def dive(self) -> str:
        """The name of the item's dive."""
        return self.key.dive

    @property
    def id(self) -> int:
        """The item's id, which is unique within its dive."""
        return self.key.id


class FrameBox(NamedTuple):
    """A box in a stored frame.

    Attributes:
        box_index: Identifies the box within its frame.
        box: Left, top, right and bottom, in pixels.
        label: The detector's label.
        score: The detector's confidence, or None if the box was drawn in the review.
        item_id: The item that it shows, or None if the detection was never confirmed.
    """

    box_index: int
    box: Box
    label: Label
    score: float | None
    item_id: int | None
