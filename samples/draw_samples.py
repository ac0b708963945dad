"""Draws road.mp4, the pictures in signs/ and the review page's pictures of classes. Needs the `train` extra."""

import json
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from dhn_edge.sinks.video_file import VideoFile
from dhn_training.synthesis.drawing import glyphs, pictograms, plates
from dhn_training.synthesis.drawing.canvas import Canvas
from dhn_training.synthesis.drawing.named import DRAWINGS
from dhn_training.synthesis.drawing.road import Post, Road

HERE = Path(__file__).parent


def no_bicycles(canvas: Canvas) -> None:
    """Too roughly drawn for the bundled model to name."""
    pictograms.bicycle(plates.ring(canvas).at(scale=0.9), canvas.black)


def no_anchoring(canvas: Canvas) -> None:
    """A sign that the bundled model has no class for."""
    flukes = glyphs.arc(0, 0.1, 0.7, 0.7, 10, 170)
    pictograms.strokes(0.17, [(0, -0.85), (0, 0.8)], [(-0.4, -0.45), (0.4, -0.45)], flukes)(
        plates.ring(canvas), canvas.black
    )


def draw_class_sheet() -> None:
    squares = []
    labels = [label for label in DRAWINGS if label != "parking"]  # its drawing may hold a font's icon
    for drawing in map(DRAWINGS.get, labels):
        canvas = Canvas(np.random.default_rng(1), size=256).in_standard_paints()
        drawing(canvas)
        squares.append(
            cv2.resize(canvas.pixels[..., :3] + ~canvas.pixels[..., 3:], (64, 64), interpolation=cv2.INTER_AREA)
        )
    names = PngInfo()
    names.add_text("labels", json.dumps(labels))
    sheet = Image.fromarray(np.vstack(squares)[..., ::-1]).quantize(64)
    sheet.save(HERE.parent / "dhn_edge" / "review" / "static" / "classes.png", pnginfo=names)


def main() -> None:
    draw_class_sheet()
    posts = [
        Post([DRAWINGS["speed_limit_50"]], ahead=32),
        Post([DRAWINGS["no_parking"], DRAWINGS["time_restrictions"]], ahead=52),
        Post([DRAWINGS["speed_limit_35_mph"]], ahead=70),
        Post([DRAWINGS["minimum_speed_60"]], ahead=88),
        Post([no_anchoring], ahead=104),
        Post([DRAWINGS["stop"]], ahead=122),
    ]
    (HERE / "road.mp4").unlink(missing_ok=True)
    with closing(VideoFile(HERE / "road.mp4", {"preset": "slow", "crf": "27"})) as video:
        for index, frame in enumerate(Road(posts, seed=2).frames(seconds=9.8)):
            video.add(frame, index / 30)

    named = {name: DRAWINGS[name] for name in ("keep_right", "speed_limit_60", "speed_limit_90", "stop", "yield")}
    for seed, (name, drawing) in enumerate(
        {**named, "unknown_no_bicycles": no_bicycles, "unknown_no_anchoring": no_anchoring}.items()
    ):
        frame, [box] = Road([Post([drawing], ahead=14)], seed=seed).frame(0)
        x1, y1, x2, y2 = np.add(box, (-5, -5, 5, 5))
        cv2.imwrite(str(HERE / "signs" / f"{name}.png"), frame[y1:y2, x1:x2])


if __name__ == "__main__":
    main()
