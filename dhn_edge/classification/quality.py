"""What is wrong with a crop as a picture, mostly from the operators' own noise and confidence estimates.

Each measure has two limits. Past the first it explains a doubt that the network already has; past the second it is
a fault, which flags the crop whatever the network says, since such pictures are outside what it was calibrated on.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from dhn_edge.arrays import Floats
from dhn_edge.classification import reasons
from dhn_edge.operators.edge import EdgeMaps

_SMALLEST_SIDE = 12
_SMALL_SIDE = 20
_LARGE_SIDE = 56  # from here a crop is shrunk, and so looks sharper
_LEAST_CONTRAST = 0.3  # grey levels
_LEAST_CONTRAST_OVER_NOISE = 1.15  # pure noise has 0.9
_CLIPPED = 249.5
_SOFT, _BLURRED_WHEN_LARGE, _BLURRED = 0.4, 0.384, 0.368
_LEAST_TINT = 0.004  # rg units; only a monochrome picture stays under it


@dataclass(frozen=True, slots=True)
class Quality:
    faults: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # includes the faults

    def with_fault(self, fault: str) -> Quality:
        return Quality((*self.faults, fault), (*self.doubts, fault))


SOUND = Quality()


def assess(maps: EdgeMaps, sides: list[int], doubted: list[bool]) -> list[Quality]:
    """`sides` are the shorter sides of the pictures before resizing. Every crop is searched for every fault."""
    tints = np.maximum.reduce(np.abs(maps.rg).reshape(len(sides), -1), axis=1).tolist()
    crops = zip(
        maps.grey, maps.rg_confidence, sides, maps.contrast.tolist(), maps.noise.tolist(), tints, doubted, strict=True
    )
    return [_inspect(*crop) for crop in crops]


def _inspect(
    grey: Floats, rg_confidence: Floats, side: int, contrast: float, noise: float, tint: float, doubted: bool
) -> Quality:
    rim = len(grey) // 5
    middle = grey[rim:-rim, rim:-rim]
    highlight = cv2.minMaxLoc(middle)[1]
    clipped = np.count_nonzero(middle > _CLIPPED) / middle.size if highlight > _CLIPPED else 0
    flat = contrast < _LEAST_CONTRAST
    only_noise = not flat and contrast < _LEAST_CONTRAST_OVER_NOISE * noise
    # The sign's outline counts, since the middle of some is blank.
    sharpness = 1.0 if flat or side < _SMALL_SIDE else _sharpness(grey[2:-2, 2:-2])
    faults = {
        reasons.TOO_DARK: highlight < 6 or (highlight < 32 and (flat or only_noise)),
        reasons.OVEREXPOSED: clipped > 0.97,
        reasons.NOISY: only_noise,
        reasons.BLURRED: sharpness < (_BLURRED_WHEN_LARGE if side >= _LARGE_SIDE else _BLURRED),
        reasons.TOO_SMALL: side < _SMALLEST_SIDE,
        reasons.NO_COLOUR: tint < _LEAST_TINT,
    }
    if not (doubted or flat or any(faults.values())):
        return SOUND
    doubts = {
        reasons.TOO_DARK: highlight < 32,
        reasons.OVEREXPOSED: clipped > 0.45,
        reasons.NOISY: noise > 1 and contrast < 3 * noise,
        reasons.BLURRED: sharpness < _SOFT,
        reasons.TOO_SMALL: side < _SMALL_SIDE,
        reasons.NO_COLOUR: rg_confidence.max() < 0.5,
    }
    quality = Quality(tuple(filter(faults.get, faults)), tuple(why for why in doubts if doubts[why] or faults[why]))
    return quality.with_fault(reasons.NOT_A_SIGN) if flat and not quality.faults else quality


def _sharpness(grey: Floats) -> float:
    """Change over one pixel against change over three, along the worse axis: 0.33 for a smooth ramp, 1 for noise."""
    down = cv2.norm(grey[1:], grey[:-1]) / (cv2.norm(grey[3:], grey[:-3]) + 1e-6)
    return min(down, cv2.norm(grey[:, 1:], grey[:, :-1]) / (cv2.norm(grey[:, 3:], grey[:, :-3]) + 1e-6))
