"""From labelled scenes to a finder checkpoint."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from dhn_edge.arrays import Floats
from dhn_edge.detection.finder import find_boxes, finder_inputs
from dhn_edge.imaging.boxes import iou
from dhn_edge.model_format.finder_grid import CELL, CELL_CENTRE, LARGEST_SIGN
from dhn_edge.model_format.spec import FinderSpec
from dhn_training.data.scenes import Scene, split_scenes
from dhn_training.data.signs import SignPicture, split_by_track
from dhn_training.evaluation import leaks
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.nn.inference import Tensors
from dhn_training.synthesis.collage import PATCH, SMALLEST_SIGN, Collage
from dhn_training.synthesis.designs import Designer
from dhn_training.train.loop import Batch, Run, Task, Validation, fit, ranges_on_task
from dhn_training.train.mistakes import unlabelled_finds
from dhn_training.train.run import RunOptions, save_result

_BATCH = 32
_EPOCHS_PER_FIRST_ROUND_EPOCH = 6
_MISTAKE_SCORE = 0.3
_EPOCHS = 12
_PACE_FROM_A_TRAINED_FINDER = 0.25
_PATCHES_PER_SCENE = 64
_STEPS_PER_EPOCH = (40, 4000)
_MOST_VALIDATION_SCENES = 200
_DRAWINGS_PER_SCENE = 32
_DRAWING_COUNTS = (400, 16_000)
_CELL_CENTRES = np.stack(np.meshgrid(*[np.arange(PATCH // CELL) * CELL + CELL_CENTRE] * 2)).astype(np.float32)


def train_finder(
    scenes: list[Scene], output: Path, signs: Sequence[SignPicture], designer: Designer, run: RunOptions
) -> None:
    scenes, held_out = split_scenes(scenes)
    photographs = split_by_track(signs)[0]
    drawings = int(np.clip(_DRAWINGS_PER_SCENE * len(scenes), *_DRAWING_COUNTS))
    batch = run.batch or _BATCH
    task = FinderTask(Collage(scenes, photographs, designer, drawings, run.seed), held_out, run.fresh_of(batch))
    steps = int(np.clip(_PATCHES_PER_SCENE * len(scenes) / batch, *_STEPS_PER_EPOCH))

    earlier = Checkpoint.load(run.start_from).spec if run.start_from else None
    spec = FinderSpec(learnt=leaks.record(scenes=scenes, earlier=earlier))

    def train(path: Path, run: RunOptions) -> None:
        network = run.starting_network(spec)
        if run.start_from:
            _look_for_mistakes(task.collage, run.start_from, scenes)
        fingerprint = f"{len(scenes)} scenes, {len(photographs)} signs"
        pace = _PACE_FROM_A_TRAINED_FINDER if run.start_from not in (None, first_round) else 1
        if fit(network, task, run.settings(path, _EPOCHS, steps, fingerprint, pace)):
            save_result(Checkpoint(spec, network, ranges_on_task(network, task, run.seed)), path)

    # Nearly all of a scene is easy. A short first round shows where it is not, and the second looks there.
    first_round, epochs = output.with_name(output.name + ".first-round"), run.epochs or _EPOCHS
    if run.start_from is None and (first_epochs := epochs // _EPOCHS_PER_FIRST_ROUND_EPOCH) and run.devices == 1:
        if not first_round.exists():
            train(first_round, replace(run, epochs=first_epochs))
        run = replace(run, epochs=epochs - first_epochs, start_from=first_round, seed=run.seed + 1)
    train(output, run)
    first_round.unlink(missing_ok=True)


def _look_for_mistakes(collage: Collage, finder: Path, scenes: Sequence[Scene]) -> None:
    for index, (_, finds) in enumerate(unlabelled_finds(finder, scenes, _MISTAKE_SCORE, still=False)):
        collage.mistakes += [(index, np.array(find.box)) for find in finds if not find.may_be_a_sign]
        collage.unsure[index] = np.vstack([collage.unsure[index], *(find.box for find in finds if find.may_be_a_sign)])


class FinderTask(Task):
    def __init__(self, collage: Collage, held_out: Sequence[Scene], batch_size: int):
        self.collage, self.held_out, self.batch_size = collage, held_out[:_MOST_VALIDATION_SCENES], batch_size

    def batch(self, rng: Generator) -> Batch:
        patches = [self.collage.patch(rng) for _ in range(self.batch_size)]
        cells = np.stack([cell_targets(patch.boxes, patch.unsure) for patch in patches])
        return finder_inputs(np.stack([patch.picture for patch in patches])), {"cells": cells}

    def loss(self, output: Tensor, targets: Tensors) -> Tensor:
        return cell_loss(output.float(), targets["cells"])

    def validate(self, run: Run) -> Validation:
        found = labelled = proposed = 0
        for scene in self.held_out:
            boxes, _ = find_boxes(scene.read(), lambda inputs: run(inputs).numpy(), FinderSpec().threshold)
            found += int((iou(np.reshape(scene.boxes, (-1, 4)), boxes) >= 0.5).any(axis=1).sum())
            labelled += len(scene.boxes)
            proposed += len(boxes)
        return Validation(f"held-out scenes: {found} of {labelled} signs found, with {proposed - found} other boxes")


def cell_loss(output: Tensor, cells: Tensor) -> Tensor:
    is_sign, weight = cells[:, 0], cells[:, 5]
    errors = functional.binary_cross_entropy_with_logits(output[:, 0], is_sign, reduction="none")
    # Empty cells are most of every patch; those that are already right count for almost nothing.
    focus = is_sign + (1 - is_sign) * output[:, 0].detach().sigmoid()
    # Offsets are weighed against the sign's size, as overlap is.
    misplacement = (output[:, 1:3] - cells[:, 1:3]).abs() * (-cells[:, 3:5]).exp() * 2
    box_errors = (misplacement + (output[:, 3:] - cells[:, 3:5]).abs()).sum(dim=1)
    return (weight * (focus * errors + is_sign * box_errors)).sum() / (weight * is_sign).sum().clamp(min=1)


def cell_targets(boxes: Floats, unsure: Iterable[Floats] = ()) -> Floats:
    """For each cell: the network's five outputs as they should be, and the cell's weight in the loss."""
    targets = np.zeros((6, *_CELL_CENTRES.shape[1:]), np.float32)
    targets[5] = 1
    for x1, y1, x2, y2 in unsure:
        left, top, right, bottom = (max(int(side) // CELL, 0) for side in (x1, y1, x2 + CELL, y2 + CELL))
        targets[5, top:bottom, left:right] = 0
    nearest = np.full(_CELL_CENTRES.shape[1:], np.inf)
    for box in boxes:
        size, centre = box[2:] - box[:2], (box[:2] + box[2:]) / 2
        if size.max() > 1.5 * LARGEST_SIGN:
            continue  # a coarser level finds it; here its parts are background
        offset = centre[:, None, None] - _CELL_CENTRES
        distance = np.abs(offset).max(axis=0)
        # Cells beside the centre, and signs at the limits of size or of the patch, are neither right nor wrong.
        targets[5, (distance <= max(0.9 * CELL, 0.4 * size.max())) & (targets[0] == 0)] = 0
        whole = np.all((box[:2] > -0.2 * size) & (box[2:] < PATCH + 0.2 * size))
        if whole and 0.9 * SMALLEST_SIGN <= size.max() <= 1.2 * LARGEST_SIGN:
            own = (distance <= max(0.6 * CELL, 0.18 * size.max())) & (distance < nearest)
            nearest[own] = distance[own]
            targets[0, own] = 1
            targets[1:3, own] = offset[:, own] / CELL
            targets[3:5, own] = np.log(size / CELL)[:, None]
            targets[5, own] = max(own.sum(), 1) ** -0.5
    return targets
