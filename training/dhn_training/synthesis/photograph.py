"""Putting a drawing into a picture as a camera would have seen it."""

import cv2
import numpy as np
from numpy.random import Generator

from dhn_edge.arrays import Bytes, Floats
from dhn_edge.imaging.boxes import Box
from dhn_training.synthesis import corruptions
from dhn_training.synthesis.sprites import scaled_to, trimmed

_CAMERA: dict[corruptions.Corruption, float] = {corruptions.sharpened: 0.25, corruptions.compressed: 0.35}
_BACKINGS = ((40, 240, 215), (40, 240, 215), (235, 235, 235), (235, 235, 235), (110, 140, 20), (180, 90, 20))


def pose(sprite: Bytes, size: float, rng: Generator) -> Bytes:
    """A sprite seen from aside, in other light and faded, with about `size` pixels as its longer side."""
    aside, shade, fade, veil = rng.random(4).tolist()
    turn, slope, tilt_x, tilt_y, *tint = rng.standard_normal(7).tolist()
    height, width = sprite.shape[:2]
    side = max(height, width)
    # A sign that is seen from aside is also seen from below, which makes its lines slope.
    view = np.array(
        [
            [1 - 0.6 * aside**4, -0.04 * turn, 0],
            [0.04 * turn + slope * (0.02 + 0.2 * aside**2), 1, 0],
            [0.06 * tilt_x / side, 0.05 * tilt_y / side, 1],
        ]
    )
    room = side * 4 // 3
    view = _shift(room / 2, room / 2) @ view @ _shift(-width / 2, -height / 2)
    small = scaled_to(trimmed(cv2.warpPerspective(sprite, view, (room, room))), size)

    light, fade = np.exp(np.multiply(tint, 0.06) - 1.3 * shade**2.5), 0.45 * fade**2
    mixing = np.diag([*(light * (1 - fade)), 1])
    mixing[:3, 3] = light * fade * (0.3 + 0.6 * veil)
    return cv2.transform(small, mixing)


def _shift(x: float, y: float) -> Floats:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])


def paste(picture: Bytes, sprite: Bytes, x: int, y: int) -> Box:
    """Blend a BGRA sprite, with premultiplied alpha, into a picture that has room for it."""
    height, width = sprite.shape[:2]
    under = picture[y : y + height, x : x + width]
    under[:] = cv2.add(
        sprite[..., :3], cv2.multiply(under, cv2.cvtColor(~sprite[..., 3], cv2.COLOR_GRAY2BGR), scale=1 / 255)
    )
    return x, y, x + width, y + height


def draw_pole(picture: Bytes, x: int, top: int, sign_width: int, rng: Generator) -> None:
    half = max(1, round(sign_width * rng.uniform(0.03, 0.07)))
    cv2.rectangle(picture, (x - half, top), (x + half - 1, picture.shape[0]), [rng.uniform(20, 190)] * 3, -1)


def draw_backing(picture: Bytes, box: Box, rng: Generator) -> None:
    """The board that some signs are mounted on: fluorescent yellow, white, or the green or blue of a gantry."""
    x1, y1, x2, y2 = box
    rim = round(max(x2 - x1, y2 - y1) * rng.uniform(0.06, 0.4))
    colour = np.multiply(_BACKINGS[rng.integers(len(_BACKINGS))], rng.uniform(0.45, 1.05)) + rng.normal(0, 10, 3)
    cv2.rectangle(picture, (x1 - rim, y1 - rim), (x2 + rim, y2 + rim), colour.tolist(), -1)


def photograph(sprite: Bytes, backdrop: Bytes, rng: Generator) -> tuple[Bytes, Box]:
    """The sprite in the middle of a square backdrop, with a margin, and its box."""
    side = backdrop.shape[0]
    sprite = pose(sprite, side / 1.4, rng)
    height, width = sprite.shape[:2]
    x, y = (side - width) // 2, (side - height) // 2
    setting = rng.random()
    if setting < 0.05:  # against the sun
        backdrop = cv2.convertScaleAbs(backdrop, alpha=rng.uniform(0.1, 1.5), beta=rng.uniform(100, 230))
        shade = min(1, rng.uniform(20, 60) / (max(cv2.mean(sprite)[:3]) + 1))
        sprite = cv2.multiply(sprite, (shade * rng.uniform(1, 1.3), shade, shade * rng.uniform(0.85, 1.1), 1))
    elif setting < 0.09:  # at night, in the headlights
        backdrop = cv2.convertScaleAbs(backdrop, alpha=rng.uniform(0, 0.25))
    if setting > 0.85:
        draw_backing(backdrop, (x, y, x + width, y + height), rng)
    elif rng.random() < 0.7:
        draw_pole(backdrop, side // 2, side // 2 * (rng.random() < 0.5), width, rng)
    box = paste(backdrop, sprite, x, y)
    return through_a_lens(backdrop, rng), box


def through_a_lens(picture: Bytes, rng: Generator) -> Bytes:
    softness, bloom = rng.random(2).tolist()
    blur = 0.3 + softness**2 * (0.3 + min(len(picture), 64) / 100)
    if bloom < 0.5:  # light adds up before the camera's tone curve, so bright paint bleeds into dark strokes
        light = cv2.GaussianBlur(cv2.multiply(picture, picture, dtype=cv2.CV_32F), (5, 5), blur)
        picture = cv2.convertScaleAbs(cv2.sqrt(light))
    else:
        picture = cv2.GaussianBlur(picture, (5, 5), blur)
    return corruptions.corrupt(corruptions.noise(picture, rng, 0.15 * rng.random()), rng, _CAMERA)
