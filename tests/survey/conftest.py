import shutil

import pytest

from helpers import SAMPLES
from surveys import record, short_drive, survey


@pytest.fixture(scope="session")
def _clip(tmp_path_factory):
    return record(tmp_path_factory.mktemp("clip") / "drive.mp4", short_drive())


@pytest.fixture
def clip(_clip, tmp_path):
    """A copy of `short_drive()`, with its GPX file."""
    return shutil.copytree(_clip.parent, tmp_path / "clips") / _clip.name


@pytest.fixture
def output(tmp_path):
    return tmp_path / "signs.geojson"


@pytest.fixture(scope="session")
def sample_survey(tmp_path_factory):
    return survey(tmp_path_factory.mktemp("sample") / "signs.geojson", SAMPLES / "drive", "--fov", 60)
