"""Other views of a sign. They are made before the operators, so that the noise model sees what a camera would give."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from dhn_edge.arrays import Bytes
from dhn_training import corruptions
from dhn_training.datasets import SignPicture

# In the order in which light meets them: the scene, the air, the lens, the sensor, the encoder.
_CHANCES: dict[corruptions.Corruption, float] = {
    corruptions.occlusion: 0.15,
    corruptions.hard_shadow: 0.2,
    corruptions.fog: 0.1,
    corruptions.motion_blur: 0.15,
    corruptions.defocus: 0.1,
    corruptions.colour_cast: 0.3,
    corruptions.overexposed: 0.12,
    corruptions.dark: 0.12,
    corruptions.noise: 0.15,
    corruptions.tone_curve: 0.25,
    corruptions.saturation: 0.4,
    corruptions.sharpened: 0.12,
    corruptions.compressed: 0.1,
}
_LARGEST_VIEW = 56
_SMALLEST_VIEW = 15


def random_view(sign: SignPicture, rng: Generator) -> Bytes:
    return corruptions.corrupt(_reframe(sign, rng), rng, _CHANCES)


def _reframe(sign: SignPicture, rng: Generator) -> Bytes:
    """Cut the sign as a person or a finder might: tight or with a margin, a little off and a little turned."""
    x1, y1, x2, y2 = sign.box
    framing, amount, distance, nearness = rng.random(4).tolist()
    turn, shear, stretch_x, stretch_y, shift_x, shift_y = rng.standard_normal(6).clip(-2.5, 2.5).tolist()
    if framing < 0.52:
        zoom = 1.0
    elif framing < 0.85:
        zoom = min(sign.picture.shape[1] / (x2 - x1), 1.7)
    else:
        zoom = 1 + 0.5 * amount
    width = (x2 - x1) * zoom * math.exp(0.055 * stretch_x)
    height = (y2 - y1) * zoom * math.exp(0.055 * stretch_y)

    side = min(max(width, height), _LARGEST_VIEW)
    if distance < 0.15:
        side = min(side, _SMALLEST_VIEW * zoom + 16 * nearness)
    side = max(round(side), 4)
    cos, sin = math.cos(0.09 * turn), math.sin(0.09 * turn)
    linear = np.array([[cos * width, (0.05 * shear - sin) * width], [sin * height, cos * height]]) / side
    centre = np.array([(x1 + x2 - 1) / 2 + 0.035 * shift_x * width, (y1 + y2 - 1) / 2 + 0.035 * shift_y * height])
    to_source = np.column_stack([linear, centre - linear.sum(axis=1) * (side - 1) / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(sign.picture, to_source, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
