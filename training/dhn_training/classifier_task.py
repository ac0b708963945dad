"""Batches and the loss for the classifier."""

from collections import Counter
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from dhn_edge.arrays import Bytes, Feeds, Floats
from dhn_edge.crops import resize_crops
from dhn_edge.operators import apply_operators, network_feeds
from dhn_edge.spec import OTHER_SIGN, ClassifierSpec
from dhn_training.augmentation import random_view
from dhn_training.datasets import SignPicture
from dhn_training.fitting import Task
from dhn_training.labels import MIRRORED

_DRAWN_SHARE = 0.5
LABEL_SMOOTHING = 0.05
_EVALUATION_BATCH = 256


def feeds_for(pictures: Sequence[Bytes], spec: ClassifierSpec) -> Feeds:
    crops = resize_crops(pictures, spec.operators.crop_size)
    return network_feeds(apply_operators(crops, spec.operators), spec.operators)


def logits_for(pictures: Sequence[Bytes], spec: ClassifierSpec, run: Callable[[Feeds], Tensor]) -> Floats:
    starts = range(0, len(pictures), _EVALUATION_BATCH)
    return torch.cat([run(feeds_for(pictures[start : start + _EVALUATION_BATCH], spec)) for start in starts]).numpy()


class ClassifierTask(Task):
    def __init__(
        self,
        spec: ClassifierSpec,
        real: Sequence[SignPicture],
        drawn: Sequence[SignPicture],
        held_out: Sequence[SignPicture],
        batch_size: int,
    ):
        self.spec, self.held_out, self.batch_size = spec, held_out, batch_size
        self.signs = [*real, *drawn]
        self.ids = {label: index for index, label in enumerate(spec.outputs)}
        self.mirrored = {label: mirror for label, mirror in MIRRORED.items() if mirror in self.ids}
        # Halfway to balanced classes: rare ones are seen more often, without their few tracks being learnt by heart.
        counts = Counter(sign.label for sign in real)
        real_weights = np.array([counts[sign.label] ** -0.5 for sign in real])
        drawn_weights = np.full(len(drawn), _DRAWN_SHARE / max(len(drawn), 1))
        weights = np.concatenate([real_weights / real_weights.sum() * (1 - _DRAWN_SHARE), drawn_weights])
        self.cumulative = np.cumsum(weights / weights.sum())[:-1]

    def batch(self, rng: Generator) -> tuple[Feeds, Feeds]:
        pictures, classes = [], []
        for index in np.searchsorted(self.cumulative, rng.random(self.batch_size)):
            sign = self.signs[index]
            picture, label = self._flip(random_view(sign, rng), sign.label, rng.random())
            pictures.append(picture)
            classes.append(self.ids[label])
        return feeds_for(pictures, self.spec), {"classes": np.array(classes)}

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

    def loss(self, output: Tensor, targets: dict[str, Tensor]) -> Tensor:
        return functional.cross_entropy(output.float(), targets["classes"], label_smoothing=LABEL_SMOOTHING)

    def validate(self, run: Callable[[Feeds], Tensor]) -> str:
        if not self.held_out:
            return "too few tracks to hold any out"
        logits = logits_for([sign.tight for sign in self.held_out], self.spec, run)
        right = logits[:, : len(self.spec.labels)].argmax(axis=1) == [self.ids[sign.label] for sign in self.held_out]
        return f"held-out tracks {right.mean():.2%} right"


_OTHER_IN_A_MIRROR = frozenset(
    {"road_narrows_on_right", "speed_limit_30", "speed_limit_50", "speed_limit_70", "speed_limit_120"}
)
_OTHER_UPSIDE_DOWN = frozenset(
    {"ahead_only", "ahead_or_right", "ahead_or_left", "turn_right_ahead", "turn_left_ahead", "no_trucks",
     "speed_limit_70", "keep_right", "keep_left"}
)  # fmt: skip
