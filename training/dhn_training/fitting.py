"""One training run on Lightning Fabric, which supplies the devices, the precision and the saved state."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from lightning.fabric import Fabric
from numpy.random import Generator
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from dhn_edge.arrays import Feeds
from dhn_edge.errors import InputError
from dhn_training.optimiser import build_optimisers, has_fast_bfloat16
from dhn_training.progress import console, progress

_WARM_UP_SHARE = 0.03
_SECONDS_BETWEEN_SAVES = 60


class Task(ABC):
    """What a network learns from."""

    updates_statistics = True  # of the batch norms

    def optimisers(self, network: nn.Module, steps: int) -> list[torch.optim.Optimizer]:
        return build_optimisers(network, steps)

    @abstractmethod
    def batch(self, rng: Generator) -> tuple[Feeds, Feeds]:
        """Random feeds for the network, and the targets for `loss`."""

    @abstractmethod
    def loss(self, output: Tensor, targets: dict[str, Tensor]) -> Tensor: ...

    @abstractmethod
    def validate(self, run: Callable[[Feeds], Tensor]) -> str:
        """A few words on how the network does on held-out data."""


@dataclass(frozen=True)
class RunSettings:
    epochs: int
    steps_per_epoch: int
    seed: int
    resume_file: Path | None = None
    fingerprint: str = ""  # of the data and options; a saved state resumes only the run that wrote it
    devices: int = 1
    workers: int = 0
    pace: float = 1.0  # scales the learning rates


class _Batches(Dataset[tuple[Feeds, Feeds]]):
    """A batch depends only on the seed and its step, so a resumed run sees what an unbroken one would."""

    def __init__(self, task: Task, seed: int, rank: int):
        self.task, self.seed, self.rank = task, seed, rank

    def __getitem__(self, step: int) -> tuple[Feeds, Feeds]:
        return self.task.batch(np.random.default_rng((self.seed, self.rank, step)))


def run_network(network: nn.Module, feeds: Feeds) -> Tensor:
    """The network's output on the CPU, without gradients."""
    device = next(network.parameters()).device
    with torch.no_grad():
        return network(**{name: torch.as_tensor(feed, device=device) for name, feed in feeds.items()}).float().cpu()


def fit(network: nn.Module, task: Task, settings: RunSettings) -> bool:
    """Train `network` in place, and leave it on the CPU. Returns whether this process should write the result."""
    fabric = Fabric(devices=settings.devices, precision="bf16-mixed" if has_fast_bfloat16() else "32-true")
    fabric.launch()
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    total = settings.epochs * settings.steps_per_epoch
    model, *optimisers = fabric.setup(network, *task.optimisers(network, total))
    peak_rates = [optimiser.param_groups[0]["lr"] * settings.pace for optimiser in optimisers]
    state = {"model": model, "step": 0, "run": _run_name(settings)} | {
        f"optimiser{i}": o for i, o in enumerate(optimisers)
    }
    if settings.resume_file and settings.resume_file.exists():
        _resume(fabric, settings.resume_file, state)

    steps = range(state["step"], total)
    batches = _Batches(task, settings.seed, fabric.global_rank)
    loader = DataLoader(batches, batch_size=None, sampler=steps, num_workers=settings.workers)
    losses, saved_at = [], time.monotonic()
    model.train(task.updates_statistics)
    for step, (feeds, targets) in zip(steps, progress(loader, "Training", len(steps)), strict=True):
        loss = task.loss(model(**fabric.to_device(feeds)), fabric.to_device(targets))
        fabric.backward(loss)
        for optimiser, peak in zip(optimisers, peak_rates, strict=True):
            optimiser.param_groups[0]["lr"] = peak * min((step + 1) / (total * _WARM_UP_SHARE), 1 - step / total)
            optimiser.step()
            optimiser.zero_grad()
        losses.append(loss.detach())
        state["step"] = step + 1

        epoch, into_epoch = divmod(step + 1, settings.steps_per_epoch)
        if into_epoch == 0 and fabric.is_global_zero:
            verdict = task.validate(lambda held_out: run_network(network.eval(), held_out))
            console.print(f"epoch {epoch}/{settings.epochs}: loss {torch.stack(losses).mean():.4f}; {verdict}")
            model.train(task.updates_statistics)
            losses = []
        if settings.resume_file and fabric.broadcast(time.monotonic() - saved_at > _SECONDS_BETWEEN_SAVES):
            fabric.save(settings.resume_file, state)
            saved_at = time.monotonic()
    network.cpu().eval().requires_grad_(True)
    return fabric.is_global_zero


def _run_name(settings: RunSettings) -> str:
    return f"{settings.fingerprint}, {settings.epochs} epochs of {settings.steps_per_epoch}, seed {settings.seed}"


def _resume(fabric: Fabric, file: Path, state: dict[str, object]) -> None:
    if torch.load(file, map_location="cpu", weights_only=True)["run"] != state["run"]:
        raise InputError(
            f"{file} is an unfinished run with other data or options; "
            "repeat that command to finish it, or delete the file"
        )
    fabric.load(file, state)
    console.print(f"Resuming at step {state['step']}")
