import os

import pytest
from bond.msg import Status
from composition_interfaces.srv import ListNodes, LoadNode, UnloadNode
from rclpy.parameter import Parameter

from uw_debris_perception.io import messages
from uw_debris_perception.io.detection_messages import parse_detections_message
from uw_debris_perception.nodes import NODES

from support.ros import wait_until
from support.scenes import build_raw_message, contains_box, create_scene


@pytest.fixture
def load_node(harness):
    harness.start_node("container")

    def load_node(plugin, namespace="", package="uw_debris_perception", **values):
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        names = {
            "package_name": package,
            "plugin_name": f"{package}::{plugin}",
            "node_namespace": harness.namespace + namespace,
        }
        return harness.call_service(LoadNode, "container/_container/load_node", parameters=parameters, **names)

    return load_node


def test_every_node_loads_lists_and_unloads_and_failures_give_reasons(harness, load_node):
    assert [load_node(name.title(), autostart=False).unique_id for name in NODES] == [1, 2, 3, 4, 5]
    failures = {
        "loads only": load_node("Rectify", package="image_proc"),
        "already loaded": load_node("Detector"),
        "confidence": load_node("Detector", "/other", confidence=7.0),
        "namespace": load_node("Detector", "/not valid"),
    }
    for reason, response in failures.items():
        assert not response.success
        assert reason in response.error_message.lower()
    assert [
        harness.call_service(UnloadNode, "container/_container/unload_node", unique_id=1).success for _ in range(2)
    ] == [
        True,
        False,
    ]
    wait_until(lambda: ("detector", harness.namespace) not in harness.node.get_node_names_and_namespaces())
    assert load_node("Detector").unique_id == 6
    listed = harness.call_service(ListNodes, "container/_container/list_nodes")
    assert listed.full_node_names == [f"{harness.namespace}/{name}" for name in (*NODES[1:], "detector")]


def test_two_cameras_run_side_by_side_while_a_third_node_blocks_in_configure(harness, load_node, tmp_path):
    os.mkfifo(tmp_path / "ost.yaml")  # Reading it never ends.
    assert load_node("Surveyor", calibration=str(tmp_path / "ost.yaml"), output_dir=str(tmp_path)).success
    bond = harness.subscribe(Status, "left/bond")
    for side, size in (("left", (640, 360)), ("right", (360, 640))):
        assert load_node("Detector", f"/{side}").success
        camera, results = (
            harness.create_publisher(topic=f"{side}/image_raw"),
            harness.subscribe(messages.DETECTIONS, f"{side}/detections"),
        )
        assert contains_box(
            parse_detections_message(
                harness.publish_and_wait(camera, results, build_raw_message(create_scene(*size)[0]))
            ),
            create_scene(*size)[1],
        )
    assert harness.get_state("left/detector") == "active"
    assert wait_until(lambda: bond)[-1].active
