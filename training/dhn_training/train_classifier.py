"""From labelled pictures to a calibrated classifier checkpoint."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dhn_edge.errors import InputError
from dhn_edge.operators import OperatorSettings, Recipe
from dhn_edge.spec import NOT_A_SIGN, OTHER_SIGN, ClassifierSpec
from dhn_training.calibration import calibrate, describe_bound
from dhn_training.classifier_task import ClassifierTask
from dhn_training.datasets import SignPicture, digest, labels_of, read_signs, split_by_track, take_shots
from dhn_training.drawing.catalogue import CATALOGUE
from dhn_training.drawing.drawn_set import Studio, draw_signs, empty_plates
from dhn_training.drawing.glyphs import find_fonts
from dhn_training.labels import CATALOGUE_LABELS, GTSRB_LABELS
from dhn_training.models import open_classifier
from dhn_training.progress import console
from dhn_training.run import RunOptions, train
from dhn_training.scenes import read_scenes, split_scenes

_BATCH = 128
_FEWEST_STEPS_PER_EPOCH = 40
_DRAWINGS_PER_PHOTOGRAPH = 4
_DRAWING_COUNTS = (1500, 200_000)


@dataclass(frozen=True)
class ClassifierOptions:
    recipe: Recipe = "edge"
    shots: int | None = None
    drawn: bool = True
    scenes: Path | None = None
    fonts: Sequence[Path] = ()


def train_classifier(data: Path, output: Path, options: ClassifierOptions, run: RunOptions) -> None:
    signs = read_signs(data)
    real, held_out = split_by_track(signs)
    if options.shots:
        real = take_shots(real, options.shots, run.seed)
    spec = replace(_spec_for(labels_of(signs), options), trained_on=digest(signs))
    if len(spec.labels) < 2:
        raise InputError(f"{data} holds one class; a classifier needs a folder for each of two or more")
    drawn = _draw(spec, real, options, run.seed) if options.drawn else []
    console.print(f"{len(spec.labels)} classes: {len(real)} pictures, {len(drawn)} drawings, {len(held_out)} held out")

    task = ClassifierTask(spec, real, drawn, held_out, _BATCH)
    steps = max(math.ceil(len(real) * (2 if drawn else 1) / _BATCH), _FEWEST_STEPS_PER_EPOCH)
    if train(spec, task, output, run, steps, f"{options}, data {spec.trained_on}") and held_out:
        model = open_classifier(output)
        calibration = calibrate(model, held_out, max_error=None)
        model.save(calibration, output)
        console.print(calibration.bound and describe_bound(calibration.bound))


def _spec_for(labels: tuple[str, ...], options: ClassifierOptions) -> ClassifierSpec:
    rejects: tuple[str, ...] = ()
    if options.drawn:
        # A class outside the catalogue may be one of the signs that are drawn as "other".
        rejects = (OTHER_SIGN, NOT_A_SIGN) if set(labels) <= set(CATALOGUE) else (NOT_A_SIGN,)
        labels = CATALOGUE_LABELS if labels == GTSRB_LABELS else labels
    if taken := {OTHER_SIGN, NOT_A_SIGN} & set(labels):
        raise InputError(f"the class name {taken.pop()!r} is kept for the model's own use; rename that folder")
    return ClassifierSpec(labels, rejects, OperatorSettings(options.recipe))


def _draw(spec: ClassifierSpec, real: list[SignPicture], options: ClassifierOptions, seed: int) -> list[SignPicture]:
    scenes = split_scenes(read_scenes(options.scenes))[0] if options.scenes else []
    studio = Studio(find_fonts(options.fonts), [scene.without_signs() for scene in scenes], empty_plates(real))
    return draw_signs(spec, int(np.clip(_DRAWINGS_PER_PHOTOGRAPH * len(real), *_DRAWING_COUNTS)), studio, seed)
