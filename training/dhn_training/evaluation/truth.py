"""Which of a model's answers are right for a labelled sign."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from dhn_edge.arrays import Flags, Integers
from dhn_edge.catalogue import CATALOGUE
from dhn_edge.catalogue.countries import meaning_in
from dhn_edge.catalogue.meaning import LIMITS, Meaning
from dhn_edge.catalogue.names import canonical
from dhn_edge.classification.cascade import Evidence
from dhn_edge.classification.decision import DecisionRule
from dhn_edge.errors import InputError
from dhn_edge.model_format.spec import ClassifierSpec
from dhn_training.data.labels import CLUSTER_OF, CLUSTERS
from dhn_training.data.signs import SignPicture
from dhn_training.evaluation.outcomes import UNKNOWN, Outcomes

# The kinds that set the limit in force.

NO_NAME = "no name"


class Labelled(NamedTuple):
    """What a data set says of a sign. The fields are `SignPicture`'s."""

    label: str
    meaning: str | None = None
    country: str = ""
    own_numbers: bool = False


@dataclass(frozen=True)
class Expected:
    """The verdict on each class id as the answer for one sign. An answer may be neither right nor wrong."""

    right: Flags
    wrong: Flags
    class_id: int  # one that is right, or UNKNOWN
    named: bool  # whether it counts towards top-1
    kind: str
    has_number: bool


@dataclass(frozen=True)
class Truth:
    rule: DecisionRule
    expected: list[Expected]

    @property
    def fits(self) -> Flags:
        """(signs, labels)"""
        return np.array([each.right for each in self.expected])

    def outcomes(self, evidence: Evidence) -> Outcomes:
        predictions, threshold = evidence.predictions(self.rule), self.rule.threshold
        answers = np.array([prediction.class_id for prediction in predictions])
        confidence = np.array([prediction.confidence for prediction in predictions])
        flagged = np.array([prediction.needs_review for prediction in predictions])
        return Outcomes(
            truth=np.array([each.class_id for each in self.expected]),
            named=np.array([each.named for each in self.expected]),
            answer=answers,
            right=np.array([each.right[answer] for each, answer in zip(self.expected, answers, strict=True)]),
            wrong=np.array([each.wrong[answer] for each, answer in zip(self.expected, answers, strict=True)]),
            as_limit=are_limits(self.rule)[answers],
            confidence=confidence,
            faulty=(flagged & (confidence >= threshold)) | [bool(quality.faults) for quality in evidence.qualities],
            threshold=threshold,
        )


def truth_of(rule: DecisionRule, signs: Sequence[SignPicture]) -> Truth:
    labelled = (Labelled(sign.label, sign.meaning, sign.country, sign.own_numbers) for sign in signs)
    return Truth(rule, require_a_known_class(rule.spec, expectations(rule, labelled)))


def expectations(rule: DecisionRule, signs: Iterable[Labelled]) -> list[Expected]:
    ids, limits = _ids(rule.spec), are_limits(rule)

    @cache
    def expect(sign: Labelled) -> Expected:
        if sign.meaning is None:
            return _by_label(rule, sign.label, _id_of(sign, ids, len(rule.spec.labels)))
        if sign.meaning:
            return _by_meaning(rule, re.compile(sign.meaning), sign.country)
        return Expected(np.zeros_like(limits), limits, UNKNOWN, False, NO_NAME, False)

    return list(map(expect, signs))


def require_a_known_class(spec: ClassifierSpec, expected: list[Expected]) -> list[Expected]:
    if expected and not any(each.named or each.kind == NO_NAME for each in expected):
        raise InputError(f"no class of the data is one of the model's; name the classes like {spec.labels[0]!r}")
    return expected


def class_ids(spec: ClassifierSpec, signs: Sequence[SignPicture]) -> Integers:
    """The output that each sign is taught as."""
    ids = _ids(spec)
    return np.array(
        [_id_of(Labelled(sign.label, own_numbers=sign.own_numbers), ids, len(spec.labels)) for sign in signs]
    )


def are_limits(rule: DecisionRule) -> Flags:
    return np.array([meaning is not None and meaning.kind in LIMITS for meaning in rule.meanings])


def _ids(spec: ClassifierSpec) -> dict[str, int]:
    ids = {label: index for index, label in enumerate(spec.labels)}
    if spec.labels == tuple(CLUSTERS):
        return {label: ids[cluster] for label, cluster in CLUSTER_OF.items()}
    return {canonical(label): index for label, index in ids.items()} | ids


def _id_of(sign: Labelled, ids: dict[str, int], count: int) -> int:
    """Classes may be named by label or by class id."""
    if (found := ids.get(sign.label, ids.get(canonical(sign.label)))) is not None:
        return found
    if not sign.label.isdecimal():
        return UNKNOWN
    if numbered := {int(label): index for label, index in ids.items() if label.isdecimal()}:
        return numbered.get(int(sign.label), UNKNOWN)  # the model's classes are called by numbers of their own
    return int(sign.label) if int(sign.label) < count and not sign.own_numbers else UNKNOWN


def _by_label(rule: DecisionRule, label: str, class_id: int) -> Expected:
    """Another design of the same meaning is right too, and so is a number where the label gives none."""
    label = label if class_id == UNKNOWN else rule.spec.labels[class_id]
    right = np.arange(len(rule.meanings)) == class_id
    if (own := meaning_in(rule.country, label)) is None:
        return Expected(right, ~right, class_id, class_id != UNKNOWN, label, False)
    right |= [_implies(meaning, own) for meaning in rule.meanings]
    vaguer = np.array([_implies(own, meaning) for meaning in rule.meanings])
    class_id = int(right.argmax()) if class_id == UNKNOWN and right.any() else class_id
    return Expected(right, ~(right | vaguer), class_id, class_id != UNKNOWN, own.kind, own.kind in _numbered_kinds())


def _implies(exact: Meaning | None, general: Meaning | None) -> bool:
    if exact is None or general is None:
        return False
    same_sign = (exact.kind, exact.mapillary) == (general.kind, general.mapillary)
    return same_sign and (general.value is None or (exact.value, exact.unit) == (general.value, general.unit))


def _by_meaning(rule: DecisionRule, pattern: re.Pattern[str], country: str) -> Expected:
    right = np.array(
        [bool(each and pattern.fullmatch(each.mapillary) and _unit_fits(each, country)) for each in rule.meanings]
    )
    kinds = (entry.meaning.kind for entry in CATALOGUE.values() if pattern.fullmatch(entry.meaning.mapillary))
    kind, class_id = next(kinds, pattern.pattern), int(right.argmax()) if right.any() else UNKNOWN
    return Expected(right, ~right, class_id, True, kind, kind in _numbered_kinds())


def _unit_fits(meaning: Meaning, country: str) -> bool:
    """Mapillary's names have no unit. A limit with none is a round one, which a US sign must not be taken for."""
    if meaning.kind not in LIMITS or not country:
        return True
    local = meaning_in(country, "speed_limit_50")
    return local is not None and (meaning.unit == local.unit or (meaning.unit is None and country != "US"))


@cache
def _numbered_kinds() -> set[str]:
    return {entry.meaning.kind for entry in CATALOGUE.values() if entry.meaning.value is not None}
