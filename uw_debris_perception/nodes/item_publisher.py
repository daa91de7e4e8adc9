"""Publishes a live survey's items."""

import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from uw_debris_perception.io import messages
from uw_debris_perception.io.messages import SECOND, Message, serialize_message
from uw_debris_perception.nodes.managed import LATCHED, ManagedNode
from uw_debris_perception.nodes.settings import SurveyorNodeSettings
from uw_debris_perception.survey.database import SurveyDatabase
from uw_debris_perception.survey.decisions import DecisionLog, ItemDecision, Status
from uw_debris_perception.survey.drift import DriftingModel
from uw_debris_perception.survey.items import Item
from uw_debris_perception.survey.messages import (
    build_fix_message,
    build_item_markers,
    build_item_message,
    build_items_message,
    build_markers_message,
)
from uw_debris_perception.survey.survey import Survey, SurveyUpdate

_NEW_ITEM_DEPTH = 100
_MAX_DUTY_CYCLE = 0.05  # Of the time, for republishing a list that has the same members.
_UNLISTED_STATUSES = (Status.REJECTED, Status.COLLECTED)


class _Entry(NamedTuple):
    item: Item
    message: Message
    markers: list[Message]


class ItemPublisher:
    """Publishes `new_item`, `new_item_fix`, `items` and `markers`.

    The last two list the items of the current odometry segment, since a reset moves the frame under the others. They
    omit rejected, collected and expired items. `items` always has an item before `new_item` announces it.
    """

    def __init__(self, node: ManagedNode[SurveyorNodeSettings], resources: ExitStack) -> None:
        self._node = node
        self._items_publisher = node.add_publisher(resources, messages.ITEMS, "items", LATCHED)
        self._markers_publisher = node.add_publisher(resources, messages.MARKERS, "markers", LATCHED)
        self._item_publisher = node.add_publisher(resources, messages.ITEM, "new_item", _NEW_ITEM_DEPTH)
        self._fix_publisher = node.add_publisher(resources, messages.FIX, "new_item_fix", _NEW_ITEM_DEPTH)

    def attach_survey(self, survey: Survey, database: SurveyDatabase, directory: Path) -> None:
        """Publish the items of this survey from now on. `database` is only read."""
        self._survey = survey
        self._database = database
        self._decision_log = DecisionLog(directory)
        self._decisions: dict[int, ItemDecision] = {}
        self._decision_revision = 0
        self._segment_id: int | None = None
        self._frame_id = ""
        self._entries: dict[int, _Entry] = {}
        self._listed_ns = 0
        self._has_new_members = True
        self._is_stale = True
        self._next_refresh_time = 0.0

    def reload_decisions(self) -> None:
        """Apply the changes that `set_item_status` or the review page have made, with the next update."""
        if (revision := self._decision_log.get_revision()) != self._decision_revision:
            self._decision_revision = revision
            self._decisions = self._decision_log.read().items
            self._segment_id = None

    def publish_update(self, update: SurveyUpdate, force: bool = False) -> None:
        """Publish what has changed. Unless `force`, a change of position alone may be deferred to a later call."""
        if self._segment_id != self._survey.segment_id:
            self._load_segment(self._survey.segment_id)
        items = update.changed_items
        if self._node.settings.is_drifting and self._listed_ns != self._survey.time_ns:
            self._listed_ns = self._survey.time_ns
            is_refresh_due = time.monotonic() >= self._next_refresh_time
            items = {key: entry.item for key, entry in self._entries.items() if is_refresh_due} | items
        for item in items.values():
            self._update_entry(item)
        is_refresh_due = self._is_stale and (force or time.monotonic() >= self._next_refresh_time)
        start_time = time.process_time()
        if self._has_new_members or is_refresh_due:
            listed = (entry.message for entry in self._entries.values())
            message = build_items_message(listed, self._survey.time_ns, self._frame_id)
            self._items_publisher.publish(serialize_message(message))
            self._has_new_members = False
        for item in update.new_items:
            self._announce_item(item)
        if is_refresh_due:
            markers = (marker for entry in self._entries.values() for marker in entry.markers)
            self._markers_publisher.publish(serialize_message(build_markers_message(markers, self._frame_id)))
            self._is_stale = False
            self._next_refresh_time = time.monotonic() + (time.process_time() - start_time) / _MAX_DUTY_CYCLE

    def _load_segment(self, segment_id: int) -> None:
        self._segment_id = segment_id
        self._frame_id = self._database.read_segments()[segment_id].frame_id if segment_id else ""
        self._entries = {}
        self._has_new_members = self._is_stale = True
        for item in self._database.read_items(segment_id):
            self._update_entry(item)

    def _update_entry(self, item: Item) -> None:
        listed_item = self._get_listed_item(item)
        self._has_new_members |= (item.id in self._entries) != bool(listed_item)
        self._is_stale = True
        if listed_item:
            message = build_item_message(listed_item, self._frame_id)
            self._entries[item.id] = _Entry(item, message, build_item_markers(listed_item, self._frame_id))
        else:
            self._entries.pop(item.id, None)

    def _get_listed_item(self, item: Item) -> Item | None:
        """Return `item` with its corrected label and predicted position, or None if it is not to be listed."""
        location = item.location
        decision = self._decisions.get(item.id)
        if (
            not location
            or location.segment_id != self._segment_id
            or (decision and decision.status in _UNLISTED_STATUSES)
        ):
            return None
        if decision and decision.label:
            item = replace(item, label_scores={decision.label: 1.0}, class_scores={decision.label: 1.0})
        if not self._node.settings.is_drifting:
            return item
        unseen_s = (self._survey.time_ns - item.last_ns) / SECOND
        if abs(unseen_s) > self._node.settings.item_timeout:
            return None
        return replace(
            item, location=DriftingModel().predict_location(location, unseen_s), last_ns=self._survey.time_ns
        )

    def _announce_item(self, item: Item) -> None:
        segment = self._database.read_segments()[item.location.segment_id] if item.location else None
        self._item_publisher.publish(serialize_message(build_item_message(item, segment.frame_id if segment else "")))
        if fix := build_fix_message(item, segment.heading if segment else None):
            self._fix_publisher.publish(serialize_message(fix))
        self._node.get_logger().info(f"Item {item.id}: {item.label}")
