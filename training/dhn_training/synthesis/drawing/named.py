"""A drawing for each class that the project can draw with no artwork at hand."""

from functools import partial

import numpy as np

from dhn_training.synthesis.drawing import pictograms as pictures
from dhn_training.synthesis.drawing import plates
from dhn_training.synthesis.drawing.canvas import Canvas, Colour, Drawing
from dhn_training.synthesis.drawing.numbers import NUMBERED
from dhn_training.synthesis.drawing.pictograms import Pictogram, turned
from dhn_training.synthesis.drawing.writing import WORDED


def warning(pictogram: Pictogram) -> Drawing:
    return lambda canvas: pictogram(plates.triangle(canvas), canvas.black)


def mandatory(pictogram: Pictogram) -> Drawing:
    return lambda canvas: pictogram(plates.disc(canvas, canvas.blue), canvas.white)


def _prohibition(canvas: Canvas, pictogram: Pictogram) -> None:
    pictogram(plates.ring(canvas), canvas.black)


def _priority_road(canvas: Canvas) -> None:
    inner = canvas.between(0.46, 0.66)
    plates.diamond(canvas, canvas.white, canvas.pick((canvas.black, canvas.yellow)), inner + 0.03)
    canvas.polygon(plates.regular(4, inner), canvas.yellow)


CHINESE_YIELD = pictures.strokes(  # 让, which none of the built-in fonts has
    0.2,
    [(-0.75, -0.85), (-0.55, -0.6)],
    [(-0.95, -0.2), (-0.6, -0.2), (-0.6, 0.8), (-0.3, 0.55)],
    [(0.3, -0.9), (0.3, 0.8)],
    [(0.3, -0.15), (0.85, -0.15)],
    [(-0.2, 0.85), (0.95, 0.85)],
)


def _yield(canvas: Canvas) -> None:
    view = plates.triangle(canvas, down=True)
    if canvas.chance(0.4):
        CHINESE_YIELD(view.at(0, -0.1, canvas.between(0.6, 0.85)), canvas.black)
    elif canvas.chance(0.3):
        for y, word in zip((-0.55, 0.1), canvas.pick((("GIVE", "WAY"), ("CEDA", "PASO"), ("YIELD",))), strict=False):
            view.at(0, y).text(word, 1.6 + y * -0.7, 0.45, canvas.black)


def _stop(canvas: Canvas) -> None:
    word = canvas.pick(("ALTO", "PARE", "DUR", "ARRÊT", "СТОП")) if canvas.chance(0.14) else "STOP"
    plates.octagon(canvas, canvas.red).text(word, 2, canvas.between(0.7, 0.95), canvas.white)


def _no_parking(canvas: Canvas, slashes: int = 1) -> None:
    plates.ring(canvas, canvas.blue)
    for mirror in (False, True)[:slashes]:
        plates.slash(canvas, mirror)


def _parking(canvas: Canvas) -> None:
    if canvas.chance(0.5):
        plates.blue_board(canvas, 1).text("P", 1.4, canvas.between(1.6, 2), canvas.white)
        return
    plates.blue_board(canvas, 0.68)
    alone = canvas.chance(0.4)
    canvas.at(0, 0 if alone else -0.33).text("P", 0.85, 1.2 if alone else 0.9, canvas.white)
    if not alone:
        canvas.at(0, 0.53, 0.3).icon(canvas.pick("\uf193\uf1b9\uf0d1\uf207\uf21c\uf5e4\uf30b"), canvas.white)


def _lane_directions(canvas: Canvas) -> None:
    lanes = canvas.pick((2, 2, 3, 3, 4))
    aspect = canvas.between(0.45, 0.6) * lanes
    plates.blue_board(canvas, aspect)
    arrows = (pictures.straight_arrow, pictures.straight_arrow, pictures.right_turn, pictures.ahead_or_right)
    for lane, x in enumerate(np.linspace(-0.85, 0.85, 2 * lanes + 1)[1::2] * min(aspect, 1)):
        view = canvas.at(x, 0, 0.62 * min(1, 1 / aspect), mirror=lane == 0)
        (canvas.pick(arrows) if lane in (0, lanes - 1) else pictures.straight_arrow)(view, canvas.white)


def _no_entry(canvas: Canvas) -> None:
    plates.disc(canvas, canvas.red)
    x, y = canvas.between(0.66, 0.84), canvas.between(0.12, 0.21)
    canvas.box(-x, -y, x, y, canvas.white)


def _exclamation(view: Canvas, ink: Colour) -> None:
    top, foot = view.between(0.12, 0.2), view.between(0.05, 0.12)
    view.polygon([(-top, -0.85), (top, -0.85), (foot, 0.3), (-foot, 0.3)], ink, 0.03)
    view.disc(0, 0.7, 0.17, ink)


def _skidding(view: Canvas, ink: Colour) -> None:
    pictures.car_from_behind(view.at(0, -0.25, 0.55, turn=view.between(8, 20)), ink)
    for x in (-0.55, 0.35):
        view.stroke([(x + 0.2, 0.3), (x - 0.1, 0.45), (x + 0.3, 0.65), (x - 0.2, 0.88)], 0.1, ink)


def _digging(view: Canvas, ink: Colour) -> None:
    view.disc(0.05, -0.62, 0.17, ink)
    view.stroke([(-0.15, -0.35), (-0.42, 0.08)], 0.33, ink)
    view.stroke([(-0.78, 0.82), (-0.42, 0.1), (-0.15, 0.4), (-0.17, 0.82)], 0.18, ink)
    pictures.strokes(0.1, [(-0.65, -0.2), (0.4, 0.55)], [(-0.1, -0.35), (0, 0.25)])(view, ink)
    view.polygon([(0.1, 0.88), (0.58, view.between(0.15, 0.35)), (1.1, 0.88)], ink)


def _signals(view: Canvas, ink: Colour) -> None:
    if view.chance(0.2):
        view.box(-0.3, -0.95, 0.3, 0.95, ink)
    green = view.paint((0.33, 0.48), (0.6, 1), (0.4, 0.8))
    for y, lamp in ((-0.62, view.red), (0.02, view.yellow), (0.66, green)):
        view.disc(0, y, 0.28, lamp)


def _pedestrian(view: Canvas, ink: Colour) -> None:
    pictures.person(view.at(scale=0.92).either_way(), ink)


def _children(view: Canvas, ink: Colour) -> None:
    view = view.either_way()
    pictures.person(view.at(0.25, 0.08, 0.82, turn=view.between(-15, 5), mirror=True), ink, 0.55)
    pictures.person(view.at(-0.5, 0.35, 0.56, turn=view.between(-15, 5), mirror=True), ink, 0.55)


def _cyclist(view: Canvas, ink: Colour) -> None:
    pictures.bicycle(view.at(0, 0.05, 0.95), ink)
    if view.chance(0.2):
        view.disc(-0.08, -0.85, 0.14, ink)
        view.stroke([(-0.3, -0.4), (0.05, -0.65), (0.3, -0.35), (0, -0.05), (0.08, 0.35)], 0.16, ink)


def _no_overtaking(truck: bool) -> Drawing:
    return lambda canvas: _prohibition(canvas, lambda view, ink: pictures.overtaking(view, view.red, ink, truck))


def _overtaking_again(truck: bool) -> Drawing:
    return lambda canvas: plates.ended(canvas, lambda view, ink: pictures.overtaking(view, ink, ink, truck))


DRAWINGS: dict[str, Drawing] = {
    **NUMBERED,
    **WORDED,
    "no_parking": _no_parking,
    "no_stopping": partial(_no_parking, slashes=2),
    "parking": _parking,
    "lane_directions": _lane_directions,
    "no_overtaking": _no_overtaking(truck=False),
    "no_overtaking_by_trucks": _no_overtaking(truck=True),
    "priority_at_next_junction": warning(
        lambda view, ink: pictures.main_road(view, ink, [(-0.62, 0.05), (0.62, 0.05)])
    ),
    "priority_road": _priority_road,
    "yield": _yield,
    "stop": _stop,
    "no_vehicles": plates.ring,
    "no_trucks": partial(_prohibition, pictogram=pictures.truck),
    "no_entry": _no_entry,
    "general_danger": warning(_exclamation),
    "curve_left": warning(turned(pictures.curve, mirror=True)),
    "curve_right": warning(pictures.curve),
    "double_curve": warning(pictures.double_curve),
    "bumpy_road": warning(partial(pictures.humps, centres=(-0.48, 0.48))),
    "slippery_road": warning(_skidding),
    "road_narrows_on_right": warning(partial(pictures.narrowing, left=False, right=True)),
    "road_works": warning(_digging),
    "traffic_signals": warning(_signals),
    "pedestrians": warning(_pedestrian),
    "children": warning(_children),
    "cyclists": warning(_cyclist),
    "ice_or_snow": warning(lambda view, ink: view.at(0, 0.1, 0.85).icon("\uf2dc", ink)),
    "wild_animals": warning(partial(pictures.quadruped, leaping=True)),
    "end_of_all_restrictions": lambda canvas: plates.ended(canvas, lambda view, ink: None),
    "turn_right_ahead": mandatory(pictures.right_turn),
    "turn_left_ahead": mandatory(turned(pictures.right_turn, mirror=True)),
    "ahead_only": mandatory(pictures.straight_arrow),
    "ahead_or_right": mandatory(pictures.ahead_or_right),
    "ahead_or_left": mandatory(turned(pictures.ahead_or_right, mirror=True)),
    "keep_right": mandatory(turned(pictures.straight_arrow, 135)),
    "keep_left": mandatory(turned(pictures.straight_arrow, -135)),
    "roundabout": mandatory(pictures.roundabout),
    "end_of_no_overtaking": _overtaking_again(truck=False),
    "end_of_no_overtaking_by_trucks": _overtaking_again(truck=True),
}
