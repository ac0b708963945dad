"""Labelled pictures that are made, from drawings and from artwork."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.random import Generator

from dhn_edge.arrays import Bytes
from dhn_edge.model_format.spec import NOT_A_SIGN
from dhn_training.data.signs import SignPicture
from dhn_training.synthesis.drawing import glyphs
from dhn_training.synthesis.drawing.canvas import Canvas, Drawing
from dhn_training.synthesis.drawing.clutter import Backgrounds
from dhn_training.synthesis.photograph import photograph, through_a_lens
from dhn_training.synthesis.sprites import trimmed

DRAWN_TRACK = "drawn"


@dataclass(frozen=True)
class Renderer:
    fonts: Sequence[str] = glyphs.TEXT_FONTS
    backgrounds: Backgrounds = field(default_factory=Backgrounds)

    def sprite_of(self, drawing: Drawing, rng: Generator) -> Bytes:
        canvas = Canvas(rng, self.fonts)
        drawing(canvas)
        return trimmed(canvas.pixels)

    def picture_of(self, sign: Drawing | Bytes, label: str, rng: Generator, side: int | None = None) -> SignPicture:
        """A drawing or a sprite, as a camera would see it. `side` includes the margin."""
        sprite = sign if isinstance(sign, np.ndarray) else self.sprite_of(sign, rng)
        picture, box = photograph(sprite, self.backgrounds.square(rng, side or _random_side(rng)), rng)
        return SignPicture(picture, box, label, DRAWN_TRACK)

    def empty_view(self, rng: Generator) -> SignPicture:
        side = _random_side(rng)
        margin = side // 7
        # Most of a road scene is blank. The views worth learning from are those whose middle stands out.
        views = [self.backgrounds.square(rng, side) for _ in range(1 if rng.random() < 0.4 else 4)]
        picture = through_a_lens(max(views, key=_stands_out), rng)
        return SignPicture(picture, (margin, margin, side - margin, side - margin), NOT_A_SIGN, DRAWN_TRACK)


def _stands_out(view: Bytes) -> float:
    cells = cv2.resize(view, (5, 5)).astype(np.float32)
    colour = cells - 0.7 * cells.mean(axis=2, keepdims=True)
    return float(np.abs(colour[1:4, 1:4] - colour.mean(axis=(0, 1))).mean())


def _random_side(rng: Generator) -> int:
    """With its margin; the sign itself is 20 to 64 pixels."""
    return round(28 * 3.2 ** rng.random() ** 0.85)
