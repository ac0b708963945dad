"""One physical sign over time: where it is going, what it says, and when to report it."""

from dataclasses import replace

import numpy as np

from dhn_edge.arrays import Floats
from dhn_edge.classification import reasons
from dhn_edge.classification.decision import DecisionRule
from dhn_edge.detection.detector import SURE_FINDER_SCORE, Detection
from dhn_edge.model_format.spec import NOT_A_SIGN, OTHER_SIGN
from dhn_edge.results import Prediction, SignEvent

_EVIDENCE_HALF_LIFE = 0.4  # seconds
# A label is confirmed once it has held for this many frames, or for two frames that span this many seconds.
_CONFIRMING_FRAMES = 3
_CONFIRMING_SECONDS = 0.15
# Digits of a smaller sign are a few pixels each. It usually comes closer, so it must hold for longer.
_READABLE_SIDE = 22
_CONFIRMING_SECONDS_WHEN_SMALL = 1.0
_FEWEST_SURE_DETECTIONS_TO_FLAG = 3
_CONTRADICTED = 0.1
_LONGEST_COAST = 0.5  # seconds for which an unseen sign is assumed to keep moving


def side_of(detection: Detection) -> int:
    x1, y1, x2, y2 = detection.box
    return max(x2 - x1, y2 - y1)


def centre_of(detection: Detection) -> Floats:
    x1, y1, x2, y2 = detection.box
    return np.array([(x1 + x2) / 2, (y1 + y2) / 2])


class FusedEvidence:
    """A weighted mean of a track's logits. Frames of one sign share their errors, so they are not summed."""

    def __init__(self) -> None:
        self.logits: Floats = np.zeros(())
        self._weight = 0.0

    def add(self, logits: Floats, side: float, seconds_since_last: float) -> None:
        """Near views count for more than far ones, and recent ones for more than old."""
        self._weight = self._weight * 0.5 ** (seconds_since_last / _EVIDENCE_HALF_LIFE) + side**2
        self.logits = self.logits + (logits - self.logits) * (side**2 / self._weight)


class Track:
    def __init__(self, track_id: int, rule: DecisionRule, detection: Detection, time: float, frame: int):
        self.id, self._rule = track_id, rule
        self.last, self.time, self.frame = detection, time, frame
        self.closest = time, frame, detection
        self.detections = 0
        self.reported: Prediction | None = None
        self._sure_detections = 0
        self._velocity = np.zeros(2)
        self._evidence = FusedEvidence()
        self._has_sound_view = False
        self._streak_class: int | None = None
        self._streak_frames, self._streak_start = 0, time
        self.add(detection, time, frame)

    def expected_centre(self, time: float) -> Floats:
        return centre_of(self.last) + self._velocity * min(time - self.time, _LONGEST_COAST)

    def add(self, detection: Detection, time: float, frame: int) -> None:
        elapsed = time - self.time
        if elapsed > 1e-4:
            measured = (centre_of(detection) - centre_of(self.last)) / elapsed
            self._velocity = measured if self.detections == 1 else (self._velocity + measured) / 2
        self.last, self.time, self.frame = detection, time, frame
        if side_of(detection) >= side_of(self.closest[2]):
            self.closest = time, frame, detection
        self.detections += 1
        self._sure_detections += detection.score >= SURE_FINDER_SCORE

        # A faulty view, such as a sign leaving the frame, is used only for want of a sound one.
        sound = not detection.quality.faults
        if self._has_sound_view and not sound:
            return
        first_view = self.detections == 1 or (sound and not self._has_sound_view)
        if first_view:
            self._evidence, self._has_sound_view = FusedEvidence(), sound
        self._evidence.add(detection.logits, side_of(detection), elapsed)
        if first_view:
            self.probabilities, self._fused = detection.probabilities, detection.prediction
        else:
            self.probabilities = self._rule.probabilities(self._evidence.logits)
            self._fused = self._rule.predictions(self.probabilities[None], [detection.quality])[0]
        self._extend_streak(detection, time)

    @property
    def is_sign(self) -> bool:
        """Whether enough has been seen to show this track to anyone."""
        return bool(self.reported or self._sure_detections or not self._fused.needs_review)

    @property
    def prediction(self) -> Prediction:
        if self._fused.needs_review or self._confirmed or self._is_reported(self._fused):
            return self._fused
        return replace(self._fused, needs_review=True, reasons=(reasons.UNCONFIRMED,))

    def new_event(self) -> SignEvent | None:
        """An event if the sign has become sure, or has turned out to be another."""
        if not self._confirmed:
            return None
        if self._fused.needs_review:  # surely an unknown sign, which is news only against an accepted label
            return self._report(self._fused) if self.reported and not self.reported.needs_review else None
        return None if self._is_reported(self._fused) else self._report(self._fused)

    def final_event(self) -> SignEvent | None:
        """An event if the track ends unreported, or with its accepted label contradicted."""
        if self._rule.probability_of(NOT_A_SIGN, self.probabilities) > 0.5:
            return None
        if self.reported:
            contradicted = not self.reported.needs_review and self.probabilities[self.reported.class_id] < _CONTRADICTED
            return self._report(self.prediction) if contradicted else None
        # Stills and slow streams show a sign only once. A clear, near view is then as good as it is for `detect`.
        if self._sure_detections and not self._fused.needs_review and side_of(self.last) >= _READABLE_SIDE:
            return self._report(self._fused)
        if self._streak_frames >= _CONFIRMING_FRAMES and not self._fused.needs_review:
            return self._report(self._fused)
        return self._report(self.prediction) if self._sure_detections >= _FEWEST_SURE_DETECTIONS_TO_FLAG else None

    def _extend_streak(self, detection: Detection, time: float) -> None:
        """Count the frames in a row in which one answer has been sure. -1 stands for "an unknown sign"."""
        answer: int | None
        if not self._fused.needs_review and detection.prediction.class_id == self._fused.class_id:
            answer = self._fused.class_id
        else:
            answer = -1 if self._rule.probability_of(OTHER_SIGN, self.probabilities) >= self._rule.threshold else None
        if answer != self._streak_class:
            self._streak_class, self._streak_frames, self._streak_start = answer, 0, time
        self._streak_frames += answer is not None
        held = time - self._streak_start
        if side_of(detection) < _READABLE_SIDE:
            self._confirmed = self._streak_frames >= _CONFIRMING_FRAMES and held >= _CONFIRMING_SECONDS_WHEN_SMALL
        else:
            self._confirmed = self._streak_frames >= (2 if held >= _CONFIRMING_SECONDS else _CONFIRMING_FRAMES)

    def _is_reported(self, prediction: Prediction) -> bool:
        return bool(self.reported and not self.reported.needs_review and self.reported.class_id == prediction.class_id)

    def _report(self, prediction: Prediction) -> SignEvent:
        event = SignEvent(self.time, self.frame, self.id, self.last.box, prediction, self.reported is not None)
        self.reported = prediction
        return event
