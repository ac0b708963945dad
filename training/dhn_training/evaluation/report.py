"""The tables and pictures of an evaluation."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dhn_edge.files import write_csv
from dhn_training.data.signs import SignPicture
from dhn_training.evaluation.measures import TIGHT, TRACKS
from dhn_training.evaluation.outcomes import UNKNOWN, Outcomes

_CONFIDENCE_EDGES = (0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.97, 0.99, 1.0001)
_MISTAKE_GRID = (4, 6)
_MOST_LABELLED_CLASSES = 80


def conditions_table(conditions: dict[str, Outcomes]) -> str:
    lines = [
        "| Condition | Crops | Top-1 | Flagged | Accepted and right | Accepted and wrong |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    for name, outcomes in conditions.items():
        figures, known = outcomes.figures(), (outcomes.truth != UNKNOWN).any()
        top1, right = (f"{figures[key]:.2%}" if known else "-" for key in ("top1", "accepted_right"))
        wrong = f"{figures['accepted_wrong']:.2%} ({round(figures['accepted_wrong'] * len(outcomes.truth))})"
        lines.append(f"| {name} | {len(outcomes.truth)} | {top1} | {figures['flagged']:.2%} | {right} | {wrong} |")
    return "\n".join(lines)


def write_report(
    folder: Path, conditions: dict[str, Outcomes], signs: Sequence[SignPicture], labels: Sequence[str]
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tight = conditions[TIGHT]
    real = {name: outcomes for name, outcomes in conditions.items() if (outcomes.truth != UNKNOWN).any()}
    pictures = {
        "Error against the share flagged": ("error_vs_flagged.png", _error_against_flags(real)),
        "Reliability": ("reliability.png", _reliability(real)),
        "Confusion": ("confusion.png", _confusion(tight, labels)),
        "The most confident mistakes": ("mistakes.png", _mistakes(tight, signs, labels)),
    }
    sections = [
        "# Evaluation",
        conditions_table(conditions),
        "[per_class.csv](per_class.csv) has each class's figures.",
    ]
    for title, (name, figure) in pictures.items():
        figure.savefig(folder / name, dpi=110)
        sections.append(f"## {title}\n\n![{title}]({name})")
    (folder / "report.md").write_text("\n\n".join(sections) + "\n", encoding="utf-8")

    rows = []
    truth = np.array([sign.label for sign in signs])
    for label in dict.fromkeys(truth.tolist()):
        own = truth == label
        right, accepted = tight.right[own], tight.accepted()[own]
        rows.append(
            [
                label,
                int(own.sum()),
                "" if tight.truth[own][0] == UNKNOWN else round(right.mean(), 4),
                round(1 - accepted.mean(), 4),
                int((accepted & ~right).sum()),
            ]
        )
    write_csv(folder / "per_class.csv", ["label", "crops", "top1", "flagged", "accepted_wrong"], rows)


def _error_against_flags(conditions: dict[str, Outcomes]) -> Figure:
    figure = Figure((8, 5), layout="constrained")
    axes = figure.subplots()
    for name, outcomes in conditions.items():
        wrong = ~outcomes.right[np.argsort(-np.where(outcomes.faulty, 0, outcomes.confidence))]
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
    axes.plot([0, 1], [0, 1], ":", color="grey")
    groups = {
        "crops, all conditions": [outcomes for name, outcomes in conditions.items() if name != TRACKS],
        **{name: [conditions[name]] for name in (TIGHT, TRACKS) if name in conditions},
    }
    for name, group in groups.items():
        confidence, right = np.concatenate([o.confidence for o in group]), np.concatenate([o.right for o in group])
        bins = np.digitize(confidence, _CONFIDENCE_EDGES)
        points = np.array(
            [(confidence[bins == b].mean(), right[bins == b].mean(), (bins == b).mean()) for b in set(bins)]
        )
        gap = np.abs(points[:, 0] - points[:, 1]) @ points[:, 2]
        axes.plot(*points[points[:, 0].argsort(), :2].T, "o-", label=f"{name}: mean gap {gap:.2%}")
    axes.set(xlabel="Confidence", ylabel="Share right")
    axes.legend()
    return figure


def _confusion(outcomes: Outcomes, labels: Sequence[str]) -> Figure:
    known = outcomes.truth != UNKNOWN
    counts = np.zeros((len(labels),) * 2)
    np.add.at(counts, (outcomes.truth[known], outcomes.answer[known]), 1)
    figure = Figure((11, 10), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(np.ma.masked_equal(counts, 0), cmap="viridis", norm="log", vmin=1, vmax=max(counts.max(), 2))
    figure.colorbar(image, label="Crops", shrink=0.6)
    if len(labels) <= _MOST_LABELLED_CLASSES:
        axes.set_xticks(range(len(labels)), labels, rotation=90, size=8, parse_math=False)
        axes.set_yticks(range(len(labels)), labels, size=8, parse_math=False)
    axes.set(xlabel="Answer", ylabel="Truth")
    return figure


def _mistakes(outcomes: Outcomes, signs: Sequence[SignPicture], labels: Sequence[str]) -> Figure:
    # A sign of no class is answered well by a flag.
    mistaken = np.where(outcomes.truth == UNKNOWN, outcomes.accepted(), ~outcomes.right)
    wrong = [index for index in np.argsort(-outcomes.confidence) if mistaken[index]]
    rows, columns = _MISTAKE_GRID
    rows = max(1, min(rows, -(-len(wrong) // columns)))
    figure = Figure((2 * columns, 2.4 * rows), layout="constrained")
    figure.suptitle(f"{len(wrong)} mistakes")
    for cell, index in enumerate(wrong[: rows * columns], 1):
        axes = figure.add_subplot(rows, columns, cell)
        axes.imshow(cv2.cvtColor(signs[index].tight, cv2.COLOR_BGR2RGB))
        verdict = "ACCEPTED" if outcomes.accepted()[index] else "flagged"
        answer, confidence = labels[outcomes.answer[index]], outcomes.confidence[index]
        title = f"is {signs[index].label}\nread {answer}\n{confidence:.0%}, {verdict}"
        axes.set_title(title, size=8, parse_math=False)
        axes.axis("off")
    return figure
