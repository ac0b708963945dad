"""Streams that another program pipes in."""

import os
import pty
import signal
import subprocess
import threading
import time
from contextlib import closing, contextmanager

import pytest

from dhn_edge import DhnError
from dhn_edge.sources import open_source
from dhn_edge.sources.pipes import Pace
from helpers import assert_one_line_error, command, program, records, road, until, write_video

FORMATS = {
    "mpegts": "-c:v libx264 -f mpegts",
    "matroska": "-c:v libx264 -f matroska",
    "avi": "-c:v libx264 -f avi",
    "h264": "-c:v libx264 -f h264",
    "y4m": "-f yuv4mpegpipe",
    "mjpeg": "-f mjpeg",
}


@contextmanager
def piped(folder, arguments):
    """ffmpeg, and the captures of the pipe that it writes to. Arguments before a "|" are those of its input."""
    source = "testsrc=r=25:s=160x96"
    os.mkfifo(folder / "pipe")
    before, _, after = arguments.rpartition("|")
    line = ["-v", "quiet", "-y", *before.split(), "-f", "lavfi", "-i", source, "-pix_fmt", "yuv420p", *after.split()]
    ready = threading.Event()
    with (
        subprocess.Popen([program("ffmpeg"), *line, folder / "pipe"], stdin=subprocess.DEVNULL) as writer,
        closing(open_source(folder / "pipe", ready, among_others=False)) as feed,
    ):
        try:
            yield writer, captures_of(feed, ready)
        finally:
            writer.kill()


def captures_of(feed, ready):
    while not feed.ended:
        ready.clear()
        if capture := feed.poll():
            yield capture
        else:
            ready.wait(0.05)


@pytest.mark.parametrize("name", FORMATS)
def test_a_piped_recording_loses_no_frame_to_a_slow_consumer(tmp_path, name):
    with piped(tmp_path, f"-t 2 {FORMATS[name]}") as (_, captures):
        first = next(captures)
        time.sleep(0.3)
        times = [capture.time for capture in (first, *captures)]
    assert times == pytest.approx([index / 25 for index in range(50)])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mpegts", "h264", "mjpeg"])
def test_a_piped_camera_stays_fresh_is_lost_and_comes_back(tmp_path, name):
    with piped(tmp_path, f"-re | -tune zerolatency -flush_packets 1 {FORMATS[name]}") as (writer, captures):
        until(captures, lambda capture: time.sleep(0.2) or capture.dropped)
        ages = []
        for _ in range(5):
            time.sleep(0.2)
            ages.append(time.monotonic() - next(captures).arrived)
        assert sorted(ages)[2] < 0.3

        writer.send_signal(signal.SIGSTOP)
        assert "pipe" in until(captures, lambda capture: capture.frame is None)[-1].cause
        writer.send_signal(signal.SIGCONT)
        until(captures, lambda capture: capture.frame is not None)


@pytest.mark.parametrize(
    ("arrival", "kind"),
    [
        pytest.param(lambda seconds: seconds, "live", id="a camera"),
        pytest.param(lambda seconds: max(seconds, 6), "live", id="a camera that was waiting for this program"),
        pytest.param(lambda seconds: seconds // 0.2 * 0.2, "live", id="a camera in bursts"),
        pytest.param(lambda seconds: seconds / 100, "recorded", id="a copy"),
        pytest.param(lambda seconds: seconds / 2, "recorded", id="a fast encoder"),
        pytest.param(lambda seconds: seconds * 2, None, id="a slow encoder"),
    ],
)
def test_the_pace_tells_a_camera_from_a_recording(arrival, kind):
    pace = Pace((0.8, 1.15))
    for index in range(60 * 30):
        pace.observe(arrival(index / 30), index / 30)
    assert pace.kind == kind


def test_a_pipe_that_holds_no_video_gets_one_line(tmp_path):
    with piped(tmp_path, "-t 0.2 -f rawvideo") as (_, captures), pytest.raises(DhnError, match="pipe MPEG-TS"):
        next(captures)


@pytest.mark.slow
def test_standard_input_may_be_a_pipe_or_a_file_but_no_terminal(tmp_path):
    clip = write_video(tmp_path / "drive.mkv", road("stop", ahead=24).frames(1.5))
    with subprocess.Popen(["cat", clip], stdout=subprocess.PIPE) as cat:
        done = command("dhn-edge", "run", "-", "--jsonl", "-", stdin=cat.stdout)
    assert done.returncode == 0, done.stderr
    assert [sign["label"] for sign in records(done.stdout, "sign")] == ["stop"]
    assert [(each["frames"], each["dropped"]) for each in records(done.stdout, "summary")] == [(45, 0)]

    with write_video(tmp_path / "drive.mp4", road("yield", ahead=24).frames(1.5)).open("rb") as file:
        assert "yield" in command("dhn-edge", "run", "-", stdin=file).stdout

    keyboard, screen = pty.openpty()
    with os.fdopen(keyboard), os.fdopen(screen) as terminal:
        assert_one_line_error(command("dhn-edge", "run", "-", stdin=terminal), "reads a pipe")
