"""What training the classifier and the finder have in common: start, fit, measure, save."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from dhn_edge.errors import ModelError
from dhn_edge.spec import Spec
from dhn_training.checkpoint import Checkpoint, ranges_on_task
from dhn_training.fitting import RunSettings, Task, fit
from dhn_training.networks import build_network, take_weights


@dataclass(frozen=True)
class RunOptions:
    epochs: int
    seed: int = 0
    start_from: Path | None = None
    devices: int = 1
    workers: int = 0
    pace: float = 1.0


def train(spec: Spec, task: Task, output: Path, run: RunOptions, steps_per_epoch: int, fingerprint: str) -> bool:
    """Returns whether this process wrote the checkpoint: with several devices, only the first does."""
    torch.manual_seed(run.seed)
    network = build_network(spec)
    if run.start_from:
        _take_weights(network, spec, run.start_from)
    resume_file = output.with_name(output.name + ".resume")
    fingerprint += f", from {run.start_from}"
    settings = RunSettings(
        run.epochs, steps_per_epoch, run.seed, resume_file, fingerprint, run.devices, run.workers, run.pace
    )
    if not fit(network, task, settings):
        return False
    Checkpoint(spec, network, ranges_on_task(network, task, run.seed)).save(output)
    resume_file.unlink(missing_ok=True)
    return True


def _take_weights(network: nn.Module, spec: Spec, path: Path) -> None:
    start = Checkpoint.load(path)
    if type(start.network) is not type(network):
        raise ModelError(f"{path} holds another kind of network; start from a {spec.kind} of the same recipe")
    take_weights(network, spec, start.network, start.spec)
