"""Section 4.3 and appendix C.4: how much of a sign is grey or flat, from clean drawings of GTSRB's classes."""

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Floats
from dhn_edge.operators import lbp
from dhn_edge.operators.paper import FLAT_PRIORS, GREY_PRIOR
from dhn_training.data.labels import GTSRB_LABELS
from dhn_training.synthesis.drawing.canvas import Canvas
from dhn_training.synthesis.drawing.named import DRAWINGS

_SIDE = 128
_UNKNOWN = 0.5  # around the sign, either hypothesis is as likely
PUBLISHED = {"rg": GREY_PRIOR} | {f"LBP {radius}, {points}": prior for (radius, points), prior in FLAT_PRIORS.items()}


def clean_drawing(label: str) -> Bytes:
    """BGRA, in a few flat paints with no smoothing, as a catalogue prints it."""
    canvas = Canvas(np.random.default_rng(0), size=4 * _SIDE).in_standard_paints()
    canvas.black = (20, 20, 20, 255)
    DRAWINGS[label](canvas)
    return cv2.resize(canvas.pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST)


def null_masks(drawing: Bytes) -> dict[str, Floats]:
    """For each operator: 1 where H0 holds, 0 where it does not, and 0.5 around the sign."""
    colour = drawing[..., :3].astype(np.float32)
    holds = [np.ptp(colour, axis=2) == 0]
    for radius, points in FLAT_PRIORS:
        differences = lbp.ring_differences(colour.sum(axis=2)[None], radius, points)[0]
        holds.append(~differences.any(axis=0).reshape(drawing.shape[:2]))
    return {name: np.where(drawing[..., 3] == 255, mask, _UNKNOWN) for name, mask in zip(PUBLISHED, holds, strict=True)}


def derive_priors() -> dict[str, float]:
    masks = [null_masks(clean_drawing(label)) for label in GTSRB_LABELS]
    return {name: float(np.mean([of_sign[name] for of_sign in masks])) for name in PUBLISHED}
