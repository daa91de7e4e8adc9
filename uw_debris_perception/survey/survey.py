"""A survey in progress: the only writer of its database. The node, the command line and the benchmarks feed it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.geometry.localizer import Localizer
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.navigation.events import CameraInfo, Fix, NavigationEvent, Odometry
from uw_debris_perception.survey.association import ItemAssociator
from uw_debris_perception.survey.database import SurveyDatabase
from uw_debris_perception.survey.drift import DriftingModel
from uw_debris_perception.survey.events import (
    EndOfInput,
    Observation,
    Provenance,
    SurveyEvent,
    TrackerRestart,
)
from uw_debris_perception.survey.fallback_tracker import FallbackTracker
from uw_debris_perception.survey.frame_buffer import FrameBuffer
from uw_debris_perception.survey.items import Item
from uw_debris_perception.survey.motion_models import StaticModel
from uw_debris_perception.survey.observed_items import build_observed_items
from uw_debris_perception.survey.path_recorder import PathRecorder, restore_navigation
from uw_debris_perception.survey.reidentification import VisualMatcher
from uw_debris_perception.survey.settings import SurveySettings
from uw_debris_perception.survey.track_table import TrackTable
from uw_debris_perception.survey.tracks import SurveyFrame
from uw_debris_perception.survey.view_recorder import ViewRecorder

_COMMIT_INTERVAL_NS = SECOND
_MAX_NAVIGATION_LEAD_NS = 30 * SECOND
_MAX_UNCOMMITTED_FRAMES = 120  # For a camera whose stamp never changes.


@dataclass
class SurveyUpdate:
    """Items that have been committed, each together with its segment, frames and crop.

    Attributes:
        new_items: The newly confirmed items, in the order of their ids.
        changed_items: All items with new observations, including `new_items`, by id.
    """

    new_items: list[Item] = field(default_factory=list)
    changed_items: dict[int, Item] = field(default_factory=dict)


class Survey:
    """Turns events into items.

    Args:
        database: Opened for writing. If it has items, the survey resumes.
        settings: The geometry and the counting rules.

    Attributes:
        missing_location_reason: Why the latest detection has no position, or empty if it has one.

    Raises:
        InputError: The `calibration` file is not usable.
    """

    def __init__(self, database: SurveyDatabase, settings: SurveySettings) -> None:
        self.missing_location_reason = ""
        self._settings = settings
        self._navigation = restore_navigation(database)
        self._localizer = Localizer(self._navigation, settings)
        self._motion_model = DriftingModel() if settings.is_drifting else StaticModel()
        self._buffer = FrameBuffer()
        self._fallback_tracker = FallbackTracker()
        self._received_stamps_ns: dict[str, int] = {}
        self._update = SurveyUpdate()
        self._attach_database(database)

    @property
    def item_count(self) -> int:
        """The number of confirmed items."""
        return self._associator.item_count

    @property
    def time_ns(self) -> int:
        """The navigation time of the frame that was processed last."""
        return self._time_ns

    @property
    def segment_id(self) -> int:
        """The committed odometry segment that the vehicle is in, or 0 without odometry."""
        return self._metadata.last_pose.segment_id if self._metadata.last_pose else 0

    def update_settings(self, settings: SurveySettings) -> None:
        """Apply the live fields of `settings` from the next frame on."""
        self._settings = self._localizer.settings = settings

    def switch_database(self, database: SurveyDatabase) -> None:
        """Continue in an empty database, with the same navigation and cameras. Send `EndOfInput` first."""
        detector = self._metadata.detector
        self._attach_database(database)
        self._metadata.detector = detector

    def process_events(self, events: Iterable[SurveyEvent]) -> SurveyUpdate:
        """Consume events in their order of arrival, and return the items that this has committed.

        A frame is processed once the navigation around it has arrived. End the input with `EndOfInput`.
        """
        self._update = SurveyUpdate()
        for event in events:
            match event:
                case Observation():
                    self._buffer_observation(event)
                case CameraInfo():
                    self._localizer.add_camera_info(event.message)
                case DepthImage():
                    self._localizer.add_depth_image(event)
                case TrackerRestart():
                    self._end_tracks(event.camera)
                case Provenance():
                    self._metadata.detector |= event.detector
                    self._metadata.losses += event.losses
                    self._metadata.notes += event.notes
                case EndOfInput():
                    self._flush()
                case _:
                    self._add_navigation_event(event)
        return self._update

    def _attach_database(self, database: SurveyDatabase) -> None:
        self._database = database
        self._metadata = database.read_metadata()
        self._path = PathRecorder(database, self._navigation)
        visual_matcher = VisualMatcher(database)
        self._associator = ItemAssociator(database, self._motion_model, visual_matcher)
        self._views = ViewRecorder(database, visual_matcher)
        self._track_tables: dict[str, TrackTable] = {}
        self._time_ns = self._committed_ns = self._metadata.last_ns

    def _add_navigation_event(self, event: NavigationEvent) -> None:
        # A frame is otherwise processed when a later one arrives, by when its navigation may have left the buffers.
        oldest_stamp_ns = event.stamp_ns - _MAX_NAVIGATION_LEAD_NS - self._convert_to_navigation_time(0)
        for observation in self._buffer.pop_older(oldest_stamp_ns) if isinstance(event, Odometry | Fix) else ():
            self._process_observation(observation)
        self._navigation.add_event(event)

    def _buffer_observation(self, observation: Observation) -> None:
        stamp_ns = observation.metadata.stamp_ns
        if stamp_ns < self._received_stamps_ns.get(observation.camera, stamp_ns):  # A looping bag, or a clock reset.
            self._end_tracks(observation.camera)
        self._received_stamps_ns[observation.camera] = stamp_ns
        self._buffer.add_observation(observation)
        timeout_ns = round(self._navigation.compute_max_delay(self._settings.navigation_timeout) * SECOND)
        for ready in self._buffer.pop_ready(self._is_pose_pending, timeout_ns):
            self._process_observation(ready)

    def _is_pose_pending(self, stamp_ns: int) -> bool:
        return self._navigation.is_pending(self._convert_to_navigation_time(stamp_ns))

    def _convert_to_navigation_time(self, stamp_ns: int) -> int:
        return stamp_ns + round(self._settings.time_offset * SECOND)

    def _process_observation(self, observation: Observation) -> None:
        self._time_ns = self._convert_to_navigation_time(observation.metadata.stamp_ns)
        detections = self._fallback_tracker.assign_ids(observation)
        frame = SurveyFrame(
            observation, detections, self._time_ns, self._localizer.localize(detections, observation.metadata)
        )
        self._metadata.add_frame(self._time_ns, observation.metadata.frame_id)
        max_gap_s = self._settings.navigation_timeout
        self._path.add_frame(frame, max_gap_s)
        observed_items = []
        if len(detections):
            geo_reference = self._path.get_geo_reference(self._time_ns, max_gap_s)
            observed_items = build_observed_items(frame, geo_reference, self._navigation)
            self.missing_location_reason = observed_items[-1].missing_location_reason
        if observation.camera not in self._track_tables:
            table = TrackTable(self._database, self._motion_model, self._associator, self._views)
            self._track_tables[observation.camera] = table
        table = self._track_tables[observation.camera]
        table.add_frame(frame, observed_items, self._settings)
        new_items = table.confirm_tracks(self._settings)
        self._views.sample_frame(frame)
        is_commit_due = abs(self._time_ns - self._committed_ns) >= _COMMIT_INTERVAL_NS
        if new_items or is_commit_due or self._metadata.frame_count % _MAX_UNCOMMITTED_FRAMES == 0:
            self._commit(new_items)

    def _flush(self) -> None:
        for observation in self._buffer.pop_all():
            self._process_observation(observation)
        if self._track_tables:
            self._path.add_track_point(self._time_ns, self._settings.navigation_timeout)
        tables = self._track_tables.values()
        self._commit([item for table in tables for item in table.confirm_tracks(self._settings, is_last_frame=True)])

    def _end_tracks(self, camera: str) -> None:
        self._flush()
        self._track_tables.pop(camera, None)
        self._localizer.end_tracks()

    def _commit(self, new_items: list[Item]) -> None:
        self._views.save_views()
        changed_items = self._associator.save_items(self._time_ns)
        self._metadata.last_pose = self._path.save_segments()
        self._metadata.settings = self._settings.model_dump(mode="json")
        self._database.save_metadata(self._metadata)
        self._database.commit()
        self._committed_ns = self._time_ns
        self._update.new_items += new_items
        self._update.changed_items |= {item.id: item for item in changed_items}
        for table in self._track_tables.values():
            table.remove_stale_tracks(self._time_ns)
