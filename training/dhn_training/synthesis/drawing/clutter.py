"""What stands beside a road and is no sign, and backgrounds to put things on."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.random import Generator

from dhn_edge.arrays import Bytes
from dhn_training.data.pixels import keep
from dhn_training.synthesis.drawing import glyphs, plates
from dhn_training.synthesis.drawing.canvas import Canvas, Drawing
from dhn_training.synthesis.drawing.other_signs import any_icon
from dhn_training.synthesis.drawing.writing import any_word

_TILE, _TILES_PER_PHOTOGRAPH = 112, 24


def _back_of_a_sign(canvas: Canvas) -> None:
    metal = canvas.paint(saturation=(0, 0.15), value=(0.1, 0.75))
    corners, turn = canvas.pick(((40, 0), (40, 0), (3, 0), (3, 180), (4, 0), (4, 45), (8, 22.5)))
    canvas.polygon(plates.regular(corners, 0.98, turn), metal)
    pole = canvas.paint(saturation=(0, 0.1), value=(0.1, 0.8))
    canvas.stroke([(0, -0.8), (0, 1)], 0.12, pole)
    for y in (-0.3, 0.3):
        canvas.stroke([(-0.3, y), (0.3, y)], 0.06, pole)


def _wheel(canvas: Canvas) -> None:
    metal = canvas.paint(saturation=(0, 0.1), value=(0.4, 0.95))
    canvas.disc(0, 0, 0.98, canvas.black)
    canvas.disc(0, 0, 0.68, metal)
    canvas.disc(0, 0, canvas.between(0.2, 0.62), canvas.black)
    for tip in plates.regular(int(canvas.rng.integers(3, 10)), 0.62, canvas.between(0, 90)):
        canvas.stroke([(0, 0), tip], 0.14, metal)


def _lamp(canvas: Canvas) -> None:
    glow = canvas.pick((canvas.red, canvas.red, canvas.yellow, canvas.white, canvas.blue, canvas.paint((0.35, 0.5))))
    if canvas.chance(0.4):
        canvas.box(-0.35, -0.95, 0.35, 0.95, canvas.pick((canvas.black, canvas.black, canvas.yellow)), 0.04)
        for y in (-0.6, 0, 0.6):
            canvas.disc(0, y, 0.25, glow if canvas.chance(0.4) else canvas.paint(value=(0.1, 0.25)))
        return
    canvas.polygon(plates.regular(canvas.pick((4, 5, 30, 30)), 0.9, canvas.between(0, 90)), glow, 0.08)
    canvas.disc(canvas.between(-0.3, 0.3), canvas.between(-0.3, 0.3), canvas.between(0.1, 0.45), canvas.white)
    canvas.pixels[:] = cv2.GaussianBlur(canvas.pixels, (0, 0), canvas.between(1, 7))


def _emblem(canvas: Canvas) -> None:
    if canvas.chance(0.5):
        canvas.polygon(plates.regular(canvas.pick((4, 6, 30)), 0.98, 45), canvas.paint())
    if canvas.chance(0.5):
        any_icon(canvas.at(scale=canvas.between(0.7, 1.1)), canvas.paint())
    else:
        canvas.text(any_word(canvas), 1.9, canvas.between(0.5, 1.2), canvas.paint())


def _back_of_a_car(canvas: Canvas) -> None:
    canvas.polygon(
        [(-0.9, 0.6), (-0.9, -0.1), (-0.65, -0.7), (0.65, -0.7), (0.9, -0.1), (0.9, 0.6)], canvas.paint(), 0.06
    )
    canvas.polygon([(-0.7, -0.15), (-0.55, -0.58), (0.55, -0.58), (0.7, -0.15)], canvas.black)
    canvas.box(-0.25, 0.2, 0.25, 0.35, canvas.white)
    for side in (-1, 1):
        canvas.box(0.55 * side, 0, 0.88 * side, 0.2, canvas.red)
        canvas.box(0.6 * side, 0.6, 0.88 * side, 0.9, canvas.black)


def _barrier(canvas: Canvas) -> None:
    stripe, ground = canvas.pick(
        ((canvas.red, canvas.white), (canvas.black, canvas.yellow), (canvas.paint(), canvas.paint()))
    )
    canvas.box(-1, -1, 1, 1, ground)
    view, pitch = canvas.at(turn=canvas.pick((0, 45, -45, 90))), canvas.between(0.4, 1.2)
    for x in np.arange(-1.5 - canvas.between(0, pitch), 1.5, pitch):
        view.box(x, -1.5, x + pitch / 2, 1.5, stripe)


def _bare_shape(canvas: Canvas) -> None:
    """A pylon, a gable, a window or a pipe: the outline of a sign, without its paint."""
    corners, turn = canvas.pick(((3, 180), (3, 180), (3, 180), (3, 0), (40, 0), (4, 0)))
    outline = [(x + canvas.between(-0.06, 0.06) * (corners < 9), y) for x, y in plates.regular(corners, 0.97, turn)]
    tone = canvas.pick((canvas.black, canvas.paint((0.1, 0.65), (0, 0.35), (0.1, 0.8))))
    if corners == 3 and canvas.chance(0.35):
        canvas.polygon(outline, canvas.pick((canvas.white, tone)))
        return
    canvas.stroke([*outline, outline[0]], canvas.between(0.03, 0.12), tone)
    for _ in range(canvas.rng.integers(4)):
        canvas.at(turn=canvas.between(0, 180)).stroke([(-0.9, canvas.between(-0.8, 0.8)), (0.9, 0)], 0.03, tone)


def _window(canvas: Canvas) -> None:
    """Or a door, a poster or a lorry's back: a rectangle that says nothing."""
    x, y = canvas.between(0.45, 0.98), canvas.between(0.45, 0.98)
    frame = canvas.pick((canvas.white, canvas.white, canvas.black, canvas.paint(saturation=(0, 0.5))))
    canvas.box(-x, -y, x, y, frame)
    canvas.box(-0.85 * x, -0.85 * y, 0.85 * x, 0.85 * y, canvas.paint((0.5, 0.7), (0, 0.6), (0.05, 0.7)))
    for _ in range(canvas.rng.integers(4)):
        place = canvas.pick((0, 0, -0.35, 0.35))
        bar = canvas.pick(([(place * x, -y), (place * x, y)], [(-x, place * y), (x, place * y)]))
        canvas.stroke(bar, canvas.between(0.04, 0.14), frame)


def _lettering(canvas: Canvas) -> None:
    """A round letter of a shop's name, between its neighbours."""
    ink, ground = canvas.pick(((canvas.red, canvas.white), (canvas.white, canvas.red), (canvas.white, canvas.blue)))
    canvas.box(-1, -1, 1, 1, ground)
    width = canvas.between(1.0, 1.5)
    for place, letter in ((-1, canvas.pick("HNTLE")), (0, canvas.pick("OOOCDGQe")), (1, canvas.pick("HNTRP"))):
        canvas.at(place * (width + 0.12)).stamp(glyphs.text_mask(letter, canvas.font), width, 1.65, ink)


CLUTTER: tuple[Drawing, ...] = (
    _back_of_a_sign,
    _wheel,
    _lamp,
    _lamp,
    _emblem,
    _emblem,
    _back_of_a_car,
    _barrier,
    _bare_shape,
    _bare_shape,
    _lettering,
    _window,
    _window,
)


def drawn_background(rng: Generator, side: int) -> Bytes:
    """Sky, foliage or walls: noise at a few scales between two colours, crossed by edges and wires."""
    dark, light = rng.uniform(0, 255, (2, 1)) + rng.normal(0, 28, (2, 3))
    texture = np.zeros((side, side), np.float32)
    for cells in (2, 5, 14, 40):
        grain = rng.standard_normal((cells, cells), np.float32) * rng.random() ** 2
        texture += cv2.resize(grain, (side, side), interpolation=cv2.INTER_CUBIC)
    blend = np.clip(0.5 + texture * rng.choice((0.1, 0.4, 2)), 0, 1)[..., None]
    picture = np.clip(dark + blend * (light - dark), 0, 255).astype(np.uint8)
    for _ in range(rng.integers(6)):
        start, end = rng.integers(-side // 2, side * 3 // 2, (2, 2)).tolist()
        colour = (rng.uniform(0, 255) + rng.normal(0, 25, 3)).tolist()
        if rng.random() < 0.5:
            cv2.line(picture, start, end, colour, int(rng.integers(1, 4)), cv2.LINE_AA)
        else:
            cv2.rectangle(picture, start, end, colour, int(rng.choice((-1, 2))))
    return picture


class Backgrounds:
    """Squares cut from photographs, which must show no sign, and drawn ones."""

    def __init__(self, photographs: Iterable[Bytes] = ()):
        rng = np.random.default_rng(0)
        self._tiles = [
            keep(_tile_of(photograph, rng)) for photograph in photographs for _ in range(_TILES_PER_PHOTOGRAPH)
        ]
        self._tiles += [keep(drawn_background(rng, _TILE)) for _ in range(len(self._tiles) // 5)]

    def square(self, rng: Generator, side: int) -> Bytes:
        if not self._tiles:
            return drawn_background(rng, side)
        which, zoom, left, top, light = rng.random(5).tolist()
        cut = min(int(side * (0.6 + zoom)), _TILE)
        x, y = int(left * (_TILE - cut)), int(top * (_TILE - cut))
        tile = self._tiles[int(which * len(self._tiles))][y : y + cut][:, x : x + cut]
        return cv2.convertScaleAbs(cv2.resize(tile, (side, side)), alpha=0.7 * 3**light)


def _tile_of(photograph: Bytes, rng: Generator) -> Bytes:
    height, width = photograph.shape[:2]
    cut = int(min(_TILE * rng.uniform(1, 2.2), height, width))
    x, y = rng.integers(width - cut + 1), int(rng.integers(height - cut + 1) * 0.8)  # little is road
    return cv2.resize(photograph[y : y + cut, x : x + cut], (_TILE, _TILE), interpolation=cv2.INTER_AREA)
