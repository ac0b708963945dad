"""Our runs beside the paper's, as Markdown."""

from dhn_edge.model_format.spec import Regime
from dhn_edge.operators.paper import CONFIGURATIONS
from dhn_training.paper.published import published
from dhn_training.paper.results import Result, row_of
from dhn_training.paper.training import System

_TITLES = {
    1: "all data, 43 classes",
    2: "all data, seven clusters",
    4: "few shots, 43 classes",
    5: "few shots, seven clusters",
}
_PROTOCOL = "- The paper: 50 epochs or about 15,000 updates, a VAE at 128 px and width 1, five seeds, 12,630 test crops"
_COLUMNS: dict[Regime, str] = {"supervised": "Supervised", "generative": "Generative", "joint": "Joint"}


def tables_text(results: dict[System, Result], tables: tuple[int, ...]) -> str:
    crops = " or ".join(f"{count:,}" for count in sorted({result.test_crops for result in results.values()}))
    opening = (
        f"Top-1 in percent{f' on {crops} test crops' if crops else ''}: our mean ± standard deviation, then the "
        "paper's in brackets. A letter names the budget."
    )
    cells = [cell for table in tables for name in CONFIGURATIONS for cell in row_of(table, name)]
    used = dict.fromkeys(_budget(results[cell]) for cell in cells if cell in results)
    letters = {budget: chr(ord("a") + index) for index, budget in enumerate(used)}
    budgets = "\n".join([*(f"- {letter}: {budget}" for budget, letter in letters.items()), _PROTOCOL])
    return "\n\n".join([opening, budgets, *(_table(table, results, letters) for table in tables)])


def _budget(result: Result) -> str:
    seeds = sorted(result.accuracies)
    return f"{result.trial.budget}; seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}"


def _table(table: int, results: dict[System, Result], letters: dict[str, str]) -> str:
    columns = [f"{cell.shots} shots" if cell.shots else _COLUMNS[cell.regime] for cell in row_of(table, "CNN")]
    lines = [
        f"## Table {table}: {_TITLES[table]}",
        "",
        f"| | {' | '.join(columns)} |",
        "|---" * (1 + len(columns)) + "|",
    ]
    for configuration in CONFIGURATIONS:
        cells = []
        for column, cell in enumerate(row_of(table, configuration)):
            theirs, ours = published(table, configuration, column), results.get(cell)
            our_text = f"**{_figure(ours.mean, ours.deviation)}** {letters[_budget(ours)]}" if ours else "not run"
            cells.append(f"{our_text} ({_figure(*theirs) if theirs else 'not available'})")
        lines.append(f"| {configuration} | {' | '.join(cells)} |")
    return "\n".join(lines)


def _figure(mean: float, deviation: float | None) -> str:
    return f"{mean:.2f}" if deviation is None else f"{mean:.2f} ± {deviation:.2f}"
