"""An evaluation's figures as Markdown tables."""

import re

from dhn_training.evaluation.groups import KIND, LARGE_ENOUGH, MEAN
from dhn_training.evaluation.outcomes import Figures

_TITLES = {
    "count": "Signs",
    "top1": "Top-1",
    "found": "Found",
    "flagged": "Flagged",
    "accepted_right": "Accepted and right",
    "found_right_accepted": "Found, right and accepted",
    "accepted_wrong": "Accepted and wrong",
    "accepted_wrong_limit": "Of those, as a speed limit",
}
_OF_NAMED = ("top1", "accepted_right", "found_right_accepted")
_KINDS_IN_A_TERMINAL = 20


def conditions_table(conditions: dict[str, Figures]) -> str:
    return _table("Condition", conditions)


def group_tables(groups: dict[str, Figures], all_kinds: bool) -> list[str]:
    """Kinds come with the most signs that were wrong first, and then with the most that were missed."""
    kinds = {name.removeprefix(KIND): row for name, row in groups.items() if name.startswith(KIND)}
    ranked = sorted(kinds, key=lambda kind: _trouble(kinds[kind]), reverse=True)
    shown = ranked if all_kinds else ranked[:_KINDS_IN_A_TERMINAL]
    summary = {
        "all" if name == LARGE_ENOUGH else name: row for name, row in groups.items() if not name.startswith(KIND)
    }
    heading = "Kind" if shown == ranked else f"Kind (the worst {len(shown)} of {len(ranked)})"
    tables = {f"Signs of {LARGE_ENOUGH}": summary, heading: {kind: kinds[kind] for kind in shown}}
    return [_table(title, rows) for title, rows in tables.items() if rows]


def _trouble(row: Figures) -> tuple[int, float]:
    right = row.get("accepted_right", row.get("found_right_accepted", 0))
    return round(row["accepted_wrong"] * row["count"]), (1 - right) * row["named"]


def _table(heading: str, rows: dict[str, Figures]) -> str:
    keys = [key for key in _TITLES if key in next(iter(rows.values()))]
    cells = [[heading, *(_TITLES[key] for key in keys)]]
    cells += [[_escaped(name), *(_cell(name, key, row) for key in keys)] for name, row in rows.items()]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = [[name.ljust(first), *map(str.rjust, rest, widths, strict=True)] for name, *rest in cells]
    lines.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(name: str, key: str, row: Figures) -> str:
    if key == "count":
        return str(row[key])
    if key in _OF_NAMED and not row["named"]:
        return "-"
    counted = key.startswith("accepted_wrong") and name != MEAN
    return f"{row[key]:.2%}" + f" ({round(row[key] * row['count'])})" * counted


def _escaped(name: str) -> str:
    """A class's name stays text in Markdown."""
    return re.sub(r"([\\|<\[*`])", r"\\\1", name)
