"""Moving a pictogram from one country's frame into another's: a red triangle, a yellow diamond, a ring, a blue disc."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Flags, Floats
from dhn_training.synthesis.drawing import plates
from dhn_training.synthesis.drawing.canvas import Canvas, Colour
from dhn_training.synthesis.sprites import trimmed


@dataclass(frozen=True)
class Pictogram:
    ink: Bytes  # a sprite; black unless it is `coloured`
    hull: Floats  # (N, 2), around the middle of `ink`
    coloured: bool
    slashed: bool

    @cached_property
    def mirrored(self) -> Pictogram:
        return replace(self, ink=cv2.flip(self.ink, 1), hull=self.hull * (-1, 1))


def pictogram_of(sprite: Bytes, is_plate: bool) -> Pictogram | None:
    """What a design shows on its field, if it has one of the usual frames."""
    blue, green, red, alpha = np.moveaxis(sprite.astype(np.int16), 2, 0)
    solid = alpha > 128
    is_red, is_blue = (red > green + 70) & (green < 105), blue > red + 60
    is_light = solid & (red > 150) & (green >= 105) & ~is_blue
    inside = cv2.distanceTransform(np.pad(solid, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1] / min(solid.shape)
    on_blue = is_blue.mean() > 0.25
    if solid.mean() > 0.9 and not (on_blue or is_plate):
        return None

    field = _hull_of(_enclosed(is_light, inside > 0.025))
    if on_blue and (field & solid & (sprite[..., :3].max(axis=2) < 80)).mean() < 0.015:
        if is_red.mean() > 0.02:
            return None
        field, cover = inside > 0.075, (red - np.median(red[is_blue]) - 30) / 140
    elif field.mean() > 0.1:
        ground = np.median(sprite[field & is_light], axis=0)
        cover = (np.abs(sprite - ground)[..., :3].max(axis=2) - 35) / 130
    else:
        return None
    cover = np.clip(cover, 0, 1) * field
    vivid = (is_red | (green > red + 50) | ((red > 200) & (blue < 110))) & (cover > 0.6) & (not on_blue)
    if (cover > 0.5).sum() < 40:
        return None
    coloured = vivid.sum() > 0.04 * (cover > 0.5).sum()
    paint = np.dstack([sprite[..., :3] * (vivid & coloured)[..., None], np.full_like(alpha, 255)])
    ink = trimmed((paint * cover[..., None]).astype(np.uint8))
    hull = cv2.convexHull(cv2.findNonZero((ink[..., 3] > 64).view(np.uint8))).reshape(-1, 2)
    red_span = np.divide(cv2.boundingRect((is_red & field).view(np.uint8))[2:], ink.shape[1::-1])
    slashed = coloured and solid.mean() > 0.7 and red_span.min() > 0.62
    return Pictogram(ink, hull + 0.5 - np.divide(ink.shape[1::-1], 2), bool(coloured), bool(slashed))


def reframe(canvas: Canvas, pictogram: Pictogram, frame: str) -> None:
    FRAMES[frame](canvas, pictogram)


def _enclosed(mask: Flags, inside: Flags) -> Flags:
    """Without the pieces that reach the sign's rim, which is often of the field's colour."""
    pieces = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)[1]
    return mask & ~np.isin(pieces, pieces[~inside])


def _hull_of(mask: Flags) -> Flags:
    filled = np.zeros(mask.shape, np.uint8)
    if mask.any():
        cv2.fillConvexPoly(filled, cv2.convexHull(cv2.findNonZero(mask.view(np.uint8))), 1)
    return cv2.erode(filled, np.ones((3, 3), np.uint8)).astype(bool)


def _paint(view: Canvas, pictogram: Pictogram, ink: Colour, sides: int, turn: float, reach: float) -> None:
    """As large as fits a regular polygon, or a little smaller. Its sides are `reach` from the view's origin."""
    normals = np.array(plates.regular(sides, 1, turn))
    extents = (pictogram.hull @ normals.T).max(axis=0)
    shift = -np.linalg.lstsq(normals, extents)[0]
    scale = reach / (extents + normals @ shift).max() * (1 if pictogram.slashed else view.between(0.74, 1.02))
    stretch = 1 if pictogram.slashed else view.between(0.86, 1.1)
    height, width = np.multiply(pictogram.ink.shape[:2], scale) * (min(1, 1 / stretch), min(1, stretch))
    x, y = shift * scale
    view = view.at(x, y, turn=0 if pictogram.slashed else view.between(-3, 3))
    view.stamp(pictogram.ink[..., 3].copy(), width, height, ink)
    if pictogram.coloured:
        _, green, red = np.moveaxis(pictogram.ink[..., :3].astype(np.int16), 2, 0)
        go = view.paint((0.33, 0.48), (0.6, 1), (0.4, 0.8))
        for where, colour in (
            ((red > 100) & (green > 105), view.yellow),
            ((red > 100) & (green <= 105), view.red),
            (green > red + 30, go),
        ):
            view.stamp(where.view(np.uint8) * np.uint8(255), width, height, colour)


def _red_triangle(canvas: Canvas, pictogram: Pictogram, border: Colour | None = None) -> None:
    plates.triangle(canvas, border, border and canvas.yellow)
    _paint(canvas.at(0, 0.27), pictogram, canvas.black, 3, 180, 0.45 * canvas.inner)


def _black_triangle(canvas: Canvas, pictogram: Pictogram) -> None:
    _red_triangle(canvas, pictogram, canvas.black)


def _diamond(canvas: Canvas, pictogram: Pictogram) -> None:
    plates.warning_diamond(canvas)
    _paint(canvas, pictogram, canvas.black, 4, 45, 0.53)


def _ring(canvas: Canvas, pictogram: Pictogram, slashed: bool = False) -> None:
    plates.ring(canvas)
    behind = canvas.chance(0.3)
    add_slash = (
        partial(plates.slash, canvas, canvas.chance(0.15)) if slashed and not pictogram.slashed else lambda: None
    )
    if behind:
        add_slash()
    _paint(canvas, pictogram, canvas.black, 16, 0, canvas.inner * (1.03 if pictogram.slashed else 0.92))
    if not behind:
        add_slash()


def _disc(canvas: Canvas, pictogram: Pictogram) -> None:
    plates.disc(canvas, canvas.blue)
    _paint(canvas, pictogram, canvas.white, 16, 0, 0.82)


def _ended(canvas: Canvas, pictogram: Pictogram) -> None:
    _disc(canvas, pictogram)
    canvas.stroke([(0.63, -0.63), (-0.63, 0.63)], canvas.between(0.1, 0.2), canvas.red)


def _square(canvas: Canvas, pictogram: Pictogram) -> None:
    aspect = canvas.pick((1, 1, 1, 0.7))
    plates.blue_board(canvas, aspect)
    tall = pictogram.ink.shape[0] > 1.5 * pictogram.ink.shape[1]
    _paint(canvas, pictogram, canvas.white, 4, 0, 0.8 * (1 if tall else aspect))


def _service(canvas: Canvas, pictogram: Pictogram) -> None:
    aspect = canvas.pick((1, 0.7, 0.7))
    plates.blue_board(canvas, aspect)
    view = canvas.at(0, canvas.pick((0, -0.25)) * (aspect < 1), aspect * canvas.between(0.62, 0.78))
    view.box(-1, -1, 1, 1, canvas.white)
    _paint(view, pictogram, canvas.black, 4, 0, 0.88)


def _crossing(canvas: Canvas, pictogram: Pictogram) -> None:
    plates.blue_board(canvas, 1)
    view = canvas.at(0, 0.24, canvas.between(0.82, 0.98))
    view.polygon([(0, -1.03), (0.88, 0.5), (-0.88, 0.5)], canvas.white)
    _paint(view, pictogram, canvas.black, 3, 180, 0.47)


def _plate(canvas: Canvas, pictogram: Pictogram) -> None:
    aspect = canvas.between(1.5, 2.1)
    plates.rectangle(canvas, canvas.yellow if canvas.chance(0.15) else canvas.white, canvas.black, aspect)
    height, width = pictogram.ink.shape[:2]
    scale = min(1.5 / width, 1.4 / aspect / height) * canvas.between(0.8, 1)
    canvas.stamp(pictogram.ink[..., 3].copy(), width * scale, height * scale, canvas.black)


type Frame = Callable[[Canvas, Pictogram], None]


def _one_of(*frames: Frame) -> Frame:
    return lambda canvas, pictogram: canvas.pick(frames)(canvas, pictogram)


# By the names in the catalogue's `frames` column.
FRAMES: dict[str, Frame] = {
    "warning": _one_of(_red_triangle, _red_triangle, _black_triangle, _diamond, _diamond),
    "triangle": _one_of(_red_triangle, _red_triangle, _red_triangle, _black_triangle),
    "yellow": _one_of(_diamond, _black_triangle),
    "diamond": _diamond,
    "ring": _ring,
    "slashed": partial(_ring, slashed=True),
    "disc": _disc,
    "ended": _ended,
    "square": _square,
    "service": _service,
    "crossing": _crossing,
    "plate": _plate,
}
