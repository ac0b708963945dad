"""From labelled scenes to a finder checkpoint."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from dhn_edge.arrays import Floats
from dhn_edge.detection.finder import find_boxes, finder_inputs
from dhn_edge.errors import ModelError
from dhn_edge.imaging.boxes import iou
from dhn_edge.model_format.finder_grid import CELL, CELL_CENTRE, LARGEST_SIGN
from dhn_edge.model_format.spec import FinderSpec
from dhn_training.data.scenes import Scene, split_scenes
from dhn_training.data.signs import SignPicture, split_by_track
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.nn.inference import Tensors, array_runner
from dhn_training.progress import progress
from dhn_training.synthesis.collage import PATCH, SMALLEST_SIGN, Collage
from dhn_training.train.loop import Batch, Run, Task, Validation, fit, ranges_on_task
from dhn_training.train.run import RunOptions, save_result

_BATCH = 32
_EPOCHS_PER_FIRST_ROUND_EPOCH = 6
_MISTAKE_SCORE = 0.3
_EPOCHS = 12
_PACE_FROM_A_TRAINED_FINDER = 0.25
_PATCHES_PER_SCENE = 64
_STEPS_PER_EPOCH = (40, 4000)
_MOST_VALIDATION_SCENES = 200
_DRAWINGS_PER_SCENE = 24
_DRAWING_COUNTS = (300, 12_000)
_CELL_CENTRES = np.stack(np.meshgrid(*[np.arange(PATCH // CELL) * CELL + CELL_CENTRE] * 2)).astype(np.float32)


def train_finder(scenes: list[Scene], output: Path, signs: Sequence[SignPicture], run: RunOptions) -> None:
    scenes, held_out = split_scenes(scenes)
    photographs = split_by_track(signs)[0]
    drawings = int(np.clip(_DRAWINGS_PER_SCENE * len(scenes), *_DRAWING_COUNTS))
    task = FinderTask(Collage(scenes, photographs, drawings, run.seed), held_out, run.batch or _BATCH)
    steps = int(np.clip(_PATCHES_PER_SCENE * len(scenes) / task.batch_size, *_STEPS_PER_EPOCH))

    def train(path: Path, run: RunOptions) -> None:
        network = run.starting_network(FinderSpec())
        if run.start_from:
            task.collage.mistakes = mistakes_of(run.start_from, scenes, (_MISTAKE_SCORE, 1), still=False)
        fingerprint = f"{len(scenes)} scenes, {len(photographs)} signs"
        pace = _PACE_FROM_A_TRAINED_FINDER if run.start_from not in (None, first_round) else 1
        if fit(network, task, run.settings(path, _EPOCHS, steps, fingerprint, pace)):
            save_result(Checkpoint(FinderSpec(), network, ranges_on_task(network, task, run.seed)), path)

    # Nearly all of a scene is easy. A short first round shows where it is not, and the second looks there.
    first_round, epochs = output.with_name(output.name + ".first-round"), run.epochs or _EPOCHS
    if run.start_from is None and (first_epochs := epochs // _EPOCHS_PER_FIRST_ROUND_EPOCH) and run.devices == 1:
        if not first_round.exists():
            train(first_round, replace(run, epochs=first_epochs))
        run = replace(run, epochs=epochs - first_epochs, start_from=first_round, seed=run.seed + 1)
    train(output, run)
    first_round.unlink(missing_ok=True)


def mistakes_of(
    finder: Path, scenes: Sequence[Scene], scores: tuple[float, float], still: bool
) -> list[tuple[int, Floats]]:
    """The scene and the box of each place where the finder gives one of these scores to no labelled sign."""
    earlier = Checkpoint.load(finder)
    if not isinstance(earlier.spec, FinderSpec):
        raise ModelError(f"{finder} is a classifier; start from a finder")
    mistakes = []
    for index, scene in enumerate(progress(scenes, "Looking for mistakes")):
        boxes, found = find_boxes(scene.read(), array_runner(earlier.network), scores[0], still)
        wrong = (found <= scores[1]) & ~(iou(boxes, np.reshape(scene.boxes, (-1, 4))) > 0.3).any(axis=1)
        mistakes += [(index, box) for box in boxes[wrong]]
    return mistakes


class FinderTask(Task):
    def __init__(self, collage: Collage, held_out: Sequence[Scene], batch_size: int):
        self.collage, self.held_out, self.batch_size = collage, held_out[:_MOST_VALIDATION_SCENES], batch_size

    def batch(self, rng: Generator) -> Batch:
        pictures, boxes = zip(*(self.collage.patch(rng) for _ in range(self.batch_size)), strict=True)
        return finder_inputs(np.stack(pictures)), {"cells": np.stack([cell_targets(of_patch) for of_patch in boxes])}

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


def cell_targets(boxes: Floats) -> Floats:
    """For each cell: the network's five outputs as they should be, and the cell's weight in the loss."""
    targets = np.zeros((6, *_CELL_CENTRES.shape[1:]), np.float32)
    targets[5] = 1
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
