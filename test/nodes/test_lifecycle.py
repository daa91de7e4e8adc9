import shutil
import signal
import time

import pytest
from bond.msg import Status

from uw_debris_perception.io import messages
from uw_debris_perception.nodes.detector import DetectorNode
from uw_debris_perception.runtimes.model import DEFAULT_MODEL_DIRECTORY

from support.ros import ACTIVATE, CLEANUP, CONFIGURE, DEACTIVATE, wait_until
from support.scenes import build_raw_message, create_scene
from support.video import create_indexed_image, write_video


def test_a_manager_can_supervise_by_id_and_invalid_transitions_fail_cleanly(harness):
    bond = harness.subscribe(Status, "bond")
    harness.add_node(DetectorNode, autostart=False)
    assert harness.get_state() == "unconfigured"
    transition_ids = [CLEANUP, CONFIGURE, ACTIVATE, ACTIVATE, 99]
    assert [harness.change_state(transition_id) for transition_id in transition_ids] == [
        False,
        True,
        True,
        False,
        False,
    ]
    wait_until(lambda: len(bond) >= 3)
    assert {(status.id, status.active) for status in bond} == {("detector", True)}
    assert harness.change_state(DEACTIVATE)
    wait_until(lambda: not bond[-1].active)
    assert harness.change_state(ACTIVATE)
    wait_until(lambda: bond[-1].active)
    assert bond[-1].instance_id != bond[0].instance_id


def test_a_bad_model_fails_configure_with_the_reason_and_can_be_corrected(harness, tmp_path):
    shutil.copy(DEFAULT_MODEL_DIRECTORY / "model.json", tmp_path)
    (tmp_path / "detector.onnx").write_bytes(b"junk")
    process = harness.start_node("detector", model=tmp_path)
    harness.wait_for_diagnostics(lambda level, message, _: level == 2 and "detector.onnx is damaged" in message)
    assert harness.get_state() == "unconfigured"
    assert harness.set_parameter("model", "").successful
    assert harness.change_state(CONFIGURE)
    assert "Traceback" not in process.log.read_text()


def test_a_bad_parameter_at_start_gets_one_line(harness):
    process = harness.start_node("detector", confidence=25.0)
    assert process.wait(60) == 1
    assert process.log.read_text().count("\n") == 1
    assert "confidence" in process.log.read_text()


@pytest.mark.parametrize(
    ("work", "reason"), [(lambda _: time.sleep(3), "hung"), (lambda _: 1 / 0, "ZeroDivisionError")]
)
def test_a_hung_or_dead_worker_reports_an_error_and_breaks_the_bond(harness, work, reason):
    class FaultyDetector(DetectorNode):
        process_frame = staticmethod(work)

    bond = harness.subscribe(Status, "bond")
    harness.add_node(FaultyDetector, hang_timeout=1.0)
    with harness.stream_images(harness.create_publisher(), create_indexed_image(1)[0]):
        harness.wait_for_diagnostics(lambda level, message, _: level == 2 and reason in message)
    wait_until(lambda: bond and not bond[-1].active)


def test_cycling_under_a_live_camera_leaks_nothing(harness):
    psutil = pytest.importorskip("psutil")
    process = psutil.Process(harness.start_node("detector", autostart=False, input_size=96).pid)
    camera, results, samples = (
        harness.create_publisher(subscriber_count=0),
        harness.subscribe(messages.DETECTIONS, "detections"),
        [],
    )
    for _ in range(12):
        assert harness.change_state(CONFIGURE)
        assert harness.change_state(ACTIVATE)
        wait_until(camera.get_subscription_count)
        harness.publish_and_wait(camera, results, build_raw_message(create_scene()[0]))
        assert harness.change_state(DEACTIVATE)
        assert harness.change_state(CLEANUP)
        samples.append((process.num_threads(), process.memory_info().rss))
    assert samples[-1][0] <= samples[1][0]
    assert samples[-1][1] - samples[1][1] < 50e6


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_every_busy_node_without_a_traceback(harness, tmp_path, signal_number):
    results = harness.subscribe(messages.DETECTIONS, "detections")
    processes = [
        harness.start_node("player", source=write_video(tmp_path / "a.mp4", [create_scene()[0]] * 5), loop=True),
        harness.start_node("enhancer"),
        harness.start_node("detector", remap=["image_raw:=image_enhanced"]),
        harness.start_node("surveyor", output_dir=tmp_path),
    ]
    wait_until(lambda: len(results) > 6 and harness.get_state("surveyor") == "active", 90)
    for process in processes:
        process.send_signal(signal_number)
    for process in processes:
        assert process.wait(2) == 0
        assert "Traceback" not in process.log.read_text()


def test_it_activates_on_50_of_50_cold_starts(harness):
    bonds = harness.subscribe(Status, "bond")  # Only an active node publishes heartbeats.
    for batch in range(10):
        names = {f"cold{batch}_{number}" for number in range(5)}
        processes = [harness.start_node("enhancer", remap=[f"__node:={name}"]) for name in names]
        wait_until(lambda names=names: names <= {status.id for status in bonds if status.active}, 90)
        for process in processes:
            process.terminate()


def test_an_idle_node_uses_under_5_percent_cpu(harness):
    psutil = pytest.importorskip("psutil")
    process, camera = psutil.Process(harness.start_node("detector").pid), harness.create_publisher()
    harness.publish_and_wait(
        camera, harness.subscribe(messages.DETECTIONS, "detections"), build_raw_message(create_scene()[0])
    )
    assert process.cpu_percent(3) < 5
