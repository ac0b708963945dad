"""Teaching the classifier: the user's examples are learnt while the old model's answers on drawings are rehearsed."""

import copy
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from dhn_edge.arrays import Floats
from dhn_edge.model_format.spec import NOT_A_SIGN, OTHER_SIGN, ClassifierSpec
from dhn_edge.operators import network_inputs
from dhn_training.data.labels import CATALOGUE_LABELS
from dhn_training.data.signs import SignPicture, labels_of
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.nn.inference import Tensors, run_network
from dhn_training.nn.networks import build_network, take_weights
from dhn_training.synthesis.augmentation import random_view
from dhn_training.synthesis.drawing.catalogue import CATALOGUE
from dhn_training.synthesis.drawing.drawn_set import Renderer, draw_signs
from dhn_training.train.classifier_task import class_loss, in_batches
from dhn_training.train.loop import Batch, Run, Task, Validation
from dhn_training.train.optimiser import has_fast_bfloat16

_BATCH = 96
_EXAMPLES_PER_CLASS, _MOST_EXAMPLES = 5, 32  # in a batch
_LOOK_ALIKE_SHARE = 0.01  # of the drawings, for each new class
_DRAWINGS_OF_A_NAMED_CLASS = 100
RATE = 2e-4
_TAUGHT_LAYERS = 6
_LOGIT_WEIGHT = 0.5
_GRAFTED_SHARE = 0.4


def widened(base: Checkpoint, examples: Sequence[SignPicture]) -> Checkpoint:
    """The base model, and its expert, with an output for each new class. Old class ids stay as they are."""
    old = base.spec
    assert isinstance(old, ClassifierSpec)
    labels = old.labels + tuple(label for label in labels_of(examples) if label not in old.labels)
    wanted = {*old.rejects, *(sign.label for sign in examples)}
    spec = replace(old, labels=labels, rejects=tuple(name for name in (OTHER_SIGN, NOT_A_SIGN) if name in wanted))
    network = build_network(spec)
    take_weights(network, spec, base.network, old)
    return replace(base, spec=spec, network=network.eval(), expert=base.expert and widened(base.expert, examples))


def rehearsal_drawings(base: Checkpoint, examples: Sequence[SignPicture], count: int, seed: int) -> list[SignPicture]:
    """Drawings of everything, without those unknown to the base model that may be a new class under another name."""
    spec = base.spec
    assert isinstance(spec, ClassifierSpec)
    new_labels = {sign.label for sign in examples} - {*spec.labels, OTHER_SIGN, NOT_A_SIGN}
    everything = ClassifierSpec(CATALOGUE_LABELS, (OTHER_SIGN, NOT_A_SIGN))
    drawings = draw_signs(everything, count, Renderer(), seed)
    if set(spec.labels) <= set(CATALOGUE):
        drawings = [sign for sign in drawings if sign.label in (*spec.labels, *everything.rejects)]
    drawn, shown = _features(base, drawings), _features(base, examples)
    centre = drawn.mean(axis=0)
    directions = (drawn - centre) / np.linalg.norm(drawn - centre, axis=1, keepdims=True)
    dropped: set[int] = set()
    for label in new_labels:
        likeness = directions @ (shown[[sign.label == label for sign in examples]].mean(axis=0) - centre)
        dropped.update(np.argsort(-likeness)[: int(_LOOK_ALIKE_SHARE * len(drawings))].tolist())
    return [sign for index, sign in enumerate(drawings) if index not in dropped or sign.label in spec.labels]


def drawings_of_named_classes(labels: Sequence[str], seed: int) -> list[SignPicture]:
    """A new class that has a catalogue name can be drawn, which adds the variety that a few examples lack."""
    rng, named = np.random.default_rng(seed), [label for label in labels if label in CATALOGUE]
    return [Renderer().picture_of(CATALOGUE[label], label, rng) for label in named * _DRAWINGS_OF_A_NAMED_CLASS]


def _features(model: Checkpoint, signs: Sequence[SignPicture]) -> Floats:
    """Those before the last hidden layer, which has learnt to make all unknown signs alike."""
    assert isinstance(model.spec, ClassifierSpec)
    trunk = copy.deepcopy(model.network)
    trunk.head = nn.Sequential(*list(trunk.get_submodule("head").children())[:-3], nn.Flatten())
    inputs = (network_inputs([sign.tight for sign in batch], model.spec.operators) for batch in in_batches(signs))
    return torch.cat([run_network(trunk, batch) for batch in inputs]).numpy()


def _grafted(drawing: SignPicture, example: SignPicture, rng: Generator) -> SignPicture:
    """The middle of a drawing inside the rim of an example, in the example's light.

    Otherwise every photograph in the lesson is of a new class, and the network learns that photographs are.
    """
    real = example.tight.astype(np.float32)
    drawn = cv2.resize(drawing.tight, real.shape[1::-1], interpolation=cv2.INTER_AREA).astype(np.float32)
    drawn *= (real.mean() + 1) / (drawn.mean() + 1)
    down, across = np.ogrid[-1 : 1 : real.shape[0] * 1j, -1 : 1 : real.shape[1] * 1j]
    middle = np.clip((rng.uniform(0.65, 0.95) - np.hypot(down - 0.08, across)) * 8, 0, 1)[..., None]
    picture = np.clip(real + middle * (drawn - real), 0, 255).astype(np.uint8)
    return replace(drawing, pixels=picture, box=(0, 0, picture.shape[1], picture.shape[0]))


def _boxed_loosely(example: SignPicture, rng: Generator) -> SignPicture:
    """Sometimes narrower or lower: a finder that has only just met a shape tends to box it as a square."""
    if rng.random() > 0.3:
        return example
    x1, y1, x2, y2 = example.box
    x, y = (rng.uniform(0, 0.12, 2) * (x2 - x1, y2 - y1)).astype(int).tolist()
    return replace(example, box=(x1 + x, y1 + y, x2 - x, y2 - y))


class TeachingTask(Task):
    # Batch statistics were learnt on photographs, and drawings would drag them away.
    updates_statistics = False

    def __init__(
        self,
        spec: ClassifierSpec,
        teacher: Checkpoint,
        examples: Sequence[SignPicture],
        drawings: Sequence[SignPicture],
        rate: float,
    ):
        assert isinstance(teacher.spec, ClassifierSpec)
        self._spec, self._examples, self._drawings, self._rate = spec, examples, drawings, rate
        self._teacher = teacher.network.to(memory_format=torch.channels_last)
        self._old_outputs = [spec.outputs.index(name) for name in teacher.spec.outputs]
        # Each class gets the same share, split evenly between its tracks.
        frames = Counter((sign.label, sign.track) for sign in examples)
        tracks = Counter(label for label, _ in frames)
        weights = np.array([1 / (tracks[sign.label] * frames[sign.label, sign.track]) for sign in examples])
        self._probabilities = weights / weights.sum()
        self._shown = min(_EXAMPLES_PER_CLASS * len(tracks) + 3, _MOST_EXAMPLES)

    def optimisers(self, network: nn.Module, steps: int) -> list[torch.optim.Optimizer]:
        # The first layers know what photographs look like, and no rehearsal on drawings can keep that for them.
        network.requires_grad_(False)
        *hidden, last = nn.Sequential(*list(network.get_submodule("head").children())[-_TAUGHT_LAYERS:]).requires_grad_(
            True
        )
        return [
            torch.optim.Adam([weight for layer in hidden for weight in layer.parameters()], self._rate),
            torch.optim.Adam(last.parameters(), 5 * self._rate),
        ]

    def batch(self, rng: Generator) -> Batch:
        examples = [
            self._examples[index]
            for index in rng.choice(len(self._examples), self._shown, p=self._probabilities).tolist()
        ]
        examples = [_boxed_loosely(example, rng) for example in examples]
        drawings = [
            self._drawings[index] for index in rng.integers(len(self._drawings), size=_BATCH - self._shown).tolist()
        ]
        for index in range(int(_GRAFTED_SHARE * len(drawings))):
            drawings[index] = _grafted(drawings[index], self._examples[int(rng.integers(len(self._examples)))], rng)
        inputs = network_inputs([random_view(sign, rng) for sign in examples + drawings], self._spec.operators)
        with torch.autocast("cpu", enabled=has_fast_bfloat16()):
            answers = run_network(self._teacher, {name: feed[self._shown :] for name, feed in inputs.items()}).numpy()
        # Label smoothing puts every class that does not apply at one level, which is where the new ones belong.
        logits = np.repeat(np.median(answers, axis=1, keepdims=True), len(self._spec.outputs), axis=1)
        logits[:, self._old_outputs] = answers
        return inputs, {
            "classes": np.array([self._spec.outputs.index(sign.label) for sign in examples]),
            "logits": logits,
        }

    def loss(self, output: Tensor, targets: Tensors) -> Tensor:
        shown, rehearsed, logits = output[: self._shown].float(), output[self._shown :].float(), targets["logits"]
        learning = class_loss(shown, targets["classes"]) * self._shown
        keeping = functional.cross_entropy(rehearsed, logits.softmax(dim=1), reduction="sum")
        drift = (rehearsed - logits)[:, self._old_outputs].var(dim=1).sum()
        return (learning + keeping + _LOGIT_WEIGHT * drift) / _BATCH

    def validate(self, run: Run) -> Validation:
        return Validation(f"the {self._spec.role} has had its lesson")
