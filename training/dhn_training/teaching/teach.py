"""`dhn-train teach`, from examples to a checked checkpoint."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from dhn_edge.errors import InputError, ModelError
from dhn_edge.model_format.model_file import BUNDLED
from dhn_edge.model_format.spec import Calibration, ClassifierSpec
from dhn_training.data.signs import SignPicture, split_by_track
from dhn_training.evaluation.calibration import fit_temperature
from dhn_training.evaluation.leaks import checksums
from dhn_training.evaluation.models import cascade_of
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.synthesis.augmentation import random_view
from dhn_training.teaching import assessment
from dhn_training.teaching.classifier_task import (
    RATE,
    TeachingTask,
    drawings_of_named_classes,
    rehearsal_drawings,
    widened,
)
from dhn_training.teaching.finder_task import share_found, teach_finder
from dhn_training.train.loop import RunSettings, fit, ranges_on_task

_REHEARSAL_DRAWINGS = 9000
_TEST_DRAWINGS = 2500
_SECOND_ROUND_SHARE = 0.4
_EXPERT_SHARE_OF_STEPS = 0.5
# Pasting is harsh: real crops of shapes that the finder knows well are found about two times in three.
_FOUND_OFTEN_ENOUGH = 0.5


@dataclass(frozen=True)
class TeachOptions:
    steps: int = 250
    seed: int = 0
    rate: float = RATE


@dataclass(frozen=True)
class Taught:
    checkpoint: Checkpoint
    on_drawings: list[assessment.Change]
    regressions: list[assessment.Change]


def teach(examples: list[SignPicture], start: Path, options: TeachOptions, say: Callable[[str], None]) -> Checkpoint:
    taught = teach_classifier(examples, Checkpoint.load(start), options, say)
    if taught.regressions:
        raise InputError(
            f"old classes got worse, so nothing was written: {'; '.join(map(str, taught.regressions[:3]))}; "
            "check for wrong labels, and for a new name given to a class that the model already has"
        )
    return replace(taught.checkpoint, finder=_finder_for(examples, taught.checkpoint, say))


def teach_classifier(
    examples: list[SignPicture], base: Checkpoint, options: TeachOptions, say: Callable[[str], None]
) -> Taught:
    if not isinstance(base.spec, ClassifierSpec):
        raise ModelError("the model to start from is a finder; pass a classifier's checkpoint")
    if base.spec.operators.recipe == "paper":
        raise ModelError("the model to start from is of the paper recipe; teach an edge model, or use `dhn-train fit`")
    torch.manual_seed(options.seed)
    student = widened(base, examples)
    spec = student.spec
    assert isinstance(spec, ClassifierSpec)
    new_labels = spec.labels[len(base.spec.labels) :]
    for label in new_labels:
        say(f"New class {spec.labels.index(label)}: {label}")
    drawings = rehearsal_drawings(base, examples, _REHEARSAL_DRAWINGS + _TEST_DRAWINGS, options.seed)
    rehearsed, tested = drawings[:-_TEST_DRAWINGS], _as_hard_views(drawings[-_TEST_DRAWINGS:])
    drawn_examples = drawings_of_named_classes(new_labels, options.seed)

    def learn(
        student: Checkpoint, teacher: Checkpoint, shown: list[SignPicture], steps: int, rate: float
    ) -> Checkpoint:
        assert isinstance(student.spec, ClassifierSpec)
        lesson = TeachingTask(student.spec, teacher, shown + drawn_examples, rehearsed, rate)
        fit(student.network, lesson, RunSettings(1, max(steps, 1), options.seed + steps))
        if student.expert and teacher.expert:
            expert = learn(student.expert, teacher.expert, shown, int(steps * _EXPERT_SHARE_OF_STEPS), rate)
            student = replace(student, expert=expert)
        return replace(student, ranges=ranges_on_task(student.network, lesson, seed=0))

    # Examples are too few to waste. Some are held back to judge the first round by, and then learnt in a second.
    learnt, held_out = split_by_track(examples, fewest_tracks=2, fewest_pictures=2)
    second_steps = int(options.steps * _SECOND_ROUND_SHARE) if held_out else 0
    student = learn(student, base, learnt, options.steps - second_steps, options.rate)
    old, new = cascade_of(base), cascade_of(student)
    on_examples = assessment.changes_on_examples(old, new, held_out) if held_out else {}
    # Drawings may show that the model has become overconfident; they cannot vouch for more confidence, or for a bound.
    before = base.spec.calibration
    nameable = [sign for sign in (*held_out, *drawings[-_TEST_DRAWINGS:]) if sign.label in spec.labels]
    temperature = max(before.temperature, fit_temperature(new, nameable) if nameable else 0)
    if held_out:
        student = learn(student, base, examples, second_steps, options.rate * 0.6)

    calibration = Calibration(temperature, before.threshold)
    student = replace(student, spec=replace(spec, calibration=calibration, learnt=checksums(examples, spec.learnt)))
    on_drawings = assessment.changes_on_drawings(old, cascade_of(student), tested)
    on_old_examples = [change for name, change in on_examples.items() if name in base.spec.labels]
    _report(examples, held_out, list(on_examples.values()), bool(on_old_examples), on_drawings, say)
    say(
        f"Recalibrated to a temperature of {temperature:.2f}; `dhn-train calibrate` on real signs gives an error bound."
    )
    return Taught(student, on_drawings, assessment.regressions(on_drawings, on_old_examples))


def _as_hard_views(drawings: Sequence[SignPicture]) -> list[SignPicture]:
    views = map(partial(random_view, rng=np.random.default_rng(0)), drawings)
    return [
        replace(sign, pixels=view, box=(0, 0, len(view), len(view))) for sign, view in zip(drawings, views, strict=True)
    ]


def _report(
    examples: list[SignPicture],
    held_out: list[SignPicture],
    on_examples: list[assessment.Change],
    has_old_examples: bool,
    on_drawings: list[assessment.Change],
    say: Callable[[str], None],
) -> None:
    if on_examples:
        say("On examples that it had not yet learnt from, accepted and right:")
        for change in on_examples:
            say(f"  {change}")
        if (tracks := len({sign.track for sign in held_out})) < assessment.LITTLE_EVIDENCE:
            say(f"  That is little evidence: {tracks} separate sign(s).")
    if unjudged := sorted({sign.label for sign in examples} - {sign.label for sign in held_out}):
        say(f"There is no evidence for {', '.join(unjudged)}: with one sign each, none could be held back.")
    say("On drawings that it did not learn from:")
    for change in on_drawings:
        if len(change.before) and (change is on_drawings[0] or change is on_drawings[-1] or abs(change.loss) > 0.1):
            say(f"  {change}")
    if len(on_drawings) == 1:
        say("  No drawing resembles the old classes, so they could not be judged by drawings.")
    if not has_old_examples:
        say("The old classes were judged by drawings only; `dhn-train evaluate` measures them on real pictures.")


def _finder_for(examples: list[SignPicture], taught: Checkpoint, say: Callable[[str], None]) -> Checkpoint | None:
    """A finder to travel with the classifier, if the one that it would otherwise meet misses a taught class."""
    assert isinstance(taught.spec, ClassifierSpec)
    finder = taught.finder or Checkpoint.load(BUNDLED / "finder.ckpt")
    by_class = {label: own for label in taught.spec.labels if (own := [s for s in examples if s.label == label])}
    missed = {
        label: share for label, own in by_class.items() if (share := share_found(finder, own)) < _FOUND_OFTEN_ENOUGH
    }
    if not missed:
        return taught.finder
    finder = teach_finder(finder, [sign for label in missed for sign in by_class[label]], seed=0)
    for label, share in missed.items():
        now = share_found(finder, by_class[label])
        say(f"The finder found {share:.0%} of pasted {label} examples, and now finds {now:.0%}.")
    return finder
