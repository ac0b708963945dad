"""Labelled pictures of drawn signs, to train on beside real ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.random import Generator

from dhn_edge.arrays import Bytes
from dhn_edge.model_format.spec import NOT_A_SIGN, OTHER_SIGN, ClassifierSpec
from dhn_training.data.labels import DRAWN_ONLY_LABELS
from dhn_training.data.pixels import Pixels
from dhn_training.data.signs import SignPicture
from dhn_training.synthesis.drawing import glyphs
from dhn_training.synthesis.drawing.canvas import Canvas
from dhn_training.synthesis.drawing.catalogue import CATALOGUE, Drawing
from dhn_training.synthesis.drawing.clutter import CLUTTER, background
from dhn_training.synthesis.drawing.other_signs import NEAR_MISSES, OTHER_SHAPES
from dhn_training.synthesis.drawing.photograph import photograph, repaint, through_a_lens

DRAWN_TRACK = "drawn"
_SHARES = {"named": 0.42, OTHER_SIGN: 0.43, NOT_A_SIGN: 0.15}
_SMALLEST_PLATE_TO_REPAINT = 24
_MOST_PLATES = 4000


@dataclass(frozen=True)
class Renderer:
    """What drawings are made with. Everything but the built-in fonts is optional."""

    fonts: Sequence[str] = glyphs.TEXT_FONTS
    backgrounds: Sequence[Pixels] = ()  # photographs without signs
    empty_plates: dict[str, list[SignPicture]] = field(default_factory=dict)

    def picture_of(self, drawing: Drawing, label: str, rng: Generator, side: int | None = None) -> SignPicture:
        canvas = Canvas(rng, self.fonts)
        drawing(canvas)
        if (empties := self.empty_plates.get(canvas.plate or "")) and rng.random() < 0.3:
            picture, box = repaint(canvas, canvas.pick(empties), rng)
        else:
            picture, box = photograph(canvas.pixels, background(rng, side or _random_side(rng), self.backgrounds), rng)
        return SignPicture(picture, box, label, DRAWN_TRACK)

    def empty_view(self, rng: Generator) -> SignPicture:
        side = _random_side(rng)
        margin = side // 7
        # Most of a road scene is blank. The views worth learning from are those whose middle stands out.
        views = [background(rng, side, self.backgrounds) for _ in range(rng.choice((1, 4, 12)))]
        picture = through_a_lens(max(views, key=_stands_out), rng)
        return SignPicture(picture, (margin, margin, side - margin, side - margin), NOT_A_SIGN, DRAWN_TRACK)


def empty_plates(real: Sequence[SignPicture]) -> dict[str, list[SignPicture]]:
    """Photographs to paint pictograms into: "no vehicles" is an empty ring, and "yield" upturned an empty warning."""
    plates = [sign for sign in real if sign.label in ("no_vehicles", "yield")][:_MOST_PLATES]
    large = [sign for sign in plates if min(sign.tight.shape[:2]) >= _SMALLEST_PLATE_TO_REPAINT]
    return {
        "ring": [sign for sign in large if sign.label == "no_vehicles"],
        "triangle": [_upturned(sign) for sign in large if sign.label == "yield"],
    }


def pick_family(families: dict[str, tuple[float, Drawing]], rng: Generator) -> Drawing:
    weights, drawings = zip(*families.values(), strict=True)
    return drawings[rng.choice(len(drawings), p=np.divide(weights, sum(weights)))]


def draw_signs(spec: ClassifierSpec, count: int, renderer: Renderer, seed: int) -> list[SignPicture]:
    """Drawings for every output of `spec` that the catalogue covers.

    Named classes are drawn too, or the network would learn that "drawn" means "unknown".
    """
    rng = np.random.default_rng(seed)
    named = [label for label in spec.labels if label in CATALOGUE]
    # Speed limits differ in a stroke or two, and those without photographs rest on drawings alone.
    named = [label for label in named for _ in range(6 if label in DRAWN_ONLY_LABELS else 3 if "limit" in label else 1)]
    shares = {kind: share for kind, share in _SHARES.items() if kind in spec.rejects or (kind == "named" and named)}
    if not set(spec.labels) <= set(CATALOGUE):  # any of the "other" drawings might be one of the user's classes
        shares.pop(OTHER_SIGN, None)
    others = NEAR_MISSES | OTHER_SHAPES | {name: (1, CATALOGUE[name]) for name in CATALOGUE if name not in spec.labels}

    signs = []
    kinds = rng.choice(list(shares), count, p=np.divide(list(shares.values()), sum(shares.values())))
    for kind in kinds:
        if kind == "named":
            label = named[rng.integers(len(named))]
            signs.append(renderer.picture_of(CATALOGUE[label], label, rng))
        elif kind == OTHER_SIGN:
            signs.append(renderer.picture_of(pick_family(others, rng), OTHER_SIGN, rng))
        elif rng.random() < 0.45:
            signs.append(renderer.picture_of(CLUTTER[rng.integers(len(CLUTTER))], NOT_A_SIGN, rng))
        else:
            signs.append(renderer.empty_view(rng))
    return signs


def _stands_out(view: Bytes) -> float:
    cells = cv2.resize(view, (5, 5), interpolation=cv2.INTER_AREA).astype(np.float32)
    colour = cells - 0.7 * cells.mean(axis=2, keepdims=True)
    return float(np.abs(colour[1:4, 1:4] - colour.mean(axis=(0, 1))).mean())


def _random_side(rng: Generator) -> int:
    """With its margin; the sign itself is 20 to 60 pixels."""
    return round(28 * 3 ** rng.random())


def _upturned(sign: SignPicture) -> SignPicture:
    x1, y1, x2, y2 = sign.box
    height = sign.picture.shape[0]
    return replace(sign, pixels=cv2.flip(sign.picture, 0), box=(x1, height - y2, x2, height - y1))
