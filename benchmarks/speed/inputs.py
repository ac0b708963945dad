"""Real pictures that the bundled models were not trained on, and what the sections have in common."""

import itertools
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from dhn_edge.imaging.images import list_images, read_image

SIZES = {"480p": (854, 480), "720p": (1280, 720), "1080p": (1920, 1080), "4K": (3840, 2160)}
_HELD_OUT_SCENES = 100
_ZOOM, _SHAKE = 1.008, 0.001  # a frame; the second in frame heights


@dataclass
class Inputs:
    gtsrb: Path
    gtsdb: Path
    yolo: Path | None

    @cached_property
    def crop_paths(self):
        return list_images(next(self.gtsrb.rglob("Final_Test/Images")))

    @cached_property
    def crops(self):
        return [read_image(path) for path in self.crop_paths[:1920]]

    def scenes(self, size, count=_HELD_OUT_SCENES):
        return [cv2.resize(read_image(path), size) for path in list_images(self.gtsdb)[-count:]]

    def frame_with_signs(self, size, count):
        """A scene that shows no labelled sign, with `count` crops pasted in rows, and their boxes."""
        labelled = (self.gtsdb / "gt.txt").read_text()
        empty = next(path for path in reversed(list_images(self.gtsdb)) if path.name not in labelled)
        frame, side = cv2.resize(read_image(empty), size), size[1] // 14
        large, boxes = (crop for crop in self.crops if len(crop) > 45), []
        for index, crop in enumerate(itertools.islice(large, count)):
            x, y = side * (1 + index % 10 * 2), side * (2 + index // 10 * 3)
            frame[y : y + side, x : x + side] = cv2.resize(crop, (side, side))
            boxes.append(np.add((x, y, x + side, y + side), np.array((1, 1, -1, -1)) * (side // 12)))
        return frame, np.array(boxes)


def drive_into(scene, size, frames=45, seed=0):
    """Video of a scene coming closer, from a camera that shakes, with a sensor's grain."""
    rng = np.random.default_rng(seed)
    grain = rng.integers(5, size=(size[1] + frames, size[0], 3), dtype=np.uint8)
    height, width = scene.shape[:2]
    for step in range(frames):
        view = (
            cv2.getRotationMatrix2D((width / 2, height / 2), 0, _ZOOM**step) * np.divide(size, (width, height))[:, None]
        )
        view[:, 2] += rng.normal(0, size[1] * _SHAKE, 2)
        yield cv2.add(cv2.warpAffine(scene, view, size, borderMode=cv2.BORDER_REPLICATE), grain[step : step + size[1]])


def as_nv12(frame):
    luma, chroma = np.split(cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420), [len(frame)])
    return np.vstack([luma, chroma.reshape(2, -1).T.reshape(chroma.shape)])


def each(items, call):
    """A function that calls `call` on the next of the items."""
    following = itertools.cycle(items).__next__
    return lambda: call(following())


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def print_table(header, rows):
    print(f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
