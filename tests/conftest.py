import os

import cv2
import pytest
from hypothesis import settings

import dhn_edge
from dhn_edge.backends.gpu import gpu_name
from helpers import SAMPLES, command, road, write_class_folders

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not gpu_name():
        pytest.skip("there is no NVIDIA GPU here")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def classifier():
    return dhn_edge.Classifier(backend="cpu")


@pytest.fixture
def pipeline():
    with dhn_edge.Pipeline(backend="cpu") as opened:
        yield opened


@pytest.fixture
def sign():
    return cv2.imread(str(SAMPLES / "signs" / "speed_limit_60.png"))


@pytest.fixture
def frame():
    """A 640x360 road with a stop sign."""
    return road("stop").frame(0)[0]


@pytest.fixture(scope="session")
def tiny_checkpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    write_class_folders(folder / "data", ["keep_right", "stop", "yield"], 40)
    done = command(
        "dhn-train", "fit", folder / "data", "-o", folder / "tiny.ckpt", "--epochs", "2", "--no-drawn", "--batch", "64"
    )
    assert done.returncode == 0, done.stderr
    return folder / "tiny.ckpt"
