"""The paper's figures 2 to 4, from our operators and our runs."""

from typing import Any

import cv2
import numpy as np
from matplotlib.figure import Figure

from dhn_edge.arrays import Bytes
from dhn_edge.classification.explanation import rg_picture
from dhn_edge.imaging.crops import resize_crops
from dhn_edge.operators import paper
from dhn_training.nn.paper_networks import CNN_SIZE
from dhn_training.paper import priors
from dhn_training.paper.published import published
from dhn_training.paper.results import SHOTS, Result, row_of
from dhn_training.paper.training import System
from dhn_training.synthesis.drawing.named import DRAWINGS
from dhn_training.synthesis.renderer import Renderer

_MASKED_SIGNS = ("speed_limit_30", "stop", "yield", "priority_road", "general_danger", "keep_right")
_CURVES: tuple[paper.Configuration, ...] = ("CNN", "LBP", "rg+LBP", "rgConf+LBP")


def drawn_example() -> Bytes:
    return Renderer().picture_of(DRAWINGS["speed_limit_30"], "", np.random.default_rng(3), side=72).tight


def operator_figure(picture: Bytes) -> Figure:
    """Figure 2: each operator's output, its distances, and the confidence that follows from them."""
    crops = resize_crops([picture], CNN_SIZE)
    colour, texture = paper.colour(crops), paper.texture(crops)
    rows = [("rg", rg_picture(colour.values[0])[..., ::-1], colour, 0)]
    rows += [(name, texture.values[0, scale], texture, scale) for scale, name in enumerate(list(priors.PUBLISHED)[1:])]
    figure = Figure((12, 9), layout="constrained")
    for axes, (name, values, measured, channel) in zip(figure.subplots(len(rows), 5), rows, strict=True):
        assert measured.squared_distance is not None and measured.confidence is not None
        distance = np.log10(1 + measured.squared_distance[0, channel])
        _show(axes[0], "Crop", cv2.cvtColor(crops[0], cv2.COLOR_BGR2RGB))
        _show(axes[1], name, values, cmap="gray")
        _show(axes[2], "log₁₀(1 + d²)", distance, cmap="magma")
        axes[3].hist(distance.ravel(), bins=40)
        axes[3].set(title="Pixels by distance", xlabel="log₁₀(1 + d²)")
        figure.colorbar(_show(axes[4], "Confidence", measured.confidence[0, channel], vmin=0, vmax=1))
    return figure


def mask_figure() -> Figure:
    """Figure 3: where H0 holds in drawn signs, and the priors that follow."""
    derived = priors.derive_priors()
    figure = Figure((12, 10), layout="constrained")
    figure.suptitle("White: H0 holds. Black: it does not. Grey: around the sign, where it is taken to hold by half.")
    grid = figure.subplots(1 + len(derived), len(_MASKED_SIGNS))
    for (top, *below), label in zip(grid.T, _MASKED_SIGNS, strict=True):
        drawing = priors.clean_drawing(label)
        _show(top, label, cv2.cvtColor(drawing, cv2.COLOR_BGRA2RGBA))
        for axes, mask in zip(below, priors.null_masks(drawing).values(), strict=True):
            _show(axes, "", mask, cmap="gray", vmin=0, vmax=1)
    for axes, (name, prior) in zip(grid[1:, 0], derived.items(), strict=True):
        axes.set_ylabel(f"{name}\nP(H0) {prior:.1%}\npaper {priors.PUBLISHED[name]:.1%}")
    return figure


def few_shot_figure(results: dict[System, Result]) -> Figure:
    """Figure 4. Our runs are dots with solid lines, and the paper's are dotted."""
    figure = Figure((11, 4.5), layout="constrained")
    for axes, (table, title) in zip(figure.subplots(1, 2), ((4, "43 classes"), (5, "Seven clusters")), strict=True):
        for index, name in enumerate(_CURVES):
            theirs = [published(table, name, column) or (np.nan, 0) for column in range(len(SHOTS))]
            axes.plot(SHOTS, [mean for mean, _ in theirs], ":", color=f"C{index}", label=f"{name}, paper")
            if ours := [results[cell] for cell in row_of(table, name) if cell in results]:
                points = [(each.trial.system.shots, each.mean, each.deviation or 0) for each in ours]
                axes.errorbar(*zip(*points, strict=True), fmt="o-", color=f"C{index}", capsize=3, label=f"{name}, ours")
        axes.set(title=title, xscale="log", xlabel="Pictures of each class", ylabel="Top-1 (%)")
        axes.set_xticks(SHOTS, map(str, SHOTS))
        axes.minorticks_off()
        axes.legend(ncols=2, fontsize=8)
    return figure


def _show(axes: Any, title: str, picture: Any, **style: object) -> Any:
    axes.set(title=title, xticks=[], yticks=[])
    return axes.imshow(picture, interpolation="nearest", **style)
