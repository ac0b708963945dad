"""What the operators' confidence is worth: in accuracy under noise and in the dark, and for ranking errors.

python benchmarks/confidence.py accuracy GTSRB CHECKPOINT...
python benchmarks/confidence.py flagging GTSRB CHECKPOINT...

Checkpoints whose names differ only after `_seed` are averaged. Each one's answers are kept beside it, as `.npz`.
"""

import sys
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from scipy import optimize, special, stats

from dhn_edge.arrays import Bytes, Flags, Floats
from dhn_edge.imaging.crops import resize_crops
from dhn_edge.model_format.spec import Calibration
from dhn_edge.operators import CHUNK, OperatorSettings, edge
from dhn_training.data.layouts import read_signs
from dhn_training.data.signs import SignPicture, split_by_track
from dhn_training.evaluation.models import cascade_of
from dhn_training.evaluation.truth import truth_of
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.synthesis.corruptions import hard_shadow

type Measures = dict[str, Floats]

# Resizing smooths noise. Only what is added after it is independent from pixel to pixel, as the paper assumes.
AFTER_RESIZING = "Noise 16 after resizing"


def with_noise(sigma: float, picture: Bytes, rng: Generator, gain: float = 1) -> Bytes:
    return np.clip(rng.normal(gain * picture.astype(float), sigma).round(), 0, 255).astype(np.uint8)


CONDITIONS: dict[str, Callable[[Bytes, Generator], Bytes]] = {
    "Clean": lambda picture, rng: picture,
    "Noise 4": partial(with_noise, 4),
    "Noise 8": partial(with_noise, 8),
    "Noise 16": partial(with_noise, 16),
    AFTER_RESIZING: partial(with_noise, 16),
    "Night": partial(with_noise, 1, gain=1 / 8),
    "Shadow": partial(hard_shadow, strength=1),
}


@cache
def signs_of(data: Path, part: str) -> list[SignPicture]:
    return read_signs(data, test=True) if part == "test" else split_by_track(read_signs(data))[1]


@cache
def pictures_of(data: Path, part: str, condition: str, side: int) -> list[Bytes]:
    rng = np.random.default_rng(zlib.crc32(f"{part} {condition}".encode()))
    pictures = [sign.tight for sign in signs_of(data, part)]
    if condition == AFTER_RESIZING:
        pictures = list(resize_crops(pictures, side))
    return [CONDITIONS[condition](picture, rng) for picture in pictures]


@cache
def measures_of(data: Path, part: str, condition: str) -> Measures:
    """What the edge recipe's operators say of each picture."""
    side = OperatorSettings().crop_size
    pictures, rows = pictures_of(data, part, condition, side), []
    for start in range(0, len(pictures), CHUNK):
        maps = edge.maps_of(resize_crops(pictures[start : start + CHUNK], side))
        planes = maps.lbp_confidence, maps.rg_confidence, maps.grey, maps.contrast, maps.noise
        rows.append([each.reshape(len(each), -1).mean(axis=1) for each in planes])
    return dict(zip(("lbp", "rg", "brightness", "contrast", "noise"), np.concatenate(rows, axis=1), strict=True))


def answers_of(file: Path, data: Path, part: str) -> tuple[Flags, Floats]:
    """Whether each answer is right, and the label's confidence, both as (conditions, pictures)."""
    kept = file.with_name(f"{file.stem}.{part}.npz")
    if not kept.exists() or kept.stat().st_mtime < file.stat().st_mtime:
        checkpoint, device = Checkpoint.load(file), "cuda" if torch.cuda.is_available() else "cpu"
        for each in (checkpoint, *checkpoint.parts.values()):
            each.network.to(device)
        model = cascade_of(checkpoint)
        truth, side = truth_of(model.rule, signs_of(data, part)), model.spec.operators.crop_size
        outcomes = [truth.outcomes(model.read_lazily(pictures_of(data, part, name, side))) for name in CONDITIONS]
        np.savez(kept, right=[each.right for each in outcomes], confidence=[each.confidence for each in outcomes])
    with np.load(kept) as arrays:
        return arrays["right"], arrays["confidence"]


def accuracy(file: Path, data: Path) -> dict[str, float]:
    right, _ = answers_of(file, data, "test")
    clean = measures_of(data, "test", "Clean")
    ends = {"Darkest tenth": clean["brightness"], "Noisiest tenth": clean["contrast"] / clean["noise"]}
    figures = dict(zip(CONDITIONS, right.mean(axis=1), strict=True))
    return figures | {name: right[0, values <= np.quantile(values, 0.1)].mean() for name, values in ends.items()}


def flagging(file: Path, data: Path) -> dict[str, float]:
    """How well each score ranks errors on the test set, with all conditions pooled. Held-out tracks fit the scores."""
    (learnt_right, learnt), (right, measures) = (pooled(file, data, part) for part in ("held-out", "test"))
    uses = {
        "Operators' confidence": ("lbp", "rg"),
        "Label's": ("label",),
        "Both": ("label", "lbp", "rg"),
        "Label's, contrast and noise": ("label", "contrast", "noise"),
    }
    figures = {}
    for use, names in uses.items():
        weights = logistic_weights(np.column_stack([learnt[name] for name in names]), learnt_right)
        score = np.column_stack([measures[name] for name in names]) @ weights
        figures[f"{use}: AUROC"] = stats.mannwhitneyu(score[right], score[~right]).statistic / right.sum() / sum(~right)
        # Each score accepts as many pictures as the product's threshold does.
        accepted = np.argsort(-score)[: np.count_nonzero(measures["label"] >= special.logit(Calibration().threshold))]
        figures[f"{use}: accepted and wrong"] = np.count_nonzero(~right[accepted]) / len(right)
    return figures


def pooled(file: Path, data: Path, part: str) -> tuple[Flags, Measures]:
    right, confidence = answers_of(file, data, part)
    measures = [measures_of(data, part, name) for name in CONDITIONS]
    logs = {name: np.log(np.concatenate([each[name] for each in measures]) + 1e-3) for name in measures[0]}
    return right.ravel(), logs | {"label": special.logit(confidence.ravel().clip(1e-6, 1 - 1e-6))}


def logistic_weights(features: Floats, right: Flags) -> Floats:
    signs = np.where(right, 1, -1)
    fitted = optimize.minimize(
        lambda weights: -special.log_expit(signs * (features @ weights[1:] + weights[0])).mean(),
        np.zeros(1 + features.shape[1]),
    )
    return fitted.x[1:]


def report(measure: Callable[[Path], dict[str, float]], files: Iterable[Path]) -> None:
    groups = defaultdict(list)
    for file in files:
        groups[file.stem.partition("_seed")[0]].append(measure(file))
    for name, runs in groups.items():
        print(f"{name}, {len(runs)} runs, in percent")
        for figure in runs[0]:
            print(f"  {figure}: {mean_and_deviation([100 * run[figure] for run in runs])}")


def mean_and_deviation(values: Sequence[float]) -> str:
    return f"{np.mean(values):.2f}" + (f" ± {np.std(values, ddof=1):.2f}" if len(values) > 1 else "")


if __name__ == "__main__":
    what, folder, *checkpoints = sys.argv[1:]
    report(partial({"accuracy": accuracy, "flagging": flagging}[what], data=Path(folder)), map(Path, checkpoints))
    for condition in CONDITIONS:
        medians = (
            f"{name} {np.median(each):.2f}" for name, each in measures_of(Path(folder), "test", condition).items()
        )
        print(f"{condition}, medians: {', '.join(medians)}")
