"""The catalogue: one row of `signs.csv` for each sign, or for each run of signs that differ only in their number."""

import csv
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from dhn_edge.catalogue.meaning import Meaning

SAME, TEXT = "same", "text"  # in the `mirror` column: it means the same in a mirror, or it is then no sign


@dataclass(frozen=True, slots=True)
class Entry:
    """One class. docs/signs.md describes the columns."""

    label: str
    meaning: Meaning
    takes_local_unit: bool  # a speed whose design does not say km/h or mph
    mirror: str  # a label, `SAME`, `TEXT`, or empty
    means: dict[str, str]  # for a design that stands for other classes: the label by country, and under "" elsewhere
    frequency: int
    codes: tuple[str, ...]
    designs: tuple[str, ...]
    frames: tuple[str, ...]
    pictograms_of: tuple[str, ...]


def _entries(row: dict[str, Any]) -> list[Entry]:
    local = row["unit"] == "speed"
    unit: Any = None if local else row["unit"] or None
    means = dict(choice.rpartition(":")[::2] for choice in row["means"].split())
    lists = [tuple(row[column].split()) for column in ("codes", "designs", "frames", "pictograms_of")]
    return [
        Entry(
            row["label"].format(value),
            Meaning(row["kind"], row["category"], _number(value), unit, row["mapillary"].format(value)),
            local,
            row["mirror"],
            means,
            int(row["frequency"]),
            *lists,
        )
        for value in row["values"].split() or [""]
    ]


def _number(text: str) -> float | None:
    return None if not text else int(text) if text.isdecimal() else float(text)


_ROWS = csv.DictReader((files(__package__) / "signs.csv").read_text(encoding="utf-8").splitlines())
CATALOGUE = {entry.label: entry for row in _ROWS for entry in _entries(row)}


def without_number(label: str) -> str | None:
    """The class to fall back on where the number cannot be read: `weight_limit` for `weight_limit_20_t`."""
    meaning = CATALOGUE[label].meaning
    general = CATALOGUE.get(meaning.kind)
    return general.label if general and meaning.value and general.meaning.mapillary == meaning.mapillary else None
