"""One physical sign over time: where it is going, what it says, and when to report it.

docs/streams.md, under "The life of a track", states the rules that this module and `tracker` carry out.
"""

import math
from dataclasses import replace

import numpy as np

from dhn_edge.arrays import Floats
from dhn_edge.classification import reasons
from dhn_edge.classification.decision import DecisionRule
from dhn_edge.detection.detector import SURE_FINDER_SCORE, Detection
from dhn_edge.detection.following import Watch
from dhn_edge.imaging.boxes import longer_side
from dhn_edge.model_format.spec import NOT_A_SIGN, OTHER_SIGN
from dhn_edge.results import PassedSign, Prediction, SignEvent
from dhn_edge.tracking.clock import Moment
from dhn_edge.tracking.conditions import ConditionVote

_EVIDENCE_HALF_LIFE = 0.4  # seconds
# A label is confirmed once it has held for this many frames, or for two frames that span this many seconds.
_CONFIRMING_FRAMES = 3
_CONFIRMING_SECONDS = 0.15
# A frame with no other this near on either side is all that its stream offers, so it confirms by itself.
_LONE_FRAME_GAP = 0.45
# Digits of a smaller sign are a few pixels each. It usually comes closer, so it must hold for longer.
_READABLE_SIDE = 22
_CONFIRMING_SECONDS_WHEN_SMALL = 1.0
_CONTRADICTED = 0.1
_LONGEST_COAST = 0.5  # seconds for which an unseen sign is assumed to keep moving
# Seconds unseen that make a break. The longer one is for streams whose frames are that far apart anyway.
_BREAK, _BREAK_IN_A_SLOW_STREAM = 0.22, 0.6
_WORSE_VIEW = 0.75  # of a sign's side
# How far from its expected place a sign is looked for: pixels for a shaking camera, and a share of its side.
_SLACK, _SLACK_IN_SIDES = 8, 0.2
_PROMISING = 0.7


def side_of(detection: Detection) -> int:
    return longer_side(detection.box)


def centre_of(detection: Detection) -> complex:
    """As x + iy, which has the arithmetic of a point at none of an array's cost."""
    x1, y1, x2, y2 = detection.box
    return complex(x1 + x2, y1 + y2) / 2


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
    def __init__(self, track_id: int, source: str, rule: DecisionRule, detection: Detection, moment: Moment):
        self.id, self._source, self._rule = track_id, source, rule
        self.last, self.seen, self.first_seen = detection, moment, moment
        self.reported: Prediction | None = None
        self._reported_conditions: tuple[str, ...] = ()
        self._closest = detection, moment
        self._detections = self._sure_detections = self._carried_frames = 0
        self._velocity = 0j
        self._evidence, self._vote = FusedEvidence(), ConditionVote()
        self._best_side = 0  # of its sound views
        self._objection: str | None = None
        self._streak_answer: int | None = None
        self._streak_frames, self._streak_start = 0, moment.elapsed
        self._streak_end = detection, moment
        self._confirmed = self._more_than_flicker = False
        self._settled_answer: int | None = None  # the last output that was confirmed
        self.add(detection, moment)

    @property
    def time(self) -> float:
        """The source's stamp of `last`."""
        return self.seen.stamp

    @property
    def conditions(self) -> tuple[str, ...]:
        return self._vote.conditions

    @property
    def is_sign(self) -> bool:
        """Whether enough has been seen to show this track to anyone."""
        return bool(self.reported or self._sure_detections or not self._fused.needs_review)

    @property
    def prediction(self) -> Prediction:
        fused = self._fused
        if self._objection:
            return replace(fused, needs_review=True, reasons=(self._objection, *fused.reasons))
        if fused.needs_review or self._confirmed or self._is_reported(fused):
            return fused
        return replace(fused, needs_review=True, reasons=(reasons.UNCONFIRMED,))

    def expected_centre(self, now: Moment) -> complex:
        return centre_of(self.last) + self._velocity * min(now.elapsed - self.seen.elapsed, _LONGEST_COAST)

    def watch(self, frame: int, gap: float, turns: int) -> Watch | None:
        """What to look for in this frame, which comes `gap` seconds after the one before."""
        frames = frame - self.seen.frame
        best = max(self.last.prediction.confidence, self._fused.confidence)
        awaits_verdict = not self._confirmed and (self._settled_answer is not None or best > _PROMISING)
        # The finder may see a faint sign in one frame of many, and each such frame brings its verdict closer.
        if frames > turns and not awaits_verdict:
            return None
        # Carried on, one glimpse of what may be a plate would pass for several.
        has_new_plate = self.last.conditions and not self.conditions
        if frames > 1 or self._carried_frames >= turns - 1 or has_new_plate:
            read_from = 0.0
        elif awaits_verdict:
            read_from = _READABLE_SIDE if self._streak_frames >= _CONFIRMING_FRAMES else 0
        else:
            read_from = math.inf
        shift = self._velocity * min(frames * gap, _LONGEST_COAST)
        slack = (_SLACK + _SLACK_IN_SIDES * side_of(self.last)) * (2 if self._detections == 1 else 1)
        return Watch(self.last, (round(shift.real), round(shift.imag)), slack, self.first_seen.frame, read_from)

    def agrees_with(self, detection: Detection) -> bool:
        return self._settled_answer is not None and detection.probabilities[self._settled_answer] > 0.5

    def refuses(self, detection: Detection, now: Moment) -> bool:
        """Whether a sighting in this track's place is another sign: it reads otherwise, and after a break."""
        if self._settled_answer is None:
            return False
        longest = min(max(_BREAK, 1.5 * self.seen.gap), _BREAK_IN_A_SLOW_STREAM)
        broken = now.elapsed - self.seen.elapsed > longest or side_of(detection) < _WORSE_VIEW * side_of(self.last)
        return broken and not self.agrees_with(detection)

    def add(self, detection: Detection, moment: Moment) -> None:
        elapsed, side = moment.elapsed - self.seen.elapsed, side_of(detection)
        if elapsed > 1e-3:
            measured = (centre_of(detection) - centre_of(self.last)) / elapsed
            self._velocity = measured if self._detections == 1 else (self._velocity + measured) / 2
        self.last, self.seen = detection, moment
        self._detections += 1
        self._carried_frames = self._carried_frames + 1 if detection.carried else 0
        self._sure_detections += detection.score >= SURE_FINDER_SCORE
        enough = 2 if moment.gap >= _CONFIRMING_SECONDS else _CONFIRMING_FRAMES
        self._more_than_flicker |= self._sure_detections >= enough or moment.photograph
        if _closeness(detection) >= _closeness(self._closest[0]):
            self._closest = detection, moment

        # A faulty view, such as a sign leaving the frame, is used only for want of a sound one. Nor may a far view
        # overrule a label that was accepted from nearer by.
        sound = not detection.quality.faults
        accepted = self.reported is not None and not self.reported.needs_review
        if (self._best_side and not sound) or (accepted and side < _WORSE_VIEW * self._best_side):
            return
        first_view = self._detections == 1 or (sound and not self._best_side)
        if first_view:
            self._evidence = FusedEvidence()
        if sound:
            self._best_side = max(self._best_side, side)
        self._evidence.add(detection.logits, side, elapsed)
        self._vote.add(detection.conditions, side, elapsed)
        if detection.carried and not first_view:  # it keeps its weight against the next reading, and confirms nothing
            return
        if first_view:
            self.probabilities, self._fused = detection.probabilities, detection.prediction
        else:
            self.probabilities = self._rule.probabilities(self._evidence.logits)
            self._fused = self._rule.predictions(self.probabilities[None], [detection.quality])[0]
        self._extend_streak(detection, moment)
        self._confirm(lone=False)

    def note_next_frame(self, gap: float = math.inf) -> None:
        """The frame after the one that last showed this sign came `gap` seconds later, or never."""
        if min(self.seen.gap, gap) >= _LONE_FRAME_GAP and self.last.score >= SURE_FINDER_SCORE:
            self._more_than_flicker = True
            self._confirm(lone=self._streak_end[1] is self.seen)

    def object_to(self, reason: str) -> None:
        """Flag this sign from now on, for a reason that its picture does not show."""
        self._objection = reason

    def new_event(self) -> SignEvent | None:
        """An event if the sign has become sure, has turned out to be another, or has shown a plate."""
        if not self._confirmed:
            return None
        prediction = self.prediction
        if prediction.needs_review:  # news only against an accepted label
            return self._report(prediction) if self.reported and not self.reported.needs_review else None
        news = not self._is_reported(prediction) or (self.conditions and not self._reported_conditions)
        return self._report(prediction) if news else None

    def final_event(self) -> SignEvent | None:
        """An event if the track ends unreported, or if what was reported no longer holds."""
        if event := self.new_event():
            return event
        # Clutter looks like no sign. So does whatever hides a sign at the last, which says nothing against its label.
        no_sign = self._rule.probability_of(NOT_A_SIGN, self.probabilities) > 0.5 and not self.seen.photograph
        if not self.reported:
            return self._report(self.prediction) if self._more_than_flicker and not no_sign else None
        if self.reported.needs_review:
            return None
        if self._objection or (self.probabilities[self.reported.class_id] < _CONTRADICTED and not no_sign):
            return self._report(self.prediction)
        return self._report(self.reported) if set(self.conditions) != set(self._reported_conditions) else None

    def as_passed(self) -> PassedSign | None:
        if not self.reported:
            return None
        view, moment = self._closest
        return PassedSign(moment.stamp, moment.frame, self.id, view.box, self.reported, self.conditions, self._source)

    def _extend_streak(self, detection: Detection, moment: Moment) -> None:
        """Count the frames in a row in which one output has been sure: a label, or "some other sign"."""
        answer = None
        whole = self._rule.whole_of(self._fused.class_id)
        if not self._fused.needs_review and self._rule.whole_of(detection.prediction.class_id) == whole:
            answer = whole
        elif self._rule.probability_of(OTHER_SIGN, self.probabilities) >= self._rule.threshold:
            answer = int(self.probabilities.argmax())
        if answer != self._streak_answer:
            self._streak_answer, self._streak_frames, self._streak_start = answer, 0, moment.elapsed
            self._confirmed = False
        self._streak_frames += answer is not None
        self._streak_end = detection, moment
        self._more_than_flicker |= self._streak_frames >= _CONFIRMING_FRAMES and not self._fused.needs_review

    def _confirm(self, lone: bool) -> None:
        """The one rule of confirmation."""
        if self._streak_answer is None:
            return
        detection, moment = self._streak_end
        held = moment.elapsed - self._streak_start
        if moment.photograph:
            self._confirmed = True
        elif side_of(detection) < _READABLE_SIDE:
            self._confirmed |= self._streak_frames >= _CONFIRMING_FRAMES and held >= _CONFIRMING_SECONDS_WHEN_SMALL
        else:
            self._confirmed |= lone or self._streak_frames >= (2 if held >= _CONFIRMING_SECONDS else _CONFIRMING_FRAMES)
        if self._confirmed:
            self._settled_answer = self._streak_answer

    def _is_reported(self, prediction: Prediction) -> bool:
        """A number that was read and now cannot be is no news."""
        if self.reported is None or self.reported.needs_review:
            return False
        return prediction.class_id in (self.reported.class_id, self._rule.whole_of(self.reported.class_id))

    def _report(self, prediction: Prediction) -> SignEvent:
        correction = self.reported is not None
        self.reported, self._reported_conditions = prediction, self.conditions
        return SignEvent(
            self.time, self.seen.frame, self.id, self.last.box, prediction, correction, self.conditions, self._source
        )


def _closeness(detection: Detection) -> tuple[bool, int]:
    """A sign that the frame's edge cuts is a poor view, however near."""
    return reasons.CUT_OFF not in detection.quality.faults, side_of(detection)
