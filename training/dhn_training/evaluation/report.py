"""The tables and pictures of an evaluation."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dhn_edge.arrays import Flags
from dhn_edge.files import superseding, write_csv
from dhn_training.data.signs import SignPicture
from dhn_training.evaluation.measures import TIGHT, TRACKS
from dhn_training.evaluation.outcomes import UNKNOWN, Figures, Outcomes
from dhn_training.evaluation.tables import conditions_table, group_tables

_CONFIDENCE_EDGES = (0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.97, 0.99, 1.0001)
_MISTAKE_GRID = (4, 6)
_MOST_PAIRS = 40
_LONGEST_NAME = 34
_MAPILLARYS_CATEGORY = re.compile(r"^(regulatory|warning|information|complementary)--")


def write_report(
    folder: Path,
    conditions: dict[str, Outcomes],
    groups: dict[str, Figures],
    signs: Sequence[SignPicture],
    labels: Sequence[str],
) -> None:
    """An earlier report's files are kept beside these, since the model that it measured may be gone."""
    tight = conditions[TIGHT]
    real = {name: outcomes for name, outcomes in conditions.items() if name == TIGHT or outcomes.named.any()}
    pictures = {
        "Error against the share flagged": ("error_vs_flagged.png", _error_against_flags(real)),
        "Reliability": ("reliability.png", _reliability(real)),
        "Confusion": ("confusion.png", _confusion(tight, signs, labels)),
        "The most confident mistakes": ("mistakes.png", _mistakes(tight, signs, labels)),
    }
    sections = [
        "# Evaluation",
        conditions_table({name: outcomes.figures() for name, outcomes in conditions.items()}),
        *group_tables(groups, all_kinds=True),
        "[per_class.csv](per_class.csv) has each class's figures.",
    ]
    for title, (name, figure) in pictures.items():
        with superseding(folder / name) as scratch:
            figure.savefig(scratch, dpi=110)
        sections.append(f"## {title}\n\n![{title}]({name})")
    with superseding(folder / "report.md") as scratch:
        scratch.write_text("\n\n".join(sections) + "\n", encoding="utf-8")

    rows, truth = [], np.array([sign.label for sign in signs])
    for label in dict.fromkeys(truth.tolist()):
        own = tight.only(truth == label).figures()
        top1, wrong = round(own["top1"], 4) if own["named"] else "", round(own["accepted_wrong"] * own["count"])
        rows.append([label, own["count"], top1, round(own["flagged"], 4), wrong])
    with superseding(folder / "per_class.csv") as scratch:
        write_csv(scratch, ["label", "crops", "top1", "flagged", "accepted_wrong"], rows)


def _error_against_flags(conditions: dict[str, Outcomes]) -> Figure:
    figure = Figure((8, 5), layout="constrained")
    axes = figure.subplots()
    for name, outcomes in conditions.items():
        wrong = outcomes.wrong[np.argsort(-np.where(outcomes.faulty, 0, outcomes.confidence))]
        kept = np.arange(1, len(wrong) + 1)
        (line,) = axes.plot(1 - kept / len(wrong), wrong.cumsum() / kept, label=name)
        figures = outcomes.figures()
        axes.plot(figures["flagged"], figures["wrong_among_accepted"], "o", color=line.get_color(), clip_on=False)
    widest = max(0.05, 1.3 * max(outcomes.figures()["flagged"] for outcomes in conditions.values()))
    axes.set(
        xlim=(0, min(widest, 1)),
        ylim=(0, None),
        xlabel="Flagged (dots: the model's threshold)",
        ylabel="Wrong among the accepted",
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return figure


def _reliability(conditions: dict[str, Outcomes]) -> Figure:
    figure = Figure((6, 6), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey", label="perfect")
    groups = {
        "crops, all conditions": [outcomes for name, outcomes in conditions.items() if name != TRACKS],
        **{name: [conditions[name]] for name in (TIGHT, TRACKS) if name in conditions},
    }
    for name, group in groups.items():
        judged = [outcomes.only(outcomes.right | outcomes.wrong) for outcomes in group]
        confidence, right = np.concatenate([o.confidence for o in judged]), np.concatenate([o.right for o in judged])
        if not len(right):
            continue
        bins = np.digitize(confidence, _CONFIDENCE_EDGES)
        points = np.array(
            [(confidence[bins == b].mean(), right[bins == b].mean(), (bins == b).mean()) for b in set(bins)]
        )
        gap = np.abs(points[:, 0] - points[:, 1]) @ points[:, 2]
        axes.plot(*points[points[:, 0].argsort(), :2].T, "o-", label=f"{name}: mean gap {gap:.2%}")
    axes.set(xlabel="Confidence", ylabel="Share right")
    axes.legend()
    return figure


def _confusion(outcomes: Outcomes, signs: Sequence[SignPicture], labels: Sequence[str]) -> Figure:
    """A matrix of hundreds of classes is all but empty, so it shows only the pairs that are confused most."""
    mistaken = np.flatnonzero(_mistaken(outcomes)).tolist()
    pairs = {index: (_short(signs[index].label), _short(labels[outcomes.answer[index]])) for index in mistaken}
    counts, accepted = Counter(pairs.values()), Counter(map(pairs.get, compress(pairs, outcomes.accepted()[mistaken])))
    shown = sorted(counts, key=lambda pair: (-accepted[pair], -counts[pair]))[:_MOST_PAIRS]
    figure = Figure((10, 1.6 + 0.25 * len(shown)), layout="constrained")
    axes = figure.subplots()
    rows = range(len(shown))
    axes.barh(rows, [counts[pair] for pair in shown], color="lightgrey", label="flagged")
    axes.barh(rows, [accepted[pair] for pair in shown], color="tab:red", label="accepted")
    axes.set_yticks(rows, [f"{truth}  read as  {answer}" for truth, answer in shown], size=9, parse_math=False)
    axes.set(xlabel="Crops", ylim=(len(shown) - 0.4, -0.6), title=f"{len(shown)} of {len(counts)} confused pairs")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if shown:
        figure.legend(loc="outside lower right", ncols=2)
    return figure


def _mistaken(outcomes: Outcomes) -> Flags:
    """A sign that the model has no class for is answered well by a flag."""
    return outcomes.wrong & ((outcomes.truth != UNKNOWN) | outcomes.accepted())


def _short(name: str) -> str:
    name = _MAPILLARYS_CATEGORY.sub("", name)
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 13]}…{name[-12:]}"


def _mistakes(outcomes: Outcomes, signs: Sequence[SignPicture], labels: Sequence[str]) -> Figure:
    mistaken, accepted = _mistaken(outcomes), outcomes.accepted()
    ranked = [index for index in np.lexsort((-outcomes.confidence, ~accepted)) if mistaken[index]]
    # A track's frames make the same mistake, so it is shown once.
    worst = {signs[index].track: index for index in reversed(ranked)}
    wrong = [index for index in ranked if worst[signs[index].track] == index]
    rows, columns = _MISTAKE_GRID
    rows = max(1, min(rows, -(-len(wrong) // columns)))
    figure = Figure((2.5 * columns, 2.4 * rows), layout="constrained")
    figure.suptitle(f"{len(ranked)} mistakes, in {len(wrong)} tracks")
    for cell, index in enumerate(wrong[: rows * columns], 1):
        axes = figure.add_subplot(rows, columns, cell)
        axes.imshow(cv2.cvtColor(signs[index].tight, cv2.COLOR_BGR2RGB))
        verdict = "ACCEPTED" if accepted[index] else "flagged"
        answer, confidence = labels[outcomes.answer[index]], outcomes.confidence[index]
        title = f"is {_short(signs[index].label)}\nread {_short(answer)}\n{confidence:.0%}, {verdict}"
        axes.set_title(title, size=8, parse_math=False)
        axes.axis("off")
    return figure
