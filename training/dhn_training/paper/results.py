"""The cells of the paper's tables, and our runs of them: one JSON file for each run, in one folder."""

import json
import statistics
from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import get_args

from dhn_edge.errors import InputError
from dhn_edge.files import replacing
from dhn_edge.model_format.spec import Regime
from dhn_edge.operators.paper import Configuration
from dhn_training.paper.training import System

SHOTS = (5, 10, 50, 100)
_FORMAT_VERSION = 1


def row_of(table: int, configuration: Configuration) -> list[System]:
    clustered = table in (2, 5)
    if table in (1, 2):
        return [System(configuration, regime, clustered) for regime in get_args(Regime)]
    return [System(configuration, "supervised", clustered, shots) for shots in SHOTS]


@dataclass(frozen=True)
class Trial:
    """A system and how long it trains: `length` is in epochs, or with few shots in updates."""

    system: System
    length: int
    data: str  # a digest, so that runs on different data are never averaged

    @property
    def cell(self) -> System:
        return replace(self.system, vae_size=System.vae_size, width=System.width)

    @property
    def budget(self) -> str:
        parts = [f"{self.length} {'update' if self.system.shots else 'epoch'}{'s' * (self.length > 1)}"]
        parts += [f"{self.system.vae_size} px"] * (self.system.vae_size != System.vae_size)
        return ", ".join(parts + [f"width {self.system.width:g}"] * (self.system.width != System.width))

    def path(self, folder: Path, seed: int, suffix: str) -> Path:
        system = self.system
        words = [system.configuration, system.regime, *["clustered"] * system.clustered]
        words += [f"{system.shots}shots"] * bool(system.shots) + self.budget.replace(" ", "").split(",")
        return folder / f"{'_'.join(words)}_seed{seed}{suffix}"

    def record(self, folder: Path, seed: int, accuracy: float, test_crops: int) -> None:
        fields = {"format_version": _FORMAT_VERSION, **asdict(self), "seed": seed}
        with replacing(self.path(folder, seed, ".json")) as scratch:
            scratch.write_text(json.dumps(fields | {"accuracy": round(100 * accuracy, 3), "test_crops": test_crops}))


@dataclass(frozen=True)
class Result:
    trial: Trial
    accuracies: dict[int, float]  # by seed, in percent
    test_crops: int

    @property
    def mean(self) -> float:
        return statistics.mean(self.accuracies.values())

    @property
    def deviation(self) -> float | None:
        return statistics.stdev(self.accuracies.values()) if len(self.accuracies) > 1 else None


def read_results(folder: Path) -> list[Result]:
    runs: dict[tuple[Trial, int], dict[int, float]] = defaultdict(dict)
    for file in sorted(folder.glob("[!.]*_seed*[0-9].json")):
        try:
            fields = json.loads(file.read_bytes())
            if fields["format_version"] != _FORMAT_VERSION:
                raise InputError(f"{file} has format version {fields['format_version']}; upgrade dhn-edge")
            trial = Trial(System(**fields["system"]), fields["length"], fields["data"])
            runs[trial, fields["test_crops"]][fields["seed"]] = fields["accuracy"]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{file} is damaged ({error}); delete it, and that run is repeated") from None
    return [Result(trial, accuracies, crops) for (trial, crops), accuracies in runs.items()]


def best_funded(results: list[Result]) -> dict[System, Result]:
    """For each cell, the runs with the largest budget. Their accuracy has no say."""
    ranked = sorted(results, key=lambda each: (each.trial.system.vae_size * each.trial.system.width, each.trial.length))
    return {result.trial.cell: result for result in ranked}
