"""Batches and the loss for the edge classifier, alone or with its expert."""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from dhn_edge.arrays import Bytes, Inputs
from dhn_edge.model_format.spec import OTHER_SIGN, ClassifierSpec
from dhn_edge.operators import network_inputs
from dhn_training.data.labels import MIRRORED
from dhn_training.data.signs import SignPicture
from dhn_training.nn.inference import Tensors
from dhn_training.synthesis.augmentation import closer, in_surroundings_of, random_view
from dhn_training.train.loop import Batch, Run, Task, Validation

LABEL_SMOOTHING = 0.05
_DRAWN_SHARE = 0.5
_EVALUATION_BATCH = 256
_MOST_VALIDATION_PICTURES = 5000
# Views against learning pictures by heart: these shares with few pictures of a class, and none with plenty.
_CLOSER_SHARE, _SWAPPED_SHARE = 0.5, 0.8
_FEW, _PLENTY = 50, 400
_DISTILLED_SHARE = 0.6
_DISTILLING_TEMPERATURE = 1.5

_OTHER_IN_A_MIRROR = frozenset(
    {"road_narrows_on_right", "speed_limit_30", "speed_limit_50", "speed_limit_70", "speed_limit_120"}
)
_OTHER_UPSIDE_DOWN = frozenset(
    {"ahead_only", "ahead_or_right", "ahead_or_left", "turn_right_ahead", "turn_left_ahead", "no_trucks",
     "speed_limit_70", "keep_right", "keep_left"}
)  # fmt: skip


def in_batches(signs: Sequence[SignPicture]) -> list[Sequence[SignPicture]]:
    return [signs[start : start + _EVALUATION_BATCH] for start in range(0, len(signs), _EVALUATION_BATCH)]


def class_loss(logits: Tensor, classes: Tensor) -> Tensor:
    return functional.cross_entropy(logits.float(), classes, label_smoothing=LABEL_SMOOTHING)


class ClassifierTask(Task):
    def __init__(
        self,
        spec: ClassifierSpec,
        real: Sequence[SignPicture],
        drawn: Sequence[SignPicture],
        held_out: Sequence[SignPicture],
        batch_size: int,
    ):
        self.spec, self.batch_size = spec, batch_size
        self.signs = [*real, *drawn]
        self.held_out = held_out[:: 1 + len(held_out) // _MOST_VALIDATION_PICTURES]
        self.ids = {label: index for index, label in enumerate(spec.outputs)}
        self.mirrored = {label: mirror for label, mirror in MIRRORED.items() if mirror in self.ids}
        # Halfway to balanced classes: rare ones are seen more often, without their few tracks being learnt by heart.
        counts = Counter(sign.label for sign in real)
        self.scarcity = np.clip(np.log(_PLENTY * len(counts) / len(real)) / np.log(_PLENTY / _FEW), 0, 1)
        real_weights = np.array([counts[sign.label] ** -0.5 for sign in real])
        drawn_weights = np.full(len(drawn), _DRAWN_SHARE / max(len(drawn), 1))
        weights = np.concatenate([real_weights / real_weights.sum() * (1 - _DRAWN_SHARE), drawn_weights])
        self.cumulative = np.cumsum(weights / weights.sum())[:-1]

    def batch(self, rng: Generator) -> Batch:
        pictures: list[Bytes] = []
        classes = []
        for index in np.searchsorted(self.cumulative, rng.random(self.batch_size)):
            sign = self.signs[index]
            flipping, nearing, swapping = rng.random(3).tolist()
            view = random_view(closer(sign, rng) if nearing < _CLOSER_SHARE * self.scarcity else sign, rng)
            if pictures and swapping < _SWAPPED_SHARE * self.scarcity:
                view = in_surroundings_of(view, pictures[-1], rng)
            picture, label = self._flip(view, sign.label, flipping)
            pictures.append(picture)
            classes.append(self.ids[label])
        return self._inputs(pictures), {"classes": np.array(classes)}

    def loss(self, output: Tensor, targets: Tensors) -> Tensor:
        if output.ndim == 2:  # a cascade gives two sets of logits
            return class_loss(output, targets["classes"])
        # The expert's doubts show the first network which views it should not be sure of.
        first, expert = output.float().unbind(dim=1)
        taught = (expert.detach() / _DISTILLING_TEMPERATURE).softmax(dim=1)
        distilled = functional.kl_div(
            (first / _DISTILLING_TEMPERATURE).log_softmax(dim=1), taught, reduction="batchmean"
        )
        return (
            class_loss(expert, targets["classes"])
            + (1 - _DISTILLED_SHARE) * class_loss(first, targets["classes"])
            + _DISTILLED_SHARE * _DISTILLING_TEMPERATURE**2 * distilled
        )

    def validate(self, run: Run) -> Validation:
        named = [sign for sign in self.held_out if sign.label in self.spec.labels]
        if not named:
            return Validation("too few tracks to hold any out")
        logits = torch.cat([run(self._inputs([sign.tight for sign in batch])) for batch in in_batches(named)])
        answers = logits[..., : len(self.spec.labels)].argmax(dim=-1).reshape(len(named), -1).numpy()
        first, *expert = np.equal(answers.T, [self.ids[sign.label] for sign in named]).mean(axis=1)
        return Validation(f"held-out tracks {first:.2%} right" + "".join(f", the expert {each:.2%}" for each in expert))

    def _inputs(self, pictures: Sequence[Bytes]) -> Inputs:
        return network_inputs(pictures, self.spec.operators)

    def _flip(self, picture: Bytes, label: str, roll: float) -> tuple[Bytes, str]:
        if label in self.mirrored and roll < 0.35:
            return cv2.flip(picture, 1), self.mirrored[label]
        # Flipped photographs are unknown signs that look real, so "unknown" cannot come to mean "drawn".
        if OTHER_SIGN in self.ids:
            if label in _OTHER_IN_A_MIRROR and roll < 0.05:
                return cv2.flip(picture, 1), OTHER_SIGN
            if label in _OTHER_UPSIDE_DOWN and roll > 0.95:
                return cv2.flip(picture, 0), OTHER_SIGN
        return picture, label
