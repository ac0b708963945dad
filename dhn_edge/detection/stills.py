"""Searching a picture that stands by itself, down to the smallest sign that can be read."""

from dhn_edge.classification.decision import DecisionRule
from dhn_edge.detection.detector import BoxReader, Detection
from dhn_edge.detection.finder import merge
from dhn_edge.detection.networks import Search, Work
from dhn_edge.detection.tiles import pyramid
from dhn_edge.imaging.boxes import rounded
from dhn_edge.imaging.frames import Frame


def search_still(frame: Frame, threshold: float, rule: DecisionRule) -> Work[list[Detection]]:
    """Full size is searched whole, since a small or dim sign leaves no more of a trace at half size than clutter."""
    proposals = yield Search(list(pyramid(frame, still=True)), threshold)
    scores = {rounded(each.box): each.score for each in merge(proposals)}
    seen = yield from BoxReader(frame, rule, still=True).signs_in(scores)
    return [sign for sign in seen if sign.stands_alone]
