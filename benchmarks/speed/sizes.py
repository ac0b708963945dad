"""Frames of each size, empty and crowded. Each case has a process of its own, for its peak memory."""

import multiprocessing

import cv2
from inputs import SIZES, as_stream, peak_megabytes, print_table

import dhn_edge
from dhn_edge.cli.timing import mean_seconds


def _measure(name, count, frame):
    cv2.setNumThreads(1)
    one = dhn_edge.Pipeline(backend="cpu")
    found = len(one.detect(frame))
    one.process(frame, 0)
    peak, two = peak_megabytes(), dhn_edge.Pipeline(backend="cpu", threads=2)
    calls = [as_stream(one, [frame]), lambda: one.detect(frame), as_stream(two, [frame]), lambda: two.detect(frame)]
    seconds = mean_seconds(dict(enumerate(calls)), rounds=6)
    return name, f"{count} ({found})", *(f"{1000 * time:.1f}" for time in seconds.values()), f"{peak:.0f}"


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
