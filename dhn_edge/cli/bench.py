"""`dhn-edge bench`."""

import itertools
import json
from collections.abc import Callable
from functools import partial
from typing import Annotated

import cv2
import numpy as np
import typer

from dhn_edge.arrays import Bytes
from dhn_edge.cli.options import BackendOption, FinderOption, ModelOption, ThreadsOption
from dhn_edge.cli.timing import mean_seconds, paper_cnn_call
from dhn_edge.pipeline import Pipeline

_BATCH = 64
_CNN, _CNN_BATCH = "the paper's CNN, network only", "the paper's CNN, a batch of 64"
_CROP, _CROP_BATCH = "classify, one crop", "classify_batch, 64 crops"


def bench(
    model: ModelOption = None,
    finder: FinderOption = None,
    backend: BackendOption = "auto",
    threads: ThreadsOption = 1,
    rounds: Annotated[int, typer.Option(min=1, help="More rounds give steadier figures.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Time crops and frames on this machine, beside the paper's plain CNN on one CPU thread."""
    with Pipeline(model, finder, backend, threads) as pipeline:
        crops = [_speed_limit(24 + index, 10 * (3 + index % 6)) for index in range(_BATCH)]
        next_crop, clock = itertools.cycle(crops).__next__, itertools.count()
        calls: dict[str, Callable[[], object]] = {
            _CNN: paper_cnn_call(),
            _CNN_BATCH: paper_cnn_call(_BATCH),
            _CROP: lambda: pipeline.classifier.classify(next_crop()),
            _CROP_BATCH: partial(pipeline.classifier.classify_batch, crops),
        }
        for height in (720, 1080):
            frame = _road(height * 16 // 9, height)
            calls[f"process, {height}p with 2 signs"] = partial(
                lambda frame: pipeline.process(frame, next(clock) / 30), frame
            )
        seconds = mean_seconds(calls, rounds)
        setting = f"{pipeline.backend} in {pipeline.classifier.network.precision}, {threads} thread(s)"

    speed_ups = {_CROP: seconds[_CNN] / seconds[_CROP], _CROP_BATCH: seconds[_CNN_BATCH] / seconds[_CROP_BATCH]}
    if as_json:
        milliseconds = {name: round(1000 * time, 4) for name, time in seconds.items()}
        print(json.dumps({"backend": pipeline.backend, "threads": threads, "ms": milliseconds, "speed_up": speed_ups}))
        return
    print(f"Times on {setting}")
    for name, time in seconds.items():
        ratio = f"{speed_ups[name]:.1f}x the CNN's speed" if name in speed_ups else f"{1 / time:.0f} a second"
        print(f"  {name:<32}{1000 * time:8.3f} ms   {ratio}")


def _speed_limit(side: int, limit: int) -> Bytes:
    sign = np.full((200, 200, 3), (170, 150, 130), np.uint8)
    cv2.circle(sign, (100, 100), 98, (40, 30, 200), -1)
    cv2.circle(sign, (100, 100), 72, (240, 240, 240), -1)
    (width, height), _ = cv2.getTextSize(str(limit), cv2.FONT_HERSHEY_SIMPLEX, 2.8, 8)
    cv2.putText(sign, str(limit), (100 - width // 2, 96 + height // 2), cv2.FONT_HERSHEY_SIMPLEX, 2.8, (20, 20, 20), 8)
    return cv2.resize(sign, (side, side), interpolation=cv2.INTER_AREA)


def _road(width: int, height: int) -> Bytes:
    texture = np.random.default_rng(0).normal((170, 150, 130), 6, (height // 4, width // 4, 3))
    frame = cv2.resize(texture.astype(np.uint8), (width, height))
    for x, side, limit in ((width // 5, 36, 50), (width * 3 // 4, 60, 80)):
        frame[height // 3 : height // 3 + side, x : x + side] = _speed_limit(side, limit)
    return frame
