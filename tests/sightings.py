"""Sightings with chosen readings, to drive the tracker and the limit in force with no network between."""

import itertools
from functools import cache

import cv2
import numpy as np

from dhn_edge.classification.decision import DecisionRule
from dhn_edge.classification.quality import Quality
from dhn_edge.detection.detector import Detection
from dhn_edge.detection.networks import Networks
from dhn_edge.driving.limit import LimitInForce
from dhn_edge.imaging.frames import Frame
from dhn_edge.model_format.spec import NOT_A_SIGN, OTHER_SIGN, ClassifierSpec
from dhn_edge.sources.capture import Capture
from dhn_edge.stream import Stream
from dhn_edge.tracking.tracker import Tracker

LABELS = (
    *(f"speed_limit_{value}" for value in (30, 50, 80)),
    *("speed_limit_45_mph", "speed_limit_zone_30", "end_of_speed_limit_80", "end_of_all_restrictions"),
    *("weight_limit_20_t", "height_limit_4_m", "truck_speed_limit_60", "minimum_speed_30", "advisory_speed_30"),
    *("speed_limit_ahead", "conditional_speed_limit", "built_up_area", "stop", "yield", "my own sign"),
)
RULE = DecisionRule(ClassifierSpec(LABELS, (OTHER_SIGN, NOT_A_SIGN)))
SIZE = (640, 360)


def sighting(reading, side=40, at=(400, 150), conditions=(), faults=(), score=0.9):
    """`reading` is an output that is sure, or several that share the probability."""
    outputs = [reading] if isinstance(reading, str) else reading
    logits = np.array([12.0 * (name in outputs) for name in RULE.spec.outputs], np.float32)
    probabilities, quality = RULE.probabilities(logits), Quality(faults, faults)
    left, top, side = round(at[0] - side / 2), round(at[1] - side / 2), round(side)
    [prediction] = RULE.predictions(probabilities[None], [quality])
    return Detection(
        (left, top, left + side, top + side), score, logits, probabilities, quality, prediction, conditions
    )


@cache
def _texture():
    cells = np.random.default_rng(0).integers(0, 255, (36, 64, 3), np.uint8)
    return cv2.resize(cells, SIZE, interpolation=cv2.INTER_CUBIC)


@cache
def scene(step, flicker=0):
    """The view after so many thirtieths of a second of driving: it grows by 2% in each, and starts anew at 45."""
    zoom = cv2.getRotationMatrix2D((SIZE[0] / 2, SIZE[1] / 2), 0, 1.02**step)
    return cv2.warpAffine(_texture(), zoom, SIZE) ^ flicker


class Drive:
    """One stream, and all its results so far."""

    def __init__(self, fps=30, observer=None):
        self.stream = Stream("front", Tracker("front", RULE, itertools.count(1), observer), LimitInForce(RULE))
        self.fps, self.time, self.results = fps, 0.0, []
        self._travelled = 0.0

    def frame(self, *sightings, stamp=None, moving=False, image=None):
        self._travelled += moving * 30 / self.fps
        if image is None:
            image = scene(round(self._travelled) % 45, len(self.results) % 2)
        self.advance(Capture(Frame(image), self.time if stamp is None else stamp), sightings)
        self.time += 1 / self.fps
        return self

    def advance(self, capture, sightings=()):
        def detect(frame, plan):
            yield from ()
            return list(sightings)

        self.results.append(Networks(None, None).do(self.stream.advance(capture, detect)))
        return self

    def show(self, seconds, *sightings, **options):
        for _ in range(round(seconds * self.fps)):
            self.frame(*sightings, **options)
        return self

    def approach(self, *signs, start=2.0, end=0.5):
        """Drive towards signs, from `start` to `end` seconds before they are level. Each is a reading, or options."""
        for ahead in np.arange(start, end, -1 / self.fps):
            side = 34 / ahead
            seen = []
            for place, sign in enumerate(signs):
                at = (SIZE[0] / 2 + (-1) ** place * 3.5 * side, SIZE[1] / 2 - side)
                seen.append(sighting(**(sign if isinstance(sign, dict) else {"reading": sign}), side=side, at=at))
            self.frame(*seen, moving=True)
        return self

    def go_past(self, *signs):
        return self.approach(*signs).show(2.2, moving=True)

    def finish(self):
        self.results.append(self.stream.finish())
        return self

    @property
    def events(self):
        return [event for result in self.results for event in result.events]

    @property
    def reports(self):
        """Each event as its track, its label or first reason, and whether it is a correction."""
        return [
            (event.track_id, (*event.prediction.reasons, event.prediction.label)[0], event.correction)
            for event in self.events
        ]

    @property
    def passed(self):
        return [sign for result in self.results for sign in result.passed]

    @property
    def limits(self):
        """Each change of the limit in force, as its value or else its state."""
        return [r.speed_limit.value or r.speed_limit.state for r in self.results if r.speed_limit_changed]
