"""What a classifier learns from beside the photographs: designs, and the clutter that the finder will show it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched
from typing import Any

import numpy as np
from numpy.random import Generator

from dhn_edge.classification.classifier import Classifier
from dhn_edge.model_format.model_file import BUNDLED
from dhn_edge.model_format.spec import BOARD, NOT_A_SIGN, OTHER_SIGN, REJECTS
from dhn_training.data.pixels import keep
from dhn_training.data.scenes import Scene
from dhn_training.data.signs import SignPicture
from dhn_training.progress import progress
from dhn_training.synthesis.designs import Design, Designer
from dhn_training.synthesis.renderer import DRAWN_TRACK, Renderer
from dhn_training.train.mistakes import unlabelled_finds
from dhn_training.train.workers import in_workers

_DESIGNS_PER_JOB = 500
_EMPTY_SHARE, _FALSE_ALARM_SHARE = 0.025, 0.03
_FALSE_ALARM_SCORE = 0.15
_SMALLEST_FALSE_ALARM = 14
_MOST_PICTURES_TO_READ = 50  # of each class
_SOME, _NEARLY_ALL = 0.1, 0.8  # of a class's pictures


@dataclass(frozen=True)
class MadeSigns:
    renderer: Renderer
    designs: Sequence[Design]
    false_alarms: Sequence[SignPicture] = ()

    def picture(self, rng: Generator) -> SignPicture:
        kind, which = rng.random(2).tolist()
        if kind < _EMPTY_SHARE:
            return self.renderer.empty_view(rng)
        if kind > 1 - _FALSE_ALARM_SHARE and self.false_alarms:
            return self.false_alarms[int(which * len(self.false_alarms))]
        design = self.designs[int(which * len(self.designs))]
        return self.renderer.picture_of(design.sprite[:], design.label, rng)


def make_signs(
    designer: Designer,
    labels: Sequence[str],
    real: Sequence[SignPicture],
    scenes: Sequence[Scene],
    count: int,
    seed: int,
    workers: int = 0,
) -> MadeSigns:
    """A class that cannot be made, such as one with a name of the user's own, must not be made as an unknown sign."""
    unmade = [sign for sign in real if sign.label not in (*designer.labels, *REJECTS)]
    twins = twins_in_catalogue(unmade) if unmade else {}
    for sign in unmade:
        twins.setdefault(sign.label, None)
    jobs = [(min(_DESIGNS_PER_JOB, count - start), seed, start) for start in range(0, count, _DESIGNS_PER_JOB)]
    results = in_workers(partial(_design, designer, [*labels, *twins]), jobs, workers)
    designs = [
        Design(keep(design.sprite), label)
        for made in progress(results, "Drawing")
        for design in made
        if (label := design.label if design.label in labels else twins.get(design.label, design.label))
    ]
    signs = MadeSigns(designer.renderer, designs, _false_alarms(scenes))
    return _without_likenesses(signs, set(twins)) if unmade else signs


def twins_in_catalogue(signs: Sequence[SignPicture]) -> dict[str, str | None]:
    """For each class that the bundled model sees in some pictures: their label, if it sees it in nearly all of them."""
    by_label = defaultdict(list)
    for sign in signs:
        by_label[sign.label].append(sign)
    twins: dict[str, str | None] = {}
    with Classifier(backend="cpu") as bundled:
        for label, own in by_label.items():
            readings = bundled.classify_batch(sign.tight for sign in own[:: 1 + len(own) // _MOST_PICTURES_TO_READ])
            for twin, times in Counter(each.label for each in readings if each.confidence > 0.5).items():
                if times >= _SOME * len(readings):
                    twins[twin] = label if times >= _NEARLY_ALL * len(readings) and twin not in twins else None
    return twins


def _without_likenesses(signs: MadeSigns, classes: set[str]) -> MadeSigns:
    rng, kept = np.random.default_rng(0), []
    with Classifier(backend="cpu") as bundled:
        for designs in batched(signs.designs, _DESIGNS_PER_JOB, strict=False):
            readings = bundled.classify_batch(
                signs.renderer.picture_of(each.sprite[:], "", rng, 70).tight for each in designs
            )
            kept += [
                design
                for design, reading in zip(designs, readings, strict=True)
                if not (design.label in (OTHER_SIGN, BOARD) and reading.label in classes and reading.confidence > 0.3)
            ]
    return replace(signs, designs=kept)


def _design(designer: Designer, labels: Sequence[str], job: Any) -> list[Design]:
    count, *seed = job
    return list(designer.designs(labels, count, np.random.default_rng(seed)))


def _false_alarms(scenes: Sequence[Scene]) -> list[SignPicture]:
    return [
        SignPicture.cut_from(picture, find.box, NOT_A_SIGN, DRAWN_TRACK)
        for picture, finds in unlabelled_finds(BUNDLED / "finder.ckpt", scenes, _FALSE_ALARM_SCORE, still=True)
        for find in finds
        if not find.may_be_a_sign and min(find.box[2] - find.box[0], find.box[3] - find.box[1]) >= _SMALLEST_FALSE_ALARM
    ]
