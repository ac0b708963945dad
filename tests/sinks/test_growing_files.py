"""Logs and recordings keep what they held, however a run ends."""

import av
import numpy as np
import pytest

from dhn_edge.sinks.growing import LogFile
from helpers import python, write_video

RECORD = """
import os, resource, signal, sys, time, numpy
from dataclasses import replace
from pathlib import Path
from dhn_edge import FrameResult
from dhn_edge.sinks.video_file import Recording

def record(path, close=True):
    recording = Recording(Path(path))
    for index in range(120):
        image = numpy.random.default_rng(index).integers(0, 255, (48, 64, 3), numpy.uint8)
        recording.write(FrameResult("", index, index / 30, (), (), "ok", (), 0, 0, 0, image))
    if close:
        recording.close()
    return recording

suffix = sys.argv[1]
record("whole" + suffix)
size = os.path.getsize("whole" + suffix)
for name, room in (("half", size * 2 // 3), ("nearly", size - 20), ("none", 0)):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    record(name + suffix)
resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
left_open = record("killed" + suffix, close=False)
os.kill(os.getpid(), signal.SIGKILL)
"""


def frames_that_play(path):
    count = 0
    with av.open(str(path)) as video:
        try:
            for _ in video.decode(video=0):
                count += 1
        except av.InvalidDataError:  # the last frame may be torn
            pass
    return count


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_a_recording_plays_after_a_kill_or_a_full_disk(tmp_path, suffix):
    done = python(RECORD, suffix, cwd=tmp_path)
    assert done.returncode == -9, done.stderr
    assert [line.split()[3] for line in done.stderr.splitlines()] == [
        f"{n}{suffix}" for n in ("half", "nearly", "none")
    ]
    assert frames_that_play(tmp_path / f"whole{suffix}") == 120
    assert frames_that_play(tmp_path / f"half{suffix}") >= 55
    assert frames_that_play(tmp_path / f"nearly{suffix}") >= 85
    assert frames_that_play(tmp_path / f"killed{suffix}") >= 85


def test_an_earlier_recording_is_kept(tmp_path):
    for count in (2, 3, 4):
        write_video(tmp_path / "drive.mp4", np.zeros((count, 48, 64, 3), np.uint8))
    kept = {path.name: frames_that_play(path) for path in tmp_path.iterdir()}
    assert kept == {"drive.old-1.mp4": 2, "drive.old-2.mp4": 3, "drive.mp4": 4}


def test_a_torn_line_does_not_spoil_the_next(tmp_path):
    (tmp_path / "log").write_text("whole\ntor")
    log = LogFile(tmp_path / "log")
    log.add("new")
    log.close()
    assert (tmp_path / "log").read_text() == "whole\ntor\nnew\n"


FILL = """
import resource, pathlib
from dhn_edge.sinks.growing import LogFile
log = LogFile(pathlib.Path("log"))
log.add("first")
resource.setrlimit(resource.RLIMIT_FSIZE, (9, resource.RLIM_INFINITY))
try:
    log.add("second")
except OSError:
    resource.setrlimit(resource.RLIMIT_FSIZE, (99, resource.RLIM_INFINITY))
    log.add("third")
"""


def test_a_full_disk_leaves_no_half_line(tmp_path):
    python(FILL, cwd=tmp_path)
    assert (tmp_path / "log").read_text() == "first\nthird\n"
