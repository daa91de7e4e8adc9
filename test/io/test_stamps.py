import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io.messages import (
    ODOMETRY,
    SECOND,
    build_header,
    build_message,
    deserialize_message,
    get_stamp_and_frame_id,
)

from support.bags import build_odometry_entries, open_source, write_bare_mcap
from support.scenes import build_raw_message

START_S = 1_700_000_000


def build_entry(recorded_ns, stamp_ns):
    return "/camera", recorded_ns, build_raw_message(np.zeros((2, 2, 3), np.uint8), stamp_ns=stamp_ns)


def write_stamps(directory, stamps_s, other_entries=()):
    """Write one frame a second from `START_S` on."""
    entries = [build_entry((START_S + index) * SECOND, stamp * SECOND) for index, stamp in enumerate(stamps_s)]
    return write_bare_mcap(directory / "dive.mcap", [*entries, *other_entries])


@pytest.mark.parametrize(
    ("stamps_s", "expected_first_s"),
    [
        ([0], START_S),
        ([0, 0, 0, 0], START_S),
        ([77, 77, 77, 77], START_S),
        ([0, START_S + 1, START_S + 2], START_S),
        ([0] * 8 + [508, 509], 500),
        ([500, 501, 501, 501, 504], 500),
        ([500, 501, 0, 503], 500),
        ([0, 1, 2], 0),
    ],
)
def test_zero_and_stuck_stamps_follow_the_receive_time(tmp_path, stamps_s, expected_first_s):
    frames = open_source(write_stamps(tmp_path, stamps_s)).read_frames()
    assert [frame.stamp_ns / SECOND for frame in frames] == [expected_first_s + each for each in range(len(stamps_s))]


def test_a_selection_does_not_change_repaired_stamps(tmp_path):
    frames = open_source(write_stamps(tmp_path, [500, 501, 501, 501, 501]), start=3).read_frames()
    assert [(frame.index, frame.stamp_ns / SECOND) for frame in frames] == [(3, 503), (4, 504)]


@pytest.mark.parametrize(
    ("stamps_s", "positions", "expected_s"),
    [
        ([0, 0, 0], [1, 1, 2], [500, 501, 502]),
        ([500, 500, 500], [1, 2, 3], [500, 501, 502]),
        ([500, 500, 502], [1, 1, 2], [500, 500, 502]),  # A republished measurement is no newer.
    ],
)
def test_navigation_stamps_are_repaired_onto_the_cameras_clock(tmp_path, stamps_s, positions, expected_s):
    entries = []
    for index, (stamp_s, x) in enumerate(zip(stamps_s, positions, strict=True)):
        fields = {"header": build_header(stamp_s * SECOND, "odom"), "pose": {"pose": {"position": {"x": x}}}}
        entries.append(("/odom", (START_S + index) * SECOND, build_message(ODOMETRY, **fields)))
    events = open_source(write_stamps(tmp_path, [500, 501, 502], entries)).read_frames_and_records(["/odom"])
    odometry = [deserialize_message(ODOMETRY, event.data) for event in events if not isinstance(event, Frame)]
    assert [get_stamp_and_frame_id(message)[0] / SECOND for message in odometry] == expected_s
    assert [message.pose.pose.position.x for message in odometry] == positions


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from(["valid", "zero", "stuck"]), st.integers(0, 90)), min_size=2, max_size=25),
    st.booleans(),
)
def test_stamps_increase_and_messages_are_ordered_whatever_the_faults(tmp_path_factory, faults, is_chunked):
    entries = []
    stamp_ns = 0
    true_stamps_ns = [START_S * SECOND + index * 10**8 for index in range(len(faults))]
    for true_ns, (fault, latency_ms) in zip(true_stamps_ns, faults, strict=True):
        stamp_ns = {"valid": true_ns, "zero": 0, "stuck": stamp_ns}[fault]
        entries.append(build_entry(true_ns + latency_ms * 10**6, stamp_ns))
    path = tmp_path_factory.mktemp("stamps") / "dive.mcap"
    write_bare_mcap(path, entries + build_odometry_entries(true_stamps_ns), use_chunking=is_chunked)
    events = list(open_source(path).read_frames_and_records(["/odom"]))
    stamps_ns = np.array([event.stamp_ns for event in events if isinstance(event, Frame)])
    assert len(events) == 2 * len(faults)
    assert np.diff([event.recorded_ns for event in events]).min() >= 0
    assert np.diff(stamps_ns).min() > 0
    assert np.abs(stamps_ns - true_stamps_ns).max() <= 90 * 10**6
