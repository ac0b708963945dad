"""One training run on Lightning Fabric, which supplies the devices, the precision and the saved state."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning.fabric import Fabric
from numpy.random import Generator
from torch import Tensor, nn
from torch.utils.data import DataLoader

from dhn_edge.arrays import Inputs
from dhn_edge.errors import InputError, OutputError
from dhn_training.nn.checkpoint import DAMAGE, BlockRanges, measure_ranges, save_tensors
from dhn_training.nn.inference import Tensors, run_network
from dhn_training.progress import console, progress
from dhn_training.train.optimiser import build_optimisers, has_fast_bfloat16
from dhn_training.train.replay import Replay
from dhn_training.train.workers import in_workers

Batch = tuple[Inputs | Tensors, Inputs]  # the network's feeds, and the targets for the loss
Run = Callable[[Inputs | Tensors], Tensor]

_RANGE_BATCHES = 8
_WARM_UP_SHARE = 0.03
_SECONDS_BETWEEN_SAVES = 20
_LEAST_WORK_PER_REPORT = 10  # times what a validation takes


class Validation(NamedTuple):
    text: str
    score: float = 0.0  # higher is better


class Task(ABC):
    """What a network learns from."""

    updates_statistics = True  # of the batch norms
    selects_best = False  # whether the result is the epoch with the best validation score, and not the last
    prepares_in_workers = True

    def optimisers(self, network: nn.Module, steps: int) -> list[torch.optim.Optimizer]:
        return build_optimisers(network, steps)

    def share_of_rate(self, step: int, steps: int) -> float:
        return min((step + 1) / (steps * _WARM_UP_SHARE), 1 - step / steps)

    @abstractmethod
    def batch(self, rng: Generator) -> Batch: ...

    @abstractmethod
    def loss(self, output: Tensor, targets: Tensors) -> Tensor: ...

    @abstractmethod
    def validate(self, run: Run) -> Validation:
        """How the network does on held-out data."""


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
    reuse: int = 1  # an update has this many times the pictures of the task's batch; the rest are earlier ones


def fit(network: nn.Module, task: Task, settings: RunSettings) -> bool:
    """Train `network` in place, and leave it on the CPU. Returns whether this process should write the result."""
    fabric = Fabric(devices=settings.devices, precision="bf16-mixed" if has_fast_bfloat16() else "32-true")
    fabric.launch()
    network.to(memory_format=torch.channels_last)
    total = settings.epochs * settings.steps_per_epoch
    model, *optimisers = fabric.setup(network, *task.optimisers(network, total))
    peak_rates = [optimiser.param_groups[0]["lr"] * settings.pace for optimiser in optimisers]
    state = {"model": model, "step": 0, "run": _run_name(settings), "best": {}, "best_score": -math.inf}
    state |= {f"optimiser{index}": optimiser for index, optimiser in enumerate(optimisers)}
    if settings.resume_file and settings.resume_file.exists():
        _resume(fabric, settings.resume_file, state)

    steps = range(state["step"], total)
    losses, saved_at, next_report = [], time.monotonic(), 0.0
    replay = Replay(settings.reuse)
    model.train(task.updates_statistics)
    for step, batch in zip(steps, progress(_batches(task, steps, settings, fabric), "Training"), strict=True):
        inputs, targets = replay(*fabric.to_device(batch))
        loss = task.loss(model(**inputs), targets)
        fabric.backward(loss)
        for optimiser, peak in zip(optimisers, peak_rates, strict=True):
            optimiser.param_groups[0]["lr"] = peak * task.share_of_rate(step, total)
            optimiser.step()
            optimiser.zero_grad()
        losses.append(loss.detach())
        state["step"] = step + 1

        epoch, into_epoch = divmod(step + 1, settings.steps_per_epoch)
        now = time.monotonic()
        if into_epoch == 0 and fabric.is_global_zero and (task.selects_best or now > next_report or step + 1 == total):
            result = task.validate(partial(run_network, network.eval()))
            console.print(f"epoch {epoch}/{settings.epochs}: loss {torch.stack(losses).mean():.4f}; {result.text}")
            if task.selects_best and result.score > state["best_score"]:
                state["best"] = {name: tensor.clone() for name, tensor in network.state_dict().items()}
                state["best_score"] = result.score
            model.train(task.updates_statistics)
            losses, next_report = [], time.monotonic() + _LEAST_WORK_PER_REPORT * (time.monotonic() - now)
        if settings.resume_file and fabric.broadcast(now - saved_at > _SECONDS_BETWEEN_SAVES):
            if fabric.is_global_zero:
                _save(settings.resume_file, state)
            saved_at = time.monotonic()
    if state["best"]:
        network.load_state_dict(state["best"])
    network.cpu().eval().requires_grad_(True)
    return fabric.is_global_zero


def ranges_on_task(network: nn.Module, task: Task, seed: int) -> BlockRanges:
    """The ranges on a few of the batches that the network was trained on."""
    rng = np.random.default_rng(seed)
    return measure_ranges(network, (task.batch(rng)[0] for _ in range(_RANGE_BATCHES)))


def _batches(task: Task, steps: range, settings: RunSettings, fabric: Fabric) -> DataLoader[Any]:
    workers = settings.workers if task.prepares_in_workers else 0
    prepare = partial(_batch_at, task, settings.seed, fabric.global_rank)
    return in_workers(prepare, steps, workers, pinned=fabric.device.type == "cuda")


def _batch_at(task: Task, seed: int, rank: int, step: Any) -> list[Tensors]:
    """A batch depends only on the seed and its step, so a resumed run sees what an unbroken one would."""
    batch = task.batch(np.random.default_rng((seed, rank, step)))
    return [{name: torch.as_tensor(values) for name, values in part.items()} for part in batch]


def _run_name(settings: RunSettings) -> str:
    return f"{settings.fingerprint}, {settings.epochs} epochs of {settings.steps_per_epoch}, seed {settings.seed}"


def _save(file: Path, state: dict[str, Any]) -> None:
    """A save that fails leaves the last one in place, and is no reason to lose the run."""
    try:
        save_tensors(
            {name: part.state_dict() if hasattr(part, "state_dict") else part for name, part in state.items()}, file
        )
    except (OSError, OutputError) as error:
        console.print(f"warning: cannot save {file} ({error}); training goes on, but make room for its result")


def _resume(fabric: Fabric, file: Path, state: dict[str, object]) -> None:
    try:
        run = torch.load(file, map_location="cpu", weights_only=True)["run"]
    except DAMAGE:
        console.print(f"warning: {file} is damaged, so training starts from the beginning")
        return
    if run != state["run"]:
        raise InputError(
            f"{file} is an unfinished run with other data or options; "
            "repeat that command to finish it, or delete the file"
        )
    fabric.load(file, state)
    console.print(f"Resuming at step {state['step']}")
