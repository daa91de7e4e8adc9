"""Stores where the vehicle went and which area it searched."""

from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.navigation.events import Odometry
from uw_debris_perception.navigation.state import Navigation
from uw_debris_perception.navigation.track import OdometrySegment, TrackSample
from uw_debris_perception.survey.database import SurveyDatabase
from uw_debris_perception.survey.location import GeoReference
from uw_debris_perception.survey.records import Footprint, Segment, StoredPose, TrackPoint
from uw_debris_perception.survey.tracks import SurveyFrame

_SAMPLE_INTERVAL_NS = SECOND * 9 // 10  # So that no frame is skipped at 1 Hz with jitter.


class PathRecorder:
    """Writes segments, track points and footprints to `database`, from `navigation`."""

    def __init__(self, database: SurveyDatabase, navigation: Navigation) -> None:
        self._database = database
        self._navigation = navigation
        self._unsaved_segments: dict[int, OdometrySegment] = {}
        self._track_point_ns: int | None = None
        self._footprint_ns: dict[str, int] = {}

    def add_frame(self, frame: SurveyFrame, max_gap_s: float) -> None:
        """Sample the track and the searched area. `max_gap_s` is the longest gap to interpolate poses across."""
        state = frame.localization.vehicle_state
        if state:
            self._unsaved_segments[state.segment.id] = state.segment
        if _is_sample_due(frame.time_ns, self._track_point_ns):
            self.add_track_point(frame.time_ns, max_gap_s)
        if state and _is_sample_due(frame.time_ns, self._footprint_ns.get(frame.observation.camera)):
            self._footprint_ns[frame.observation.camera] = frame.time_ns
            if (polygon := frame.localization.compute_footprint()) is not None:
                vertices = [(x, y) for x, y in polygon.round(3).tolist()]
                reference = self.get_geo_reference(frame.time_ns, max_gap_s)
                self._database.add_footprint(Footprint(frame.time_ns, state.segment.id, vertices, reference))

    def add_track_point(self, time_ns: int, max_gap_s: float) -> None:
        """Store the vehicle's position at `time_ns`, if it is known and not yet stored."""
        if time_ns == self._track_point_ns:
            return
        self._track_point_ns = time_ns
        state = self._navigation.get_state(time_ns, max_gap_s)
        fix = self._navigation.get_fix(time_ns, max_gap_s)
        latitude, longitude = fix.coordinates if fix else (None, None)
        if state:
            self._unsaved_segments[state.segment.id] = state.segment
            x, y, _ = state.pose.translation.tolist()
            variance = state.noise_variance
            self._database.add_track_point(TrackPoint(time_ns, state.segment.id, x, y, latitude, longitude, variance))
        elif fix:
            self._database.add_track_point(TrackPoint(time_ns, None, None, None, latitude, longitude, fix.variance))

    def get_geo_reference(self, time_ns: int, max_gap_s: float) -> GeoReference | None:
        """Return a fix near `time_ns`, with the odometry's position at that fix."""
        if (fix := self._navigation.get_fix(time_ns, max_gap_s)) is None:
            return None
        if state := self._navigation.get_state(fix.stamp_ns, max_gap_s):
            return GeoReference(*fix.coordinates, fix.variance, state.segment.id, state.pose.translation[:2].tolist())
        return GeoReference(*fix.coordinates, fix.variance)

    def save_segments(self) -> StoredPose | None:
        """Write every segment that has been referred to since the last call, and return the vehicle's last pose."""
        sample = self._navigation.odometry.last_sample
        if sample:
            self._unsaved_segments[sample.segment.id] = sample.segment
        for segment in self._unsaved_segments.values():
            self._database.save_segment(Segment(segment.id, segment.frame_id, segment.heading))
        self._unsaved_segments.clear()
        if sample is None:
            return None
        pose = sample.odometry
        return StoredPose(pose.stamp_ns, sample.segment.id, list(pose.position), list(pose.orientation))


def _is_sample_due(time_ns: int, previous_ns: int | None) -> bool:
    return previous_ns is None or abs(time_ns - previous_ns) >= _SAMPLE_INTERVAL_NS


def restore_navigation(database: SurveyDatabase) -> Navigation:
    """Return a navigation that continues from the database's last pose, so that it detects a reset in between."""
    if (stored := database.read_metadata().last_pose) is None:
        return Navigation()
    segment = OdometrySegment(stored.segment_id, database.read_segments()[stored.segment_id].frame_id)
    x, y, z = stored.position
    qx, qy, qz, qw = stored.quaternion
    return Navigation(TrackSample(Odometry(stored.stamp_ns, (x, y, z), (qx, qy, qz, qw), segment.frame_id), segment))
