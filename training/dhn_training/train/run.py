"""What all training has in common: where the weights start, and how a run is set up to resume."""

import math
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from dhn_edge.errors import ModelError
from dhn_edge.files import superseding
from dhn_edge.model_format.spec import ClassifierSpec, Spec
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.nn.networks import build_network, take_weights
from dhn_training.train.loop import RunSettings


@dataclass(frozen=True)
class RunOptions:
    epochs: int | None = None  # None suits the amount of data
    seed: int = 0
    start_from: Path | None = None
    devices: int = 1
    workers: int = 0
    batch: int | None = None
    reuse: int = 1

    def fresh_of(self, batch: int) -> int:
        """How many of an update's pictures the task has to prepare."""
        return math.ceil(batch / self.reuse)

    def settings(self, output: Path, epochs: int, steps: int, fingerprint: str, pace: float = 1.0) -> RunSettings:
        fingerprint += f", from {self.start_from}, batch {self.batch}" + f", reuse {self.reuse}" * (self.reuse > 1)
        epochs, file = self.epochs or epochs, resume_file(output)
        return RunSettings(epochs, steps, self.seed, file, fingerprint, self.devices, self.workers, pace, self.reuse)

    def starting_network(self, spec: Spec) -> nn.Module:
        torch.manual_seed(self.seed)
        network = build_network(spec)
        if self.start_from:
            start = Checkpoint.load(self.start_from)
            source = next((part for part in (start, start.expert) if part and _kind(part.spec) == _kind(spec)), None)
            if source is None:
                raise ModelError(
                    f"{self.start_from} holds another kind of network; "
                    f"start from one of the same recipe, with a {spec.role} in it"
                )
            take_weights(network, spec, source.network, source.spec)
        return network


def save_result(checkpoint: Checkpoint, output: Path) -> None:
    """Write a finished model. Another that has its name, such as the one that it started from, is kept beside it."""
    with superseding(output) as scratch:
        checkpoint.save(scratch)
    resume_file(output).unlink(missing_ok=True)


def resume_file(output: Path) -> Path:
    return output.with_name(output.name + ".resume")


def _kind(spec: Spec) -> object:
    return (spec.operators, spec.architecture) if isinstance(spec, ClassifierSpec) else spec.kind
