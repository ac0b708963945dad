"""Pictograms that several signs share. Each fills the view that it is given."""

from collections.abc import Callable

import numpy as np

from dhn_training.synthesis.drawing.canvas import Canvas, Colour
from dhn_training.synthesis.drawing.glyphs import Point, arc

Pictogram = Callable[[Canvas, Colour], None]


def icon(code: str) -> Pictogram:
    return lambda view, ink: view.either_way().icon(code, ink)


def strokes(width: float, *lines: list[Point]) -> Pictogram:
    def draw(view: Canvas, ink: Colour) -> None:
        for line in lines:
            view.stroke(line, width, ink)

    return draw


def arrows(width: float, *lines: list[Point]) -> Pictogram:
    def draw(view: Canvas, ink: Colour) -> None:
        for line in lines:
            view.arrow(line, width, ink)

    return draw


def turned(pictogram: Pictogram, turn: float = 0, mirror: bool = False) -> Pictogram:
    return lambda view, ink: pictogram(view.at(turn=turn, mirror=mirror), ink)


def number(view: Canvas, ink: Colour, digits: str) -> None:
    if len(digits) > 2:
        view.text(digits, view.between(1.65, 1.95), view.between(0.85, 1.15), ink)
    else:
        view.text(digits, view.between(1.45, 1.75), view.between(1.0, 1.35), ink)


def car_from_behind(view: Canvas, ink: Colour) -> None:
    view.box(-0.9, -0.1, 0.9, 0.45, ink, 0.08)
    view.stroke([(-0.75, -0.1), (-0.55, -0.65), (0.55, -0.65), (0.75, -0.1)], 0.16, ink)
    for x in (-0.85, 0.5):
        view.box(x, 0.4, x + 0.35, 0.8, ink)


def overtaking(view: Canvas, left: Colour, right: Colour, truck: bool) -> None:
    if truck:
        view.box(-0.88, -0.5, -0.05, 0.27, left)
        for x in (-0.85, -0.3):
            view.box(x, 0.2, x + 0.22, 0.45, left)
    else:
        car_from_behind(view.at(-0.5, 0, 0.43), left)
    car_from_behind(view.at(0.5, 0.15 * truck, 0.39 if truck else 0.43), right)


def truck(view: Canvas, ink: Colour) -> None:
    view.box(-0.35, view.between(-0.55, -0.4), 0.92, 0.22, ink)
    view.polygon(
        [(-0.92, 0.32), (-0.92, -0.05), (-0.78, -0.32), (-0.43, -0.32), (-0.43, 0.25), (0.9, 0.25), (0.9, 0.33)], ink
    )
    view.box(-0.78, -0.22, -0.54, -0.02, view.white)
    for x in (-0.6, 0.55):
        view.disc(x, 0.38, 0.18, ink)


def person(view: Canvas, ink: Colour, stride: float = 0.4) -> None:
    if view.chance(0.3):
        view.icon("\uf554", ink)
        return
    view.disc(0.05, -0.82, 0.18, ink)
    view.stroke([(0.02, -0.45), (-0.03, 0.05)], 0.36, ink)
    view.stroke([(-stride, 0.92), (-0.15, 0.45), (-0.03, 0.05), (stride * 0.7, 0.45), (stride, 0.92)], 0.2, ink)
    view.stroke([(-stride, 0.05), (-0.25, -0.35), (0.02, -0.5), (0.22, -0.2), (stride * 1.1, -0.02)], 0.14, ink)


def bicycle(view: Canvas, ink: Colour) -> None:
    for x in (-0.62, 0.62):
        view.stroke(arc(x, 0.4, 0.4, 0.4, 0, 360), 0.11, ink)
    view.stroke([(-0.62, 0.4), (-0.35, -0.45), (-0.12, -0.45)], 0.1, ink)
    view.stroke([(0.32, -0.2), (-0.42, -0.2), (0.1, 0.4), (0.62, 0.4), (0.32, -0.2), (0.1, 0.4)], 0.1, ink)
    view.stroke([(0.22, -0.36), (0.48, -0.36)], 0.12, ink)


def roundabout(view: Canvas, ink: Colour) -> None:
    start, radius = view.pick((0, 0, 60)) + view.between(-15, 15), view.between(0.65, 0.75)
    for turn in (0, 120, 240):
        bend = arc(0, 0, radius, radius, -48, -105)
        view.at(turn=start + turn).arrow([*bend, (bend[-1][0] - 0.42, bend[-1][1] + 0.27)], 0.19, ink)


def humps(view: Canvas, ink: Colour, centres: tuple[float, ...], depth: float = 0.38) -> None:
    xs = np.linspace(-1.05, 1.05, 40)
    top = 0.55 - depth * np.exp(-np.square((xs[:, None] - centres) * 2.2 * len(centres))).sum(axis=1)
    view.polygon([*zip(xs, top, strict=True), (1.05, 0.85), (-1.05, 0.85)], ink)


def narrowing(view: Canvas, ink: Colour, left: bool, right: bool) -> None:
    for side, narrows in ((-1, left), (1, right)):
        bent = [(0.5 * side, 0.85), (0.5 * side, 0.3), (0.2 * side, -0.15), (0.2 * side, -0.75)]
        view.stroke(bent if narrows else [(0.28 * side, 0.85), (0.28 * side, -0.75)], 0.21, ink)


def main_road(view: Canvas, ink: Colour, *side_roads: list[Point]) -> None:
    half = view.between(0.17, 0.3)
    notch = view.pick((0.65, 0.65, 0.9))
    view.polygon([(0, -0.95), (half, -0.55), (half, 0.9), (0, notch), (-half, 0.9), (-half, -0.55)], ink)
    strokes(0.19, *side_roads)(view, ink)


def curve(view: Canvas, ink: Colour) -> None:
    """Bending to the right."""
    points = [(-0.3, 0.85), *arc(0.25, 0.15, 0.55, 0.55, 180, view.between(245, 270))]
    if view.chance(0.25):
        view.arrow([*points[:-3], (0.55, -0.55)], 0.25, ink)
    else:
        view.stroke([*points, (0.42, points[-1][1] - 0.05)], 0.3, ink)


def double_curve(view: Canvas, ink: Colour) -> None:
    """First to the left."""
    soft = view.between(0, 0.12)
    bends = [(0.32, 0.0), (0.32 - soft, -0.08), (soft - 0.3, 0.35 - 2 * soft), (-0.3, 0.25 - 2 * soft)]
    if view.chance(0.35):
        bends = [(0.32, 0.35), (0.2, 0.18), (-0.2, 0.02), (-0.3, -0.15)]
    view.stroke([(0.32, 0.85), *bends, (-0.3, -0.35), (-0.05, -0.68)], 0.28, ink)


def quadruped(view: Canvas, ink: Colour, leaping: bool) -> None:
    if leaping:
        view.stroke([(-0.3, 0.0), (0.35, 0.25)], 0.36, ink)
        view.stroke([(-0.3, 0), (-0.35, -0.45), (-0.55, -0.4)], 0.19, ink)
        legs = [(-0.3, 0.05), (-0.72, -0.02), (-0.65, 0.28)], [(0.35, 0.25), (0.6, 0.6), (0.98, 0.8)]
        strokes(0.12, *legs)(view, ink)
        strokes(0.07, [(-0.35, -0.5), (-0.25, -0.9)], [(-0.35, -0.5), (-0.02, -0.75)])(view, ink)
        return
    view.box(-0.5, -0.1, 0.65, 0.35, ink, 0.08)
    view.stroke([(-0.45, 0), (-0.72, view.between(-0.4, 0)), (-0.9, -0.05)], 0.26, ink)
    strokes(0.13, *([(x, 0.3), (x + view.between(-0.1, 0.1), 0.85)] for x in (-0.45, -0.28, 0.45, 0.65)))(view, ink)


straight_arrow = arrows(0.29, [(0, 0.82), (0, -0.98)])
right_turn = arrows(0.27, [(-0.42, 0.75), *arc(0.05, 0.15, 0.47, 0.47, 180, 270), (0.88, -0.32)])
ahead_or_right = arrows(
    0.22, [(-0.28, 0.82), (-0.28, -0.95)], [(-0.28, 0.82), *arc(0.2, 0.68, 0.48, 0.48, 180, 270), (0.95, 0.2)]
)
u_turn = arrows(0.22, [(0.42, 0.75), *arc(0.02, -0.3, 0.4, 0.4, 0, -180), (-0.38, 0.8)])
square_turn = arrows(0.24, [(-0.38, 0.75), (-0.38, -0.3), (0.8, -0.3)])
