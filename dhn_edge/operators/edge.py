"""The edge recipe: eight soft LBP planes, and rg at half size."""

from typing import NamedTuple

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Floats, Inputs
from dhn_edge.errors import InputError
from dhn_edge.operators import lbp, rg
from dhn_edge.operators.checks import as_batch
from dhn_edge.operators.confidence import edge_confidence
from dhn_edge.operators.noise import estimate_noise
from dhn_edge.operators.windows import NEIGHBOURS, per_picture, windows_of

# Grey has 0.67 of one channel's noise, and averaging four pixels halves that channel's.
_HALF_SIZE_CHANNEL_VARIANCE = (0.5 / 0.67) ** 2


class EdgeMaps(NamedTuple):
    """What the operators make of N crops of H by W. These confidences weigh pixels; they say nothing of labels."""

    grey: Floats  # (N, H, W)
    noise: Floats  # (N,), in grey levels
    contrast: Floats  # (N,), the mean local standard deviation
    lbp: Bytes  # (N, H - 2, W - 2, 8), already weighted by its confidence
    lbp_confidence: Floats  # (N, (H - 2) * (W - 2))
    rg: Floats  # (N, 2, H // 2, W // 2), with grey at zero
    rg_confidence: Floats  # (N, 1, H // 2, W // 2)

    @property
    def inputs(self) -> Inputs:
        return {"lbp": self.lbp, "rg": self.rg, "rg_confidence": self.rg_confidence}


def maps_of(crops: Bytes, weighted: bool = True) -> EdgeMaps:
    """Run every operator on BGR crops (N, H, W, 3). The batch is one tall picture, so each call runs once."""
    crops = as_batch(crops)
    count, height, width = crops.shape[:3]
    if height < 3 or width < 3:
        raise InputError(f"the picture is {width}x{height}, and these operators need 3x3 pixels; enlarge it")
    down, across = height // 2, width // 2
    tall = crops.reshape(-1, width, 3).astype(np.float32)
    grey = cv2.cvtColor(tall, cv2.COLOR_BGR2GRAY).reshape(count, height, width)
    windows = windows_of(grey)
    noise = estimate_noise(windows)
    noise_variance = per_picture(noise * noise)

    variance = lbp.window_variance(windows)
    contrast = np.add.reduce(np.sqrt(variance), axis=1) / variance.shape[1]
    if weighted:
        lbp_confidence = edge_confidence(variance, noise_variance / lbp.WINDOW_PIXELS, len(NEIGHBOURS))
    else:
        lbp_confidence = np.ones_like(variance)
    # A comparison is decided once it passes the local contrast, so the planes do not depend on the exposure.
    variance += per_picture(contrast * contrast) * 0.5 + 1e-2
    planes = lbp.comparison_planes(windows, lbp_confidence / np.sqrt(variance)).reshape(
        count, height - 2, width - 2, -1
    )

    small = cv2.resize(tall, (across, count * down), interpolation=cv2.INTER_AREA)
    colour, intensity = rg.chromaticity(small.reshape(count, down, across, 3), black_level=1)
    tint = rg.corrected_tint(colour)
    if weighted:
        scatter, grey_variance = rg.scatter_at_equal_noise(
            tint, intensity, noise_variance * _HALF_SIZE_CHANNEL_VARIANCE
        )
        rg_confidence = edge_confidence(scatter, grey_variance, rg.DEGREES_OF_FREEDOM)
    else:
        rg_confidence = np.ones_like(intensity)

    by_crop = np.ascontiguousarray(tint.transpose(1, 0, 2)).reshape(count, 2, down, across)
    rg_confidence = rg_confidence.reshape(count, 1, down, across)
    return EdgeMaps(grey, noise, contrast, planes, lbp_confidence, by_crop, rg_confidence)
