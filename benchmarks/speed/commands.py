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
from inputs import SIZES, drive_into, print_table

from dhn_edge.imaging.images import list_images
from dhn_edge.sinks.video_file import VideoFile

_FRAMES, _FRAMES_PER_SCENE = 900, 45
_BAG_FRAMES, _SOURCES = 450, 16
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


def _drive(data, size, frames):
    for scene in data.scenes(SIZES["720p"], frames // _FRAMES_PER_SCENE):
        yield from drive_into(scene, SIZES[size], _FRAMES_PER_SCENE)


def _write_drive(data, path):
    """Drives into real scenes, at a dashcam's 12 Mbit/s."""
    with closing(VideoFile(path, {"preset": "veryfast", "b": "12M"})) as video:
        for index, view in enumerate(_drive(data, "1080p", _FRAMES)):
            video.add(view, index / 30)


def _write_bag(data, path, compressed):
    sys.path.append(str(Path(__file__).parents[2] / "tests"))
    import bags

    views = _drive(data, "720p", _BAG_FRAMES)
    message = bags.compressed if compressed else bags.image
    return bags.write_bag(path, "mcap", (("/front", index / 30, message(view)) for index, view in enumerate(views)))


def _cases(data, work):
    yield (
        "From starting Python to the first prediction",
        _run("python", "-c", _FIRST_PREDICTION, data.crop_paths[0], repeats=9),
    )

    _write_drive(data, clip := work / "drive.mp4")
    yield f"Decoding {_FRAMES} frames of 1080p with OpenCV", _run("python", "-c", _DECODE, clip, repeats=3)
    run = ("dhn-edge", "run", clip)
    yield "`dhn-edge run` on them", _run(*run, repeats=3)
    for option, name in (("--jsonl", "events.jsonl"), ("--review-dir", "review"), ("--save", "marked.mp4")):
        yield f"With `{option}`", _run(*run, option, work / name)
    if shutil.which("xvfb-run"):
        yield "With `--show`, on Xvfb", _run(*run, "--show", through=("xvfb-run", "-a"))
    yield f"The clip as {_SOURCES} sources at once", _run(*run, *[clip] * (_SOURCES - 1))
    for form in ("raw", "JPEG"):
        bag = _write_bag(data, work / form, form == "JPEG")
        yield f"`dhn-edge run` on a bag of {_BAG_FRAMES} {form} frames of 720p", _run("dhn-edge", "run", bag)
    photographs = len(list_images(data.gtsdb))
    yield f"`dhn-edge detect` on {photographs} JPEG files of 720p", _run("dhn-edge", "detect", data.gtsdb)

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
