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
_LEAST_TINT = 0.004  # rg units; only a monochrome picture stays under it
# Crops that come this near to a fault get the slower, full inspection.
_SUSPECT_CONTRAST = 1.5


@dataclass(frozen=True, slots=True)
class Quality:
    faults: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # includes the faults

    def with_fault(self, fault: str) -> Quality:
        return Quality((*self.faults, fault), (*self.doubts, fault))


SOUND = Quality()


def assess(maps: EdgeMaps, sides: list[int], doubted: list[bool]) -> list[Quality]:
    """`sides` are the shorter sides of the pictures before resizing. Doubts are looked for only where `doubted`."""
    tints = np.maximum.reduce(np.abs(maps.rg).reshape(len(sides), -1), axis=1).tolist()
    measures = zip(sides, maps.contrast.tolist(), maps.noise.tolist(), tints, doubted, strict=True)
    return [
        _inspect(maps, index, side, tint)
        if doubt
        or side < _SMALLEST_SIDE
        or contrast < max(_SUSPECT_CONTRAST, _LEAST_CONTRAST_OVER_NOISE * noise)
        or tint < _LEAST_TINT
        else SOUND
        for index, (side, contrast, noise, tint, doubt) in enumerate(measures)
    ]


def _inspect(maps: EdgeMaps, index: int, side: int, tint: float) -> Quality:
    grey, noise, contrast = maps.grey[index], float(maps.noise[index]), float(maps.contrast[index])
    rim = len(grey) // 5
    middle = grey[rim:-rim, rim:-rim]
    highlight = cv2.minMaxLoc(middle)[1]
    clipped = cv2.countNonZero(cv2.inRange(middle, 249.5, 256)) / middle.size
    flat = contrast < _LEAST_CONTRAST
    only_noise = not flat and contrast < _LEAST_CONTRAST_OVER_NOISE * noise
    sharpness = 1.0 if flat or side < _SMALL_SIDE else _sharpness(middle)
    findings = {  # (doubt, fault)
        reasons.TOO_DARK: (highlight < 32, highlight < 6 or (highlight < 32 and (flat or only_noise))),
        reasons.OVEREXPOSED: (clipped > 0.45, clipped > 0.97),
        reasons.NOISY: (noise > 1 and contrast < 3 * noise, only_noise),
        reasons.BLURRED: (sharpness < 0.415, sharpness < (0.415 if side >= _LARGE_SIDE else 0.39)),
        reasons.TOO_SMALL: (side < _SMALL_SIDE, side < _SMALLEST_SIDE),
        reasons.NO_COLOUR: (float(maps.rg_confidence[index].max()) < 0.5, tint < _LEAST_TINT),
    }
    faults = tuple(reason for reason, (_, fault) in findings.items() if fault)
    doubts = tuple(reason for reason, (doubt, fault) in findings.items() if doubt or fault)
    quality = Quality(faults, doubts)
    return quality.with_fault(reasons.NOT_A_SIGN) if flat and not faults else quality


def _sharpness(grey: Floats) -> float:
    """Change over one pixel against change over three, along the worse axis: 0.33 for a smooth ramp, 1 for noise."""
    along = [
        cv2.norm(view[1:], view[:-1]) / (cv2.norm(view[3:], view[:-3]) + 1e-6) for view in (grey, cv2.transpose(grey))
    ]
    return min(along)
