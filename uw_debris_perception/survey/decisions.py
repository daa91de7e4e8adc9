"""A reviewer's decisions about one dive: an append-only SQLite log beside the detector's results."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from uw_debris_perception.core.errors import InputError

DECISIONS_FILE = "decisions.sqlite"
ARCHIVE_DIRECTORY = "superseded"
NEVER_MERGE = -1
MAX_CATEGORY_LENGTH = 100
_FORMAT_VERSION = 1
_LOCK_TIMEOUT_S = 30
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS decisions (
    id INTEGER PRIMARY KEY, action_id INTEGER NOT NULL, json TEXT NOT NULL, is_undone INTEGER NOT NULL DEFAULT 0
);
PRAGMA user_version = {_FORMAT_VERSION};
COMMIT;
"""

type Box = tuple[float, float, float, float]  # Left, top, right and bottom, in pixels.
type Label = Literal["biodegradable", "non_biodegradable"]
type RejectionClass = Literal["life", "vehicle", "background"]


class Status(StrEnum):
    """An item's review status."""

    UNREVIEWED = "unreviewed"
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    COLLECTED = "collected"


class ItemChanges(BaseModel):
    """Values that override the detector's. Only the fields that were set explicitly are applied.

    Attributes:
        status: The review status.
        rejected_as: What a rejected item really is.
        label: The corrected label, or None for the detector's.
        category: A kind of litter, such as `bottle`.
        note: Free text.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    status: Status = Status.UNREVIEWED
    rejected_as: RejectionClass = "background"
    label: Label | None = None
    category: str = Field(default="", max_length=MAX_CATEGORY_LENGTH)
    note: str = Field(default="", max_length=2000)


class ItemDecision(ItemChanges):
    """Changes to one item.

    Attributes:
        item_id: The item's id in its dive.
        merge_group: Items with the same nonzero value, in any dive, are one object. `NEVER_MERGE` keeps an item
            out of automatic merging.
    """

    item_id: int
    merge_group: int = 0


class BoxDecision(BaseModel):
    """An adjusted, drawn or deleted box.

    Attributes:
        frame_id: The stored frame.
        box_index: The index among the frame's detections. Indices past their end are drawn boxes.
        box: The new box, or None if it is deleted.
        item_id: The item that the box shows, if any.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    frame_id: int
    box_index: int
    box: Box | None
    item_id: int | None


class FrameDecision(BaseModel):
    """Whether all litter in a stored frame has a box, so that the rest of the frame is background."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    frame_id: int
    is_complete: bool


type Decision = Annotated[ItemDecision | BoxDecision | FrameDecision, Field(union_mode="left_to_right")]
_DECISION_ADAPTER: TypeAdapter[Decision] = TypeAdapter(Decision)


@dataclass
class Decisions:
    """The net effect of a log.

    Attributes:
        items: By item id.
        boxes: By frame id, then by box index.
        complete_frames: The ids of the frames in which all litter has a box.
        last_action_id: The most recent action that is not undone, or 0.
    """

    items: dict[int, ItemDecision] = field(default_factory=dict)
    boxes: dict[int, dict[int, BoxDecision]] = field(default_factory=dict)
    complete_frames: set[int] = field(default_factory=set)
    last_action_id: int = 0

    def apply(self, action_id: int, decision: Decision) -> None:
        """Apply one decision on top of the earlier ones."""
        self.last_action_id = max(self.last_action_id, action_id)
        match decision:
            case ItemDecision(item_id=item_id) if item_id in self.items:
                self.items[item_id] = self.items[item_id].model_copy(update=decision.model_dump(exclude_unset=True))
            case ItemDecision():
                self.items[decision.item_id] = decision
            case BoxDecision():
                self.boxes.setdefault(decision.frame_id, {})[decision.box_index] = decision
            case FrameDecision(is_complete=True):
                self.complete_frames.add(decision.frame_id)
            case FrameDecision():
                self.complete_frames.discard(decision.frame_id)


class DecisionLog:
    """The decisions file of one dive. Any number of processes may read and append, also while the dive is recorded.

    Every method raises `InputError` if the file is corrupt, has a newer format, or cannot be written.

    Args:
        directory: The directory that contains the dive's `survey.sqlite`.
    """

    def __init__(self, directory: Path) -> None:
        self._path = directory / DECISIONS_FILE

    def read(self) -> Decisions:
        """Return the net effect of all decisions that are not undone."""
        decisions = Decisions()
        if self._path.exists():
            with self._connect() as connection:
                rows = connection.execute("SELECT action_id, json FROM decisions WHERE NOT is_undone ORDER BY id")
                for action_id, text in rows:
                    decisions.apply(action_id, _DECISION_ADAPTER.validate_json(text))
        return decisions

    def get_revision(self) -> int:
        """Return a number that increases with every appended or undone decision."""
        if not self._path.exists():
            return 0
        with self._connect() as connection:
            return int(connection.execute("SELECT count(*) + total(is_undone) FROM decisions").fetchone()[0])

    def append(self, action_id: int, decisions: Sequence[Decision]) -> None:
        """Commit the decisions of one action in one transaction. Later actions have higher ids."""
        rows = [(action_id, decision.model_dump_json(exclude_unset=True)) for decision in decisions]
        with self._connect() as connection:
            connection.executemany("INSERT INTO decisions (action_id, json) VALUES (?, ?)", rows)

    def undo(self, action_id: int) -> None:
        """Mark the decisions of one action as undone."""
        with self._connect() as connection:
            connection.execute("UPDATE decisions SET is_undone = 1 WHERE action_id = ?", (action_id,))

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=_LOCK_TIMEOUT_S)) as connection, connection:
                (version,) = connection.execute("PRAGMA user_version").fetchone()
                if version == 0:
                    connection.executescript(_SCHEMA)
                elif version != _FORMAT_VERSION:
                    raise InputError(f"{self._path} has format version {version}, expected {_FORMAT_VERSION}")
                yield connection
        except (sqlite3.DatabaseError, ValidationError) as error:
            raise InputError(f"{self._path}: {error}") from error


def archive_reviewed_dive(directory: Path, output_directory: Path) -> Path | None:
    """Move a dive's directory out of the way if it has decisions. Call this before deleting or replacing it.

    Item ids differ between runs, so decisions stay with the results that they refer to.

    Args:
        directory: The dive's directory.
        output_directory: The directory that receives `superseded/DATE/NAME`.

    Returns:
        The new path, which can still be reviewed and trained on, or None if the dive has no decisions.
    """
    return archive_path(directory, output_directory) if (directory / DECISIONS_FILE).exists() else None


def archive_path(path: Path, output_directory: Path) -> Path:
    """Move a file or directory to `output_directory/superseded/DATE/`, and return its new path."""
    date = time.strftime("%Y-%m-%d")
    names = (date if number == 1 else f"{date}_{number}" for number in count(1))
    candidates = (output_directory / ARCHIVE_DIRECTORY / name / path.name for name in names)
    destination = next(candidate for candidate in candidates if not candidate.exists())
    destination.parent.mkdir(parents=True, exist_ok=True)
    return path.rename(destination)
