"""What a model answered for labelled pictures, as arrays to count over."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dhn_edge.arrays import Flags, Floats, Integers
from dhn_edge.classification.cascade import Evidence
from dhn_edge.classification.decision import DecisionRule
from dhn_edge.errors import InputError
from dhn_edge.model_format.spec import ClassifierSpec
from dhn_training.data.labels import CLUSTER_OF, CLUSTERS
from dhn_training.data.signs import SignPicture

UNKNOWN = -1


@dataclass(frozen=True)
class Outcomes:
    truth: Integers  # UNKNOWN for a class that the model lacks, which no answer gets right
    answer: Integers
    confidence: Floats
    faulty: Flags
    threshold: float

    @property
    def right(self) -> Flags:
        return self.answer == self.truth

    def accepted(self, threshold: float | None = None) -> Flags:
        return (self.confidence >= (self.threshold if threshold is None else threshold)) & ~self.faulty

    def figures(self) -> dict[str, float]:
        accepted = self.accepted()
        wrong = int((accepted & ~self.right).sum())
        nameable = max(int((self.truth != UNKNOWN).sum()), 1)
        return {
            "top1": int(self.right.sum()) / nameable,
            "flagged": float(1 - accepted.mean()),
            "accepted_right": int((accepted & self.right).sum()) / nameable,
            "accepted_wrong": wrong / len(accepted),
            "wrong_among_accepted": wrong / max(int(accepted.sum()), 1),
        }


def class_ids(spec: ClassifierSpec, signs: Sequence[SignPicture]) -> Integers:
    return ids_of(spec, [sign.label for sign in signs])


def ids_of(spec: ClassifierSpec, labels: Sequence[str]) -> Integers:
    """Classes may be named by label or by class id."""
    ids = {str(index): index for index in range(len(spec.labels))} | {label: i for i, label in enumerate(spec.labels)}
    if spec.labels == tuple(CLUSTERS):
        ids = {label: ids[cluster] for label, cluster in CLUSTER_OF.items()}
    truth = np.array([ids.get(label, ids.get(label.lstrip("0") or "0", UNKNOWN)) for label in labels])
    if (truth == UNKNOWN).all():
        raise InputError(f"no class of the data is one of the model's; name the classes like {spec.labels[0]!r}")
    return truth


def outcomes_of(evidence: Evidence, truth: Integers, spec: ClassifierSpec) -> Outcomes:
    rule = DecisionRule(spec)
    predictions = evidence.predictions(rule)
    return Outcomes(
        truth,
        np.array([prediction.class_id for prediction in predictions]),
        np.array([prediction.confidence for prediction in predictions]),
        np.array([bool(quality.faults) for quality in evidence.qualities]),
        rule.threshold,
    )
