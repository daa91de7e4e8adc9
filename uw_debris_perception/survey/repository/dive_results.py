"""The detector's results for one dive, read from `survey.sqlite`."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import cast

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.survey.decisions import Label
from uw_debris_perception.survey.distance import compute_distance
from uw_debris_perception.survey.items import Item
from uw_debris_perception.survey.records import Footprint, ItemView, Segment, StoredFrame
from uw_debris_perception.survey.repository.coverage import Coverage, build_coverages
from uw_debris_perception.survey.repository.records import ItemKey, ItemPosition, SurveyItem
from uw_debris_perception.survey.storage import DATABASE_FILE, open_database

_MAX_FIX_AGE_NS = 2 * SECOND


class DiveResults:
    """A snapshot of one database, without its images. Frames, views and footprints are read on first use.

    Args:
        name: The dive's name in keys and reports.
        directory: The directory that contains its `survey.sqlite`.

    Attributes:
        metadata: The survey's provenance.
        items: By id.
    """

    def __init__(self, name: str, directory: Path) -> None:
        self.name = name
        self.directory = directory
        if not (directory / DATABASE_FILE).is_file():
            raise InputError(f"dive {name} is missing: {directory} has no {DATABASE_FILE}")
        self._file_state = self._read_file_state()
        with open_database(directory) as database:
            self.metadata = database.read_metadata()
            self._segments = database.read_segments()
            self._track = database.read_track()
            self.items = {item.id: _convert_item(name, item, self._segments) for item in database.read_items()}

    @property
    def time_span(self) -> tuple[int, int]:
        """The timestamps of the first and the last frame, in nanoseconds."""
        return self.metadata.first_ns, self.metadata.last_ns

    @cached_property
    def distance_m(self) -> float:
        """The length of the vehicle's track."""
        return compute_distance(self._track)

    @cached_property
    def coverages(self) -> list[Coverage]:
        """The track and the searched area of each odometry segment."""
        return build_coverages(self.name, self._segments, self._track, cache(self._read_footprints))

    @cached_property
    def frames(self) -> dict[int, StoredFrame]:
        """The stored frames by id."""
        with open_database(self.directory) as database:
            return database.read_frames()

    @cached_property
    def views(self) -> dict[int, list[ItemView]]:
        """Each item's views, best first, by item id."""
        with open_database(self.directory) as database:
            views = database.read_views()
        # A running survey may have stored more since `frames` was read.
        return {key: [view for view in each if view.frame_id in self.frames] for key, each in views.items()}

    def is_stale(self) -> bool:
        """Return whether the database has changed since it was read."""
        return self._read_file_state() != self._file_state

    def get_frame(self, frame_id: int) -> StoredFrame:
        """Return a stored frame, or raise `InputError`."""
        if frame_id not in self.frames:
            raise InputError(f"the survey has no frame {self.name}:{frame_id}")
        return self.frames[frame_id]

    def create_drawn_item(self, item_id: int, frame_id: int) -> SurveyItem:
        """Return the record of an item that was drawn in a frame, at the vehicle's position if that is known."""
        time_offset_s = cast(float, self.metadata.settings.get("time_offset", 0))
        stamp_ns = self.get_frame(frame_id).stamp_ns + round(time_offset_s * SECOND)
        position = ItemPosition(note="it was drawn in the review")
        fixes = (point for point in self._track if point.latitude is not None)
        nearest = min(fixes, key=lambda point: abs(point.stamp_ns - stamp_ns), default=None)
        if nearest and abs(nearest.stamp_ns - stamp_ns) <= _MAX_FIX_AGE_NS:
            position = replace(position, latitude=nearest.latitude, longitude=nearest.longitude, fix_of="vehicle")
        key = ItemKey(self.name, item_id)
        return SurveyItem(
            key=key,
            members=(key,),
            label="non_biodegradable",
            observation_count=1,
            first_ns=stamp_ns,
            last_ns=stamp_ns,
            position=position,
        )

    def _read_footprints(self) -> list[Footprint]:
        with open_database(self.directory) as database:
            return database.read_footprints()

    def _read_file_state(self) -> list[tuple[int, int]]:
        """Return the size and modification time of the database and of its write-ahead log."""
        states = []
        for name in DATABASE_FILE, f"{DATABASE_FILE}-wal":
            with suppress(FileNotFoundError):
                state = (self.directory / name).stat()
                states.append((state.st_size, state.st_mtime_ns))
        return states


def _convert_item(dive: str, item: Item, segments: Mapping[int, Segment]) -> SurveyItem:
    key = ItemKey(dive, item.id)
    label = cast(Label, item.label)
    return SurveyItem(
        key=key,
        members=(key,),
        label=label,
        detected_label=label,
        class_name=item.class_name,
        score=item.score,
        observation_count=item.observation_count,
        first_ns=item.first_ns,
        last_ns=item.last_ns,
        position=_convert_position(item, segments),
    )


def _convert_position(item: Item, segments: Mapping[int, Segment]) -> ItemPosition:
    location = item.location
    segment = segments[location.segment_id] if location else None
    global_position = item.compute_global_position(segment.heading if segment else None)
    latitude, longitude = global_position.coordinates if global_position else (None, None)
    x, y, z = location.position if location else (None, None, None)
    width_m, height_m = location.size if location else (None, None)
    note = item.missing_location_reason
    if location and global_position and not global_position.is_of_item:
        note = "the fixes do not show where north is in the odometry frame"
    return ItemPosition(
        latitude=latitude,
        longitude=longitude,
        fix_of=("item" if global_position.is_of_item else "vehicle") if global_position else None,
        global_error_m=global_position.error_m if global_position else None,
        frame_id=segment.frame_id if segment else None,
        segment_id=segment.id if segment else None,
        x=x,
        y=y,
        z=z,
        error_m=location.horizontal_error_m if location else None,
        depth_m=item.depth_m,
        width_m=width_m,
        height_m=height_m,
        note=note,
    )
