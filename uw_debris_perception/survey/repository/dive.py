"""One dive's results with its decisions applied."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

from uw_debris_perception.survey.decisions import (
    Box,
    BoxDecision,
    Decision,
    DecisionLog,
    Decisions,
    ItemDecision,
    Label,
)
from uw_debris_perception.survey.repository.dive_results import DiveResults
from uw_debris_perception.survey.repository.records import FrameBox, FrameKey, ItemBox, SurveyItem

# Far above the detector's ids, which keep growing while a live survey is reviewed.
FIRST_DRAWN_ITEM_ID = 1_000_001


class Dive:
    """Keeps `items` equal to the detector's results plus the decisions. It holds no file open.

    Args:
        name: The dive's name in keys and reports.
        directory: The directory that contains its `survey.sqlite`.

    Attributes:
        results: The detector's results.
        decisions: The net effect of the decision log.
        items: By id, before any merging. A record is replaced only when it changes.
    """

    def __init__(self, name: str, directory: Path) -> None:
        self.name = name
        self.results = DiveResults(name, directory)
        self.decisions = Decisions()
        self.items = dict(self.results.items)
        self._log = DecisionLog(directory)
        self._log_revision = 0
        self.refresh()

    def refresh(self) -> bool:
        """Read what other processes have written, and return whether there was anything."""
        if has_new_results := self.results.is_stale():
            self.results = DiveResults(self.name, self.results.directory)
            self.items = dict(self.results.items)
            self.decisions = Decisions()
        elif self._log.get_revision() == self._log_revision:
            return False
        self._log_revision = self._log.get_revision()
        previous = self.decisions
        self.decisions = self._log.read()
        item_ids = previous.items.keys() | self.decisions.items.keys()
        changed_ids = {key for key in item_ids if previous.items.get(key) != self.decisions.items.get(key)}
        if has_new_results or previous.boxes != self.decisions.boxes:
            changed_ids |= _index_boxes_by_item(previous).keys() | _index_boxes_by_item(self.decisions).keys()
        self._update_items(changed_ids)
        return True

    def commit(self, action_id: int, decisions: Sequence[Decision]) -> None:
        """Write the decisions of one action to disk, then apply them."""
        self._log.append(action_id, decisions)
        self._log_revision += len(decisions)
        for decision in decisions:
            self.decisions.apply(action_id, decision)
        item_ids = (decision.item_id for decision in decisions if isinstance(decision, ItemDecision | BoxDecision))
        self._update_items({item_id for item_id in item_ids if item_id is not None})

    def undo(self, action_id: int) -> None:
        """Revert the decisions of one action."""
        self._log.undo(action_id)
        self.refresh()

    def list_boxes(self, frame_id: int) -> list[FrameBox]:
        """Return a frame's boxes, after adjustments and deletions."""
        boxes = {}
        for box_index, stored in enumerate(self.results.get_frame(frame_id).boxes):
            # A running survey may have confirmed an item since `items` was read.
            item_id = stored.item_id if stored.item_id in self.items else None
            boxes[box_index] = FrameBox(box_index, stored.box, cast(Label, stored.label), stored.score, item_id)
        for box_index, decision in self.decisions.boxes.get(frame_id, {}).items():
            detected = boxes.pop(box_index, None)
            if decision.box:
                template = detected or FrameBox(box_index, decision.box, "non_biodegradable", None, None)
                boxes[box_index] = template._replace(box=decision.box, item_id=decision.item_id or template.item_id)
        return sorted(boxes.values())

    def list_views(self, item_id: int) -> list[ItemBox]:
        """Return an item's box in each frame that is a view of it, best first."""
        boxes: dict[int, Box | None] = {
            view.frame_id: self.results.frames[view.frame_id].boxes[view.box_index].box
            for view in self.results.views.get(item_id, ())
        }
        boxes |= {decision.frame_id: decision.box for decision in self.items[item_id].box_decisions}
        return [ItemBox(FrameKey(self.name, frame_id), box) for frame_id, box in boxes.items() if box]

    def get_next_item_id(self) -> int:
        """Return the id for the next item that is drawn in the review."""
        return max((FIRST_DRAWN_ITEM_ID - 1, *self.decisions.items)) + 1

    def get_next_box_index(self, frame_id: int) -> int:
        """Return the index for the next box that is drawn in a frame."""
        last_detected_index = len(self.results.get_frame(frame_id).boxes) - 1
        return max((last_detected_index, *self.decisions.boxes.get(frame_id, ()))) + 1

    def _update_items(self, item_ids: Iterable[int]) -> None:
        boxes_by_item = _index_boxes_by_item(self.decisions)
        for item_id in sorted(item_ids):
            item = self._apply_boxes(item_id, boxes_by_item[item_id])
            if item is None:
                self.items.pop(item_id, None)
                continue
            if decision := self.decisions.items.get(item_id):
                item = replace(
                    item,
                    status=decision.status,
                    rejected_as=decision.rejected_as,
                    label=decision.label or item.label,
                    category=decision.category,
                    note=decision.note,
                )
            self.items[item_id] = item

    def _apply_boxes(self, item_id: int, decisions: Sequence[BoxDecision]) -> SurveyItem | None:
        """Return the item with its box decisions, or None if it was drawn and its box is deleted."""
        item = self.results.items.get(item_id)
        if item is None and decisions and decisions[0].box:
            item = self.results.create_drawn_item(item_id, decisions[0].frame_id)
        return replace(item, box_decisions=tuple(decisions)) if item and decisions else item


def _index_boxes_by_item(decisions: Decisions) -> defaultdict[int, list[BoxDecision]]:
    boxes_by_item = defaultdict(list)
    for frame_boxes in decisions.boxes.values():
        for decision in frame_boxes.values():
            if decision.item_id is not None:
                boxes_by_item[decision.item_id].append(decision)
    return boxes_by_item
