"""From evidence to a prediction: the label, its calibrated confidence, and whether a program may act on it."""

import math
from collections.abc import Sequence

import numpy as np

from dhn_edge.arrays import Floats
from dhn_edge.classification import reasons
from dhn_edge.classification.quality import Quality
from dhn_edge.errors import InputError
from dhn_edge.model_format.spec import NOT_A_SIGN, OTHER_SIGN, ClassifierSpec
from dhn_edge.results import Prediction

_REJECT_REASONS = {OTHER_SIGN: reasons.UNKNOWN_SIGN, NOT_A_SIGN: reasons.NOT_A_SIGN}
# A rival is named as a cause when it holds this much of the chance that the label lacks.
_SHARE_OF_DOUBT = 0.3


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - np.maximum.reduce(logits, axis=-1, keepdims=True))
    return odds / np.add.reduce(odds, axis=-1, keepdims=True)


class DecisionRule:
    def __init__(self, spec: ClassifierSpec, min_confidence: float | None = None):
        self.spec = spec
        self.threshold = spec.calibration.threshold
        if min_confidence is not None:
            if not self.threshold <= min_confidence <= 1:
                raise InputError(
                    f"a minimum confidence of {min_confidence} is not from the model's own {self.threshold} to 1; "
                    "only `dhn-train calibrate` can loosen a model"
                )
            self.threshold = min_confidence
        # A label that leads every other output by this much, in logits, is above the threshold whatever they are.
        odds = len(spec.outputs) * self.threshold / max(1 - self.threshold, 1e-12)
        self.safe_lead = spec.calibration.temperature * math.log(odds)

    def probabilities(self, logits: Floats) -> Floats:
        """The calibrated chance of each output."""
        return softmax(logits / self.spec.calibration.temperature)

    def probability_of(self, reject: str, probabilities: Floats) -> float:
        return float(probabilities[self.spec.outputs.index(reject)]) if reject in self.spec.rejects else 0.0

    def predictions(self, probabilities: Floats, qualities: Sequence[Quality]) -> list[Prediction]:
        labels = self.spec.labels
        named = probabilities[:, : len(labels)]
        rows = zip(named.argmax(axis=1).tolist(), np.maximum.reduce(named, axis=1).tolist(), qualities, strict=True)
        return [
            Prediction(class_id, labels[class_id], confidence, False, ())
            if confidence >= self.threshold and not quality.faults
            else self._flagged(class_id, probabilities[index], quality)
            for index, (class_id, confidence, quality) in enumerate(rows)
        ]

    def _flagged(self, class_id: int, probabilities: Floats, quality: Quality) -> Prediction:
        labels, confidence = self.spec.labels, float(probabilities[class_id])
        causes = list(quality.faults)
        if confidence < self.threshold:
            enough = _SHARE_OF_DOUBT * (1 - confidence)
            causes += [
                reason for name, reason in _REJECT_REASONS.items() if self.probability_of(name, probabilities) >= enough
            ]
            if np.partition(probabilities[: len(labels)], -2)[-2] >= enough:
                causes.append(reasons.AMBIGUOUS)
            causes = [*(causes or [reasons.LOW_CONFIDENCE]), *quality.doubts]
        return Prediction(class_id, labels[class_id], confidence, True, tuple(dict.fromkeys(causes)))
