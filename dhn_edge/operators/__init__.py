"""The fixed operators. Training and the runtime both come through `apply_operators`."""

from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Feeds, Floats
from dhn_edge.operators import lbp, rg
from dhn_edge.operators.confidence import edge_confidence
from dhn_edge.operators.noise import estimate_noise

Recipe = Literal["edge", "edge-unweighted", "edge-rgb"]

# Grey has 0.67 of one channel's noise, and averaging four pixels halves that channel's.
_HALF_SIZE_CHANNEL_NOISE = 0.5 / 0.67


@dataclass(frozen=True)
class OperatorSettings:
    """`edge-unweighted` (every confidence is 1) and `edge-rgb` (no operators) are the ablations of `edge`."""

    recipe: Recipe = "edge"
    crop_size: int = 34


class OperatorMaps(NamedTuple):
    """What the operators make of N crops of side S. These confidences weigh pixels; they say nothing of labels."""

    crops: Bytes  # (N, S, S, 3), BGR
    noise: Floats  # (N,), in grey levels
    contrast: Floats  # (N,), the mean local standard deviation
    lbp: Bytes  # (N, S - 2, S - 2, 8), already weighted by its confidence
    lbp_confidence: Floats  # (N, S - 2, S - 2)
    rg: Floats  # (N, 2, S / 2, S / 2), with grey at zero
    rg_confidence: Floats  # (N, 1, S / 2, S / 2)


def apply_operators(crops: Bytes, settings: OperatorSettings) -> OperatorMaps:
    """Run every operator on BGR crops (N, S, S, 3). The batch is one tall picture, so each call runs once."""
    count, side = crops.shape[:2]
    half = side // 2
    weighted = settings.recipe != "edge-unweighted"
    tall = crops.reshape(-1, side, 3).astype(np.float32)
    grey = cv2.cvtColor(tall, cv2.COLOR_BGR2GRAY).reshape(count, side, side)
    noise = estimate_noise(grey)

    variance = lbp.local_variance(grey)
    contrast = np.sqrt(variance).reshape(count, -1) @ _interior_mean(side)
    # A comparison is decided once it passes the local contrast, so the planes do not depend on the exposure.
    tolerance = variance + (np.square(contrast) * 0.5 + 1e-2)[:, None, None]
    if weighted:
        lbp_confidence = edge_confidence(lbp.squared_distance_from_flat(variance, noise), lbp.DEGREES_OF_FREEDOM)
    else:
        lbp_confidence = np.ones_like(grey)
    planes = lbp.comparison_planes(grey, lbp_confidence / np.sqrt(tolerance))

    small = cv2.resize(tall, (half, count * half), interpolation=cv2.INTER_AREA)
    colour, intensity = rg.chromaticity(small.reshape(count, half, half, 3))
    tint = rg.correct_illumination(colour) - rg.GREY
    if weighted:
        distance = rg.squared_distance_from_grey(tint, intensity, noise * _HALF_SIZE_CHANNEL_NOISE)
        rg_confidence = edge_confidence(distance, rg.DEGREES_OF_FREEDOM)
    else:
        rg_confidence = np.ones_like(intensity)

    return OperatorMaps(
        crops=crops,
        noise=noise,
        contrast=contrast,
        lbp=planes,
        lbp_confidence=lbp_confidence[:, 1:-1, 1:-1],
        rg=np.ascontiguousarray(tint.transpose(1, 0, 2)).reshape(count, 2, half, half),
        rg_confidence=rg_confidence.reshape(count, 1, half, half),
    )


@cache
def _interior_mean(side: int) -> Floats:
    """Weights that average a flattened picture without its rim."""
    return np.pad(np.full((side - 2, side - 2), 1 / (side - 2) ** 2, np.float32), 1).ravel()


def network_feeds(maps: OperatorMaps, settings: OperatorSettings) -> Feeds:
    """The maps that the recipe's network takes, by input name."""
    if settings.recipe == "edge-rgb":
        return {"bgr": np.ascontiguousarray(maps.crops[:, 1:-1, 1:-1])}
    return {"lbp": maps.lbp, "rg": maps.rg, "rg_confidence": maps.rg_confidence}
