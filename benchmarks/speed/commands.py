"""Whole commands, from the start of Python to its exit, with their peak memory."""

import itertools
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from inputs import SIZES, print_table

from dhn_edge.sinks.video_file import VideoFile

_FRAMES, _FRAMES_PER_SCENE = 900, 45
_FILES = 10_000
_TRAINING_BATCH, _STEPS_PER_EPOCH = 128, 40
_DECODE = "import cv2, sys\nvideo = cv2.VideoCapture(sys.argv[1])\nwhile video.read()[0]: pass"
_FIRST_PREDICTION = (
    "import dhn_edge, sys\ndhn_edge.Classifier().classify(sys.argv[1])\nassert 'torch' not in sys.modules"
)
# A child's peak starts from its parent's, so a small process does the measuring.
_MEASURED = (
    "import resource, subprocess, sys, time\n"
    "started = time.perf_counter()\n"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)\n"
    "print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
)


def _run(program, *arguments, repeats=1, through=()):
    """Median seconds and megabytes."""
    line = [sys.executable, "-c", _MEASURED, *through, Path(sys.executable).with_name(program), *map(str, arguments)]
    return np.median([list(map(float, subprocess.check_output(line).split())) for _ in range(repeats)], axis=0)


def _write_drive(data, path):
    """Zooms into real scenes, with a sensor's grain, at a dashcam's 12 Mbit/s."""
    size = SIZES["1080p"]
    grain = np.random.default_rng(0).integers(5, size=(size[1] + _FRAMES_PER_SCENE, size[0], 3), dtype=np.uint8)
    views = itertools.product(data.scenes(size, _FRAMES // _FRAMES_PER_SCENE), range(_FRAMES_PER_SCENE))
    with closing(VideoFile(path, {"preset": "veryfast", "b": "12M"})) as video:
        for index, (scene, step) in enumerate(views):
            x, y = (round(side * 0.003 * step) for side in size)
            view = cv2.resize(scene[y : size[1] - y, x : size[0] - x], size)
            video.add(cv2.add(view, grain[step : step + size[1]]), index / 30)


def _cases(data, work):
    yield (
        "From starting Python to the first prediction",
        _run("python", "-c", _FIRST_PREDICTION, data.crop_paths[0], repeats=9),
    )

    _write_drive(data, clip := work / "drive.mp4")
    yield f"Decoding {_FRAMES} frames of 1080p with OpenCV", _run("python", "-c", _DECODE, clip, repeats=3)
    run = ("dhn-edge", "run", clip, "--threads")
    yield "`dhn-edge run` on them, two threads", _run(*run, 2, repeats=3)
    yield "The same on one thread", _run(*run, 1)
    for option, name in (("--jsonl", "events.jsonl"), ("--review-dir", "review"), ("--save", "marked.mp4")):
        yield f"Two threads, with `{option}`", _run(*run, 2, option, work / name)
    if shutil.which("xvfb-run"):
        yield "Two threads, with `--show` on Xvfb", _run(*run, 2, "--show", through=("xvfb-run", "-a"))

    for index, path in zip(range(_FILES), itertools.cycle(data.crop_paths)):
        (folder := work / "crops" / str(index % 40)).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / f"{index}.png"), cv2.imread(str(path)))
    yield f"`dhn-edge classify` on {_FILES:,} PNG files", _run("dhn-edge", "classify", work / "crops")


def report(data):
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        rows = ((name, f"{seconds:.2f}", f"{megabytes:.0f}") for name, (seconds, megabytes) in _cases(data, work))
        print_table(["Command", "Seconds", "Peak MB"], rows)
        # The difference between two lengths leaves out reading, drawing and calibrating.
        fit = ("dhn-train", "fit", data.gtsrb, "--shots", 100, "-o", work / "model.ckpt", "--epochs")
        (short, _), (long, _) = _run(*fit, 1), _run(*fit, 7)
        rate = 6 * _STEPS_PER_EPOCH * _TRAINING_BATCH / (long - short)
        print(f"`dhn-train fit` learns from {rate:.0f} pictures a second.")
