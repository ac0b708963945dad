"""Whole frames against YOLO26n. They take turns, a clip at a time, on one thread."""

import time

import cv2
import numpy as np
from inputs import SIZES, as_nv12, drive_into, print_table
from peers import REFERENCE, yolo_calls

import dhn_edge
from dhn_edge.cli.timing import mean_seconds

_CLIPS = {"720p": 50, "1080p": 20, "4K": 12}


def timed(call, *arguments):
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def played(pipeline, frames, color="bgr"):
    """The seconds of each frame. The first is a cut."""
    seconds = [timed(pipeline.process, frame, index / 30, color) for index, frame in enumerate(frames)]
    pipeline.finish()
    return seconds


def _cases(data, pipeline):
    """Each name, and its turns. A turn gives the seconds of its frames."""
    scenes = data.scenes(SIZES["720p"])
    for size, count in _CLIPS.items():
        for color, convert in (("bgr", np.asarray), ("nv12", as_nv12)):
            clips = (drive_into(scene, SIZES[size]) for scene in scenes[:: len(scenes) // count])
            turns = (played(pipeline, list(map(convert, clip)), color) for clip in clips)
            yield f"`process`, moving {size}, {color.upper()}", turns
    tens = [scenes[start : start + 10] for start in range(0, len(scenes), 10)] * 3
    yield "`process`, unrelated 720p scenes", (played(pipeline, ten) for ten in tens)
    yield "`detect`, 720p", ([timed(pipeline.detect, scene) for scene in ten] for ten in tens)


def _row(name, turns, peers):
    ours, theirs = [], []
    for seconds in turns:
        ours.append(seconds)
        theirs.append(list(mean_seconds(peers, rounds=1).values()))
    mean, tail = np.mean(ours), np.percentile(np.array(ours)[:, 1:], 99)
    return name, f"{1000 * mean:.1f}", f"{1000 * tail:.1f}", *(f"{each / mean:.1f}" for each in np.mean(theirs, axis=0))


def report(data):
    cv2.setNumThreads(1)
    calls = yolo_calls(data, "640x384")
    seconds = mean_seconds(calls, rounds=5)
    peers = {name: calls[name] for name in (REFERENCE, min(seconds, key=seconds.get))} if calls else {}
    with dhn_edge.Pipeline(backend="cpu") as pipeline:
        print_table(
            ["Work", "Mean, ms", "99th percentile, ms", *(f"Times {name}" for name in peers)],
            (_row(name, turns, peers) for name, turns in _cases(data, pipeline)),
        )
