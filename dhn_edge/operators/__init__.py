"""The fixed operators. Training and the runtime both get a network's inputs from `network_inputs`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dhn_edge.arrays import Bytes, Inputs
from dhn_edge.imaging.crops import resize_crops
from dhn_edge.operators import edge, paper

Recipe = Literal["edge", "edge-unweighted", "edge-rgb", "paper"]

# Few enough crops that the operators' planes stay in the processor's cache.
CHUNK = 32


@dataclass(frozen=True)
class OperatorSettings:
    """`edge-unweighted` (every confidence is 1) and `edge-rgb` (no operators) are the ablations of `edge`."""

    recipe: Recipe = "edge"
    crop_size: int = 34
    configuration: paper.Configuration | None = None  # of the paper recipe


def network_inputs(pictures: Sequence[Bytes], settings: OperatorSettings) -> Inputs:
    """The inputs of the recipe's network, by name, for BGR pictures of any sizes."""
    if len(pictures) > CHUNK:
        parts = [network_inputs(pictures[start : start + CHUNK], settings) for start in range(0, len(pictures), CHUNK)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    crops = resize_crops(pictures, settings.crop_size)
    if settings.configuration:
        return paper.inputs(crops, settings.configuration)
    if settings.recipe == "edge-rgb":
        return {"bgr": np.ascontiguousarray(crops[:, 1:-1, 1:-1])}
    return edge.maps_of(crops, weighted=settings.recipe == "edge").inputs
