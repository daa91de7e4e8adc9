"""The one interface through which reports, the review and the Python API read and correct a survey."""

import math
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.survey.decisions import (
    NEVER_MERGE,
    Box,
    BoxDecision,
    Decision,
    FrameDecision,
    ItemChanges,
    ItemDecision,
    Label,
    Status,
)
from uw_debris_perception.survey.records import StoredFrame
from uw_debris_perception.survey.repository.dive import Dive
from uw_debris_perception.survey.repository.dive_index import read_dive_index
from uw_debris_perception.survey.repository.images import ImageReader, list_views
from uw_debris_perception.survey.repository.merging import ItemMerger
from uw_debris_perception.survey.repository.records import FrameBox, FrameKey, ItemBox, ItemKey, SurveyItem

_MIN_BOX_SIZE = 2.0
# When items are merged, the last status in this list that any of them has applies to all.
_STATUS_PRECEDENCE = [Status.REJECTED, Status.UNREVIEWED, Status.ACCEPTED, Status.COLLECTED]


class SurveyRepository:
    """The dives of a survey, with the reviewer's decisions applied.

    Each method that changes something is one action: it is on disk when the method returns, and `undo` reverts it.
    The detector's results are never modified. No file stays open, and the class is not thread-safe.

    Args:
        directory: An output directory of `uw-debris survey`, or a directory of the live surveyor.

    Attributes:
        dives: By name.
        merge_dives: Whether items are matched across dives.

    Raises:
        InputError: The directory is not a survey, or a file in it cannot be read. Methods raise it for unknown keys.
    """

    def __init__(self, directory: Path | str) -> None:
        self.directory = Path(directory).expanduser()
        index = read_dive_index(self.directory)
        if not index.dives:
            raise InputError(f"{directory} is not a survey: expected the --out of `uw-debris survey` or a live survey")
        self.merge_dives = index.merge_dives
        self.dives = {name: Dive(name, path) for name, path in index.dives.items()}
        self._group_action_id: int | None = None
        self._merger = ItemMerger(self.merge_dives)
        self._items = self._merger.merge(self.dives)

    @property
    def items(self) -> list[SurveyItem]:
        """The items that are not rejected, with duplicates merged: the rows of `items.csv`."""
        return [item for item in self.all_items if item.status != Status.REJECTED]

    @property
    def all_items(self) -> list[SurveyItem]:
        """All items with duplicates merged, by dive and id."""
        return [item for key, item in self._items.items() if key == item.key]

    @property
    def frame_keys(self) -> list[FrameKey]:
        """The keys of all stored frames."""
        return [FrameKey(name, frame_id) for name, dive in self.dives.items() for frame_id in dive.results.frames]

    @property
    def complete_frames(self) -> set[FrameKey]:
        """The frames in which all litter has a box."""
        return {FrameKey(name, key) for name, dive in self.dives.items() for key in dive.decisions.complete_frames}

    @property
    def can_undo(self) -> bool:
        """Whether any action is left to undo."""
        return any(dive.decisions.last_action_id for dive in self.dives.values())

    def refresh(self) -> bool:
        """Read what other processes have written, and return whether there was anything."""
        changed_dives = [dive for dive in self.dives.values() if dive.refresh()]
        if changed_dives:
            self._items = self._merger.merge(self.dives)
        return bool(changed_dives)

    def parse_key(self, text: str) -> ItemKey:
        """Parse `DIVE:ID`, or `ID` alone if the survey has one dive."""
        dive, separator, number = text.strip().rpartition(":")
        first_dive = next(iter(self.dives))
        if not number.isdecimal() or len(number) > 18:
            raise InputError(f"{text!r} is not an id: expected a number, or DIVE:NUMBER")
        if not separator and len(self.dives) > 1:
            raise InputError(
                f"the survey has several dives, so write {text!r} as DIVE:ID, such as {first_dive}:{number}"
            )
        if separator and dive not in self.dives:
            raise InputError(f"the survey has no dive {dive!r}. Its dives are: {', '.join(self.dives)}")
        return ItemKey(dive or first_dive, int(number))

    def get_item(self, key: ItemKey) -> SurveyItem:
        """Return the item with this key, or the one that it is merged into."""
        if key not in self._items:
            raise InputError(f"the survey has no item {key}")
        return self._items[key]

    def list_views(self, item: SurveyItem) -> list[ItemBox]:
        """Return the frames that show an item, each with its box, best first."""
        return list_views(self.dives, item)

    def get_frame(self, frame: FrameKey) -> StoredFrame:
        """Return a stored frame as the detector left it."""
        return self.dives[frame.dive].results.get_frame(frame.id)

    def list_boxes(self, frame: FrameKey) -> list[tuple[FrameBox, SurveyItem | None]]:
        """Return a frame's current boxes, each with its item unless the detection was never confirmed."""
        boxes = self.dives[frame.dive].list_boxes(frame.id)
        return [(box, self._items[ItemKey(frame.dive, box.item_id)] if box.item_id else None) for box in boxes]

    def open_images(self) -> ImageReader:
        """Return a context manager that reads frames and crops."""
        return ImageReader(self.dives)

    def update_items(self, keys: Iterable[ItemKey], changes: ItemChanges) -> None:
        """Apply the explicitly set fields of `changes` to these items."""
        values = changes.model_dump(exclude_unset=True)
        self._commit((key.dive, ItemDecision(item_id=key.id, **values)) for key in self._get_members(keys))

    def merge_items(self, keys: Sequence[ItemKey]) -> None:
        """Make these items one, with the key of the first in the survey's order."""
        items = {item.key: item for item in map(self.get_item, keys)}
        if len(items) < 2:
            raise InputError("merging needs at least two different items")
        status = max((item.status for item in items.values()), key=_STATUS_PRECEDENCE.index)
        group = 1 + secrets.randbits(62)
        members = self._get_members(keys)
        self._commit((key.dive, ItemDecision(item_id=key.id, merge_group=group, status=status)) for key in members)

    def split_items(self, keys: Iterable[ItemKey]) -> None:
        """Separate merged items into their members, whether a reviewer or `merge_dives` merged them."""
        members = self._get_members(key for key in keys if len(self.get_item(key).members) > 1)
        if not members:
            raise InputError("none of these items is merged")
        self._commit((key.dive, ItemDecision(item_id=key.id, merge_group=NEVER_MERGE)) for key in members)

    def add_box(self, frame: FrameKey, box: Box, label: Label) -> FrameBox:
        """Add an accepted item that the detector missed. `box` is left, top, right and bottom in pixels."""
        box_index = self.dives[frame.dive].get_next_box_index(frame.id)
        self._create_item(frame, box_index, self._clip_box(frame, box), ItemChanges(label=label))
        return self._get_box(frame, box_index)

    def set_box(self, frame: FrameKey, box_index: int, box: Box | None) -> None:
        """Adjust a box, or delete it from its frame if `box` is None. A drawn item is deleted with its box."""
        item_id = self._get_box(frame, box_index).item_id
        box = box and self._clip_box(frame, box)
        self._commit([(frame.dive, BoxDecision(frame_id=frame.id, box_index=box_index, box=box, item_id=item_id))])

    def decide_box(self, frame: FrameKey, box_index: int, changes: ItemChanges) -> None:
        """Apply `changes` to a box's item. A detection that was never confirmed becomes an item."""
        box = self._get_box(frame, box_index)
        if box.item_id is None:
            self._create_item(
                frame, box_index, box.box, changes.model_copy(update={"label": changes.label or box.label})
            )
        else:
            self.update_items([ItemKey(frame.dive, box.item_id)], changes)

    def set_frame_complete(self, frame: FrameKey, is_complete: bool = True) -> None:
        """Record whether all litter in a frame has a box, so that training may use the rest as background."""
        self.get_frame(frame)
        self._commit([(frame.dive, FrameDecision(frame_id=frame.id, is_complete=is_complete))])

    def undo(self) -> None:
        """Revert the most recent action, whichever process made it."""
        if not self.can_undo:
            raise InputError("there is nothing to undo")
        self._undo_action(max(dive.decisions.last_action_id for dive in self.dives.values()))

    @contextmanager
    def group_actions(self) -> Iterator[None]:
        """Make all changes in the block one action, which is reverted if the block raises an exception."""
        self._group_action_id = action_id = self._create_action_id()
        try:
            yield
        except BaseException:
            self._undo_action(action_id)
            raise
        finally:
            self._group_action_id = None

    def _undo_action(self, action_id: int) -> None:
        for dive in self.dives.values():
            if dive.decisions.last_action_id >= action_id:
                dive.undo(action_id)
        self._items = self._merger.merge(self.dives)

    def _get_members(self, keys: Iterable[ItemKey]) -> list[ItemKey]:
        return list(dict.fromkeys(member for key in keys for member in self.get_item(key).members))

    def _get_box(self, frame: FrameKey, box_index: int) -> FrameBox:
        for box in self.dives[frame.dive].list_boxes(frame.id):
            if box.box_index == box_index:
                return box
        raise InputError(f"frame {frame} has no box {box_index}")

    def _clip_box(self, frame: FrameKey, box: Box) -> Box:
        width, height = self.get_frame(frame).size
        left, top, right, bottom = max(box[0], 0), max(box[1], 0), min(box[2], width), min(box[3], height)
        if not all(map(math.isfinite, box)) or min(right - left, bottom - top) < _MIN_BOX_SIZE:
            raise InputError(
                f"a box is left, top, right and bottom, and must cover at least {_MIN_BOX_SIZE:g} pixels of the "
                f"{width}×{height} frame in each direction. Got {', '.join(f'{value:g}' for value in box)}"
            )
        return left, top, right, bottom

    def _create_item(self, frame: FrameKey, box_index: int, box: Box, changes: ItemChanges) -> None:
        item_id = self.dives[frame.dive].get_next_item_id()
        values: dict[str, Any] = {"status": Status.ACCEPTED} | changes.model_dump(exclude_unset=True)
        decisions: list[Decision] = [
            BoxDecision(frame_id=frame.id, box_index=box_index, box=box, item_id=item_id),
            ItemDecision(item_id=item_id, **values),
        ]
        self._commit((frame.dive, decision) for decision in decisions)

    def _create_action_id(self) -> int:
        """Return the time in nanoseconds, which orders actions across dives, or more if the clock was set back."""
        return max(time.time_ns(), *(dive.decisions.last_action_id + 1 for dive in self.dives.values()))

    def _commit(self, decisions: Iterable[tuple[str, Decision]]) -> None:
        decisions_by_dive = defaultdict(list)
        for name, decision in decisions:
            decisions_by_dive[name].append(decision)
        action_id = self._group_action_id or self._create_action_id()
        try:
            for name, dive_decisions in decisions_by_dive.items():
                self.dives[name].commit(action_id, dive_decisions)
        finally:
            self._items = self._merger.merge(self.dives)


def set_item_status(directory: Path, item_ids: Iterable[int], status: Status) -> None:
    """Set the status of items of the dive whose `survey.sqlite` is in `directory`, as one action.

    Raises:
        InputError: An id is unknown. Nothing is changed.
    """
    repository = SurveyRepository(directory)
    name = next(name for name, dive in repository.dives.items() if dive.results.directory == directory.resolve())
    repository.update_items([ItemKey(name, item_id) for item_id in item_ids], ItemChanges(status=status))
