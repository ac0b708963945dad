"""Putting a drawing into a picture as a camera would have seen it."""

import cv2
import numpy as np
from numpy.random import Generator

from dhn_edge.arrays import Bytes
from dhn_edge.imaging.boxes import Box
from dhn_training.data.signs import SignPicture
from dhn_training.synthesis import corruptions
from dhn_training.synthesis.drawing.canvas import Canvas

_CAMERA: dict[corruptions.Corruption, float] = {corruptions.sharpened: 0.3, corruptions.compressed: 0.45}


def pose(drawing: Bytes, size: float, rng: Generator) -> Bytes:
    """A BGRA drawing seen from aside, lit unevenly and faded, cut to its outline and about `size` pixels tall."""
    side = drawing.shape[0]
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], np.float32)
    turn = rng.normal(0, 0.04)
    rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    corners = (square * (1 - 0.4 * rng.random() ** 3, 1) + rng.normal(0, 0.03, (4, 2))) @ rotation
    view = cv2.getPerspectiveTransform((square + 1) * side / 2, ((corners + 1.25) * side / 2).astype(np.float32))
    posed = cv2.warpPerspective(drawing, view, (side * 5 // 4,) * 2)
    x, y, width, height = cv2.boundingRect((posed[..., 3] > 64).view(np.uint8))
    scale = size / max(width, height, 1)
    target = (max(2, round(width * scale)), max(2, round(height * scale)))
    small = cv2.resize(posed[y : y + max(height, 1), x : x + max(width, 1)], target, interpolation=cv2.INTER_AREA)

    lit = small.astype(np.float32)
    light = cv2.resize(rng.normal(1, 0.07, (3, 3)).astype(np.float32), target)[..., None]
    light = light * np.exp(rng.normal(0, 0.05, 3) - 1.6 * rng.random() ** 2.5 + 0.1)
    fade = 0.4 * rng.random() ** 2
    lit[..., :3] = (lit[..., :3] * (1 - fade) + fade * rng.uniform(0.3, 0.9) * lit[..., 3:]) * light
    return np.clip(lit, 0, 255).astype(np.uint8)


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


def photograph(drawing: Bytes, backdrop: Bytes, rng: Generator) -> tuple[Bytes, Box]:
    """The drawing in the middle of a square backdrop, with a margin, and its box."""
    side = backdrop.shape[0]
    sprite = pose(drawing, side / 1.4, rng)
    height, width = sprite.shape[:2]
    if rng.random() < 0.1:  # against the sun
        backdrop = cv2.convertScaleAbs(backdrop, alpha=rng.uniform(0.1, 1.5), beta=rng.uniform(100, 230))
        shade = min(1, rng.uniform(20, 60) / (max(cv2.mean(sprite)[:3]) + 1))
        sprite = cv2.multiply(sprite, (shade * rng.uniform(1, 1.3), shade, shade * rng.uniform(0.85, 1.1), 1))
    if rng.random() < 0.7:
        draw_pole(backdrop, side // 2, int(rng.choice((0, side // 2))), width, rng)
    box = paste(backdrop, sprite, (side - width) // 2, (side - height) // 2)
    return through_a_lens(backdrop, rng), box


def through_a_lens(picture: Bytes, rng: Generator) -> Bytes:
    blur = rng.uniform(0.3, 0.6 + min(picture.shape[0], 64) / 100)
    # Light adds up before the camera's tone curve, so bright paint bleeds into dark strokes.
    bloom = rng.uniform(1, 2.2)
    picture = (255 * cv2.GaussianBlur((picture / np.float32(255)) ** bloom, (0, 0), blur) ** (1 / bloom)).astype(
        np.uint8
    )
    return corruptions.corrupt(corruptions.noise(picture, rng, 0.15 * rng.random()), rng, _CAMERA)


def repaint(canvas: Canvas, empty: SignPicture, rng: Generator) -> tuple[Bytes, Box]:
    """Paint the canvas's pictogram into a photograph of an empty plate of the same shape."""
    assert canvas.bare_plate is not None
    x, y, width, height = cv2.boundingRect(canvas.bare_plate[..., 3].copy())
    ink = np.minimum((canvas.pixels[..., :3] + np.float32(1)) / (canvas.bare_plate[..., :3] + np.float32(1)), 1)
    x1, y1, x2, y2 = empty.box
    ink = cv2.resize(ink[y : y + height, x : x + width], (x2 - x1, y2 - y1), interpolation=cv2.INTER_AREA)
    ink = cv2.GaussianBlur(ink, (0, 0), rng.uniform(0.45, 0.9))
    picture = empty.picture.copy()
    picture[y1:y2, x1:x2] = empty.tight * (1 - rng.uniform(0.65, 1) * (1 - ink))
    return picture, empty.box
