"""Measuring a classifier on labelled crops."""

from collections.abc import Iterable, Sequence

import numpy as np

from dhn_edge.arrays import Bytes
from dhn_edge.classification.cascade import Cascade
from dhn_edge.model_format.spec import OTHER_SIGN
from dhn_training.data.signs import SignPicture
from dhn_training.evaluation.groups import by_group
from dhn_training.evaluation.outcomes import Figures, Outcomes
from dhn_training.evaluation.streaming import fuse_along_tracks, read_as_a_stream
from dhn_training.evaluation.truth import Labelled, Truth, expectations, truth_of
from dhn_training.progress import progress
from dhn_training.synthesis import corruptions
from dhn_training.synthesis.drawing.other_signs import HELD_OUT
from dhn_training.synthesis.renderer import Renderer

TIGHT, TRACKS = "tight boxes", "tracks, after each frame"
CORRUPTION_STRENGTH = 0.7
_CORRUPTIONS: dict[str, corruptions.Corruption] = {
    "dark": corruptions.dark,
    "noisy": corruptions.noise,
    "colour cast": corruptions.colour_cast,
    "fog": corruptions.fog,
    "hard shadow": corruptions.hard_shadow,
    "motion blur": corruptions.motion_blur,
}
_DRAWINGS_PER_FAMILY = 300


def evaluate_crops(model: Cascade, signs: Sequence[SignPicture], quick: bool = False) -> dict[str, Outcomes]:
    """Outcomes under each condition, by name. If `quick`, only the first."""
    truth, rng = truth_of(model.rule, signs), np.random.default_rng(0)

    def measure(pictures: Iterable[Bytes], truth: Truth = truth) -> Outcomes:
        return truth.outcomes(model.read_lazily(pictures))

    conditions = {TIGHT: measure(sign.tight for sign in signs)}
    if quick:
        return conditions
    if any(sign.has_margin for sign in signs):
        conditions["with margins"] = measure(sign.picture for sign in signs)
    if len({sign.track for sign in signs}) < len(signs):
        conditions[TRACKS] = truth.outcomes(fuse_along_tracks(read_as_a_stream(model, signs), signs))
    for name, corruption in progress(_CORRUPTIONS.items(), "Corrupting"):
        conditions[name] = measure(corruption(sign.tight, rng, CORRUPTION_STRENGTH) for sign in signs)
    unknown = Truth(model.rule, expectations(model.rule, [Labelled(OTHER_SIGN)] * _DRAWINGS_PER_FAMILY))
    for name, drawing in HELD_OUT.items() if OTHER_SIGN in model.spec.rejects else ():
        drawn = [Renderer().picture_of(drawing, OTHER_SIGN, rng).tight for _ in range(_DRAWINGS_PER_FAMILY)]
        conditions[f"unseen drawn family: {name}"] = measure(drawn, unknown)
    return conditions


def crop_groups(model: Cascade, signs: Sequence[SignPicture], tight: Outcomes) -> dict[str, Figures]:
    expected, countries = truth_of(model.rule, signs).expected, [sign.country for sign in signs]
    return by_group(lambda chosen: tight.only(chosen).figures(), expected, countries, [sign.side for sign in signs])
