"""`dhn-edge ros` among real rclpy nodes, on loopback. The checks themselves are in vehicle.py."""

import importlib.util
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from helpers import SAMPLES, assert_one_line_error, command, python, road


@pytest.fixture
def play(tmp_path):
    """Runs a scenario in a Python that has rclpy, which is given this one's packages."""
    interpreter = os.environ.get("DHN_ROS_PYTHON") or (importlib.util.find_spec("rclpy") and sys.executable)
    if not interpreter:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("DHN_ROS_PYTHON is not set; .ci/run shows how")
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DOMAIN_ID": str(1 + os.getpid() % 100),  # apart from other test processes, and from a real robot's 0
        "FASTDDS_DEFAULT_PROFILES_FILE": str(SAMPLES / "large_images.xml"),
        "ROS_LOG_DIR": str(tmp_path),
    }

    def run(scenario):
        line = [interpreter, Path(__file__).with_name("vehicle.py"), scenario, tmp_path]
        done = subprocess.run(line, env=environment, capture_output=True, text=True, timeout=300, check=False)
        assert done.returncode == 0, done.stderr

    return run


def launched_arguments(**settings):
    """The sample's command line, as `launch_ros` puts it together. That has no wheel, so its classes are mocks."""
    modules = {name: mock.Mock() for name in ("launch", "launch.actions", "launch_ros", "launch_ros.actions")}
    with mock.patch.dict(sys.modules, modules):
        runpy.run_path(SAMPLES / "dhn_edge.launch.py")["generate_launch_description"]()
    actions = modules["launch.actions"]
    assert [call.args[0] for call in actions.DeclareLaunchArgument.call_args_list] == list(settings)
    actions.OpaqueFunction.call_args.kwargs["function"](SimpleNamespace(launch_configurations=settings))
    node = modules["launch_ros.actions"].Node.call_args.kwargs
    return [
        *node["arguments"],
        "--ros-args",
        *(word for pair in node["remappings"] for word in ("-r", ":=".join(pair))),
    ]


@pytest.mark.slow
def test_the_launched_node_tells_the_limit_and_its_health(play, tmp_path):
    np.save(tmp_path / "frames.npy", list(road("speed_limit_50", ahead=24).frames(2.5)))
    arguments = launched_arguments(topic="/front", country="DE")
    (tmp_path / "arguments.json").write_text(json.dumps([arguments[0], "--backend", "cpu", *arguments[1:]]))
    play("a_drive")


@pytest.mark.slow
def test_detections_lie_in_the_newest_image_under_its_header(play, tmp_path):
    picture, [(x1, y1, x2, y2)] = road("stop").frame(0)
    np.save(tmp_path / "picture.npy", np.ascontiguousarray(np.rot90(picture)))
    np.save(tmp_path / "box.npy", [y1, 640 - x2, y2, 640 - x1])
    play("a_camera_on_its_side")


@pytest.mark.slow
def test_a_bad_topic_or_argument_is_named(play):
    play("mistakes")


def test_without_ros_the_error_says_how_to_get_it():
    done = python("import sys; sys.modules['rclpy'] = None; from dhn_edge.cli.app import main; main()", "ros")
    assert_one_line_error(done, "rclpy", "setup.bash")


def test_a_misspelt_option_is_not_passed_on_to_ros():
    assert_one_line_error(command("dhn-edge", "ros", "--topc", "/front"), "--topc is not an option")
