"""Other views of a sign. They are made before the operators, so that the noise model sees what a camera would give."""

import math
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from dhn_edge.arrays import Bytes, Floats
from dhn_training.data.signs import SignPicture
from dhn_training.synthesis import corruptions
from dhn_training.synthesis.renderer import DRAWN_TRACK

# In the order in which light meets them: the scene, the air, the lens, the sensor, the encoder.
_PROBABILITIES: dict[corruptions.Corruption, float] = {
    corruptions.occlusion: 0.15,
    corruptions.hard_shadow: 0.16,
    corruptions.dappled: 0.08,
    corruptions.glare: 0.06,
    corruptions.bloom: 0.12,
    corruptions.fog: 0.1,
    corruptions.motion_blur: 0.15,
    corruptions.defocus: 0.1,
    corruptions.colour_cast: 0.3,
    corruptions.fringed: 0.15,
    corruptions.monochrome: 0.15,
    corruptions.overexposed: 0.12,
    corruptions.dark: 0.12,
    corruptions.noise: 0.15,
    corruptions.tone_curve: 0.25,
    corruptions.saturation: 0.4,
    corruptions.sharpened: 0.12,
    corruptions.colour_bleed: 0.15,
    corruptions.compressed: 0.14,
}
_MILDER = 0.65
_CLOSER = (0.05, 0.2)
_KEPT_RADIUS = (0.7, 1.05)
_LARGEST_VIEW = 64
_SMALLEST_VIEW = 15
# Each country draws its pictograms a little differently, and a smooth random bend stands in for that.
_BENT_SHARE, _BEND = 0.25, 0.018


def random_view(sign: SignPicture, rng: Generator) -> Bytes:
    # A made picture has been bent, shaded and blurred once already, and would too often be left with nothing to read.
    is_made = sign.track == DRAWN_TRACK
    return corruptions.corrupt(_reframe(sign, rng, is_made), rng, _PROBABILITIES, _MILDER if is_made else 1)


def closer(sign: SignPicture, rng: Generator) -> SignPicture:
    """Without its rim, so that the middle, which tells similar signs apart, is seen larger."""
    x1, y1, x2, y2 = sign.box
    x, y = (rng.uniform(*_CLOSER) * np.array([x2 - x1, y2 - y1])).astype(int).tolist()
    return replace(sign, box=(x1 + x, y1 + y, x2 - x, y2 - y))


def flipped(sign: SignPicture, code: int) -> SignPicture:
    """Mirrored for OpenCV's code 1, and upside down for -1."""
    (x1, y1, x2, y2), (height, width) = sign.box, sign.pixels.shape[:2]
    top, bottom = (y1, y2) if code == 1 else (height - y2, height - y1)
    return replace(sign, pixels=cv2.flip(sign.picture, code), box=(width - x2, top, width - x1, bottom))


def in_surroundings_of(view: Bytes, other: Bytes, rng: Generator) -> Bytes:
    """With few pictures, each class can be told by its backgrounds. This swaps them, and keeps the brightness."""
    side = len(view)
    gain = (sum(cv2.mean(view)) + 1) / (sum(cv2.mean(other)) + 1)
    surroundings = cv2.convertScaleAbs(cv2.resize(other, (side, side)), alpha=gain)
    outside = np.clip((_radii(side) - np.float32(rng.uniform(*_KEPT_RADIUS))) * 10, 0, 1)
    return cv2.blendLinear(surroundings, view, outside, 1 - outside)


def _reframe(sign: SignPicture, rng: Generator, is_made: bool) -> Bytes:
    """Cut the sign as a person or a finder might: tight or with a margin, a little off and a little turned."""
    picture, (x1, y1, x2, y2) = sign.picture, sign.box
    framing, amount, distance, nearness, bending = rng.random(5).tolist()
    turn, shear, stretch_x, stretch_y, shift_x, shift_y = rng.standard_normal(6).clip(-2.5, 2.5).tolist()
    if framing < 0.62:
        zoom = 1.0
    elif framing < 0.86:
        zoom = min(picture.shape[1] / (x2 - x1), picture.shape[0] / (y2 - y1), 1.7)
    else:
        zoom = 1 + 0.5 * amount
    width = (x2 - x1) * zoom * math.exp(0.055 * stretch_x)
    height = (y2 - y1) * zoom * math.exp(0.055 * stretch_y)

    side = min(max(width, height), _LARGEST_VIEW)
    if distance < (0.04 if is_made else 0.15):
        side = min(side, _SMALLEST_VIEW * zoom + 16 * nearness)
    side = max(round(side), 4)
    cos, sin = math.cos(0.075 * turn), math.sin(0.075 * turn)
    linear = np.array([[cos * width, (0.05 * shear - sin) * width], [sin * height, cos * height]]) / side
    centre = np.array([(x1 + x2 - 1) / 2 + 0.035 * shift_x * width, (y1 + y2 - 1) / 2 + 0.035 * shift_y * height])
    to_source = np.column_stack([linear, centre - linear.sum(axis=1) * (side - 1) / 2])
    if bending < _BENT_SHARE and not is_made:
        places = _grid(side) @ to_source.T.astype(np.float32)
        places += cv2.resize(rng.standard_normal((5, 5, 2), np.float32) * np.float32(_BEND * width), (side, side))
        return cv2.remap(picture, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, to_source, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)


@cache
def _grid(side: int) -> Floats:
    """Each pixel's x, y and 1."""
    return np.dstack([*np.meshgrid(np.arange(side), np.arange(side)), np.ones((side, side))]).astype(np.float32)


@cache
def _radii(side: int) -> Floats:
    """From a little below the middle, where a triangle's pictogram is, in halves of the side."""
    steps = np.linspace(-1, 1, side, dtype=np.float32)
    return np.hypot(steps[:, None] - np.float32(0.08), steps)
