"""Frames of each size, empty and crowded. Each case has a process of its own, for its peak memory."""

import multiprocessing
from functools import partial

import cv2
import numpy as np
from frames import played
from inputs import SIZES, drive_into, peak_megabytes, print_table

import dhn_edge
from dhn_edge.cli.timing import mean_seconds


def _measure(name, count, frame):
    cv2.setNumThreads(1)
    one = dhn_edge.Pipeline(backend="cpu")
    found = len(one.detect(frame))
    one.process(frame, 0)
    peak, two = peak_megabytes(), dhn_edge.Pipeline(backend="cpu", threads=2)
    clip = list(drive_into(frame, SIZES[name], frames=20))
    seconds = []
    for pipeline in (one, two):
        seconds.append(np.median([np.mean(played(pipeline, clip)) for _ in range(5)]))
        seconds += mean_seconds({"detect": partial(pipeline.detect, frame)}, rounds=6).values()
    return name, f"{count} ({found})", *(f"{1000 * time:.1f}" for time in seconds), f"{peak:.0f}"


def report(data):
    cases = [(name, count, data.frame_with_signs(size, count)[0]) for name, size in SIZES.items() for count in (0, 30)]
    header = [
        "Frame",
        "Signs (found)",
        "`process`, ms",
        "`detect`, ms",
        "`process`, two threads",
        "`detect`, two threads",
    ]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        print_table([*header, "Peak MB"], pool.starmap(_measure, cases, chunksize=1))
