"""Several processes: this machine's, and a real Dask cluster's on loopback."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil
import pytest
from distributed import Client

from helpers import SCRIPTS
from surveys import features, survey

pytestmark = pytest.mark.slow
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
CLIPS = 12


@pytest.fixture
def fleet(clip):
    for index in range(1, CLIPS):
        for suffix in (".mp4", ".gpx"):
            shutil.copy(clip.with_suffix(suffix), clip.with_name(f"{index}{suffix}"))
    return clip.parent


@contextmanager
def started(name, *arguments, **options):
    with subprocess.Popen([SCRIPTS / name, *map(str, arguments)], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def test_a_cluster_that_loses_a_worker_gives_the_same_map(fleet, output, tmp_path):
    quiet = {"stderr": subprocess.DEVNULL, "cwd": tmp_path}
    with ExitStack() as running:
        file = tmp_path / "scheduler.json"
        running.enter_context(started("dask", "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file, **quiet))
        address = json.loads(wait_for(lambda: file.exists() and (text := file.read_text()).endswith("}") and text))[
            "address"
        ]
        line = ("dask", "worker", address, *LOOPBACK, "--no-nanny", "--nthreads", 2, "--name")
        doomed, _ = (running.enter_context(started(*line, name, **quiet)) for name in ("doomed", "other"))
        client = running.enter_context(Client(address, timeout=300, set_as_default=False))
        client.wait_for_workers(2)
        [victim] = [key for key, worker in client.scheduler_info()["workers"].items() if worker["name"] == "doomed"]
        line = ("dhn-edge", "survey", fleet, "-o", output, "--scheduler", address)
        process = running.enter_context(started(*line, stderr=subprocess.PIPE))
        wait_for(lambda: client.processing()[victim])
        doomed.kill()
        messages = process.communicate(timeout=300)[1]
    assert process.returncode == 0, messages
    assert features(output) == survey(tmp_path / "alone.geojson", fleet).signs
    assert features(output)[0]["sightings"] == CLIPS


def test_a_killed_survey_leaves_no_worker_and_resumes(fleet, output):
    # Reading a pipe that nobody writes to never ends, so the survey cannot finish before it is killed.
    (stuck := fleet / "stuck.mp4").write_bytes((fleet / "drive.mp4").read_bytes() + bytes(8))  # the largest goes first
    os.mkfifo(stuck.with_suffix(".gpx"))
    (fleet / "told.jpg").write_text("the smallest file, and so the last to be read")
    with started("dhn-edge", "survey", fleet, "-o", output, "--workers", 2, stderr=subprocess.PIPE) as process:
        assert "told.jpg" in process.stderr.readline()
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        sockets = [each for member in family for each in member.net_connections()]
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    wait_for(lambda: not any(map(is_alive, family)))
    for path in (stuck, fleet / "told.jpg"):
        path.unlink()
    done = survey(output, fleet)
    assert (done.status, done.signs[0]["sightings"]) == (0, CLIPS)
    assert ", 0 unchanged" not in done.messages


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_scheduler_that_is_not_there(clip, output, monkeypatch):
    monkeypatch.setattr("dhn_edge.survey.workers._CONNECTING_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        done = survey(output, clip, "--scheduler", f"tcp://127.0.0.1:{unused.getsockname()[1]}")
    [line] = done.messages.splitlines()
    assert (done.status, "cannot reach a Dask scheduler" in line) == (1, True)
