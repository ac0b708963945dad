"""What a classifier learns from beside the photographs: drawings, and the clutter that the finder will show it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.data import DataLoader

from dhn_edge.imaging.boxes import intersections
from dhn_edge.model_format.model_file import BUNDLED
from dhn_edge.model_format.spec import NOT_A_SIGN, ClassifierSpec
from dhn_training.data.layouts import read_scenes
from dhn_training.data.pixels import keep
from dhn_training.data.scenes import Scene, split_scenes
from dhn_training.data.signs import SignPicture
from dhn_training.progress import progress
from dhn_training.synthesis.drawing.drawn_set import DRAWN_TRACK, Renderer, draw_signs, empty_plates
from dhn_training.synthesis.drawing.glyphs import find_fonts
from dhn_training.train.finder import mistakes_of
from dhn_training.train.run import RunOptions

_DRAWINGS_PER_PHOTOGRAPH = 4
_DRAWING_COUNTS = (1500, 200_000)
_DRAWINGS_PER_JOB = 500
_MOST_SCENES = 500
# What the finder is surer of than this is often a real sign that nobody labelled.
_FALSE_ALARM_SCORES = (0.15, 0.9)
_SMALLEST_FALSE_ALARM = 14
_DRAWINGS_PER_FALSE_ALARM_COPY = 150_000


def extra_signs(
    spec: ClassifierSpec,
    real: Sequence[SignPicture],
    count: int | None,
    scene_folder: Path | None,
    fonts: Sequence[Path],
    run: RunOptions,
) -> list[SignPicture]:
    if count is None:
        count = int(np.clip(_DRAWINGS_PER_PHOTOGRAPH * len(real), *_DRAWING_COUNTS))
    if not count:
        return []
    scenes = split_scenes(read_scenes(scene_folder))[0][:_MOST_SCENES] if scene_folder else []
    renderer = Renderer(find_fonts(fonts), [keep(scene.without_signs()) for scene in scenes], empty_plates(real))
    jobs = [
        (min(_DRAWINGS_PER_JOB, count - start), run.seed << 32 | start) for start in range(0, count, _DRAWINGS_PER_JOB)
    ]
    results = DataLoader[Any](jobs, None, collate_fn=partial(_draw, spec, renderer), num_workers=run.workers)  # type: ignore[arg-type]
    drawn = [
        SignPicture(keep(sign.picture), sign.box, sign.label, DRAWN_TRACK)
        for signs in progress(results, "Drawing")
        for sign in signs
    ]
    return drawn + _false_alarms(scenes) * (1 + count // _DRAWINGS_PER_FALSE_ALARM_COPY)


def _draw(spec: ClassifierSpec, renderer: Renderer, job: Any) -> list[SignPicture]:
    count, seed = job
    return draw_signs(spec, count, renderer, seed)


def _false_alarms(scenes: list[Scene]) -> list[SignPicture]:
    alarms = []
    for index, box in mistakes_of(BUNDLED / "finder.ckpt", scenes, _FALSE_ALARM_SCORES, still=True) if scenes else []:
        scene = scenes[index]
        x1, y1, x2, y2 = np.clip(box, 0, scene.size * 2).astype(int).tolist()
        on_a_sign = intersections(box[None], np.reshape(scene.boxes, (-1, 4))).any()
        if min(x2 - x1, y2 - y1) >= _SMALLEST_FALSE_ALARM and not on_a_sign:
            alarms.append(SignPicture.cut_from(scene.read(), (x1, y1, x2, y2), NOT_A_SIGN, DRAWN_TRACK))
    return alarms
