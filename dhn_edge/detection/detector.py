"""Finding and reading the signs of one frame."""

from dataclasses import dataclass, replace

import numpy as np

from dhn_edge.arrays import Bytes, Floats
from dhn_edge.backends import Network
from dhn_edge.catalogue.meaning import LIMITS
from dhn_edge.classification.classifier import Classifier
from dhn_edge.classification.decision import DecisionRule
from dhn_edge.classification.quality import Quality
from dhn_edge.detection.finder import find_boxes
from dhn_edge.detection.stacks import board_around, place_under, stack_under, taller_boxes
from dhn_edge.imaging.boxes import Box, areas, intersections
from dhn_edge.model_format.spec import BOARD, NOT_A_SIGN, FinderSpec
from dhn_edge.results import Prediction

# A box that the finder is not sure of counts only if the classifier names it.
SURE_FINDER_SCORE = 0.75
UNREAD_PLATE = "unread_plate"
_SURELY = 0.6
_LIKELY_PLATE, _PLATE_UNBOXED = 0.3, 0.6
_CONDITION_UNBOXED = 0.8
_INSIDE = 0.6
# Most weaker boxes are clutter that costs a classification, and a real sign scores more in a later frame.
_LOWEST_SCORE_IN_A_STREAM = 0.5
_SMALLEST_SIGN = 13  # pixels; nothing can be read from less


@dataclass(frozen=True, slots=True)
class Detection:
    box: Box
    score: float  # the finder's
    logits: Floats
    probabilities: Floats
    quality: Quality
    prediction: Prediction
    conditions: tuple[str, ...] = ()  # the plates under it, by label or as "unread_plate"

    @property
    def stands_alone(self) -> bool:
        """Whether this one look is enough to speak of a sign."""
        return self.score >= SURE_FINDER_SCORE or not self.prediction.needs_review


def detect_signs(frame: Bytes, finder: Network[FinderSpec], classifier: Classifier, still: bool) -> list[Detection]:
    threshold = finder.spec.threshold if still else max(finder.spec.threshold, _LOWEST_SCORE_IN_A_STREAM)
    return read_boxes(frame, *find_boxes(frame, finder.run, threshold, still), classifier, still)


def read_boxes(frame: Bytes, boxes: Floats, scores: Floats, classifier: Classifier, still: bool) -> list[Detection]:
    """The signs among a detector's boxes (N, 4), whose scores (N,) are in 0-1."""
    seen = _read(frame, boxes, scores, classifier, still)
    signs: list[Detection] = []
    plates: list[Detection] = []
    for each in _without_parts(seen) if len(seen) > 1 else seen:
        (plates if _plate_probability(each, classifier.rule) > _LIKELY_PLATE else signs).append(each)
    signs = [_whole_sign(sign, frame, classifier, still) for sign in signs]
    # A limit with a plate must never pass for one without, so the place is read even where nobody boxed it.
    boxed = [plate.box for plate in plates]
    if places := [place_under(sign.box) for sign in signs if _is_a_limit(sign) and not stack_under(sign.box, boxed)]:
        looks = _read(frame, np.array(places), np.zeros(len(places)), classifier, still)
        plates += [look for look in looks if _plate_probability(look, classifier.rule) > _PLATE_UNBOXED]
    return _with_plates(signs, plates) if plates else signs


def _read(frame: Bytes, boxes: Floats, scores: Floats, classifier: Classifier, still: bool) -> list[Detection]:
    """Without the boxes that are too small, or surely hold no sign."""
    large = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) >= _SMALLEST_SIGN
    boxes, scores = boxes[large], scores[large]
    if not len(boxes):
        return []
    rule, evidence = classifier.rule, classifier.read_boxes(frame, boxes, in_a_stream=not still)
    inside = np.rint(np.clip(boxes, 0, frame.shape[1::-1] * 2)).astype(int).tolist()
    probabilities = rule.probabilities(evidence.logits)
    predictions = rule.predictions(probabilities, evidence.qualities)
    found = zip(inside, scores.tolist(), evidence.logits, probabilities, evidence.qualities, predictions, strict=True)
    return [
        Detection((x1, y1, x2, y2), score, logits, own_probabilities, quality, prediction)
        for (x1, y1, x2, y2), score, logits, own_probabilities, quality, prediction in found
        if x1 < x2 and y1 < y2 and rule.probability_of(NOT_A_SIGN, own_probabilities) < _SURELY
    ]


def _whole_sign(sign: Detection, frame: Bytes, classifier: Classifier, still: bool) -> Detection:
    """A zone's middle is a whole plain limit, and so is that of SCHOOL, SPEED LIMIT 20. So it looks wider."""
    meaning = sign.prediction.meaning
    if sign.prediction.needs_review or not (meaning and meaning.kind == "speed_limit"):
        return sign
    boxes = np.array(taller_boxes(sign.box) if sign.prediction.label.endswith("_mph") else [board_around(sign.box)])
    for look in _read(frame, boxes, np.full(len(boxes), sign.score), classifier, still):
        whole, confidence = look.prediction.meaning, look.prediction.confidence
        is_conditional = whole and whole.kind == "conditional_speed_limit" and confidence > _CONDITION_UNBOXED
        is_zone = whole and (whole.kind, whole.value) == ("speed_limit_zone", meaning.value)
        if is_conditional or (is_zone and not look.prediction.needs_review):
            return look
    return sign


def _is_a_limit(detection: Detection) -> bool:
    meaning = detection.prediction.meaning
    return bool(meaning and meaning.kind in LIMITS and not detection.prediction.needs_review)


def _plate_probability(detection: Detection, rule: DecisionRule) -> float:
    """Of a named plate, or of a board of words."""
    meaning = detection.prediction.meaning
    named = detection.prediction.confidence if meaning and meaning.category == "plate" else 0
    return named + rule.probability_of(BOARD, detection.probabilities)


def _with_plates(signs: list[Detection], plates: list[Detection]) -> list[Detection]:
    """A plate under a sign is one of its conditions. Any other is a sign if it is read, and otherwise is passed over.

    So street names, shop signs and direction boards raise no flags.
    """
    stacks = [stack_under(sign.box, [plate.box for plate in plates]) for sign in signs]
    readings = [plate.prediction for plate in plates]
    names = [UNREAD_PLATE if reading.needs_review else reading.label for reading in readings]
    attached = {index for stack in stacks for index in stack}
    return [
        replace(sign, conditions=tuple(dict.fromkeys(names[index] for index in stack)))
        for sign, stack in zip(signs, stacks, strict=True)
    ] + [
        plates[index]
        for index, reading in enumerate(readings)
        # An advisory speed is worth a report of its own, wherever it hangs.
        if not reading.needs_review and (index not in attached or (reading.meaning and reading.meaning.value))
    ]


def _without_parts(detections: list[Detection]) -> list[Detection]:
    """Where one box lies inside another, only the better one is a sign."""
    ranked = sorted(detections, key=lambda seen: (seen.prediction.needs_review, -seen.score))
    boxes = np.array([seen.box for seen in ranked])
    area = areas(boxes)
    nested = intersections(boxes, boxes) > _INSIDE * np.minimum(area[:, None], area)
    # Some signs hold a small picture of another, as a zone does of a limit. Then the whole is the sign.
    labels = np.array([-1 if seen.prediction.needs_review else seen.prediction.class_id for seen in ranked])
    is_shown = (nested & (area[:, None] > area) & (labels[:, None] != labels) & (labels[:, None] >= 0)).any(axis=0)
    return [seen for rank, seen in enumerate(ranked) if not (is_shown[rank] or (nested[rank] & ~is_shown)[:rank].any())]
