"""Training patches for the finder: pieces of real scenes, with more signs and more clutter pasted in."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from dhn_edge.arrays import Bytes, Floats
from dhn_edge.catalogue import CATALOGUE
from dhn_edge.imaging.boxes import intersections
from dhn_edge.model_format.finder_grid import LARGEST_SIGN
from dhn_edge.model_format.spec import BOARD, NOT_A_SIGN
from dhn_training.data.labels import GTSRB_LABELS
from dhn_training.data.pixels import Pixels, keep
from dhn_training.data.scenes import Scene
from dhn_training.data.signs import SignPicture
from dhn_training.progress import progress
from dhn_training.synthesis import corruptions
from dhn_training.synthesis.designs import Designer
from dhn_training.synthesis.drawing.canvas import Canvas, Drawing
from dhn_training.synthesis.drawing.clutter import CLUTTER, drawn_background
from dhn_training.synthesis.drawing.named import DRAWINGS
from dhn_training.synthesis.photograph import draw_backing, draw_pole, paste, pose
from dhn_training.synthesis.sprites import trimmed

PATCH = 128
SMALLEST_SIGN = 7.0
_SPRITE = 64
_MOST_PHOTOGRAPHS = 40_000
_DARKEST_SIGN = 18  # mean level of its box; a darker one cannot be seen, and would teach the finder to guess
_CAMERA: dict[corruptions.Corruption, float] = {
    corruptions.fog: 0.12,
    corruptions.colour_cast: 0.35,
    corruptions.monochrome: 0.04,
    corruptions.overexposed: 0.15,
    corruptions.dark: 0.06,
    corruptions.noise: 0.08,
    corruptions.tone_curve: 0.4,
    corruptions.saturation: 0.6,
    corruptions.sharpened: 0.2,
    corruptions.compressed: 0.25,
}


class Patch(NamedTuple):
    picture: Bytes
    boxes: Floats  # of its signs
    unsure: Floats  # boxes in which there may be a sign that has no label


class Collage:
    """Signs of every shape are to be found, known or not, and so are the plates under them."""

    def __init__(
        self, scenes: Sequence[Scene], photographs: Sequence[SignPicture], designer: Designer, count: int, seed: int
    ):
        rng = np.random.default_rng(seed)
        self.pyramids = [_halvings(scene.read()) for scene in progress(scenes, "Preparing")]
        self.boxes = [np.array(scene.boxes, np.float32).reshape(-1, 4) for scene in scenes]
        self.unsure = [_places_of_plates(boxes) for boxes in self.boxes]
        self.with_signs = [index for index, scene in enumerate(scenes) if scene.boxes]
        self.mistakes: list[tuple[int, Floats]] = []  # scenes and boxes where an earlier finder saw a sign wrongly
        self.signs: list[Bytes] = []
        self.plates: list[Bytes] = []
        for design in progress(designer.designs(designer.labels, count, rng), "Drawing", count):
            entry, (height, width) = CATALOGUE.get(design.label), design.sprite.shape[:2]
            if design.label == BOARD or (entry and entry.meaning.category == "plate"):
                self.plates += [design.sprite[:]] * (0.8 < width / height < 3.2)
            if design.label not in (BOARD, NOT_A_SIGN):
                # Rings are most of the catalogue, and the easiest to find.
                self.signs += [design.sprite[:]] * (
                    1 if design.sprite[:][..., 3].mean() > 150 and width == height else 2
                )
        self.clutter = [
            designer.renderer.sprite_of(CLUTTER[rng.integers(len(CLUTTER))], rng) for _ in range(count // 5)
        ]
        outlines = {label: _outline(DRAWINGS[label]) for label in {s.label for s in photographs} & set(GTSRB_LABELS)}
        self.photographed = [
            cut_out(sign, outlines.get(sign.label))
            for sign in photographs[:: 1 + len(photographs) // _MOST_PHOTOGRAPHS]
        ]

    def patch(self, rng: Generator) -> Patch:
        picture, boxes, unsure = self._piece_of_a_scene(rng)
        taken = boxes
        if rng.random() < 0.35:
            taken = add_post(picture, [_posed(self.clutter, rng)], taken, rng)
        if rng.random() < 0.15:
            taken = add_post(picture, [self._cut_from_a_scene(rng)], taken, rng)
        for _ in range(rng.choice((0, 1, 1, 2, 2))):
            sprites = [self._any_sign(rng) for _ in range(rng.choice((1, 1, 1, 1, 1, 2, 2, 3)))]
            if self.plates and rng.random() < 0.22:
                sprites += [_posed(self.plates, rng) for _ in range(1 + (rng.random() < 0.15))]
            before = len(taken)
            taken = add_post(picture, sprites, taken, rng)
            boxes = np.concatenate([boxes, taken[before:]])
        if rng.random() < 0.4:
            picture = cv2.GaussianBlur(picture, (3, 3), rng.uniform(0.3, 0.8))
        return Patch(corruptions.corrupt(picture, rng, _CAMERA) if rng.random() < 0.65 else picture, boxes, unsure)

    def _any_sign(self, rng: Generator) -> Bytes:
        if self.photographed and rng.random() < 0.3:
            return self.photographed[rng.integers(len(self.photographed))]
        return _posed(self.signs, rng)

    def _cut_from_a_scene(self, rng: Generator) -> Bytes:
        """Background in a sign's outline, so that being pasted in does not make a sign."""
        outline, piece = _posed(self.signs, rng)[..., 3], self._piece_of_a_scene(rng)
        background = drawn_background(rng, PATCH) if len(piece.boxes) else piece.picture
        return _within(background[: outline.shape[0], : outline.shape[1]], outline)

    def _piece_of_a_scene(self, rng: Generator) -> Patch:
        if not self.boxes or rng.random() < 0.05:
            return Patch(drawn_background(rng, PATCH), *np.empty((2, 0, 4), np.float32))
        index, centre, scale = self._choose_view(rng)
        pyramid = self.pyramids[index]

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
        boxes, unsure = ((own[index] - np.tile(corner, 2)) * np.tile(scales, 2) for own in (self.boxes, self.unsure))
        boxes = boxes[intersections(boxes, np.array([[0, 0, PATCH, PATCH]]))[:, 0] > 0]
        if rng.random() < 0.5:
            picture = cv2.flip(picture, 1)
            boxes, unsure = (
                np.array([PATCH, 0, PATCH, 0]) + own[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) for own in (boxes, unsure)
            )
        if not len(boxes) and rng.random() < 0.25:  # other countries' roadsides have other colours
            picture = np.ascontiguousarray(picture[..., rng.permutation(3)])
        if not len(boxes) and rng.random() < 0.2:  # on its side, a scene that is known by heart is new again
            picture, unsure = cv2.transpose(picture), unsure[:, [1, 0, 3, 2]]
        return Patch(picture, boxes, unsure)

    def _choose_view(self, rng: Generator) -> tuple[int, Floats, float]:
        """A scene, a point in it and a scale: near a sign, near an earlier mistake, or anywhere."""
        kind = rng.random()
        if kind < 0.25 and self.with_signs:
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
    if len(sized) == 1 and rng.random() < 0.12:
        draw_backing(picture, (x, y, x + width, y + height - gap), rng)
    elif rng.random() < 0.6:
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


def _posed(sprites: Sequence[Bytes], rng: Generator) -> Bytes:
    return pose(sprites[int(rng.integers(len(sprites)))], _SPRITE, rng)


def _places_of_plates(boxes: Floats) -> Floats:
    """Data sets seldom label the plate under a sign."""
    x1, y1, x2, y2 = boxes.T
    return np.column_stack([x1, y2, x2, 2 * y2 - y1])


def _outline(drawing: Drawing) -> Bytes:
    canvas = Canvas(np.random.default_rng(0)).in_standard_paints()
    drawing(canvas)
    return trimmed(canvas.pixels)[..., 3].copy()


def cut_out(sign: SignPicture, outline: Bytes | None) -> Bytes:
    """A photographed sign without the corners of its box, which would give the pasting away, if its shape is known."""
    if outline is None:
        return cv2.cvtColor(sign.tight, cv2.COLOR_BGR2BGRA)
    return _within(sign.tight, cv2.resize(outline, sign.tight.shape[1::-1], interpolation=cv2.INTER_AREA))


def _within(picture: Bytes, alpha: Bytes) -> Bytes:
    return np.dstack([(picture * (alpha[..., None] / np.float32(255))).astype(np.uint8), alpha])
