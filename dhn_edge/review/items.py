"""What the review store holds."""

import re
import unicodedata
from dataclasses import dataclass

import cv2
import numpy as np

from dhn_edge.arrays import Bytes
from dhn_edge.classification import reasons
from dhn_edge.errors import InputError
from dhn_edge.imaging.crops import Crop

LONGEST_NAME = 60
APPEARANCE_SIZE = 12 * 12 + 2 * 4 * 4
# In SQL. For what the model takes for an unknown sign or for no sign, `predicted` is only the least bad name.
PREDICTION = f"iif(instr(reasons, '{reasons.UNKNOWN_SIGN}') OR instr(reasons, '{reasons.NOT_A_SIGN}'), NULL, predicted)"

# A clear picture of something that the model cannot name teaches it most; a bad picture teaches it little.
_USE_OF_REASON = {
    reasons.UNKNOWN_SIGN: 1.0,
    reasons.AMBIGUOUS: 0.9,
    reasons.LOW_CONFIDENCE: 0.7,
    reasons.NOT_A_SIGN: 0.5,
}
_USE_OF_A_SPOT_CHECK = 0.4
_USE_OF_A_BAD_PICTURE = 0.3
_FULLY_USEFUL_SIDE = 64
# The corners of a box show what stands behind the sign.
_CENTRE_WEIGHT = np.exp(-2.5 * np.square(np.mgrid[-1:1:12j, -1:1:12j]).sum(axis=0))


@dataclass(frozen=True)
class NewItem:
    """One track. No `reasons` means that it was accepted, and drawn at random as a spot check."""

    crops: tuple[Crop, ...]  # best first
    captured_at: float
    time: float
    source: str
    model: str
    candidates: tuple[tuple[str, float], ...]  # the first is the prediction
    reasons: tuple[str, ...]
    frame: Bytes | None = None

    @property
    def nbytes(self) -> int:
        return sum(crop.picture.nbytes for crop in self.crops) + (0 if self.frame is None else self.frame.nbytes)

    @property
    def usefulness(self) -> float:
        use = max(
            (_USE_OF_REASON.get(each, _USE_OF_A_BAD_PICTURE) for each in self.reasons), default=_USE_OF_A_SPOT_CHECK
        )
        flaws = sum(reason not in _USE_OF_REASON for reason in self.reasons)
        return use * 0.7**flaws * min(1.0, min(self.crops[0].tight.shape[:2]) / _FULLY_USEFUL_SIDE)


def appearance(tight: Bytes) -> bytes:
    """A few signed bytes of shape and colour, whose cosine is high for look-alikes. It needs no model."""
    rim_y, rim_x = (side // 8 for side in tight.shape[:2])
    middle = tight[rim_y : len(tight) - rim_y, rim_x : tight.shape[1] - rim_x]
    small = cv2.resize(middle, (12, 12), interpolation=cv2.INTER_AREA).astype(np.float32) + 1
    grey = small.mean(axis=2)
    shape = (grey - np.average(grey, weights=_CENTRE_WEIGHT)) * _CENTRE_WEIGHT
    shape = shape.ravel() / (shape.std() + 1)
    colour = (
        cv2.resize(small / small.sum(axis=2, keepdims=True), (4, 4), interpolation=cv2.INTER_AREA)[..., ::2] - 1 / 3
    )
    return np.clip(np.concatenate([shape, 10 * colour.ravel()]) * 32, -127, 127).astype(np.int8).tobytes()


def checked_name(name: str) -> str:
    """A class name as it is stored. Any printable text will do."""
    name = unicodedata.normalize("NFC", re.sub(r"\s+", " ", name).strip())
    if not (name and name.isprintable() and len(name) <= LONGEST_NAME):
        raise InputError(f"a class name is 1 to {LONGEST_NAME} printable characters; type another")
    return name
