"""From labelled pictures to a calibrated classifier checkpoint."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dhn_edge.boxes import intersections
from dhn_edge.errors import InputError
from dhn_edge.model_file import BUNDLED
from dhn_edge.operators import OperatorSettings, Recipe
from dhn_edge.spec import NOT_A_SIGN, OTHER_SIGN, ClassifierSpec
from dhn_training.calibration import calibrate, describe_bound
from dhn_training.classifier_task import ClassifierTask
from dhn_training.datasets import SignPicture, digest, labels_of, read_signs, split_by_track, take_shots
from dhn_training.drawing.catalogue import CATALOGUE
from dhn_training.drawing.drawn_set import DRAWN_TRACK, Studio, draw_signs, empty_plates
from dhn_training.drawing.glyphs import find_fonts
from dhn_training.labels import CATALOGUE_LABELS, GTSRB_LABELS
from dhn_training.models import open_classifier, save_calibration
from dhn_training.progress import console
from dhn_training.run import RunOptions, train
from dhn_training.scenes import Scene, read_scenes, split_scenes
from dhn_training.train_finder import mistakes_of

_BATCH = 128
_PACE_FROM_A_TRAINED_MODEL = 0.25
_FEWEST_STEPS_PER_EPOCH = 40
_DRAWINGS_PER_PHOTOGRAPH = 4
_DRAWING_COUNTS = (1500, 200_000)
# What the finder is surer of than this is often a real sign that nobody labelled.
_FALSE_ALARM_SCORES = (0.15, 0.9)
_SMALLEST_FALSE_ALARM = 14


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
    spec = _spec_for(signs, options)
    if len(spec.labels) < 2:
        raise InputError(f"{data} holds one class; a classifier needs a folder for each of two or more")
    drawn = _draw(spec, real, options, run.seed) if options.drawn else []
    console.print(f"{len(spec.labels)} classes: {len(real)} pictures, {len(drawn)} drawings, {len(held_out)} held out")

    task = ClassifierTask(spec, real, drawn, held_out, _BATCH)
    steps = max(math.ceil(len(real) * (2 if drawn else 1) / _BATCH), _FEWEST_STEPS_PER_EPOCH)
    if run.start_from:
        run = replace(run, pace=_PACE_FROM_A_TRAINED_MODEL)
    if train(spec, task, output, run, steps, f"{options}, data {spec.trained_on}") and held_out:
        calibration = calibrate(open_classifier(output), held_out, max_error=None)
        save_calibration(output, calibration, output)
        console.print(calibration.bound and describe_bound(calibration.bound))


def _spec_for(signs: list[SignPicture], options: ClassifierOptions) -> ClassifierSpec:
    labels, wanted = labels_of(signs), {sign.label for sign in signs}
    if options.drawn:
        # A class outside the catalogue may be one of the signs that are drawn as "other".
        wanted |= {OTHER_SIGN, NOT_A_SIGN} if set(labels) <= set(CATALOGUE) else {NOT_A_SIGN}
        labels = CATALOGUE_LABELS if labels == GTSRB_LABELS else labels
    rejects = tuple(name for name in (OTHER_SIGN, NOT_A_SIGN) if name in wanted)
    return ClassifierSpec(labels, rejects, OperatorSettings(options.recipe), trained_on=digest(signs))


def _draw(spec: ClassifierSpec, real: list[SignPicture], options: ClassifierOptions, seed: int) -> list[SignPicture]:
    scenes = split_scenes(read_scenes(options.scenes))[0] if options.scenes else []
    studio = Studio(find_fonts(options.fonts), [scene.without_signs() for scene in scenes], empty_plates(real))
    count = int(np.clip(_DRAWINGS_PER_PHOTOGRAPH * len(real), *_DRAWING_COUNTS))
    return draw_signs(spec, count, studio, seed) + _false_alarms(scenes)


def _false_alarms(scenes: list[Scene]) -> list[SignPicture]:
    """What the bundled finder takes for signs in the scenes: the clutter that the classifier will really be shown."""
    alarms = []
    for index, box in mistakes_of(BUNDLED / "finder.ckpt", scenes, _FALSE_ALARM_SCORES, still=True) if scenes else []:
        picture = scenes[index].picture
        x1, y1, x2, y2 = np.clip(box, 0, picture.shape[1::-1] * 2).astype(int).tolist()
        if (
            min(x2 - x1, y2 - y1) >= _SMALLEST_FALSE_ALARM
            and not intersections(box[None], np.reshape(scenes[index].boxes, (-1, 4))).any()
        ):
            alarms.append(SignPicture.cut_from(picture, (x1, y1, x2, y2), NOT_A_SIGN, DRAWN_TRACK))
    return alarms
