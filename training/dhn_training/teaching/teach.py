"""`dhn-train teach`, from examples to a checked checkpoint."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from dhn_edge.arrays import Bytes
from dhn_edge.catalogue.names import Spellings
from dhn_edge.errors import InputError, ModelError
from dhn_edge.model_format.spec import REJECTS, ClassifierSpec
from dhn_training.data.signs import SignPicture, labels_of, split_by_track
from dhn_training.evaluation import leaks
from dhn_training.evaluation.models import cascade_of
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.nn.memory import features_of
from dhn_training.progress import console
from dhn_training.synthesis.augmentation import random_view
from dhn_training.synthesis.designs import Designer
from dhn_training.teaching import assessment
from dhn_training.teaching.all_layers import taught_throughout
from dhn_training.teaching.assessment import Change
from dhn_training.teaching.finder_task import finder_for
from dhn_training.teaching.last_layer import taught
from dhn_training.teaching.views import as_photographed, drawn_signs, near_misses, views_of

_DRAWINGS = 2500
_VIEWS_PER_CLASS, _VIEWS_IN_ALL, _FEWEST_VIEWS = 500, 4000, 60
_NEAR_MISSES = 800
_VIEWS_OF_A_DRAWING = 20  # to judge it by
_REMEMBERED_VIEWS = 40  # of each class
_LOOK_ALIKE_SHARE = 0.01  # of the drawings, for each class
_LEARNT_SHARE = 0.5
_LITTLE_EVIDENCE = 20  # tracks

type Examples = dict[str, list[SignPicture]]


@dataclass(frozen=True)
class ClassReport:
    """`before` and `after` count the judged pictures that are accepted and right."""

    name: str
    new: bool
    examples: int
    judged: int
    before: int
    after: int
    twin_of: str | None = None
    class_id: int | None = None


@dataclass(frozen=True)
class Taught:
    checkpoint: Checkpoint
    classes: list[ClassReport]
    notes: list[str] = field(default_factory=list)


def teach(signs: Sequence[SignPicture], base: Checkpoint, steps: int = 250, seed: int = 0) -> Taught:
    """Raises if nothing is learnt, or if old classes get worse."""
    if not isinstance(base.spec, ClassifierSpec):
        raise ModelError("the model to start from is a finder; pass a classifier's checkpoint")
    if base.spec.operators.recipe == "paper":
        raise ModelError("the model to start from is of the paper recipe; teach an edge model, or use `dhn-train fit`")
    torch.manual_seed(seed)
    spell, known = Spellings(base.spec.outputs), base.spec.outputs
    signs = [replace(sign, label=spell(sign.label)) for sign in signs]
    teacher = _Teacher(base, steps, seed)
    twins = {
        name: twin
        for name, own in _by_class(signs).items()
        if name not in (*known, *REJECTS) and (twin := assessment.twin_of(teacher.pictures_of(own), teacher.old))
    }
    notes = [
        f"{name} is a twin of {twin}, which the model already reads, so it is not added."
        for name, twin in twins.items()
    ]
    reports = [ClassReport(name, False, len(_by_class(signs)[name]), 0, 0, 0, twin) for name, twin in twins.items()]
    if not (signs := [sign for sign in signs if sign.label not in twins]):
        raise InputError(f"nothing was written: {' '.join(notes)}")

    # Examples are too few to waste. Some are held back to judge a first lesson by, and the second has them all.
    learnt, held_out = split_by_track(signs, fewest_tracks=2, fewest_pictures=2)
    seen = teacher.changes(student := teacher.lesson(signs), signs)
    # A memory holds only while the layers before it stay as they are, so a model that has one is never changed there.
    if base.memory is None and any(map(_is_unlearnt, seen.values())):
        teacher.in_every_layer = True
        seen = teacher.changes(student := teacher.lesson(signs), signs)
    unseen = teacher.changes(teacher.lesson(learnt), held_out) if held_out else {}
    assert isinstance(student.spec, ClassifierSpec)
    together, by_class, flagged = assessment.changes_on_old_classes(base, student, *teacher.trial(student))
    if worse := assessment.regressions(together, by_class, [unseen[name] for name in unseen if name in known]):
        raise InputError(
            f"old classes got worse, so nothing was written: {'; '.join(map(str, worse[:3]))}; check for wrong labels, "
            "and if a new class is a twin of one of these, teach it under that name"
        )
    notes += [f"warning: a taught class is nearly a twin of {change}." for change in assessment.losers(by_class, 0.25)]
    if failed := list(filter(_is_unlearnt, seen.values())):
        causes = ", ".join(f"{change.name} ({change.after} of {change.judged})" for change in failed)
        cure = "check for wrong labels, for two names of one sign, and for pictures that are too small or dark to read"
        if len(failed) == len(seen):
            raise InputError(f"nothing was written, since too few of its own examples are accepted: {causes}; {cure}")
        notes.append(f"warning: too few of their own examples are accepted for {causes}; {cure}.")

    for name, own in _by_class(signs).items():
        change = unseen.get(name, seen[name])
        figures = (change.judged, change.before, change.after)
        class_id = None if name in REJECTS else student.spec.labels.index(name)
        reports.append(ClassReport(name, name not in (*known, *REJECTS), len(own), *figures, class_id=class_id))
    notes += [f"On pictures that it did not learn from, {change}." for change in (together, flagged) if change.judged]
    notes += _caveats(set(seen) - set(unseen), held_out)
    calibration = replace(base.spec.calibration, bound=None)
    spec = replace(student.spec, calibration=calibration, learnt=leaks.record(signs, earlier=base.spec))
    finder = finder_for(
        _by_class([as_photographed(sign, teacher.designer, teacher.rng) for sign in signs]), base.finder, notes
    )
    return Taught(replace(student, spec=spec, finder=finder), reports, notes)


class _Teacher:
    """Holds what every lesson on one base model shares: the drawings, and each network's features of them."""

    def __init__(self, base: Checkpoint, steps: int, seed: int):
        assert isinstance(base.spec, ClassifierSpec)
        self.base, self.old, self.steps = base, cascade_of(base), steps
        self.in_every_layer = False
        self.designer, self.rng = Designer(), np.random.default_rng(seed)
        self._temperature = base.spec.calibration.temperature
        console.print("Drawing signs that must keep their answers")
        self._drawn = drawn_signs(base.spec, _DRAWINGS, self.designer, self.rng)
        self._parts = [base, base.expert] if base.expert else [base]
        self._drawn_views = [random_view(sign, self.rng) for sign in self._drawn]
        self._drawn_features = [_features(part, self._drawn_views) for part in self._parts]

    def pictures_of(self, signs: Sequence[SignPicture]) -> list[Bytes]:
        copies = [sign for sign in signs for _ in range(1 if sign.sprite is None else _VIEWS_OF_A_DRAWING)]
        return [as_photographed(sign, self.designer, self.rng).tight for sign in copies]

    def changes(self, student: Checkpoint, signs: Sequence[SignPicture]) -> dict[str, Change]:
        new = cascade_of(student)
        return {
            name: assessment.change_on(name, self.pictures_of(own), self.old, new)
            for name, own in _by_class(signs).items()
        }

    def trial(self, student: Checkpoint) -> list[Tensor]:
        """For the first network before and after: its features of drawings that no lesson has seen, and the memory."""
        fresh = [sign.tight for sign in drawn_signs(self.old.spec, _DRAWINGS // 4, self.designer, self.rng)]
        memory = [] if self.base.memory is None else [self.base.memory]
        return [torch.cat([_features(model, fresh), *memory]) for model in (self.base, student)]

    def lesson(self, signs: Sequence[SignPicture]) -> Checkpoint:
        examples = _by_class(signs)
        console.print(f"Learning {len(examples)} class(es) from {len(signs)} picture(s)")
        count = max(min(_VIEWS_PER_CLASS, _VIEWS_IN_ALL // len(examples)), _FEWEST_VIEWS)
        shown = {name: views_of(own, count, self.designer, self.rng) for name, own in examples.items()}
        new = [sign for sign in signs if sign.label not in (*self.old.spec.labels, *REJECTS)]
        misses = near_misses(new, self._drawn, _NEAR_MISSES, self.designer, self.rng) if new else []
        remembered = [view for views in shown.values() for view in views[:_REMEMBERED_VIEWS]]
        students = []
        for part, drawn in zip(self._parts, self._drawn_features, strict=True):
            own = {name: _features(part, views) for name, views in shown.items()}
            unlike, memory = self._unlike(drawn, own), [] if part.memory is None else [part.memory]
            if self.in_every_layer:
                pictures = [*compress(self._drawn_views, unlike), *misses]
                student = taught_throughout(part, shown, pictures, self._temperature, self.steps)
            else:
                kept = torch.cat([drawn[unlike], _features(part, misses), *memory])
                student = taught(part, own, kept, self._temperature, self.steps)
            students.append(replace(student, memory=torch.cat([*memory, _features(student, remembered)])))
        return replace(students[0], expert=students[1] if self.base.expert else None)

    def _unlike(self, drawn: Tensor, shown: dict[str, Tensor]) -> list[bool]:
        """All drawings but the unknown ones that are nearest to a taught class, since they may be that very sign."""
        centre = drawn.mean(dim=0)
        classes = torch.stack([features.mean(dim=0) for features in shown.values()]) - centre
        likeness = classes @ torch.nn.functional.normalize(drawn - centre).T
        nearest = set(likeness.topk(int(_LOOK_ALIKE_SHARE * len(drawn))).indices.flatten().tolist())
        return [index not in nearest or sign.label not in REJECTS for index, sign in enumerate(self._drawn)]


def _features(model: Checkpoint, pictures: Sequence[Bytes]) -> Tensor:
    assert isinstance(model.spec, ClassifierSpec)
    return features_of(model.network, model.spec, pictures)


def _is_unlearnt(change: Change) -> bool:
    return change.after < _LEARNT_SHARE * change.judged


def _by_class(signs: Sequence[SignPicture]) -> Examples:
    """In the order of the ids that new classes get."""
    examples: Examples = defaultdict(list, {label: [] for label in labels_of(signs)})
    for sign in signs:
        examples[sign.label].append(sign)
    return dict(examples)


def _caveats(judged_by_own_examples: set[str], held_out: Sequence[SignPicture]) -> list[str]:
    notes = []
    if judged_by_own_examples:
        names = ", ".join(sorted(judged_by_own_examples))
        notes.append(f"With one sign each, none could be held back for {names}, so those figures are optimistic.")
    if 0 < (tracks := len({sign.track for sign in held_out})) < _LITTLE_EVIDENCE:
        notes.append(f"That is little evidence: {tracks} separate sign(s) were held back to judge by.")
    return [*notes, "`dhn-train calibrate` on real signs gives the new model an error bound."]
