"""The rows by country and by kind, which crops and scenes share."""

from collections.abc import Callable, Sequence

import numpy as np

from dhn_edge.arrays import Flags
from dhn_edge.catalogue.meaning import LIMITS
from dhn_training.evaluation.outcomes import Figures
from dhn_training.evaluation.truth import NO_NAME, Expected

SMALLEST_SIDE = 20  # pixels, of the longer side
LARGE_ENOUGH = f"{SMALLEST_SIDE} px or more"
MEAN = "mean of the countries"
COUNTRY, KIND = "country: ", "kind: "
_COUNTS = ("count", "named")


def by_group(
    figures_of: Callable[[Flags], Figures], expected: Sequence[Expected], countries: Sequence[str], sides: Sequence[int]
) -> dict[str, Figures]:
    """The figures of each group that has signs of `SMALLEST_SIDE` or more."""
    large, country = np.array(sides) >= SMALLEST_SIDE, np.array(countries, str)
    kind = np.array([each.kind for each in expected], str)
    is_limit, has_number = np.isin(kind, LIMITS), np.array([each.has_number for each in expected], bool)

    def rows(groups: dict[str, Flags]) -> dict[str, Figures]:
        return {name: figures_of(own & large) for name, own in groups.items() if (own & large).any()}

    by_country = rows({COUNTRY + code: country == code for code in sorted(set(countries) - {""})})
    summary = {
        "speed limits": is_limit,
        "other signs": ~is_limit,
        "other signs with numbers": ~is_limit & has_number,
        "signs with no name": kind == NO_NAME,
    }
    return (
        rows({LARGE_ENOUGH: large})
        | by_country
        | ({MEAN: _mean(list(by_country.values()))} if len(by_country) > 1 else {})
        | rows(summary)
        | rows({KIND + name: kind == name for name in sorted(set(kind.tolist()) - {NO_NAME})})
    )


def _mean(rows: list[Figures]) -> Figures:
    """Each country weighs the same. One with no named sign has no share of right ones."""
    named = [row for row in rows if row["named"]] or rows
    shares = {
        key: float(np.mean([row[key] for row in (named if "right" in key or key == "top1" else rows)]))
        for key in rows[0]
    }
    return shares | {key: sum(row[key] for row in rows) for key in _COUNTS}
