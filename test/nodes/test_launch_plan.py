from pathlib import Path

import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.nodes.launch_plan import build_launch_plan
from uw_debris_perception.nodes.launch_settings import LaunchSettings
from uw_debris_perception.nodes.settings import NODE_SETTINGS

CONFIG_DIRECTORY = Path(__file__).resolve().parents[2] / "config"


def plan_nodes(**arguments):
    """Return the nodes by their names relative to the launch's namespace."""
    nodes = build_launch_plan(LaunchSettings(**arguments)).nodes
    return {f"{node.namespace}/{node.name}".removeprefix("/uw_debris/"): node for node in nodes}


@pytest.fixture
def write_parameters(tmp_path):
    def write(sections):
        text = "".join(f"{name}:\n  ros__parameters: {{{values}}}\n" for name, values in sections.items())
        (tmp_path / "parameters.yaml").write_text(text)
        return str(tmp_path / "parameters.yaml")

    return write


@pytest.mark.parametrize("section", ["/**", "detector", "/**/detector", "/*/detector", "/uw_debris/detector"])
def test_an_argument_overrides_the_file_only_when_given(write_parameters, section):
    path = write_parameters({section: "confidence: 0.6, model: '007', autostart: no"})
    expected = {"confidence": 0.6, "model": "007", "autostart": False}
    assert plan_nodes(params_file=path)["detector"].parameters == expected
    nodes = plan_nodes(params_file=path, confidence="1", enhance="True", autostart="yes")
    assert nodes["detector"].parameters == expected | {"confidence": 1.0, "autostart": True}
    assert nodes["enhancer"].parameters["model"] == "007"


def test_another_nodes_section_and_unrelated_shared_parameters_are_ignored(write_parameters):
    path = write_parameters({"/**": "use_sim_time: true, other: 1", "/vehicle/detector": "confidence: 0.6"})
    assert plan_nodes(params_file=path)["detector"].parameters == {"use_sim_time": True}


def test_a_list_of_numbers_is_accepted_for_a_comma_separated_parameter(write_parameters):
    path = write_parameters({"detector": "mask: [0, 0, 1, 1]"})
    nodes = plan_nodes(params_file=path)
    assert nodes["detector"].parameters["mask"] == "0,0,1,1"


@pytest.mark.parametrize(
    ("values", "message"), [("confidense: 0.6", "sets confidense"), ("confidence: 25", "confidence must be from")]
)
def test_an_invalid_parameter_stops_the_launch_before_anything_starts(write_parameters, values, message):
    with pytest.raises(InputError, match=message):
        plan_nodes(params_file=write_parameters({"detector": values}))


def test_a_file_without_ros_parameters_is_refused(tmp_path):
    (tmp_path / "parameters.yaml").write_text("detector:\n  confidence: 0.6\n")
    with pytest.raises(InputError, match="before ros__parameters"):
        plan_nodes(params_file=str(tmp_path / "parameters.yaml"))


def test_the_surveyor_reads_the_cameras_own_images_and_calibration():
    nodes = plan_nodes(image_topic="/front/image/compressed", enhance="true", survey="true", odom_topic="/nav/odom")
    assert nodes["detector"].remappings == {"image_raw": "image_enhanced"}
    expected = {"image_raw": "/front/image/compressed", "camera_info": "/front/camera_info", "odom": "/nav/odom"}
    assert nodes["surveyor"].remappings == expected


def test_a_stream_has_the_vehicles_navigation_and_a_bag_its_own():
    live = plan_nodes(source="udp://127.0.0.1:5600", survey="true", odom_topic="/nav")
    replayed = plan_nodes(source="dive", survey="true", odom_topic="/nav")
    assert live["surveyor"].remappings == {"odom": "/nav"}
    assert replayed["surveyor"].remappings == {"/tf": "tf", "/tf_static": "tf_static"}
    assert replayed["player"].parameters["odom_topic"] == "/nav"


def test_two_cameras_get_a_namespace_each_and_share_the_surveyor(write_parameters):
    sections = {
        "/**/detector": "confidence: 0.3, overlap: 0.6",
        "/uw_debris/detector": "confidence: 0.4",
        "/uw_debris/down/detector": "overlap: 0.7",
        "surveyor": "plane: surface",
    }
    nodes = plan_nodes(
        image_topic="/rov/front/image_raw, /rov/down/image_raw",
        depth_topic="/rov/front/depth,",
        survey="true",
        localize="true",
        params_file=write_parameters(sections),
    )
    assert nodes["front/detector"].parameters == {"confidence": 0.4, "overlap": 0.6}
    assert nodes["down/detector"].parameters == {"confidence": 0.4, "overlap": 0.7}
    assert nodes["down/detector"].remappings == {"image_raw": "/rov/down/image_raw"}
    assert nodes["down/localizer"].parameters == {"plane": "surface"}
    assert nodes["down/localizer"].remappings["odom"] == "/uw_debris/odom"
    assert nodes["surveyor"].parameters["cameras"] == "front,down"
    assert nodes["surveyor"].remappings == {
        "front/image_raw": "/rov/front/image_raw",
        "front/camera_info": "/rov/front/camera_info",
        "front/depth": "/rov/front/depth",
        "down/image_raw": "/rov/down/image_raw",
        "down/camera_info": "/rov/down/camera_info",
    }


@pytest.mark.parametrize(
    "arguments",
    [
        {"image_topic": "/a,/a"},
        {"image_topic": "/a,/b", "depth_topic": "/c"},
        {"image_topic": "/a,/b", "source": "dive"},
    ],
)
def test_ambiguous_cameras_are_refused(arguments):
    with pytest.raises(InputError, match="camera"):
        plan_nodes(**arguments)


@pytest.mark.parametrize("name", ["asv.yaml", "bluerov2.yaml", "params.yaml"])
def test_the_shipped_files_are_valid(name):
    flags = dict.fromkeys(["enhance", "localize", "survey"], "true")
    assert plan_nodes(params_file=str(CONFIG_DIRECTORY / name), source="dive", **flags).keys() == NODE_SETTINGS.keys()
