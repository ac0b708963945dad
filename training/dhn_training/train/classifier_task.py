"""Batches and the loss for the edge classifier, alone or with its expert."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from dhn_edge.arrays import Bytes, Inputs
from dhn_edge.catalogue import CATALOGUE
from dhn_edge.catalogue.table import SAME, TEXT
from dhn_edge.model_format.spec import OTHER_SIGN, ClassifierSpec
from dhn_edge.operators import network_inputs
from dhn_training.data.labels import GTSRB_LABELS
from dhn_training.data.signs import SignPicture
from dhn_training.nn.inference import Tensors
from dhn_training.nn.networks import EXPERT
from dhn_training.synthesis.augmentation import closer, flipped, in_surroundings_of, random_view
from dhn_training.synthesis.designs import Design, has_no_slashed_twin
from dhn_training.synthesis.sprites import taped_out
from dhn_training.train.loop import Batch, Run, Task, Validation
from dhn_training.train.made_signs import MadeSigns

LABEL_SMOOTHING = 0.05
_MADE_SHARES = (0.5, 0.8)
_REMEMBERED, _REMEMBERED_REJECTS = 8, 300
_EVALUATION_BATCH = 256
_MOST_VALIDATION_PICTURES = 5000
# Views against learning pictures by heart: these shares with few pictures of a class, and none with plenty.
_CLOSER_SHARE, _SWAPPED_SHARE = 0.5, 0.8
_FEW, _PLENTY = 50, 400
_DISTILLED_SHARE = 0.6
_DISTILLING_TEMPERATURE = 1.5

# Spoilt photographs are unknown signs that look real, so "unknown" cannot come to mean "made".
_SPOILT_SHARE = 0.07
_MIRRORED_SHARE = 0.35
_VALID_UPSIDE_DOWN = frozenset(
    {"priority_road", "no_vehicles", "no_entry", "roundabout", "end_of_all_restrictions", "keep_right", "keep_left"}
)


def in_batches(signs: Sequence[SignPicture]) -> list[Sequence[SignPicture]]:
    return [signs[start : start + _EVALUATION_BATCH] for start in range(0, len(signs), _EVALUATION_BATCH)]


def class_loss(logits: Tensor, classes: Tensor) -> Tensor:
    return functional.cross_entropy(logits.float(), classes, label_smoothing=LABEL_SMOOTHING)


class ClassifierTask(Task):
    def __init__(
        self,
        spec: ClassifierSpec,
        real: Sequence[SignPicture],
        made: MadeSigns | None,
        held_out: Sequence[SignPicture],
        batch_size: int,
        expert: ClassifierSpec | None = None,
    ):
        self.spec, self.expert, self.real, self.made, self.batch_size = spec, expert, real, made, batch_size
        self.held_out = held_out[:: 1 + len(held_out) // _MOST_VALIDATION_PICTURES]
        self.ids = {label: index for index, label in enumerate(spec.outputs)}
        # Halfway to balanced classes: rare ones are seen more often, without their few tracks being learnt by heart.
        counts = Counter(sign.label for sign in real)
        self.scarcity = np.clip(np.log(_PLENTY * len(counts) / len(real)) / np.log(_PLENTY / _FEW), 0, 1)
        weights = np.array([counts[sign.label] ** -0.5 for sign in real])
        self.cumulative = np.cumsum(weights / weights.sum())[:-1]
        # The more classes rest on made pictures alone, the more of those there are.
        self.made_share = max(_MADE_SHARES[0], min(1 - len(counts) / len(spec.labels), _MADE_SHARES[1])) if made else 0

    def batch(self, rng: Generator) -> Batch:
        pictures: list[Bytes] = []
        classes = []
        for source, which, nearing, swapping in rng.random((self.batch_size, 4)).tolist():
            is_real = self.made is None or source >= self.made_share
            sign = (
                self.made.picture(rng)
                if self.made and not is_real
                else self.real[int(self.cumulative.searchsorted(which))]
            )
            sign = self._altered(sign, rng) if is_real else sign
            view = random_view(closer(sign, rng) if nearing < _CLOSER_SHARE * self.scarcity else sign, rng)
            if pictures and swapping < _SWAPPED_SHARE * self.scarcity:
                view = in_surroundings_of(view, pictures[-1], rng)
            pictures.append(view)
            classes.append(self.ids[sign.label])
        return self._inputs(pictures), {"classes": np.array(classes)}

    def sample_of_each_class(self, rng: Generator) -> list[Bytes]:
        """A few photographs and a few made pictures of each, and many of what has no class."""
        counts: Counter[tuple[str, bool]] = Counter()
        pictures = []
        sources: list[SignPicture | Design] = [*self.real, *(self.made.designs if self.made else ())]
        for source in (sources[index] for index in rng.permutation(len(sources)).tolist()):
            counts[group := (source.label, isinstance(source, Design))] += 1
            if counts[group] <= (_REMEMBERED_REJECTS if source.label in self.spec.rejects else _REMEMBERED):
                if isinstance(source, Design) and self.made:
                    source = self.made.renderer.picture_of(source.sprite[:], source.label, rng)
                assert isinstance(source, SignPicture)
                pictures.append(source.tight)
        return pictures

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
        for_expert = network_inputs(pictures, self.expert.operators) if self.expert else {}
        return network_inputs(pictures, self.spec.operators) | {
            EXPERT + name: maps for name, maps in for_expert.items()
        }

    def _altered(self, sign: SignPicture, rng: Generator) -> SignPicture:
        """A photograph in a mirror, under the label that it then has, or spoilt."""
        if (entry := CATALOGUE.get(sign.label)) is None:
            return sign
        roll, how = rng.random(2).tolist()
        twin = sign.label if entry.mirror == SAME else entry.mirror
        if roll < _MIRRORED_SHARE and twin in self.ids:
            return replace(flipped(sign, 1), label=twin)
        if roll < 1 - _SPOILT_SHARE or OTHER_SIGN not in self.ids or sign.label not in GTSRB_LABELS:
            return sign
        if how < 0.5:
            x1, y1, x2, y2 = sign.box
            picture = sign.picture.copy()
            picture[y1:y2, x1:x2] = taped_out(
                sign.tight, rng, has_no_slashed_twin(sign.label), min(1, sign.tight.max() / 200)
            )
            return replace(sign, pixels=picture, label=OTHER_SIGN)
        if entry.mirror == TEXT and how < 0.7:
            return replace(flipped(sign, 1), label=OTHER_SIGN)
        return sign if sign.label in _VALID_UPSIDE_DOWN else replace(flipped(sign, -1), label=OTHER_SIGN)
