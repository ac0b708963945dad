"""Time and memory against the pixels of a frame, and against the count of boxes. Each case has its own process.

python benchmarks/scaling.py
"""

import multiprocessing
import re
from pathlib import Path

import cv2
import numpy as np

import dhn_edge
from dhn_edge.timing import median_seconds

CLIP = Path(__file__).parent.parent / "samples" / "road.mp4"


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(method, size):
    cv2.setNumThreads(1)
    pipeline, frame = dhn_edge.Pipeline(backend="cpu"), cv2.VideoCapture(str(CLIP)).read()[1]
    if method == "classify_boxes":
        boxes = np.tile(pipeline.detect(frame)[0].box, (size, 1))
        call, units = (lambda: pipeline.classifier.classify_boxes(frame, boxes)), size
    else:
        frame = cv2.resize(frame, (size * 16 // 9, size))
        call, units = (lambda: getattr(pipeline, method)(frame)), frame.size / 3e6
    milliseconds = 1000 * median_seconds({"": call}, rounds=3)[""]
    return f"| {method} | {size} | {milliseconds:.1f} | {milliseconds / units:.2f} | {peak_megabytes():.0f} |"


if __name__ == "__main__":
    cases = [(method, height) for method in ("process", "detect") for height in (720, 1080, 2160, 4320)]
    cases += [("classify_boxes", count) for count in (10, 100, 1000, 10_000)]
    print("| Call | Height, or boxes | ms | ms a megapixel, or a box | Peak MB |\n|---|--:|--:|--:|--:|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        print("\n".join(pool.starmap(measure, cases, chunksize=1)))
