"""Runs cells of the paper's tables. A finished run is never repeated, and an interrupted one resumes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dhn_edge.errors import InputError
from dhn_edge.model_format.spec import ClassifierSpec, Regime
from dhn_edge.operators.paper import CONFIGURATIONS, Configuration
from dhn_training.paper.published import TABLES
from dhn_training.paper.regimes import accuracy_of
from dhn_training.paper.results import Trial, read_results, row_of
from dhn_training.paper.training import EPOCHS, FEW_SHOT_STEPS_PER_EPOCH, PaperData, System, train_system
from dhn_training.progress import console
from dhn_training.train.run import RunOptions


@dataclass(frozen=True)
class Budget:
    """The defaults are the paper's protocol."""

    seeds: int = 5
    epochs: int = EPOCHS
    updates: int = EPOCHS * FEW_SHOT_STEPS_PER_EPOCH
    vae_size: int = System.vae_size
    vae_width: float = System.width

    def trial_of(self, cell: System, data: PaperData) -> Trial:
        system = cell if cell.regime == "supervised" else replace(cell, vae_size=self.vae_size, width=self.vae_width)
        return Trial(system, self.updates if cell.shots else self.epochs, data.digest)


def choose_cells(
    tables: Sequence[int], configurations: Sequence[Configuration], regimes: Sequence[Regime], shots: Sequence[int]
) -> list[System]:
    """An empty choice means all."""
    if strange := set(tables) - set(TABLES):
        raise InputError(f"the paper has no results in table {min(strange)}; choose from 1, 2, 4 and 5")
    cells = [
        cell
        for table in tables or TABLES
        for configuration in configurations or CONFIGURATIONS
        for cell in row_of(table, configuration)
        if (not regimes or cell.regime in regimes) and (not shots or cell.shots in shots)
    ]
    if not cells:
        raise InputError(
            "no cell fits that choice: tables 1 and 2 have regimes, and 4 and 5 have 5, 10, 50 or 100 shots"
        )
    return cells


def reproduce(cells: Sequence[System], budget: Budget, data: PaperData, folder: Path) -> None:
    if any(result.trial.data != data.digest for result in read_results(folder)):
        raise InputError(f"{folder} holds runs on other data; name another folder with -o")
    # Every cell gets its first seed before any gets a second, so that a stopped run has covered the most.
    runs = [(budget.trial_of(cell, data), seed) for seed in range(budget.seeds) for cell in cells]
    for number, (trial, seed) in enumerate(runs, 1):
        if not trial.path(folder, seed, ".json").exists():
            console.print(f"Run {number} of {len(runs)}: {trial.path(folder, seed, '').name}")
            _run(trial, seed, data, folder)


def _run(trial: Trial, seed: int, data: PaperData, folder: Path) -> None:
    epochs = math.ceil(trial.length / FEW_SHOT_STEPS_PER_EPOCH) if trial.system.shots else trial.length
    output = trial.path(folder, seed, ".ckpt")
    trained = train_system(trial.system, data, output, RunOptions(epochs, seed), math.ceil(trial.length / epochs))
    assert trained and isinstance(trained.spec, ClassifierSpec)
    test = data.maps("test", trial.system)
    trial.record(folder, seed, accuracy_of(trained.network, trained.spec, test), len(test.signs))
