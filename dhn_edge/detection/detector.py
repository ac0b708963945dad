"""Reading the boxes of one frame: which are signs, which are parts of one, and which are the plates under one."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dhn_edge.arrays import Floats
from dhn_edge.catalogue.meaning import LIMITS
from dhn_edge.classification.classifier import cut_out
from dhn_edge.classification.decision import DecisionRule
from dhn_edge.classification.quality import Quality
from dhn_edge.detection.networks import Read, Work
from dhn_edge.detection.stacks import board_around, place_under, stack_under, taller_boxes
from dhn_edge.imaging.boxes import Box, areas, intersections, longer_side
from dhn_edge.imaging.frames import Frame
from dhn_edge.model_format.spec import BOARD, NOT_A_SIGN
from dhn_edge.results import Prediction

# A box that the finder is not sure of counts only if the classifier names it.
SURE_FINDER_SCORE = 0.75
UNREAD_PLATE = "unread_plate"
_SURELY = 0.6
_LIKELY_PLATE, _PLATE_UNBOXED = 0.3, 0.6
_CONDITION_UNBOXED = 0.95
_INSIDE = 0.6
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
    # In a stream: the finder's box for it and then those that adjoin it, and whether the reading is an earlier frame's.
    anchors: tuple[Box, ...] = ()
    carried: bool = False

    @property
    def stands_alone(self) -> bool:
        """Whether this one look is enough to speak of a sign."""
        return self.score >= SURE_FINDER_SCORE or not self.prediction.needs_review


class BoxReader:
    """Reads each box of one frame at most once."""

    def __init__(self, frame: Frame, rule: DecisionRule, still: bool):
        self._frame, self._rule, self._still = frame, rule, still
        self._looks: dict[Box, Detection | None] = {}

    def signs_in(self, scores: Mapping[Box, float], foreseen: Sequence[Box] = ()) -> Work[list[Detection]]:
        """The signs among a detector's boxes, whose scores are in 0-1. `foreseen` boxes are read in the same batch."""
        rule = self._rule
        faint = {box for box, score in scores.items() if score < SURE_FINDER_SCORE}  # most are clutter
        yield from self._read([*scores, *foreseen], faint)
        seen = [look for box, score in scores.items() if (look := self._look_at(box, score))]
        signs: list[Detection] = []
        plates: list[Detection] = []
        for each in _without_parts(seen) if len(seen) > 1 else seen:
            (plates if _plate_probability(each, rule) > _LIKELY_PLATE else signs).append(each)
        boxed = [plate.box for plate in plates]
        yield from self._read([box for sign in signs for box in surroundings(sign.box, sign.prediction, boxed)])
        signs = list(map(self._whole_sign, signs))
        places = [place for sign in signs for place in _unboxed_place(sign.box, sign.prediction, boxed)]
        yield from self._read(places)  # under a sign that has turned out to be larger
        looks = filter(None, (self._looks[place] for place in places))
        plates += [look for look in looks if _plate_probability(look, rule) > _PLATE_UNBOXED]
        return _with_plates(signs, plates) if plates else signs

    def _read(self, boxes: Sequence[Box], faint: Container[Box] = ()) -> Work[None]:
        """Nothing is seen in a box that is too small, or surely holds no sign."""
        new = dict.fromkeys(box for box in boxes if box not in self._looks)
        self._looks |= new
        if not (large := [box for box in new if longer_side(box) >= _SMALLEST_SIGN]):
            return
        briefly = [box in faint or not self._still for box in large]
        evidence = yield Read([cut_out(self._frame, box) for box in large], briefly)
        rule, (width, height) = self._rule, self._frame.size
        for box, logits, probabilities, quality in zip(
            large, evidence.logits, rule.probabilities(evidence.logits), evidence.qualities, strict=True
        ):
            x1, y1, x2, y2 = inside = max(box[0], 0), max(box[1], 0), min(box[2], width), min(box[3], height)
            if x1 < x2 and y1 < y2 and rule.probability_of(NOT_A_SIGN, probabilities) < _SURELY:
                [prediction] = rule.predictions(probabilities[None], [quality])
                self._looks[box] = Detection(inside, 0.0, logits, probabilities, quality, prediction)

    def _look_at(self, box: Box, score: float) -> Detection | None:
        look = self._looks[box]
        return look and Detection(look.box, score, look.logits, look.probabilities, look.quality, look.prediction)

    def _whole_sign(self, sign: Detection) -> Detection:
        meaning = sign.prediction.meaning
        for look in filter(None, (self._look_at(box, sign.score) for box in _wider_boxes(sign.box, sign.prediction))):
            whole, confidence = look.prediction.meaning, look.prediction.confidence
            is_conditional = whole and whole.kind == "conditional_speed_limit" and confidence > _CONDITION_UNBOXED
            is_zone = whole and meaning and (whole.kind, whole.value) == ("speed_limit_zone", meaning.value)
            if is_conditional or (is_zone and not look.prediction.needs_review):
                return look
        return sign


def surroundings(box: Box, reading: Prediction, plates: Sequence[Box] = ()) -> list[Box]:
    """What else must be read before a sign is taken for a plain limit."""
    return _wider_boxes(box, reading) + _unboxed_place(box, reading, plates)


def _wider_boxes(box: Box, reading: Prediction) -> list[Box]:
    """A zone's middle is a whole plain limit, and so is that of SCHOOL, SPEED LIMIT 20."""
    if reading.needs_review or not (reading.meaning and reading.meaning.kind == "speed_limit"):
        return []
    return taller_boxes(box) if reading.label.endswith("_mph") else [board_around(box)]


def _unboxed_place(box: Box, reading: Prediction, plates: Sequence[Box]) -> list[Box]:
    """A limit with a plate must never pass for one without, so the place is read even where nobody boxed it."""
    is_a_limit = reading.meaning and reading.meaning.kind in LIMITS and not reading.needs_review
    return [place_under(box)] if is_a_limit and not stack_under(box, plates) else []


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
    # Of two boxes that the finder is about as sure of, the first is the truer.
    ranked = sorted(detections, key=lambda seen: (seen.prediction.needs_review, -round(seen.score, 1)))
    boxes = np.array([seen.box for seen in ranked])
    area = areas(boxes)
    nested = intersections(boxes, boxes) > _INSIDE * np.minimum(area[:, None], area)
    # Some signs hold a small picture of another, as a zone does of a limit. Then the whole is the sign.
    labels = np.array([-1 if seen.prediction.needs_review else seen.prediction.class_id for seen in ranked])
    is_shown = (nested & (area[:, None] > area) & (labels[:, None] != labels) & (labels[:, None] >= 0)).any(axis=0)
    return [seen for rank, seen in enumerate(ranked) if not (is_shown[rank] or (nested[rank] & ~is_shown)[:rank].any())]
