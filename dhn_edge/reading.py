"""From pictures of signs to the network's evidence. Calibration and evaluation read through this code too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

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
_TRIMS = (0.05, 0.1)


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
        ranked = first.copy()
        ranked.sort()
        runners_up = ranked[:, -2]
        # The best output's lead over the next; and the best label's, which is not positive where a reject is best.
        leads = (ranked[:, -1] - runners_up).tolist()
        label_leads = (np.maximum.reduce(first[:, : len(spec.labels)], axis=1) - runners_up).tolist()
        doubted = [lead < safe_lead for lead in label_leads]
        qualities += assess(maps, [min(picture.shape[:2]) for picture in chunk], doubted)
        unclear += [start + index for index, lead in enumerate(leads) if lead < _CLEAR_LEAD]
        logits[start : start + _CHUNK] = first
    for start in range(0, len(unclear), _CHUNK // len(_TRIMS)):
        again = unclear[start : start + _CHUNK // len(_TRIMS)]
        closer = _look_closer([pictures[index] for index in again], spec, run)
        logits[again] = (logits[again] + closer.sum(axis=1)) / (1 + len(_TRIMS))
    return Evidence(logits, qualities)


def _look_closer(pictures: list[Bytes], spec: ClassifierSpec, run: Callable[[Feeds], Floats]) -> Floats:
    """Logits (N, views, outputs). Closer views give a sign with a margin more pixels, and show up a chance reading."""
    views = resize_crops([_trimmed(picture, trim) for picture in pictures for trim in _TRIMS], spec.operators.crop_size)
    return run(network_feeds(apply_operators(views, spec.operators), spec.operators)).reshape(
        len(pictures), len(_TRIMS), -1
    )


def _trimmed(picture: Bytes, trim: float) -> Bytes:
    height, width = picture.shape[:2]
    y, x = int(height * trim), int(width * trim)
    return picture[y : height - y, x : width - x]
