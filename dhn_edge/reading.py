"""From pictures of signs to the network's evidence. Calibration and evaluation read through this code too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from dhn_edge.arrays import Bytes, Feeds, Floats
from dhn_edge.crops import resize_crops
from dhn_edge.operators import apply_operators, network_feeds
from dhn_edge.quality import Quality, assess
from dhn_edge.spec import ClassifierSpec

# Small enough that the operators' planes stay in the processor's cache.
_CHUNK = 32
# A crop whose best output leads the next by less than this, in logits, is looked at again.
_CLEAR_LEAD = 3.0
_DOUBTFUL_LEAD = 6.0
_TRIMS = (0.05, 0.1)


@dataclass(frozen=True, slots=True)
class Evidence:
    logits: Floats  # (N, outputs), before calibration
    qualities: list[Quality]


def read(pictures: Sequence[Bytes], spec: ClassifierSpec, run: Callable[[Feeds], Floats]) -> Evidence:
    logits = np.empty((len(pictures), len(spec.outputs)), np.float32)
    qualities: list[Quality] = []
    for start in range(0, len(pictures), _CHUNK):
        chunk = pictures[start : start + _CHUNK]
        maps = apply_operators(resize_crops(chunk, spec.operators.crop_size), spec.operators)
        first = run(network_feeds(maps, spec.operators))
        best_two = np.partition(first, -2, axis=1)
        leads = best_two[:, -1] - best_two[:, -2]
        doubted = (leads < _DOUBTFUL_LEAD) | (first.argmax(axis=1) >= len(spec.labels))
        qualities += assess(maps, [min(picture.shape[:2]) for picture in chunk], doubted.tolist())
        for index in np.flatnonzero(leads < _CLEAR_LEAD).tolist():
            first[index] = _look_again(chunk[index], first[index], spec, run)
        logits[start : start + _CHUNK] = first
    return Evidence(logits, qualities)


def _look_again(picture: Bytes, first: Floats, spec: ClassifierSpec, run: Callable[[Feeds], Floats]) -> Floats:
    """Average in closer views. They give a sign with a wide margin more pixels, and show up a chance reading."""
    height, width = picture.shape[:2]
    cuts = [(int(height * trim), int(width * trim)) for trim in _TRIMS]
    views = resize_crops([picture[y : height - y, x : width - x] for y, x in cuts], spec.operators.crop_size)
    closer = run(network_feeds(apply_operators(views, spec.operators), spec.operators))
    return (first + closer.sum(axis=0)) / (1 + len(views))
