"""Teaching the finder a new shape or colour, while its answers elsewhere are held to the old finder's."""

import copy
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from dhn_edge.arrays import Bytes, Floats
from dhn_edge.detection.detector import SURE_FINDER_SCORE
from dhn_edge.detection.finder import find_boxes, finder_inputs
from dhn_edge.imaging.boxes import iou
from dhn_edge.model_format.model_file import BUNDLED
from dhn_edge.model_format.spec import REJECTS
from dhn_training.data.signs import SignPicture
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.nn.inference import Tensors, array_runner, run_network
from dhn_training.synthesis import corruptions
from dhn_training.synthesis.collage import PATCH, Collage, add_post, cut_out
from dhn_training.synthesis.designs import Designer
from dhn_training.synthesis.drawing.clutter import drawn_background
from dhn_training.synthesis.drawing.plates import regular
from dhn_training.train.finder import cell_loss, cell_targets
from dhn_training.train.loop import Batch, Run, RunSettings, Task, Validation, fit, ranges_on_task

_BATCH = 16
_STEPS = 300
_TRIALS = 40
_DRAWINGS = 600
# Pasting is harsh: real crops of shapes that the finder knows well are found about two times in three.
_FOUND_OFTEN_ENOUGH = 0.5
_LIGHT: dict[corruptions.Corruption, float] = {corruptions.colour_cast: 0.3, corruptions.tone_curve: 0.4}


def finder_for(examples: dict[str, list[SignPicture]], own: Checkpoint | None, notes: list[str]) -> Checkpoint | None:
    """A finder to travel with the classifier, if the one that it would otherwise meet misses a taught class."""
    finder = own or Checkpoint.load(BUNDLED / "finder.ckpt")
    shares = {label: share_found(finder, signs) for label, signs in examples.items() if label not in REJECTS}
    if not (missed := [label for label, share in shares.items() if share < _FOUND_OFTEN_ENOUGH]):
        return own
    finder = teach_finder(finder, [sign for label in missed for sign in examples[label]], seed=0)
    for label in missed:
        now = share_found(finder, examples[label])
        notes.append(f"The finder found {shares[label]:.0%} of pasted {label} examples, and now finds {now:.0%}.")
    return finder


def share_found(finder: Checkpoint, examples: Sequence[SignPicture]) -> float:
    """How often the finder is sure of the examples, pasted on drawn backgrounds."""
    rng, found = np.random.default_rng(1), 0
    for trial in range(_TRIALS):
        frame, tight = drawn_background(rng, PATCH), examples[trial % len(examples)].tight
        width, height = np.maximum(
            np.multiply(tight.shape[1::-1], rng.uniform(14, 44) / max(tight.shape[:2])), 1
        ).astype(int)
        frame[24 : 24 + height, 24 : 24 + width] = cv2.resize(tight, (width, height), interpolation=cv2.INTER_AREA)
        boxes, _ = find_boxes(frame, array_runner(finder.network), SURE_FINDER_SCORE)
        found += bool((iou(boxes, np.array([[24, 24, 24 + width, 24 + height]])) > 0.6).any())
    return found / _TRIALS


def teach_finder(old: Checkpoint, examples: Sequence[SignPicture], seed: int) -> Checkpoint:
    network, lesson = copy.deepcopy(old.network), _FinderTeachingTask(old.network, examples, seed)
    fit(network, lesson, RunSettings(1, _STEPS, seed))
    return Checkpoint(old.spec, network, ranges_on_task(network, lesson, seed))


class _FinderTeachingTask(Task):
    updates_statistics = False

    def __init__(self, teacher: nn.Module, examples: Sequence[SignPicture], seed: int):
        self._teacher, self._examples = teacher, examples
        self._collage = Collage([], [], Designer(), _DRAWINGS, seed)
        # A sign's outline is unknown, so its box is pasted whole, or with more or less of its corners cut away.
        self._outlines: list[Bytes] = [np.full((64, 64), 255, np.uint8)] * 2
        for corners in (4, 32):
            points = np.rint(np.add(regular(corners, 34), 31.5)).astype(np.int32)
            self._outlines.append(cv2.fillConvexPoly(np.zeros((64, 64), np.uint8), points, 255, cv2.LINE_AA))

    def optimisers(self, network: nn.Module, steps: int) -> list[torch.optim.Optimizer]:
        return [torch.optim.Adam(network.parameters(), 1e-3)]

    def batch(self, rng: Generator) -> Batch:
        pictures, boxes = zip(*(self._patch(rng) for _ in range(_BATCH)), strict=True)
        inputs = finder_inputs(np.stack(pictures))
        cells = np.stack([cell_targets(of_patch) for of_patch in boxes])
        return inputs, {"cells": cells, "old": run_network(self._teacher, inputs).numpy()}

    def loss(self, output: Tensor, targets: Tensors) -> Tensor:
        output, cells, old = output.float(), targets["cells"].clone(), targets["old"]
        elsewhere = cells[:, 5] * (1 - cells[:, 0])
        cells[:, 5] -= elsewhere
        was_sign = old[:, 0].sigmoid()
        drift = functional.binary_cross_entropy_with_logits(output[:, 0], was_sign, reduction="none")
        drift = drift + was_sign * (output[:, 1:] - old[:, 1:]).abs().sum(dim=1)
        return cell_loss(output, cells) + (drift * elsewhere).sum() / _BATCH

    def validate(self, run: Run) -> Validation:
        return Validation("the finder has had its lesson")

    def _patch(self, rng: Generator) -> tuple[Bytes, Floats]:
        picture, taken, _ = self._collage.patch(rng)
        example = self._examples[int(rng.integers(len(self._examples)))]
        outline = self._outlines[rng.integers(len(self._outlines))]
        # Pasted scraps of background keep "a pasted patch" from being what is learnt.
        scrap = np.dstack([cv2.bitwise_and(drawn_background(rng, 64), np.dstack([outline] * 3)), outline])
        taken = add_post(picture, [scrap], taken, rng)
        boxes = add_post(picture, [cut_out(example, outline)], taken, rng)[len(taken) :]
        return corruptions.corrupt(picture, rng, _LIGHT), boxes
