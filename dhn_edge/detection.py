"""Finding and reading the signs of one frame."""

from dataclasses import dataclass

import numpy as np

from dhn_edge.arrays import Bytes, Floats
from dhn_edge.backends import Network
from dhn_edge.boxes import areas, intersections
from dhn_edge.classifier import Classifier
from dhn_edge.finder import find_boxes
from dhn_edge.quality import Quality
from dhn_edge.results import Box, Prediction
from dhn_edge.spec import NOT_A_SIGN, FinderSpec

# A box that the finder is not sure of counts only if the classifier names it.
SURE_FINDER_SCORE = 0.75
_SURELY_NOT_A_SIGN = 0.6
_INSIDE = 0.6
# Most weaker boxes are clutter that costs a classification, and a real sign scores more in a later frame.
_LOWEST_SCORE_IN_A_STREAM = 0.5
_SMALLEST_SIGN = 13  # pixels; nothing can be read from less


@dataclass(frozen=True, slots=True)
class Sighting:
    box: Box
    score: float  # the finder's
    logits: Floats
    chances: Floats
    quality: Quality
    prediction: Prediction

    @property
    def stands_alone(self) -> bool:
        """Whether this one look is enough to speak of a sign."""
        return self.score >= SURE_FINDER_SCORE or not self.prediction.needs_review


def sight_signs(frame: Bytes, finder: Network[FinderSpec], classifier: Classifier, still: bool) -> list[Sighting]:
    threshold = finder.spec.threshold if still else max(finder.spec.threshold, _LOWEST_SCORE_IN_A_STREAM)
    boxes, scores = find_boxes(frame, finder.run, threshold, still)
    large = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) >= _SMALLEST_SIGN
    boxes, scores = boxes[large], scores[large]
    if not len(boxes):
        return []
    judge, evidence = classifier.judge, classifier.read_boxes(frame, boxes, in_a_stream=not still)
    inside = np.rint(np.clip(boxes, 0, frame.shape[1::-1] * 2)).astype(int).tolist()
    chances = judge.chances(evidence.logits)
    predictions = judge.predictions(chances, evidence.qualities)
    found = zip(inside, scores.tolist(), evidence.logits, chances, evidence.qualities, predictions, strict=True)
    sightings = [
        Sighting((x1, y1, x2, y2), score, logits, own_chances, quality, prediction)
        for (x1, y1, x2, y2), score, logits, own_chances, quality, prediction in found
        if x1 < x2 and y1 < y2 and judge.chance_of(NOT_A_SIGN, own_chances) < _SURELY_NOT_A_SIGN
    ]
    return _without_parts(sightings) if len(sightings) > 1 else sightings


def _without_parts(sightings: list[Sighting]) -> list[Sighting]:
    """Where one box lies inside another, only the better one is a sign."""
    ranked = sorted(sightings, key=lambda seen: (seen.prediction.needs_review, -seen.score))
    boxes = np.array([seen.box for seen in ranked])
    area = areas(boxes)
    nested = intersections(boxes, boxes) > _INSIDE * np.minimum(area[:, None], area)
    return [seen for rank, seen in enumerate(ranked) if not nested[:rank, rank].any()]
