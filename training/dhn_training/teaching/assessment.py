"""What a lesson improved and what it cost."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dhn_edge.arrays import Bytes
from dhn_edge.classification.cascade import Cascade
from dhn_edge.classification.decision import DecisionRule
from dhn_edge.classification.quality import SOUND
from dhn_edge.model_format.spec import REJECTS, ClassifierSpec
from dhn_edge.results import Prediction
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.nn.networks import last_layer

_MOST_LOST = 0.01
# A class has many designs. A new class may be one of them, which the model could not yet read, and then takes it over.
_MOST_LOST_IN_ONE_CLASS = 0.6
_FEWEST_TO_JUDGE_A_CLASS = 5
_TWIN_SHARE = 0.7


@dataclass(frozen=True)
class Change:
    """Of a group's pictures, how many were answered well before and after."""

    name: str
    judged: int
    before: int
    after: int

    @property
    def loss(self) -> float:
        return (self.before - self.after) / max(self.judged, 1)

    def __str__(self) -> str:
        trend = "worse" if self.loss > 0 else "better" if self.loss < 0 else "the same"
        return f"{self.name}: {self.before} of {self.judged} before, {self.after} after ({trend})"


def change_on(name: str, pictures: Sequence[Bytes], old: Cascade, new: Cascade) -> Change:
    """An answer is good if it is accepted and right; for a picture of no class, if it is flagged."""
    before, after = (
        sum(
            label == (None if name in REJECTS else name)
            for label in _accepted(model.read(pictures).predictions(model.rule))
        )
        for model in (old, new)
    )
    return Change(name, len(pictures), before, after)


def twin_of(pictures: Sequence[Bytes], model: Cascade) -> str | None:
    """The class that a model already reads in most of these pictures."""
    readings = model.read(pictures).predictions(model.rule)
    sure = Counter(each.label for each in readings if each.confidence >= model.rule.threshold)
    return next((label for label, times in sure.items() if times >= _TWIN_SHARE * len(pictures)), None)


def changes_on_old_classes(
    old: Checkpoint, new: Checkpoint, old_features: Tensor, new_features: Tensor
) -> tuple[Change, list[Change], Change]:
    """On the pictures that the old model accepted, together and by class; and on those that it flagged."""
    before, after = (
        np.array([label or "" for label in _accepted(_read(*reader))])
        for reader in ((old, old_features), (new, new_features))
    )
    kept, sure = before == after, before != ""
    by_class = [
        Change(name, total, total, int(kept[before == name].sum()))
        for name, total in Counter(before[sure].tolist()).items()
    ]
    return (
        Change("old classes, accepted and right", int(sure.sum()), int(sure.sum()), int(kept[sure].sum())),
        by_class,
        Change("other signs and clutter, flagged", int((~sure).sum()), int((~sure).sum()), int(kept[~sure].sum())),
    )


def regressions(together: Change, by_class: list[Change], on_examples: list[Change]) -> list[Change]:
    failed = [together] * (together.loss > max(_MOST_LOST, 2.5 / max(together.judged, 1))) + losers(
        by_class, _MOST_LOST_IN_ONE_CLASS
    )
    # One picture more or less is chance.
    return failed + [change for change in on_examples if change.loss > max(0.05, 1.5 / change.judged)]


def losers(by_class: list[Change], share: float) -> list[Change]:
    return [change for change in by_class if change.judged >= _FEWEST_TO_JUDGE_A_CLASS and change.loss > share]


def _read(model: Checkpoint, features: Tensor) -> list[Prediction]:
    assert isinstance(model.spec, ClassifierSpec)
    rule = DecisionRule(model.spec)
    with torch.no_grad():
        return rule.predictions(
            rule.probabilities(last_layer(model.network)(features).numpy()), [SOUND] * len(features)
        )


def _accepted(predictions: Sequence[Prediction]) -> list[str | None]:
    return [None if each.needs_review else each.label for each in predictions]
