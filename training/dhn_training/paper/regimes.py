"""The three ways in which the paper trains (section 5.1): Adam at a fixed rate, keeping the best on validation."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from dhn_edge.arrays import Integers
from dhn_edge.model_format.spec import ClassifierSpec
from dhn_training.evaluation.truth import class_ids
from dhn_training.nn.inference import Tensors, run_network
from dhn_training.nn.paper_networks import LATENT, VariationalNetwork
from dhn_training.paper.maps import Maps
from dhn_training.train.loop import Batch, Run, RunSettings, Task, Validation, fit

BATCH = 64
_RATE = 1e-3
_JOINT_KL_WEIGHT = 0.1

Inputs = Callable[[Maps, Integers], Tensors]


def inputs_of(spec: ClassifierSpec) -> Inputs:
    configuration = spec.operators.configuration
    assert configuration
    return lambda maps, indices: maps.take(configuration, indices)


def fit_regime(network: nn.Module, spec: ClassifierSpec, train: Maps, validation: Maps, settings: RunSettings) -> bool:
    """Returns whether this process should write the result."""
    inputs = inputs_of(spec)
    if not isinstance(network, VariationalNetwork):
        return fit(network, Supervised(spec, train, validation, inputs), settings)

    def with_target(maps: Maps, indices: Integers) -> Tensors:
        return inputs(maps, indices) | {"target": maps.take("CNN", indices)["rgb"]}

    if spec.architecture.name == "joint":
        return fit(_Autoencoder(network), _Joint(spec, train, validation, with_target), settings)
    fit(_Autoencoder(network), _Generative(spec, train, validation, with_target), settings)
    latents = {maps: _means(network, maps, inputs) for maps in (train, validation) if maps.signs}
    linear = Supervised(spec, train, validation, lambda maps, indices: {"input": latents[maps][indices]})
    # The VAE's last saved state stays for a run that is stopped here; this stage is quick to repeat.
    return fit(network.head, linear, replace(settings, resume_file=None))


def accuracy(run: Run, spec: ClassifierSpec, maps: Maps, inputs: Inputs) -> float:
    logits = maps.outputs(lambda indices: run(inputs(maps, indices)))[:, : len(spec.outputs)]
    return float((logits.argmax(dim=1).numpy() == class_ids(spec, maps.signs)).mean())


def _means(network: VariationalNetwork, maps: Maps, inputs: Inputs) -> Tensor:
    with torch.no_grad():
        means = maps.outputs(lambda indices: network.to(maps.device).features(**inputs(maps, indices)))
    network.cpu()
    return means.cpu()


class _Autoencoder(nn.Module):
    """One row for each picture: its logits, then its reconstruction error and its KL divergence."""

    def __init__(self, network: VariationalNetwork):
        super().__init__()
        self.network = network

    def forward(self, **inputs: Tensor) -> Tensor:
        logits, error, divergence = self.network.autoencode(**inputs)
        return torch.column_stack([logits.float(), error, divergence])


class Supervised(Task):
    prepares_in_workers = False

    def __init__(self, spec: ClassifierSpec, train: Maps, validation: Maps, inputs: Inputs):
        self.spec, self.train, self.validation, self.inputs = spec, train, validation, inputs
        self.selects_best = bool(validation.signs)
        self._classes = class_ids(spec, train.signs)

    def optimisers(self, network: nn.Module, steps: int) -> list[torch.optim.Optimizer]:
        return [torch.optim.Adam(network.parameters(), _RATE, fused=True)]

    def share_of_rate(self, step: int, steps: int) -> float:
        return 1

    def batch(self, rng: Generator) -> Batch:
        indices = rng.choice(len(self._classes), BATCH, replace=len(self._classes) < BATCH)
        return self.inputs(self.train, indices), {"classes": np.asarray(self._classes[indices])}

    def loss(self, output: Tensor, targets: Tensors) -> Tensor:
        return functional.cross_entropy(output.float(), targets["classes"])

    def validate(self, run: Run) -> Validation:
        return self._measure(run) if self.selects_best else Validation("too few tracks to hold any out")

    def _measure(self, run: Run) -> Validation:
        right = accuracy(run, self.spec, self.validation, self.inputs)
        return Validation(f"held-out tracks {right:.2%} right", right)


class _Joint(Supervised):
    def loss(self, output: Tensor, targets: Tensors) -> Tensor:
        assert self.spec.operators.configuration
        values = 3 * self.spec.operators.crop_size**2
        latents = LATENT * len(self.spec.operators.configuration.split("+"))
        error, divergence = output[:, -2:].mean(dim=0)
        return super().loss(output[:, :-2], targets) + error / values + _JOINT_KL_WEIGHT * divergence / latents


class _Generative(Supervised):
    def loss(self, output: Tensor, targets: Tensors) -> Tensor:
        return output[:, -2:].sum(dim=1).mean()

    def _measure(self, run: Run) -> Validation:
        loss = float(self.loss(self.validation.outputs(lambda i: run(self.inputs(self.validation, i))), {}))
        return Validation(f"held-out loss {loss:.1f}", -loss)


def accuracy_of(network: nn.Module, spec: ClassifierSpec, maps: Maps) -> float:
    network.to(maps.device)
    right = accuracy(lambda inputs: run_network(network, inputs), spec, maps, inputs_of(spec))
    network.cpu()
    return right
