"""Measuring a finder and a classifier together, on labelled scenes."""

from collections.abc import Sequence

import numpy as np

from dhn_edge.arrays import Flags
from dhn_edge.imaging.boxes import iou
from dhn_edge.pipeline import Pipeline
from dhn_edge.results import Sign
from dhn_training.data.scenes import Scene
from dhn_training.evaluation.groups import by_group
from dhn_training.evaluation.outcomes import Figures
from dhn_training.evaluation.truth import NO_NAME, Expected, Labelled, are_limits, expectations, require_a_known_class
from dhn_training.progress import progress

_SAME_PLACE = 0.5  # IoU


def evaluate_scenes(pipeline: Pipeline, scenes: Sequence[Scene]) -> tuple[Figures, dict[str, Figures]]:
    """The figures of all signs, and those of each group. An accepted box that is no right reading is false."""
    rule = pipeline.classifier.rule
    labelled = [
        Labelled(label, meaning, scene.details.country)
        for scene in scenes
        for label, meaning in zip(scene.labels, scene.meanings, strict=True)
    ]
    expected, limits = require_a_known_class(rule.spec, expectations(rule, labelled)), are_limits(rule)
    in_the_data = np.any([np.zeros_like(limits), *(each.right for each in expected)], axis=0)
    verdicts, false, flags, start = [], [], 0, 0
    for scene in progress(scenes, "Detecting"):
        signs, own = pipeline.detect(scene.path), expected[start : start + len(scene.boxes)]
        start += len(own)
        verdict, false_ids = _match(scene, own, signs, limits)
        verdicts.append(verdict)
        false += false_ids
        flags += sum(sign.prediction.needs_review for sign in signs)
    found, right, wrong, wrong_limit = np.concatenate(verdicts, axis=1)
    named = np.array([each.named for each in expected], bool)

    def figures_of(chosen: Flags) -> Figures:
        return {
            "count": int(chosen.sum()),
            "named": int(named[chosen].sum()),
            "found": float(found[chosen].mean()),
            "found_right_accepted": int(right[chosen].sum()) / max(int(named[chosen].sum()), 1),
            "accepted_wrong": float(wrong[chosen].mean()),
            "accepted_wrong_limit": float(wrong_limit[chosen].mean()),
        }

    overall = {
        "scenes": len(scenes),
        "signs": len(expected),
        "found": int(found.sum()) / max(len(expected), 1),
        "found_right_accepted": int(right.sum()) / max(sum(each.kind != NO_NAME for each in expected), 1),
        "false_accepted_per_scene": len(false) / len(scenes),
        # Data sets label only their own classes, so a sign of another that is accepted may well be there.
        "false_of_labelled_classes_per_scene": int(in_the_data[false].sum()) / len(scenes),
        "flags_per_scene": flags / len(scenes),
    }
    sides = [max(x2 - x1, y2 - y1) for scene in scenes for x1, y1, x2, y2 in scene.boxes]
    return overall, by_group(figures_of, expected, [each.country for each in labelled], sides)


def _match(scene: Scene, expected: list[Expected], signs: list[Sign], limits: Flags) -> tuple[Flags, list[int]]:
    """For each labelled sign: found, right, wrong, and wrong as a limit. Then the class ids of the false boxes."""
    answers = np.array([sign.prediction.class_id for sign in signs], int)
    same_place = iou(np.reshape(scene.boxes, (-1, 4)), np.reshape([sign.box for sign in signs], (-1, 4))) >= _SAME_PLACE
    accepted = np.array([not sign.prediction.needs_review for sign in signs], bool)
    right = np.array([each.right[answers] for each in expected], bool).reshape(same_place.shape)
    wrong = np.array([each.wrong[answers] for each in expected], bool).reshape(same_place.shape)
    # A limit that comes with a condition is not the plain limit that a sign with no name must not be taken for.
    conditional = np.array([bool(sign.conditions) for sign in signs], bool)
    wrong &= ~np.outer(np.array([each.kind == NO_NAME for each in expected], bool), conditional)
    read = same_place & accepted
    verdicts = np.any([same_place, read & right, read & wrong, read & wrong & limits[answers]], axis=2)
    return verdicts, answers[accepted & ~(same_place & ~wrong).any(axis=0)].tolist()
