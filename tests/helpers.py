"""Drawn inputs, and running the installed commands."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

from dhn_edge.imaging.crops import Crop
from dhn_edge.review.items import NewItem
from dhn_edge.sinks.video_file import VideoFile
from dhn_training.synthesis.drawing.named import DRAWINGS
from dhn_training.synthesis.drawing.road import Post, Road
from dhn_training.synthesis.renderer import Renderer

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "samples"
CLIP = SAMPLES / "road.mp4"
CLIP_FRAMES = 294
SCRIPTS = Path(sys.executable).parent


def command(name, *arguments, **options):
    line = [str(SCRIPTS / name), *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, timeout=600, check=False, **options)


def python(code, *arguments, **options):
    return command("python", "-c", code, *arguments, **options)


def assert_one_line_error(done, *words):
    assert done.returncode in (1, 2), done.stderr
    assert done.stdout == ""
    [line] = done.stderr.splitlines()
    assert all(word in line for word in words), line


def records(text, kind=None):
    return [record for record in map(json.loads, text.splitlines()) if kind is None or record["type"] == kind]


def program(name):
    """The path of a program that tests need. Outside CI, its absence skips the test."""
    if found := shutil.which(name):
        return found
    if os.environ.get("CI"):
        pytest.fail(f"{name} is not installed")
    pytest.skip(f"{name} is not installed; .ci/run shows how to get it")


def ffmpeg(*arguments):
    subprocess.run([program("ffmpeg"), "-v", "error", "-y", *map(str, arguments)], check=True, timeout=120)


def drawn(drawing, count, seed=0, side=64):
    """Tight crops of a catalogue label, or of any drawing."""
    rng = np.random.default_rng(seed)
    return [Renderer().picture_of(DRAWINGS.get(drawing, drawing), "", rng, side).tight for _ in range(count)]


def road(*stack, ahead=12, size=(640, 360), seed=0):
    return Road([Post([DRAWINGS.get(each, each) for each in stack], ahead)] if stack else [], size, seed)


def write_video(path, frames, times=None):
    with closing(VideoFile(path)) as video:
        for index, image in enumerate(frames):
            video.add(image, times[index] if times else index / 30)
    return path


def write_class_folders(folder, classes, count, seed=0):
    """`classes` is a list of catalogue labels, or maps folder names to labels or drawings."""
    for name, drawing in (classes if isinstance(classes, dict) else {label: label for label in classes}).items():
        (folder / name).mkdir(parents=True)
        for index, crop in enumerate(drawn(drawing, count, seed)):
            cv2.imwrite(str(folder / name / f"{index}.png"), crop)
    return folder


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def save(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), picture)


def write_yolo(folder, scenes, pictures="images/train", labels="labels/train", names=("stop", "yield")):
    """`scenes` are 640x360 pictures, each with its class ids and boxes."""
    for index, (picture, marks) in enumerate(scenes):
        save(folder / pictures / f"{index}.png", picture)
        rows = [
            f"{class_id} {(x1 + x2) / 1280:.6f} {(y1 + y2) / 720:.6f} {(x2 - x1) / 640:.6f} {(y2 - y1) / 360:.6f}"
            for class_id, (x1, y1, x2, y2) in marks
        ]
        if rows:
            write(folder / labels / f"{index}.txt", "\n".join(rows))
    if pictures == labels:
        write(folder / "classes.txt", "\n".join(names))
    else:
        write(folder / "data.yaml", "names:" + "".join(f"\n  {index}: {name}" for index, name in enumerate(names)))
    return folder / labels / "0.txt"


def events_of(results):
    return [event for result in results for event in result.events]


def accepted_labels(events):
    return [event.prediction.label for event in events if not event.prediction.needs_review]


def until(results, condition, seconds=20):
    seen, deadline = [], time.monotonic() + seconds
    for result in results:
        seen.append(result)
        if condition(result):
            return seen
        assert time.monotonic() < deadline, "it never happened"
    raise AssertionError("the run ended")


def item_of(label, seed=0, reasons=("ambiguous",)):
    """An item for the review store that shows a drawn sign."""
    picture, [(x1, y1, x2, y2)] = road(label, ahead=7, seed=seed).frame(0)
    crop = Crop(picture[y1 - 4 : y2 + 4, x1 - 4 : x2 + 4], (4, 4, 4 + x2 - x1, 4 + y2 - y1))
    return NewItem((crop,), time.time(), 1.5, "drive.mp4", "model", ((label, 0.6), ("roundabout", 0.3)), reasons)
