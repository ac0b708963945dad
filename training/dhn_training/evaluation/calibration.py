"""Making `confidence` a true chance, and choosing a threshold that labelled tracks can vouch for."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress

import numpy as np
from scipy import optimize, special, stats

from dhn_edge.arrays import Integers
from dhn_edge.classification.cascade import Cascade
from dhn_edge.errors import InputError
from dhn_edge.model_format.spec import Calibration, ClassifierSpec, ErrorBound
from dhn_training.data.signs import SignPicture, labels_of
from dhn_training.evaluation.leaks import not_learnt
from dhn_training.evaluation.models import cascade_of, with_calibration
from dhn_training.evaluation.outcomes import Outcomes
from dhn_training.evaluation.streaming import fuse_along_tracks, read_as_a_stream
from dhn_training.evaluation.truth import truth_of
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.progress import console
from dhn_training.synthesis.augmentation import random_view

CONFIDENCE_LEVEL = 0.95
# Labelled data seldom holds unknown signs, so it cannot vouch for a looser threshold than the default.
LOOSEST = Calibration().threshold
_THRESHOLDS = (0.9999, 0.9995, 0.999, 0.998, 0.995, 0.99, 0.98, 0.97, LOOSEST)
_TEMPERATURES = (0.5, 4.0)
_FEWEST_TRACKS_FOR_A_TEMPERATURE = 30


def calibrate(
    model: Cascade, signs: Sequence[SignPicture], max_error: float | None, temperature: float | None = None
) -> Calibration:
    """`signs` are real and unseen. Without `max_error`, the default threshold stays and its bound is recorded."""
    if any(sign.reviewed for sign in signs):
        if max_error is None:
            return replace(model.spec.calibration, bound=None)
        raise InputError(
            "these signs are from a review store, which holds mostly flagged ones, so a bound on them says nothing "
            "about the road; label every sign of some drives, and calibrate on those"
        )
    tracks = np.unique([sign.track for sign in signs], return_inverse=True)[1]
    count = int(tracks.max()) + 1
    if max_error is not None and count < tracks_needed(max_error):
        raise InputError(
            f"a bound of {max_error:g} needs at least {tracks_needed(max_error)} tracks (separate physical signs), "
            f"and the data has {count}; add tracks, or ask for {upper_bound(0, count) + 5e-4:.3f} or more"
        )
    calibration = model.spec.calibration
    if temperature is not None:
        calibration = Calibration(temperature)
    elif count >= _FEWEST_TRACKS_FOR_A_TEMPERATURE:
        calibration = Calibration(fit_temperature(model, signs))
    paths = _on_each_path(with_calibration(model, Calibration(calibration.temperature, LOOSEST)), signs)
    bound = _bound_at(LOOSEST, paths, tracks) if max_error is None else loosest_bound(paths, tracks, max_error)
    return Calibration(calibration.temperature, bound.threshold, bound)


def calibrated(checkpoint: Checkpoint, held_out: Sequence[SignPicture]) -> Checkpoint:
    """A classifier that has just been trained, with the calibration that its held-out signs give, if there are any."""
    assert isinstance(checkpoint.spec, ClassifierSpec)
    held_out = not_learnt(checkpoint.spec, held_out)  # the model that it started from may have seen some
    if not labels_of(held_out):
        return checkpoint
    calibration = calibrate(cascade_of(checkpoint.as_saved()), held_out, max_error=None)
    if calibration.bound:
        console.print(describe_bound(calibration.bound))
    return replace(checkpoint, spec=replace(checkpoint.spec, calibration=calibration))


def _on_each_path(model: Cascade, signs: Sequence[SignPicture]) -> list[Outcomes]:
    """A still picture gets more views than a stream's frame, and a stream joins its frames. The bound covers all."""
    truth, streamed = truth_of(model.rule, signs), read_as_a_stream(model, signs)
    readings = model.read_lazily(sign.tight for sign in signs), streamed, fuse_along_tracks(streamed, signs)
    return [truth.outcomes(evidence) for evidence in readings]


def describe_bound(bound: ErrorBound) -> str:
    return (
        f"At a threshold of {bound.threshold:g}, {bound.flagged_share:.1%} of crops are flagged and "
        f"{bound.wrong_tracks} of {bound.accepted_tracks} accepted tracks are wrong, so at most {bound.max_error:.2%} "
        f"of accepted tracks are wrong, at {CONFIDENCE_LEVEL:.0%} confidence."
    )


def upper_bound(wrong: int, total: int) -> float:
    """Clopper and Pearson's one-sided bound on a rate."""
    return 1.0 if wrong >= total else float(stats.beta.ppf(CONFIDENCE_LEVEL, wrong + 1, total - wrong))


def tracks_needed(max_error: float) -> int:
    """With none of them wrong."""
    return math.ceil(math.log(1 - CONFIDENCE_LEVEL) / math.log1p(-max_error))


def loosest_bound(paths: Sequence[Outcomes], tracks: Integers, max_error: float) -> ErrorBound:
    """Loosen until the first threshold that fails. Stopping there keeps the confidence level without any correction.

    Thresholds that accept too few tracks to pass are skipped, which looks at no label.
    """
    bounds = [_bound_at(threshold, paths, tracks) for threshold in _THRESHOLDS]
    testable = [bound for bound in bounds if bound.accepted_tracks >= tracks_needed(max_error)]
    passed = None
    for bound in testable:
        if bound.max_error > max_error:
            break
        passed = bound
    if passed is None:
        nearest = testable[0] if testable else bounds[-1]
        needed = math.ceil(stats.gamma.ppf(CONFIDENCE_LEVEL, nearest.wrong_tracks + 1) / max_error)
        raise InputError(
            f"the data does not support a bound of {max_error:g}: at a threshold of {nearest.threshold:g}, "
            f"{nearest.wrong_tracks} of {nearest.accepted_tracks} accepted tracks are wrong, which supports "
            f"{nearest.max_error:.3f}; it needs about {needed} accepted tracks with no further error, or a better model"
        )
    return passed


def _bound_at(threshold: float, paths: Sequence[Outcomes], tracks: Integers) -> ErrorBound:
    """That of the worst path."""
    return max((_bound_of(outcomes, threshold, tracks) for outcomes in paths), key=lambda bound: bound.max_error)


def _bound_of(outcomes: Outcomes, threshold: float, tracks: Integers) -> ErrorBound:
    accepted = outcomes.accepted(threshold)
    total, wrong = len(np.unique(tracks[accepted])), len(np.unique(tracks[accepted & outcomes.wrong]))
    return ErrorBound(threshold, total, wrong, upper_bound(wrong, total), float(1 - accepted.mean()))


def fit_temperature(model: Cascade, signs: Sequence[SignPicture]) -> float:
    """Clean crops hold too few errors to fit to, so each is also seen once as a worse camera would see it."""
    rng, fits = np.random.default_rng(0), truth_of(model.rule, signs).fits
    known = list(compress(signs, fits.any(axis=1)))
    logits = model.read_lazily(chain((sign.tight for sign in known), (random_view(sign, rng) for sign in known))).logits
    fits = np.tile(fits[fits.any(axis=1)], (2, 1))

    def surprise(temperature: float) -> float:
        logs = special.log_softmax(logits.astype(float) / temperature, axis=1)[:, : fits.shape[1]]
        return -special.logsumexp(np.where(fits, logs, -np.inf), axis=1).mean()

    return round(float(optimize.minimize_scalar(surprise, bounds=_TEMPERATURES).x), 3)
