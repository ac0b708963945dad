"""Training patches for the finder: pieces of real scenes, with more signs and more clutter pasted in."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from dhn_edge.arrays import Bytes, Floats
from dhn_edge.imaging.boxes import intersections
from dhn_edge.model_format.finder_grid import LARGEST_SIGN
from dhn_training.data.pixels import Pixels, keep
from dhn_training.data.scenes import Scene
from dhn_training.data.signs import SignPicture
from dhn_training.progress import progress
from dhn_training.synthesis import corruptions
from dhn_training.synthesis.drawing.canvas import Canvas
from dhn_training.synthesis.drawing.catalogue import CATALOGUE, Drawing
from dhn_training.synthesis.drawing.clutter import CLUTTER, drawn_background
from dhn_training.synthesis.drawing.drawn_set import pick_family
from dhn_training.synthesis.drawing.other_signs import NEAR_MISSES, OTHER_SHAPES
from dhn_training.synthesis.drawing.photograph import draw_pole, paste, pose

PATCH = 128
SMALLEST_SIGN = 7.0
_SPRITE = 64
_MOST_PHOTOGRAPHS = 40_000
_DARKEST_SIGN = 18  # mean level of its box; a darker one cannot be seen, and would teach the finder to guess
_CAMERA: dict[corruptions.Corruption, float] = {
    corruptions.fog: 0.12,
    corruptions.colour_cast: 0.35,
    corruptions.overexposed: 0.15,
    corruptions.dark: 0.06,
    corruptions.noise: 0.08,
    corruptions.tone_curve: 0.4,
    corruptions.saturation: 0.6,
    corruptions.sharpened: 0.2,
    corruptions.compressed: 0.25,
}


class Collage:
    """The signs to find have the outlines of the catalogue, whatever their pictogram. Other shapes are clutter."""

    def __init__(self, scenes: Sequence[Scene], photographs: Sequence[SignPicture], drawings: int, seed: int):
        rng = np.random.default_rng(seed)
        self.pyramids = [_halvings(scene.read()) for scene in progress(scenes, "Preparing")]
        self.boxes = [np.array(scene.boxes, np.float32).reshape(-1, 4) for scene in scenes]
        self.with_signs = [index for index, scene in enumerate(scenes) if scene.boxes]
        self.mistakes: list[tuple[int, Floats]] = []  # scenes and boxes where an earlier finder saw a sign wrongly
        named = (
            list(CATALOGUE.values()) + [CATALOGUE[rare] for rare in ("stop", "yield", "priority_road", "no_entry")] * 3
        )
        self.drawn = [
            _sprite(named[rng.integers(len(named))] if rng.random() < 0.8 else pick_family(NEAR_MISSES, rng), rng)
            for _ in progress(range(drawings), "Drawing")
        ]
        self.clutter = [
            _sprite(CLUTTER[rng.integers(len(CLUTTER))] if rng.random() < 0.65 else pick_family(OTHER_SHAPES, rng), rng)
            for _ in range(drawings // 2)
        ]
        outlines = {label: _outline(CATALOGUE[label]) for label in {s.label for s in photographs} & set(CATALOGUE)}
        self.photographed = [
            cut_out(sign, outlines.get(sign.label))
            for sign in photographs[:: 1 + len(photographs) // _MOST_PHOTOGRAPHS]
        ]

    def patch(self, rng: Generator) -> tuple[Bytes, Floats]:
        """A BGR patch, and the boxes of its signs."""
        picture, boxes = self._piece_of_a_scene(rng)
        taken = boxes
        for _ in range(rng.choice((0, 0, 0, 1, 1))):
            taken = add_post(picture, [self.clutter[rng.integers(len(self.clutter))]], taken, rng)
        for _ in range(rng.choice((0, 0, 1, 1, 2))):
            pool = self.photographed if self.photographed and rng.random() < 0.55 else self.drawn
            sprites = [pool[index] for index in rng.integers(len(pool), size=rng.choice((1, 1, 1, 1, 1, 2, 2, 3)))]
            before = len(taken)
            taken = add_post(picture, sprites, taken, rng)
            boxes = np.concatenate([boxes, taken[before:]])
        if rng.random() < 0.4:
            picture = cv2.GaussianBlur(picture, (3, 3), rng.uniform(0.3, 0.8))
        return corruptions.corrupt(picture, rng, _CAMERA) if rng.random() < 0.65 else picture, boxes

    def _piece_of_a_scene(self, rng: Generator) -> tuple[Bytes, Floats]:
        if not self.boxes or rng.random() < 0.05:
            return drawn_background(rng, PATCH), np.empty((0, 4), np.float32)
        index, centre, scale = self._choose_view(rng)
        pyramid, boxes = self.pyramids[index], self.boxes[index]

        # The patch stays inside the scene, since a mirrored rim would show signs that have no box.
        size = np.array(pyramid[0].shape[1::-1])
        scales = np.maximum(scale * np.exp(rng.normal(0, 0.06, 2)), PATCH / size.min())
        corner = np.clip(centre - PATCH / 2 / scales, 0, np.maximum(size - PATCH / scales, 0))
        halvings = int(np.clip(-np.log2(scales.max()) + 0.3, 0, len(pyramid) - 1))
        zoom = scales * 2**halvings
        top = max(int(corner[1] / 2**halvings) - 1, 0)
        rows = pyramid[halvings][top : top + int(PATCH / zoom[1]) + 4]
        to_patch = np.column_stack([np.diag(zoom), (zoom - 1) / 2 - corner * scales + (0, top * zoom[1])])
        picture = cv2.warpAffine(rows, to_patch, (PATCH, PATCH), borderMode=cv2.BORDER_REPLICATE)
        boxes = (boxes - np.tile(corner, 2)) * np.tile(scales, 2)
        boxes = boxes[intersections(boxes, np.array([[0, 0, PATCH, PATCH]]))[:, 0] > 0]
        if rng.random() < 0.5:
            picture, boxes = (
                cv2.flip(picture, 1),
                np.array([PATCH, 0, PATCH, 0]) + boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1),
            )
        if not len(boxes) and rng.random() < 0.25:  # other countries' roadsides have other colours
            picture = np.ascontiguousarray(picture[..., rng.permutation(3)])
        return picture, boxes

    def _choose_view(self, rng: Generator) -> tuple[int, Floats, float]:
        """A scene, a point in it and a scale: near a sign, near an earlier mistake, or anywhere."""
        kind = rng.random()
        if kind < 0.3 and self.with_signs:
            index = self.with_signs[rng.integers(len(self.with_signs))]
            box = self.boxes[index][rng.integers(len(self.boxes[index]))]
        elif kind < 0.65 and self.mistakes:
            index, box = self.mistakes[rng.integers(len(self.mistakes))]
        else:
            index = int(rng.integers(len(self.boxes)))
            scale = 2 ** rng.uniform(-1.6, -0.2) if rng.random() < 0.75 else 2 ** rng.uniform(-3.2, -1.6)
            return index, rng.random(2) * self.pyramids[index][0].shape[1::-1] * (1, 0.9), scale
        side = (box[2:] - box[:2]).max()
        scale = float(np.clip(2 ** rng.uniform(-1.9, -0.3), SMALLEST_SIGN / side, LARGEST_SIGN / side))
        return index, (box[:2] + box[2:]) / 2 + rng.uniform(-0.4, 0.4, 2) * PATCH / scale, scale


def add_post(picture: Bytes, sprites: Sequence[Bytes], taken: Floats, rng: Generator) -> Floats:
    """Stack sprites on one pole, if there is room. Returns `taken` with their boxes added."""
    size = SMALLEST_SIGN * (1.08 * LARGEST_SIGN / SMALLEST_SIGN) ** rng.random() ** 1.25
    gain = 2 ** (rng.uniform(-2.6, -1) if rng.random() < 0.12 else rng.normal(-0.1, 0.35))  # some are backlit
    sized = []
    for sprite in sprites:
        scale = size * rng.uniform(0.9, 1.1) / max(sprite.shape[:2])
        target = (max(2, round(sprite.shape[1] * scale)), max(2, round(sprite.shape[0] * scale)))
        small = cv2.resize(sprite, target, interpolation=cv2.INTER_AREA)
        light = max(gain, _DARKEST_SIGN / (max(cv2.mean(small)[:3]) + 1))
        sized.append(cv2.multiply(small, (light, light, light, 1)))
    gap = round(size * rng.uniform(0, 0.15))
    width, height = max(s.shape[1] for s in sized), sum(s.shape[0] + gap for s in sized)
    if height >= PATCH:
        return taken
    x, y = int(rng.integers(PATCH - width + 1)), int(rng.integers(PATCH - height + 1))
    if intersections(taken, np.array([[x, y, x + width, y + height]])).any():
        return taken
    if rng.random() < 0.6:
        pole = np.array([[x + 0.4 * width, y, x + 0.6 * width, PATCH]])
        if not intersections(taken, pole).any():
            draw_pole(picture, x + width // 2, y + 2, width, rng)
    boxes = []
    for sprite in sized:
        boxes.append(paste(picture, sprite, x + (width - sprite.shape[1]) // 2, y))
        y += sprite.shape[0] + gap
    return np.concatenate([taken, boxes])


def _halvings(picture: Bytes) -> list[Pixels]:
    half = cv2.resize(picture, None, fx=0.5, fy=0.5)
    return [keep(level) for level in (picture, half, cv2.resize(half, None, fx=0.5, fy=0.5))]


def _sprite(drawing: Drawing, rng: Generator) -> Bytes:
    canvas = Canvas(rng)
    drawing(canvas)
    return pose(canvas.pixels, _SPRITE, rng)


def _outline(drawing: Drawing) -> Bytes:
    canvas = Canvas(np.random.default_rng(0))
    drawing(canvas)
    alpha = canvas.pixels[..., 3].copy()
    x, y, width, height = cv2.boundingRect(alpha)
    return alpha[y : y + height, x : x + width]


def cut_out(sign: SignPicture, outline: Bytes | None) -> Bytes:
    """A photographed sign without the corners of its box, which would give the pasting away, if its shape is known."""
    if outline is None:
        return cv2.cvtColor(sign.tight, cv2.COLOR_BGR2BGRA)
    alpha = cv2.resize(outline, sign.tight.shape[1::-1], interpolation=cv2.INTER_AREA)[..., None]
    return np.dstack([(sign.tight * (alpha / np.float32(255))).astype(np.uint8), alpha])
