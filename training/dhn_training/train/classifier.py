"""From labelled pictures to a calibrated classifier checkpoint."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dhn_edge.model_format.spec import REJECTS, Architecture, Calibration, ClassifierSpec
from dhn_edge.operators import OperatorSettings, Recipe
from dhn_training.data.labels import FIRST_LABELS, GTSRB_LABELS
from dhn_training.data.layouts import read_scenes
from dhn_training.data.scenes import Scene, split_scenes
from dhn_training.data.signs import SignPicture, labels_of, split_by_track, take_shots
from dhn_training.evaluation import leaks
from dhn_training.evaluation.calibration import calibrated
from dhn_training.nn.checkpoint import BlockRanges, Checkpoint
from dhn_training.nn.memory import features_of
from dhn_training.nn.networks import CascadeNetwork, last_layer
from dhn_training.progress import console
from dhn_training.synthesis.designs import Designer, designer_with
from dhn_training.train.classifier_task import ClassifierTask
from dhn_training.train.loop import fit, ranges_on_task
from dhn_training.train.made_signs import make_signs
from dhn_training.train.run import RunOptions, save_result
from dhn_training.train.shared_weights import shared_weights

_BATCH = 128
_PACE_FROM_A_TRAINED_MODEL = 0.25
_FEWEST_STEPS_PER_EPOCH = 40
# Label smoothing keeps every probability near the threshold. Five-shot models turn out to need this temperature.
_UNCALIBRATED = Calibration(temperature=0.8)
# The default length in pictures seen, for 200 pictures or fewer, and how it grows with more.
_FEWEST_VIEWS, _FEW_PICTURES, _GROWTH = 80_000, 200, 0.55
_DESIGNS_PER_PHOTOGRAPH, _DESIGN_COUNTS = 4, (3000, 160_000)
_MOST_SCENES = 500
_EXPERT_CROP = 42  # small marks, such as the "t" of a weight, are lost at the first network's size


@dataclass(frozen=True)
class ClassifierOptions:
    recipe: Recipe = "edge"
    shots: int | None = None
    drawings: int | None = None  # None suits the amount of data
    scenes: Path | None = None
    fonts: Sequence[Path] = ()
    artwork: Sequence[Path] = ()
    expert: bool = False
    unknown_signs: bool = True


def train_classifier(signs: list[SignPicture], output: Path, options: ClassifierOptions, run: RunOptions) -> None:
    real, held_out = split_by_track(signs)
    if options.shots:
        real = take_shots(real, options.shots, run.seed)
    scenes = split_scenes(read_scenes(options.scenes))[0][:_MOST_SCENES] if options.scenes else []
    designer = designer_with(options.artwork, options.fonts, scenes) if options.unknown_signs else None
    spec, expert = _specs(signs, real, scenes, designer, options, run.start_from)
    parts = [(each, run.starting_network(each)) for each in (spec, expert) if each]
    network = CascadeNetwork(parts[0][1], parts[1][1]) if expert else parts[0][1]
    count = options.drawings or int(np.clip(_DESIGNS_PER_PHOTOGRAPH * len(real), *_DESIGN_COUNTS))
    made = make_signs(designer, spec.labels, real, scenes, count, run.seed, run.workers) if designer else None
    designs = len(made.designs) if made else 0
    console.print(f"{len(spec.labels)} classes: {len(real)} pictures, {designs} designs, {len(held_out)} held out")

    batch = run.batch or _BATCH
    task = ClassifierTask(spec, real, made, held_out, run.fresh_of(batch), expert)
    steps = max(math.ceil(len(real) * (2 if made else 1) / batch), _FEWEST_STEPS_PER_EPOCH)
    epochs = round(_FEWEST_VIEWS * max(len(real) / _FEW_PICTURES, 1) ** _GROWTH / (steps * batch)) or 1
    pace = _PACE_FROM_A_TRAINED_MODEL if run.start_from else 1
    settings = run.settings(output, epochs, steps, f"{options}, data {spec.trained_on} {spec.learnt[:80]}", pace)
    with ExitStack() as sharing:
        for _, part in parts:
            sharing.enter_context(shared_weights(last_layer(part), spec.outputs))
        if not fit(network, task, settings):
            return
    ranges = ranges_on_task(network, task, run.seed)
    remembered = task.sample_of_each_class(np.random.default_rng(run.seed))
    first, *second = (
        Checkpoint(own, part, _within(prefix if expert else "", ranges), memory=features_of(part, own, remembered))
        for (own, part), prefix in zip(parts, ("first.", "expert."), strict=False)
    )
    save_result(calibrated(replace(first, expert=second[0] if second else None), held_out), output)


def _specs(
    signs: list[SignPicture],
    real: list[SignPicture],
    scenes: list[Scene],
    designer: Designer | None,
    options: ClassifierOptions,
    start_from: Path | None,
) -> tuple[ClassifierSpec, ClassifierSpec | None]:
    """The classifier's and its expert's. A model that starts from another keeps that one's layers."""
    labels = labels_of(signs)
    if designer and labels == GTSRB_LABELS and not options.shots:
        labels = FIRST_LABELS
    if designer and options.artwork:
        labels = tuple(dict.fromkeys((*labels, *designer.labels)))
    start = Checkpoint.load(start_from).spec if start_from else None
    generation = start.architecture.generation if isinstance(start, ClassifierSpec) else 2
    spec = ClassifierSpec(
        labels,
        tuple(name for name in REJECTS if designer or any(sign.label == name for sign in signs)),
        OperatorSettings(options.recipe),
        _UNCALIBRATED,
        leaks.digest(signs),
        Architecture(generation=generation),
        leaks.record(real, scenes, start),
    )
    operators = replace(spec.operators, crop_size=_EXPERT_CROP) if generation > 1 else spec.operators
    expert = replace(spec, operators=operators, architecture=Architecture("expert", generation=generation), learnt="")
    return spec, expert if options.expert else None


def _within(prefix: str, ranges: BlockRanges) -> BlockRanges:
    return {name.removeprefix(prefix): values for name, values in ranges.items() if name.startswith(prefix)}
