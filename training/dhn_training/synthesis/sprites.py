"""Signs without surroundings: BGRA pictures with premultiplied alpha, cut to their outline. And what varies them."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from dhn_edge.arrays import Bytes, Floats

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_PAINT_SPREAD = 0.22
_TAPES = ((20, 20, 20), (20, 20, 20), (20, 110, 245), (20, 110, 245), (30, 30, 210), (140, 140, 140), (30, 200, 240))


def outline_box(sprite: Bytes) -> tuple[slice, slice]:
    x, y, width, height = cv2.boundingRect((sprite[..., 3] > 64).view(np.uint8))
    return slice(y, y + max(height, 1)), slice(x, x + max(width, 1))


def trimmed(drawing: Bytes) -> Bytes:
    return drawing[outline_box(drawing)]


def scaled_to(sprite: Bytes, size: float) -> Bytes:
    """With `size` as its longer side."""
    scale = size / max(sprite.shape[:2])
    target = (max(2, round(sprite.shape[1] * scale)), max(2, round(sprite.shape[0] * scale)))
    return cv2.resize(sprite, target, interpolation=cv2.INTER_AREA if scale < 0.7 else cv2.INTER_LINEAR)


def redrawn(sprite: Bytes, rng: Generator) -> Bytes:
    """As another country might draw it: other paints, heavier or lighter strokes, and a bent or resized middle."""
    sprite = _repainted(sprite, rng)
    height, width = sprite.shape[:2]
    places, from_middle = _geometry(width, height)
    # The outline stays as it is, so the shift falls to nothing toward the rim.
    depth = cv2.blur(sprite[..., 3], (1 + min(width, height) // 3,) * 2, borderType=cv2.BORDER_CONSTANT)
    inward = np.maximum(depth / np.float32(85) - 2, 0)[..., None]
    bend = cv2.resize(rng.standard_normal((6, 6, 2), np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
    shift = bend * np.float32(0.02 * min(width, height) * rng.random()) + from_middle * np.float32(rng.normal(0, 0.09))
    sprite = cv2.remap(sprite, places + shift * inward, None, cv2.INTER_LINEAR)
    if abs(weight := rng.normal(0, 0.55)) > 0.25:
        spread = (cv2.erode if weight > 0 else cv2.dilate)(sprite, _CROSS)
        spread = cv2.addWeighted(spread, min(abs(weight), 1), sprite, 1 - min(abs(weight), 1), 0)
        spread[..., 3] = sprite[..., 3]
        sprite = cv2.min(spread, cv2.merge([sprite[..., 3]] * 4))
    return sprite


def _repainted(sprite: Bytes, rng: Generator) -> Bytes:
    """Each colour gets a little lighter, darker or off in hue. The rows sum to one, so white and black stay."""
    change = rng.standard_normal((3, 3)) * _PAINT_SPREAD * rng.random()
    mixing = np.eye(4)
    mixing[:3, :3] += change - change.mean(axis=1, keepdims=True)
    return cv2.min(cv2.transform(sprite, mixing), cv2.merge([sprite[..., 3]] * 4))


def in_other_colours(sprite: Bytes, rng: Generator) -> Bytes | None:
    """Blue or green for red, and red for blue. None for a sign with little of those, which would look as it did."""
    blue, green, red, _ = np.moveaxis(sprite.astype(np.int16), 2, 0)
    is_red, is_blue = (red > green + 80) & (green < 80), blue > red + 70
    if max(is_red.mean(), is_blue.mean()) < 0.2:
        return None
    # A green ring commands in some countries, so only a sign that is mostly red may turn green.
    to_green = is_red.mean() > 0.5 and rng.random() < 0.5
    return np.ascontiguousarray(sprite[..., [0, 2, 1, 3] if to_green else [2, 1, 0, 3]])


def taped_out(picture: Bytes, rng: Generator, single_strip: bool, light: float = 1) -> Bytes:
    """Crossed out as road crews do it. One strip is a slash on some signs, so it is only for those that have none."""
    picture, (height, width) = picture.copy(), picture.shape[:2]
    colour = (*(np.array(_TAPES[rng.integers(len(_TAPES))]) * rng.uniform(0.55, 1.05) * light).tolist(), 255)
    thickness = max(1, round(min(width, height) * rng.uniform(0.05, 0.16)))
    first = rng.choice((45, 45, 45, 135, 135, 135, 0)) + rng.normal(0, 8)
    angles = [first] if single_strip and rng.random() < 0.4 else [first, first + 90 + rng.normal(0, 12)]
    for angle in np.radians(angles):
        middle = 0.5 + rng.normal(0, 0.03, 2)
        reach = np.array([np.cos(angle), np.sin(angle)]) * rng.uniform(0.42, 0.62)
        start, end = np.rint(np.array([middle - reach, middle + reach]) * (width, height)).astype(int).tolist()
        cv2.line(picture, start, end, colour, thickness, cv2.LINE_AA)
    return picture


def thumbnail(sprite: Bytes) -> Floats:
    """A unit vector, whose product with another is near 1 only for the same design."""
    small = cv2.resize(sprite, (20, 20), interpolation=cv2.INTER_AREA)[3:-3, 3:-3, :3].astype(np.float32)
    small -= small.mean(axis=(0, 1))
    return small.ravel() / (np.linalg.norm(small) + 1e-6)


@cache
def _geometry(width: int, height: int) -> tuple[Floats, Floats]:
    """Each pixel's place, and its offset from the middle."""
    places = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    return places, places - np.array([width - 1, height - 1], np.float32) / 2
