"""What a lesson improved and what it cost, on pictures that it did not learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dhn_edge.arrays import Flags
from dhn_edge.classification.cascade import Cascade
from dhn_edge.model_format.spec import NOT_A_SIGN, OTHER_SIGN
from dhn_training.data.signs import SignPicture

# Drawings are shown as hard views, on which a loss is larger than on clean photographs.
MOST_LOST_ON_DRAWINGS = 0.01
_MOST_LOST_IN_ONE_CLASS = 0.25
_FEWEST_TO_JUDGE_A_CLASS = 12
LITTLE_EVIDENCE = 20  # tracks


@dataclass(frozen=True)
class Change:
    """For one group of pictures, which were answered well before and after."""

    name: str
    before: Flags
    after: Flags

    @property
    def loss(self) -> float:
        return float(self.before.mean() - self.after.mean())

    def __str__(self) -> str:
        trend = "worse" if self.loss > 0 else "better" if self.loss < 0 else "the same"
        return f"{self.name}: {self.before.sum()} of {len(self.before)} before, {self.after.sum()} after ({trend})"


def answers(model: Cascade, signs: Sequence[SignPicture]) -> tuple[list[str], Flags]:
    """Each picture's label, and whether it was accepted."""
    predictions = model.read([sign.tight for sign in signs]).predictions(model.rule)
    return [each.label for each in predictions], np.array([not each.needs_review for each in predictions], bool)


def changes_on_examples(old: Cascade, new: Cascade, held_out: Sequence[SignPicture]) -> dict[str, Change]:
    """By class. An answer is good if it is accepted and right; for a picture of no class, if it is flagged."""
    truth = np.array([sign.label for sign in held_out])
    classless = np.isin(truth, (OTHER_SIGN, NOT_A_SIGN))
    before, after = (
        np.where(classless, ~accepted, accepted & (truth == labels))
        for labels, accepted in (answers(model, held_out) for model in (old, new))
    )
    return {name: Change(name, before[truth == name], after[truth == name]) for name in dict.fromkeys(truth.tolist())}


def changes_on_drawings(old: Cascade, new: Cascade, drawings: Sequence[SignPicture]) -> list[Change]:
    """The old classes together, then each that has enough drawings, and last the signs that must stay flagged."""
    (old_labels, old_accepted), (new_labels, new_accepted) = answers(old, drawings), answers(new, drawings)
    truth = np.array([sign.label for sign in drawings])
    # Only what the old model was sure of counts: views that it could barely read change their answer by chance.
    known = np.isin(truth, old.spec.labels) & old_accepted
    unknown = np.isin(truth, (OTHER_SIGN, NOT_A_SIGN))
    if not known.any():  # classes with names of the user's own: the old model's sure answers are all there is
        truth, known, unknown = np.array(old_labels), old_accepted, unknown & ~old_accepted
    before, after = truth == old_labels, truth == new_labels
    groups = {"old classes, named rightly": known} | {name: known & (truth == name) for name in old.spec.labels}
    changes = [
        Change(name, before[own], after[own]) for name, own in groups.items() if own.sum() >= _FEWEST_TO_JUDGE_A_CLASS
    ]
    return [*changes, Change("unknown signs and clutter, flagged", ~old_accepted[unknown], ~new_accepted[unknown])]


def regressions(on_drawings: list[Change], on_old_examples: list[Change]) -> list[Change]:
    *old_classes, _ = on_drawings
    failed = [change for change in old_classes[:1] if change.loss > MOST_LOST_ON_DRAWINGS]
    failed += [change for change in old_classes[1:] if change.loss > _MOST_LOST_IN_ONE_CLASS]
    # One picture more or less is chance.
    return failed + [change for change in on_old_examples if change.loss > max(0.05, 1.5 / len(change.before))]
