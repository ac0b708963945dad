"""Searching a picture that stands by itself, down to the smallest sign that can be read."""

import math

import numpy as np

from dhn_edge.arrays import Floats
from dhn_edge.classification.decision import DecisionRule
from dhn_edge.detection.detector import BoxReader, Detection
from dhn_edge.detection.finder import LEVEL, SCORE, merge
from dhn_edge.detection.networks import Search, Work
from dhn_edge.detection.tiles import CHEAP_PIXELS, first_scale, pyramid, window
from dhn_edge.imaging.boxes import whole_boxes
from dhn_edge.imaging.frames import Frame

# A sign that is too small to be found at half size still leaves a trace there.
_TRACE = 0.08
_MOST_TRACES = 24  # in a megapixel, beside those that are proposals in their own right
_FOUND_AT_HALF_SIZE = 40  # pixels at full size
_SLACK = 8


def search_still(frame: Frame, threshold: float, rule: DecisionRule) -> Work[list[Detection]]:
    boxes, scores = merge((yield from _proposals(frame, threshold)))
    seen = yield from BoxReader(frame, rule, still=True).signs_in(whole_boxes(boxes), scores.tolist())
    return [sign for sign in seen if sign.stands_alone]


def _proposals(frame: Frame, threshold: float) -> Work[Floats]:
    """Full size is three quarters of a pyramid, so it is searched only around the traces."""
    if frame.size[0] * frame.size[1] <= CHEAP_PIXELS:
        return (yield Search(list(pyramid(frame, still=True)), threshold))
    coarse = yield Search(list(pyramid(frame, still=True, level=1)), min(_TRACE, threshold))
    scale = first_scale(frame.size, still=True)
    is_small = (coarse[:, 2:4] - coarse[:, :2]).max(axis=1) * scale < _FOUND_AT_HALF_SIZE
    traces, scores = merge(coarse[is_small & (coarse[:, LEVEL] == 1)])
    most = (scores > threshold).sum() + math.ceil(_MOST_TRACES * frame.size[0] * frame.size[1] * scale**2 / 1e6)
    traces = traces[np.argsort(-scores)[:most]]
    tiles = [tile for trace in traces.tolist() for tile in window(frame, trace, _SLACK / scale, still=True)]
    fine = yield Search(tiles, threshold)
    return np.concatenate([coarse[coarse[:, SCORE] > threshold], fine])
