"""From labelled pictures to a calibrated classifier checkpoint."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dhn_edge.model_format.spec import NOT_A_SIGN, OTHER_SIGN, Architecture, Calibration, ClassifierSpec
from dhn_edge.operators import OperatorSettings, Recipe
from dhn_training.data.labels import CATALOGUE_LABELS, GTSRB_LABELS
from dhn_training.data.signs import SignPicture, labels_of, split_by_track, take_shots
from dhn_training.evaluation.calibration import calibrate, describe_bound
from dhn_training.evaluation.leaks import checksums, digest
from dhn_training.evaluation.models import open_classifier, save_calibration
from dhn_training.nn.checkpoint import BlockRanges, Checkpoint
from dhn_training.nn.networks import CascadeNetwork
from dhn_training.progress import console
from dhn_training.synthesis.drawing.catalogue import CATALOGUE
from dhn_training.train.classifier_task import ClassifierTask
from dhn_training.train.extra_signs import extra_signs
from dhn_training.train.loop import fit, ranges_on_task
from dhn_training.train.run import RunOptions, save_result

_BATCH = 128
_PACE_FROM_A_TRAINED_MODEL = 0.25
_FEWEST_STEPS_PER_EPOCH = 40
# Label smoothing keeps every chance near the threshold. This is the temperature that five-shot models turn out to need.
_UNCALIBRATED = Calibration(temperature=0.8)
# The default length in pictures seen, for 200 pictures or fewer, and how it grows with more.
_FEWEST_VIEWS, _FEW_PICTURES, _GROWTH = 80_000, 200, 0.55


@dataclass(frozen=True)
class ClassifierOptions:
    recipe: Recipe = "edge"
    shots: int | None = None
    drawings: int | None = None  # None suits the amount of data
    scenes: Path | None = None
    fonts: Sequence[Path] = ()
    expert: bool = False


def train_classifier(signs: list[SignPicture], output: Path, options: ClassifierOptions, run: RunOptions) -> None:
    real, held_out = split_by_track(signs)
    if options.shots:
        real = take_shots(real, options.shots, run.seed)
    spec = replace(_spec_for(signs, options), learnt=checksums(real))
    network, expert = run.starting_network(spec), None
    if options.expert:
        expert = replace(spec, architecture=Architecture("expert"), learnt="")
        network = CascadeNetwork(network, run.starting_network(expert))
    drawn = extra_signs(spec, real, options.drawings, options.scenes, options.fonts, run)
    console.print(f"{len(spec.labels)} classes: {len(real)} pictures, {len(drawn)} drawings, {len(held_out)} held out")

    batch = run.batch or _BATCH
    task = ClassifierTask(spec, real, drawn, held_out, batch)
    steps = max(math.ceil(len(real) * (2 if drawn else 1) / batch), _FEWEST_STEPS_PER_EPOCH)
    epochs = round(_FEWEST_VIEWS * max(len(real) / _FEW_PICTURES, 1) ** _GROWTH / (steps * batch)) or 1
    pace = _PACE_FROM_A_TRAINED_MODEL if run.start_from else 1
    if not fit(
        network,
        task,
        run.settings(output, epochs, steps, f"{options}, data {spec.trained_on} {spec.learnt[:80]}", pace),
    ):
        return
    ranges = ranges_on_task(network, task, run.seed)
    if expert and isinstance(network, CascadeNetwork):
        second = Checkpoint(expert, network.expert, _within("expert.", ranges))
        save_result(Checkpoint(spec, network.first, _within("first.", ranges), expert=second), output)
    else:
        save_result(Checkpoint(spec, network, ranges), output)
    calibrate_result(output, held_out)


def calibrate_result(output: Path, held_out: Sequence[SignPicture]) -> None:
    if labels_of(held_out):
        calibration = calibrate(open_classifier(output), held_out, max_error=None)
        save_calibration(output, calibration, output)
        console.print(calibration.bound and describe_bound(calibration.bound))


def _spec_for(signs: list[SignPicture], options: ClassifierOptions) -> ClassifierSpec:
    labels, wanted = labels_of(signs), {sign.label for sign in signs}
    if options.drawings != 0:
        # A class outside the catalogue may be one of the signs that are drawn as "other".
        wanted |= {OTHER_SIGN, NOT_A_SIGN} if set(labels) <= set(CATALOGUE) else {NOT_A_SIGN}
        labels = CATALOGUE_LABELS if labels == GTSRB_LABELS else labels
    rejects = tuple(name for name in (OTHER_SIGN, NOT_A_SIGN) if name in wanted)
    return ClassifierSpec(labels, rejects, OperatorSettings(options.recipe), _UNCALIBRATED, trained_on=digest(signs))


def _within(prefix: str, ranges: BlockRanges) -> BlockRanges:
    return {name.removeprefix(prefix): values for name, values in ranges.items() if name.startswith(prefix)}
