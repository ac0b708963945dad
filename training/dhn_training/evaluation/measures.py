"""Measuring a classifier on labelled crops, and a whole pipeline on labelled scenes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from dhn_edge.arrays import Bytes, Integers
from dhn_edge.classification.cascade import Cascade, Evidence
from dhn_edge.errors import InputError
from dhn_edge.imaging.boxes import iou
from dhn_edge.model_format.spec import OTHER_SIGN
from dhn_edge.pipeline import Pipeline
from dhn_edge.tracking.track import FusedEvidence
from dhn_training.data.scenes import Scene
from dhn_training.data.signs import SignPicture
from dhn_training.evaluation.outcomes import UNKNOWN, Outcomes, class_ids, ids_of, outcomes_of
from dhn_training.progress import progress
from dhn_training.synthesis import corruptions
from dhn_training.synthesis.drawing.drawn_set import Renderer
from dhn_training.synthesis.drawing.other_signs import HELD_OUT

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
_SECONDS_BETWEEN_FRAMES = 1 / 15


def evaluate_crops(model: Cascade, signs: Sequence[SignPicture]) -> dict[str, Outcomes]:
    """Outcomes under each condition, by name."""
    truth, rng = class_ids(model.spec, signs), np.random.default_rng(0)

    def measure(pictures: Iterable[Bytes], truth: Integers = truth) -> Outcomes:
        return outcomes_of(model.read_lazily(pictures), truth, model.spec)

    tight = model.read_lazily(sign.tight for sign in signs)
    conditions = {TIGHT: outcomes_of(tight, truth, model.spec)}
    if any(sign.tight.shape != sign.picture.shape for sign in signs):
        conditions["with margins"] = measure(sign.picture for sign in signs)
    if len({sign.track for sign in signs}) < len(signs):
        conditions[TRACKS] = outcomes_of(_fuse_along_tracks(tight, signs), truth, model.spec)
    for name, corruption in progress(_CORRUPTIONS.items(), "Corrupting"):
        conditions[name] = measure(corruption(sign.tight, rng, CORRUPTION_STRENGTH) for sign in signs)
    for name, drawing in HELD_OUT.items() if OTHER_SIGN in model.spec.rejects else ():
        drawn = [Renderer().picture_of(drawing, OTHER_SIGN, rng).tight for _ in range(_DRAWINGS_PER_FAMILY)]
        conditions[f"unseen drawn family: {name}"] = measure(drawn, np.full(len(drawn), UNKNOWN))
    return conditions


def evaluate_scenes(pipeline: Pipeline, scenes: Sequence[Scene]) -> dict[str, float]:
    """A sign counts as found if a box overlaps its own by half. Any other accepted box is false."""
    if not scenes:
        raise InputError("there are too few scenes to hold any out; leave out --held-out")
    labelled = found = read = false = flags = 0
    labels = list({label for scene in scenes for label in scene.labels})
    ids = dict(zip(labels, ids_of(pipeline.classifier.rule.spec, labels), strict=True)) if labels else {}
    for scene in progress(scenes, "Detecting"):
        signs = pipeline.detect(scene.path)
        accepted = np.array([not sign.prediction.needs_review for sign in signs], bool)
        same_place = iou(np.reshape(scene.boxes, (-1, 4)), np.reshape([sign.box for sign in signs], (-1, 4))) >= 0.5
        same_class = np.equal.outer(
            [ids[label] for label in scene.labels], [sign.prediction.class_id for sign in signs]
        )
        hits = int((same_place & same_class & accepted).any(axis=1).sum())
        labelled, found, read = labelled + len(scene.boxes), found + int(same_place.any(axis=1).sum()), read + hits
        false, flags = false + int(accepted.sum()) - hits, flags + int((~accepted).sum())
    return {
        "scenes": len(scenes),
        "signs": labelled,
        "found": found / max(labelled, 1),
        "found_right_accepted": read / max(labelled, 1),
        "false_accepted_per_scene": false / len(scenes),
        "flags_per_scene": flags / len(scenes),
    }


def _fuse_along_tracks(evidence: Evidence, signs: Sequence[SignPicture]) -> Evidence:
    tracks: dict[str, FusedEvidence] = defaultdict(FusedEvidence)
    fused = []
    for logits, sign in zip(evidence.logits, signs, strict=True):
        tracks[sign.track].add(logits, max(sign.tight.shape[:2]), _SECONDS_BETWEEN_FRAMES)
        fused.append(tracks[sign.track].logits)
    return Evidence(np.array(fused), evidence.qualities)
