"""From pictures of signs to the network's evidence. Calibration and evaluation read through this code too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Feeds, Floats
from dhn_edge.crops import resize_crops
from dhn_edge.operators import apply_operators, network_feeds
from dhn_edge.quality import Quality, assess
from dhn_edge.spec import ClassifierSpec
from dhn_edge.verdict import Judge

# Small enough that the operators' planes stay in the processor's cache.
_CHUNK = 32
# A crop whose best output leads the next by less than this, in logits, is looked at again.
_CLEAR_LEAD = 3.0
_TRIM, _PADDING = 0.07, 0.1
# Any ring is surely this one once blur has wiped its middle, so its picture is always inspected.
_EMPTY_RING = "no_vehicles"


@dataclass(frozen=True, slots=True)
class Evidence:
    logits: Floats  # (N, outputs), before calibration
    qualities: list[Quality]


def read(pictures: Sequence[Bytes], judge: Judge, run: Callable[[Feeds], Floats]) -> Evidence:
    spec, safe_lead = judge.spec, judge.safe_lead
    logits = np.empty((len(pictures), len(spec.outputs)), np.float32)
    qualities: list[Quality] = []
    unclear: list[int] = []
    for start in range(0, len(pictures), _CHUNK):
        chunk = pictures[start : start + _CHUNK]
        maps = apply_operators(resize_crops(chunk, spec.operators.crop_size), spec.operators)
        first = run(network_feeds(maps, spec.operators))
        doubted = []
        for index, row in enumerate(first.tolist(), start):  # for so few numbers, lists beat NumPy's cost for each call
            runner_up, best = sorted(row)[-2:]
            answer = row.index(best)
            doubted.append(
                best - runner_up < safe_lead or answer >= len(spec.labels) or spec.labels[answer] == _EMPTY_RING
            )
            if best - runner_up < _CLEAR_LEAD:
                unclear.append(index)
        qualities += assess(maps, [min(picture.shape[:2]) for picture in chunk], doubted)
        logits[start : start + _CHUNK] = first
    for start in range(0, len(unclear), _CHUNK):
        again = unclear[start : start + _CHUNK]
        logits[again] = (logits[again] + _second_look([pictures[index] for index in again], spec, run)) / 2
    return Evidence(logits, qualities)


def _second_look(pictures: list[Bytes], spec: ClassifierSpec, run: Callable[[Feeds], Floats]) -> Floats:
    """The surer of a closer view, which suits a wide margin, and a wider one, which suits a box that is too tight."""
    views = resize_crops([view for picture in pictures for view in _other_views(picture)], spec.operators.crop_size)
    pairs = run(network_feeds(apply_operators(views, spec.operators), spec.operators)).reshape(len(pictures), 2, -1)
    return pairs[np.arange(len(pictures)), pairs.max(axis=2).argmax(axis=1)]


def _other_views(picture: Bytes) -> tuple[Bytes, Bytes]:
    height, width = picture.shape[:2]
    y, x = int(height * _TRIM), int(width * _TRIM)
    down, across = int(height * _PADDING), int(width * _PADDING)
    wider = cv2.copyMakeBorder(picture, down, down, across, across, cv2.BORDER_REPLICATE)
    return picture[y : height - y, x : width - x], wider
