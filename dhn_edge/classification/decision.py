"""From evidence to a prediction: the label, its calibrated confidence, and whether a program may act on it."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from dhn_edge.arrays import Floats
from dhn_edge.catalogue import CATALOGUE
from dhn_edge.catalogue.countries import checked_country, label_in, log_prior, meaning_in
from dhn_edge.catalogue.table import without_number
from dhn_edge.classification import reasons
from dhn_edge.classification.quality import Quality
from dhn_edge.errors import InputError
from dhn_edge.model_format.spec import BOARD, NOT_A_SIGN, OTHER_SIGN, ClassifierSpec
from dhn_edge.results import Prediction

_REJECT_REASONS = {OTHER_SIGN: reasons.UNKNOWN_SIGN, BOARD: reasons.UNKNOWN_SIGN, NOT_A_SIGN: reasons.NOT_A_SIGN}
# A rival is named as a cause when it holds this much of the probability that the label lacks.
_SHARE_OF_DOUBT = 0.3


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - np.maximum.reduce(logits, axis=-1, keepdims=True))
    return odds / np.add.reduce(odds, axis=-1, keepdims=True)


class DecisionRule:
    """Some outputs are parts of another class: `weight_limit_20_t` of `weight_limit`, and a design of whatever it
    means in the country. The whole is decided on first, and then whether one of its parts is sure too.
    """

    def __init__(self, spec: ClassifierSpec, min_confidence: float | None = None, country: str | None = None):
        self.spec, self.country = spec, checked_country(country)
        self.threshold = spec.calibration.threshold
        if min_confidence is not None:
            if not (isinstance(min_confidence, int | float) and self.threshold <= min_confidence <= 1):
                raise InputError(
                    f"a minimum confidence of {min_confidence} is not from the model's own {self.threshold} to 1; "
                    "only `dhn-train calibrate` can loosen a model"
                )
            self.threshold = min_confidence
        # A label that leads every other output by this much, in logits, is above the threshold whatever they are.
        odds = len(spec.outputs) * self.threshold / max(1 - self.threshold, 1e-12)
        self.safe_lead = spec.calibration.temperature * math.log(odds)
        self.meanings = [meaning_in(self.country, label) for label in spec.labels]
        self._ids = {name: index for index, name in enumerate(spec.outputs)}
        self._prior = np.array([log_prior(self.country, name) if self.country else 0 for name in spec.outputs], "f")
        self._group_outputs()

    def probabilities(self, logits: Floats) -> Floats:
        """The calibrated probability of each output. That of a whole includes those of its parts."""
        probabilities = softmax(logits / self.spec.calibration.temperature + self._prior)
        probabilities[..., self._grouped] = probabilities[..., self._grouped] @ self._grouping
        return probabilities

    def probability_of(self, reject: str, probabilities: Floats) -> float:
        return float(probabilities[self._ids[reject]]) if reject in self._ids else 0.0

    def whole_of(self, class_id: int) -> int:
        """The class without its number, if it has one to fall back on, and otherwise the class itself."""
        return next((whole for whole, parts in self._numbered.items() if class_id in parts), class_id)

    def predictions(self, probabilities: Floats, qualities: Sequence[Quality]) -> list[Prediction]:
        best = (probabilities * self._is_whole).argmax(axis=1).tolist()
        return [self._decide(*row) for row in zip(best, probabilities, qualities, strict=True)]

    def _decide(self, class_id: int, probabilities: Floats, quality: Quality) -> Prediction:
        causes, confidence = quality.faults, min(probabilities.item(class_id), 1.0)
        if confidence < self.threshold:
            causes = (*causes, *self._rivals(class_id, probabilities)) or (reasons.LOW_CONFIDENCE,)
            causes = tuple(dict.fromkeys((*causes, *quality.doubts)))
        elif class_id in self._numbered:
            number = max(self._numbered[class_id], key=probabilities.item)
            if probabilities.item(number) >= self.threshold:
                class_id, confidence = number, probabilities.item(number)
        elif class_id in self._unsettled and confidence - probabilities[self._unsettled[class_id]] < self.threshold:
            causes = (*causes, reasons.DEPENDS_ON_COUNTRY)
        label, meaning = self.spec.labels[class_id], self.meanings[class_id]
        return Prediction(class_id, label, confidence, bool(causes), causes, meaning)

    def _rivals(self, class_id: int, probabilities: Floats) -> list[str]:
        enough = _SHARE_OF_DOUBT * (1 - probabilities[class_id])
        causes = [why for name, why in _REJECT_REASONS.items() if self.probability_of(name, probabilities) >= enough]
        if np.partition(probabilities * self._is_whole, -2)[-2] >= enough:
            causes.append(reasons.AMBIGUOUS)
        return causes

    def _group_outputs(self) -> None:
        ids = self._ids
        self._is_whole = (np.arange(len(ids)) < len(self.spec.labels)).astype(np.float32)
        self._numbered: dict[int, list[int]] = defaultdict(list)
        self._unsettled: dict[int, int] = {}  # for a class, the design that may mean the opposite here
        counts_for: dict[int, tuple[int, ...]] = {}
        for part, entry in ((ids[label], CATALOGUE[label]) for label in self.spec.labels if label in CATALOGUE):
            if (whole := ids.get(without_number(entry.label) or "")) is not None:
                self._numbered[whole].append(part)
                counts_for[part] = (whole, part)
            elif (meant := label_in(self.country, entry)) != entry.label:
                whole = ids.get(meant, part)
                counts_for[part] = (whole,)
                if whole == part or (self.country is None and len(entry.means) > 1):
                    self._unsettled[whole], counts_for[part] = part, (whole, part)
        wholes = {targets[0] for targets in counts_for.values()}
        self._is_whole[list(set(counts_for) - wholes)] = 0
        self._grouped = np.array(sorted({*counts_for, *wholes}), int)
        rows = [np.isin(self._grouped, counts_for.get(output, output)) for output in self._grouped.tolist()]
        self._grouping = np.array(rows, np.float32).reshape(len(rows), len(rows))
