"""The shapes of signs. Each draws its plate, and returns a view of the field where the pictogram goes."""

from collections.abc import Callable

import numpy as np

from dhn_training.synthesis.drawing.canvas import Canvas, Colour
from dhn_training.synthesis.drawing.glyphs import Point


def regular(corners: int, radius: float, turn: float = 0) -> list[Point]:
    """A regular polygon with a corner at the top, then turned by degrees."""
    angles = np.radians(np.arange(corners) * 360 / corners + turn)
    return list(zip(radius * np.sin(angles), -radius * np.cos(angles), strict=True))


def _field(canvas: Canvas, scale: float, y: float = 0) -> Canvas:
    drift = canvas.rng.normal(0, 0.012, 2)
    return canvas.at(drift[0], y + drift[1], scale * canvas.between(0.88, 1.08))


def _light_field(canvas: Canvas) -> Colour:
    """The Vienna Convention allows yellow in place of white."""
    return canvas.yellow if canvas.chance(0.07) else canvas.white


def disc(canvas: Canvas, colour: Colour) -> Canvas:
    canvas.disc(0, 0, 0.98, canvas.white if canvas.chance(0.65) else colour)
    canvas.disc(0, 0, canvas.between(0.9, 0.96), colour)
    return _field(canvas, 0.8)


def ring(canvas: Canvas, field: Colour | None = None) -> Canvas:
    disc(canvas, canvas.red)
    inner = canvas.inner = canvas.between(0.66, 0.85)
    canvas.disc(0, 0, inner, field or _light_field(canvas))
    return _field(canvas, inner * canvas.between(0.76, 0.93))


def slash(canvas: Canvas, mirror: bool = False) -> None:
    canvas.at(mirror=mirror).stroke([(-0.6, -0.6), (0.6, 0.6)], canvas.between(0.08, 0.2), canvas.red)


def end_disc(canvas: Canvas) -> Canvas:
    field = _light_field(canvas)
    disc(canvas, canvas.black if canvas.chance(0.7) else field)
    canvas.disc(0, 0, canvas.between(0.86, 0.92), field)
    return _field(canvas, 0.72)


def end_band(canvas: Canvas) -> None:
    if canvas.chance(0.4):
        half = canvas.between(0.06, 0.15)
        canvas.at(turn=canvas.between(-60, -42)).box(-0.9, -half, 0.9, half, canvas.black)
    else:
        hatching(canvas, canvas.between(0.02, 0.04))


def hatching(canvas: Canvas, width: float) -> None:
    band, half = canvas.at(turn=canvas.between(-52, -42)), canvas.between(0.09, 0.18)
    for offset in np.linspace(-half, half, canvas.pick((3, 4, 5, 5))):
        band.box(-0.89, offset - width / 3, 0.89, offset + width / 3, canvas.black)


def ended(canvas: Canvas, pictogram: Callable[[Canvas, Colour], None]) -> None:
    pictogram(end_disc(canvas), canvas.paint(saturation=(0, 0.05), value=(0.1, 0.6)))
    end_band(canvas)


def triangle(canvas: Canvas, border: Colour | None = None, field: Colour | None = None, down: bool = False) -> Canvas:
    centre = -0.27 if down else 0.27
    view = canvas.at(0, centre, turn=180 * down)
    rounding = canvas.between(0.04, 0.12)
    outer = (0.98 - rounding) / 0.866
    view.polygon(regular(3, outer), field or canvas.white if canvas.chance(0.55) else border or canvas.red, rounding)
    view.polygon(regular(3, outer - 0.07), border or canvas.red, rounding)
    canvas.inner = canvas.between(0.72, 0.92)
    view.polygon(regular(3, canvas.inner), field or _light_field(canvas))
    return _field(canvas, 0.385, centre * 0.92)


def diamond(canvas: Canvas, border: Colour, field: Colour, inner: float) -> Canvas:
    canvas.polygon(regular(4, 0.92), canvas.pick((canvas.black, border, field if inner > 0.7 else border)), 0.06)
    canvas.polygon(regular(4, 0.87), border, 0.05)
    canvas.polygon(regular(4, inner), field, 0.02)
    return _field(canvas, 0.48)


def warning_diamond(canvas: Canvas) -> Canvas:
    """Mostly yellow; orange at road works, and yellow-green near schools."""
    field = canvas.paint((0.04, 0.22), (0.7, 1), (0.75, 1)) if canvas.chance(0.3) else canvas.yellow
    canvas.polygon(regular(4, 0.92), field, 0.06)
    canvas.polygon(regular(4, canvas.between(0.85, 0.9)), canvas.black, 0.05)
    canvas.polygon(regular(4, 0.82), field, 0.04)
    return _field(canvas, 0.48)


def blue_board(canvas: Canvas, aspect: float) -> Canvas:
    if canvas.chance(0.5):
        return rectangle(canvas, canvas.blue, canvas.pick((canvas.white, canvas.blue)), aspect)
    view = rectangle(canvas, canvas.white, canvas.white, aspect)
    rectangle(canvas.at(scale=canvas.between(0.92, 0.97)), canvas.blue, canvas.blue, aspect)
    return view


def octagon(canvas: Canvas, colour: Colour) -> Canvas:
    canvas.polygon(regular(8, 1.06, 22.5), canvas.white)
    canvas.polygon(regular(8, canvas.between(0.95, 1.03), 22.5), colour)
    return _field(canvas, 0.8)


def rectangle(canvas: Canvas, field: Colour, border: Colour, aspect: float = 1) -> Canvas:
    x, y = min(aspect, 1) * 0.93, min(1 / aspect, 1) * 0.93
    rim = canvas.between(0.02, 0.055)
    canvas.box(-x, -y, x, y, field, 0.05)
    canvas.box(rim - x, rim - y, x - rim, y - rim, border, 0.05)
    canvas.box(2 * rim - x, 2 * rim - y, x - 2 * rim, y - 2 * rim, field, 0.04)
    return _field(canvas, 0.75 * min(x, y))
