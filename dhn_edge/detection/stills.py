"""Searching a picture that stands by itself, down to the smallest sign that can be read."""

import math

from dhn_edge.classification.decision import DecisionRule
from dhn_edge.detection.detector import BoxReader, Detection
from dhn_edge.detection.finder import Proposal, merge
from dhn_edge.detection.networks import Search, Work
from dhn_edge.detection.tiles import CHEAP_PIXELS, first_scale, pyramid, window
from dhn_edge.imaging.boxes import longer_side, rounded
from dhn_edge.imaging.frames import Frame

# A sign that is too small to be found at half size still leaves a trace there.
_TRACE = 0.08
_MOST_TRACES = 24  # in a megapixel, beside those that are proposals in their own right
_FOUND_AT_HALF_SIZE = 40  # pixels at full size
_SLACK = 8


def search_still(frame: Frame, threshold: float, rule: DecisionRule) -> Work[list[Detection]]:
    scores = {rounded(each.box): each.score for each in merge((yield from _proposals(frame, threshold)))}
    seen = yield from BoxReader(frame, rule, still=True).signs_in(scores)
    return [sign for sign in seen if sign.stands_alone]


def _proposals(frame: Frame, threshold: float) -> Work[list[Proposal]]:
    """Full size is three quarters of a pyramid, so it is searched only around the traces."""
    if frame.size[0] * frame.size[1] <= CHEAP_PIXELS:
        return (yield Search(list(pyramid(frame, still=True)), threshold))
    coarse = yield Search(list(pyramid(frame, still=True, level=1)), min(_TRACE, threshold))
    scale = first_scale(frame.size, still=True)
    found = [each for each in coarse if each.score > threshold]
    traces = merge([each for each in coarse if each.level == 1 and longer_side(each.box) * scale < _FOUND_AT_HALF_SIZE])
    most = sum(each.score > threshold for each in traces) + math.ceil(
        _MOST_TRACES * math.prod(frame.size) * scale**2 / 1e6
    )
    tiles = [tile for trace in traces[:most] for tile in window(frame, trace.box, _SLACK / scale, still=True)]
    return found + (yield Search(tiles, threshold))
