"""Signs that differ in their number, in the layouts of many countries. Each takes the number as text."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from dhn_edge.catalogue import CATALOGUE, Entry
from dhn_training.synthesis.drawing import glyphs, pictograms, plates
from dhn_training.synthesis.drawing.canvas import Canvas, Drawing
from dhn_training.synthesis.drawing.writing import worded

_ZONE_WORDS = ("ZONE", "ZONE", "ZONA", "Zone", "Zona", "AREA", "ЗОНА", "Sone")  # noqa: RUF001


def any_speed(canvas: Canvas) -> str:
    return str(5 * canvas.rng.integers(3, 15))


def _in_a_ring(canvas: Canvas, limit: str) -> None:
    view = plates.ring(canvas)
    if canvas.chance(0.1):
        pictograms.number(view.at(0, -0.17, 0.88), canvas.black, limit)
        view.at(0, 0.62).text(canvas.pick(("km", "km/h")), 0.8, 0.28, canvas.black)
    else:
        pictograms.number(view, canvas.blue if canvas.chance(0.03) else canvas.black, limit)


def speed_limit(canvas: Canvas, limit: str) -> None:
    if canvas.chance(0.04):  # Canada
        worded(canvas, canvas.white, canvas.black, 0.8, ("MAXIMUM", 0.7), (limit, canvas.between(1.6, 2.2)))
    elif canvas.chance(0.04):  # Australia
        plates.rectangle(canvas, canvas.white, canvas.white, 0.75)
        _in_a_ring(canvas.at(scale=0.7), limit)
    else:
        _in_a_ring(canvas, limit)


def _speed_limit_in_miles(canvas: Canvas, limit: str) -> None:
    words = ("MAXIMUM", "SPEED") if canvas.chance(0.1) else ("SPEED",) if canvas.chance(0.04) else ("SPEED", "LIMIT")
    rows = [(word, 1.0) for word in words]
    worded(canvas, canvas.white, canvas.black, 0.8, *rows, (limit, canvas.between(2.1, 3.1)))


def _lit(canvas: Canvas, limit: str) -> None:
    dark, glow = canvas.paint(saturation=(0, 0.3), value=(0, 0.18)), canvas.pick((canvas.white,) * 3 + (canvas.yellow,))
    if canvas.chance(0.5):
        canvas.box(-0.98, -0.98, 0.98, 0.98, dark)
    radius = canvas.between(0.82, 0.97)
    canvas.disc(0, 0, radius, canvas.paint((-0.02, 0.05), (0.6, 1), (0.75, 1)))
    canvas.disc(0, 0, radius - canvas.between(0.06, 0.2), dark)
    pictograms.number(canvas.at(scale=radius * canvas.between(0.55, 0.7)), glow, limit)
    if canvas.chance(0.5):  # the lamps, one by one
        pitch = int(canvas.rng.integers(4, 7))
        canvas.pixels[::pitch, :, :3] //= 3
        canvas.pixels[:, ::pitch, :3] //= 3
    canvas.pixels[:] = np.maximum(canvas.pixels, cv2.GaussianBlur(canvas.pixels, (0, 0), canvas.between(0.5, 2.5)))


def _end_of_limit(canvas: Canvas, limit: str) -> None:
    if canvas.chance(0.35):  # China: a heavy black ring, and hatching so fine that it barely shows
        plates.disc(canvas, canvas.black)
        canvas.disc(0, 0, canvas.between(0.72, 0.85), canvas.white)
        plates.hatching(canvas.at(scale=0.87), canvas.between(0.008, 0.03))
        pictograms.number(canvas.at(scale=canvas.between(0.6, 0.78)), canvas.black, limit)
    elif canvas.chance(0.11):  # France: the band passes behind the number
        view = plates.end_disc(canvas)
        plates.end_band(canvas)
        canvas.box(-0.6, -0.42, 0.6, 0.42, canvas.white)
        pictograms.number(view, canvas.black, limit)
    elif canvas.chance(0.06):
        plates.rectangle(canvas, canvas.white, canvas.white, 0.62)
        canvas.at(0, -0.6).text("END", 0.9, 0.32, canvas.black)
        canvas.disc(0, 0.28, 0.54, canvas.black)
        canvas.disc(0, 0.28, 0.45, canvas.white)
        pictograms.number(canvas.at(0, 0.28, 0.38), canvas.black, limit)
    else:
        plates.ended(canvas, partial(pictograms.number, digits=limit))


def _zone(canvas: Canvas, limit: str, ended: bool = False) -> None:
    field, has_word = canvas.yellow if canvas.chance(0.1) else canvas.white, canvas.chance(0.85)
    aspect, side = canvas.pick((1, 1, 0.72)) if has_word else 1, canvas.pick((-1, -1, 1))
    grey = canvas.paint(saturation=(0, 0.05), value=(0.2, 0.65))
    plates.rectangle(canvas, field, canvas.black, aspect)
    view = canvas.at(0, 0.2 * side * has_word, canvas.between(0.52, 0.6 if has_word else 0.7))
    view.disc(0, 0, 1, grey if ended else canvas.red)
    view.disc(0, 0, canvas.between(0.7, 0.82), field)
    pictograms.number(view.at(scale=0.64), grey if ended else canvas.black, limit)
    if has_word:
        canvas.at(0, -0.62 * side).text(canvas.pick(_ZONE_WORDS), 1.3 * aspect, 0.27, grey if ended else canvas.black)
    if ended:
        plates.end_band(canvas.at(scale=1.28 * aspect**0.5, turn=-9 * (aspect < 1)))


def _advisory(canvas: Canvas, limit: str, unit: str) -> None:
    if unit == "km/h" and canvas.chance(0.5):
        worded(canvas, canvas.blue, canvas.white, 1, (limit, 2.2), *[(unit, 1.0)] * canvas.chance(0.75))
    elif canvas.chance(0.4):
        word = canvas.pick(("EXIT", "RAMP", "CURVE"))
        worded(canvas, canvas.yellow, canvas.black, 0.72, (word, 1.1), (limit, 2.2), (unit, 0.8))
        canvas.stroke([(-0.6, -0.38), (0.6, -0.38)], 0.03, canvas.black)
    else:
        worded(canvas, canvas.yellow, canvas.black, 1, (limit, canvas.between(2, 3)), (unit, 1))


def _minimum(canvas: Canvas, limit: str) -> None:
    view = plates.disc(canvas, canvas.blue)
    if canvas.chance(0.35):  # China
        canvas.polygon(glyphs.arc(0, 0, 0.97, 0.97, (start := canvas.between(32, 44)), 180 - start), canvas.white)
        view = view.at(0, -0.05, canvas.between(0.75, 0.95))
    pictograms.number(view.at(scale=canvas.between(0.85, 1.05)), canvas.white, limit)


def _end_of_minimum(canvas: Canvas, limit: str) -> None:
    _minimum(canvas, limit)
    canvas.stroke([(0.63, -0.63), (-0.63, 0.63)], canvas.between(0.1, 0.2), canvas.red)


def _for_trucks(canvas: Canvas, limit: str) -> None:
    if canvas.chance(0.3):
        worded(canvas, canvas.white, canvas.black, 0.8, ("TRUCKS", 1), ("MAXIMUM", 0.9), (limit, 2.4))
        return
    view, side = plates.ring(canvas), canvas.pick((-1, 1))
    pictograms.number(view.at(0, -0.35 * side, 0.65), canvas.black, limit)
    pictograms.truck(view.at(0, 0.5 * side, 0.55), canvas.black)


def _for_trucks_in_miles(canvas: Canvas, limit: str) -> None:
    square = (("TRUCKS", 1.0), (limit, 2.2))
    tall = (("TRUCKS", 1.0), ("SPEED", 0.8), ("LIMIT", 0.8), (limit, 2.2))
    californian = (("TRUCKS", 1.0), ("3 AXLES", 0.8), ("OR MORE", 0.8), (limit, 2.2), ("MAXIMUM", 0.8))
    aspect, rows = canvas.pick(((1, square), (0.75, tall), (0.75, californian)))
    worded(canvas, canvas.white, canvas.black, aspect, *rows)


def _measure(view: Canvas, value: str, unit: str) -> None:
    """A number and its small unit, which tells it from a speed."""
    whole, _, tenths = value.partition(".")
    if view.chance(0.12):  # Belgium
        view.at(-0.4).text(whole, 0.8, 1.3, view.black)
        view.at(0.45, -0.4).text(unit, 0.6, 0.45, view.black)
        view.at(0.45, 0.35).text(
            tenths + "0" * (unit == "m" and bool(tenths)) or "-", 0.7, 0.55 if tenths else 0.02, view.black
        )
        return
    text = f"{whole}{view.pick('.,')}{tenths or 0}" if tenths or (unit == "m" and view.chance(0.15)) else whole
    width = min(view.between(1.25, 1.7), view.between(0.6, 0.85) * len(text))
    height, letter = view.between(0.9, 1.5), view.between(0.45, 0.62) if unit == "m" else view.between(0.24, 0.42)
    small = height * (view.between(0.35, 0.55) if unit == "m" else view.between(0.42, 0.9))
    view.at(-letter / 2 - 0.03).stamp(view.mask_of(text), width, height, view.black)
    view.at(width / 2 + 0.03, (height - small) / 2).stamp(view.mask_of(unit), letter, small, view.black)


def _weight(canvas: Canvas, tonnes: str) -> None:
    _measure(plates.ring(canvas), tonnes, canvas.pick("tttT"))


def _clearance(canvas: Canvas, metres: str, across: bool) -> None:
    view, size = plates.ring(canvas), canvas.between(0.16, 0.3)
    for turn in (0, 180):
        pointer = [(-size, -0.97), (size, -0.97), (0, size * canvas.between(1.1, 1.4) - 0.97)]
        canvas.at(scale=canvas.inner, turn=turn + 90 * across).polygon(pointer, canvas.black)
    _measure(view.at(scale=0.66 if across else canvas.between(0.7, 0.92)), metres, "m")


def _axle_weight(canvas: Canvas) -> None:
    view = plates.ring(canvas)
    _measure(view.at(0, -0.38, 0.68), str(canvas.pick((2, 2.5, 6, 7, 8, 10, 12, 13, 14, 15))), "t")
    pictograms.strokes(0.1, [(-0.7, 0.5), (0.7, 0.5)])(view, canvas.black)
    pictograms.strokes(0.2, *([(x, 0.3), (x, 0.7)] for x in (-0.5, 0.5)))(view, canvas.black)


def _conditional(canvas: Canvas) -> None:
    limit = (str(canvas.pick((15, 20, 20, 25, 25, 30, 35, 45))), canvas.between(2.2, 3))
    conditions = (
        ("WHEN", "FLASHING"),
        ("WHEN", "FLASHING"),
        ("WHEN", "CHILDREN", "ARE PRESENT"),
        ("7AM-4PM", "MON-FRI"),
        (),
    )
    below, school = [(word, 0.7) for word in canvas.pick(conditions)], canvas.chance(0.75)
    above = [("SCHOOL", 1.1)] if school else [] if below else [(canvas.pick(("NIGHT", "WORK ZONE")), 1.1)]
    aspect = 0.8 - 0.13 * len(above) - 0.06 * len(below)
    worded(canvas, canvas.white, canvas.black, aspect, *above, ("SPEED", 1), ("LIMIT", 1), limit, *below)
    if school:
        canvas.box(-0.9 * aspect, -0.93, 0.9 * aspect, -0.6, canvas.paint((0.11, 0.22), (0.6, 1), (0.8, 1)))
        canvas.at(0, -0.76).text("SCHOOL", 1.5 * aspect, 0.17, canvas.black)


def _limit_ahead(canvas: Canvas) -> None:
    limit = any_speed(canvas)
    if canvas.chance(0.5):
        rows = canvas.pick(
            (((limit, 2.2), ("ZONE", 1.0), ("AHEAD", 1.0)), (("REDUCED", 1.0), ("SPEED", 1.0), (limit, 2.2)))
        )
        worded(canvas, canvas.white, canvas.black, 0.8, *rows)
        return
    plates.warning_diamond(canvas)
    canvas.arrow([(0, -0.35), (0, -0.75)], 0.13, canvas.black)
    canvas.pick((_speed_limit_in_miles, _speed_limit_in_miles, _in_a_ring))(canvas.at(0, 0.08, 0.43), limit)


_LAYOUTS: dict[str, Callable[[Canvas, str], None]] = {
    "speed_limit_{}": speed_limit,
    "speed_limit_{}_mph": _speed_limit_in_miles,
    "speed_limit_{}_led": _lit,
    "end_of_speed_limit_{}": _end_of_limit,
    "speed_limit_zone_{}": _zone,
    "end_of_speed_limit_zone_{}": partial(_zone, ended=True),
    "advisory_speed_{}": partial(_advisory, unit="km/h"),
    "advisory_speed_{}_mph": partial(_advisory, unit="MPH"),
    "minimum_speed_{}": _minimum,
    "minimum_speed_{}_mph": lambda canvas, limit: worded(
        canvas, canvas.white, canvas.black, 0.8, ("MINIMUM", 1), ("SPEED", 1), (limit, 2.4)
    ),
    "end_of_minimum_speed_{}": _end_of_minimum,
    "truck_speed_limit_{}": _for_trucks,
    "truck_speed_limit_{}_mph": _for_trucks_in_miles,
    "weight_limit_{}_t": _weight,
    "height_limit_{}_m": partial(_clearance, across=False),
    "width_limit_{}_m": partial(_clearance, across=True),
}


def _with_its_number(entry: Entry) -> Drawing:
    number = str(entry.meaning.value)
    return lambda canvas: _LAYOUTS[entry.label.replace(number, "{}")](canvas, number)


def _with_another_number(pattern: str, numbers: list[float]) -> Drawing:
    """The class without a number must be shown those that have no class, or they would be read as the nearest."""
    others = [f"{number:g}" for number in numbers if pattern.format(f"{number:g}") not in CATALOGUE]
    return lambda canvas: _LAYOUTS[pattern](canvas, canvas.pick(others))


_TENTHS = [tenths / 10 for tenths in range(15, 56)]
NUMBERED: dict[str, Drawing] = {
    **{label: _with_its_number(entry) for label, entry in CATALOGUE.items() if entry.meaning.value},
    "weight_limit": _with_another_number("weight_limit_{}_t", [*range(1, 50), 60, 70, 80, 1.5, 2.8, 4.5, 6.5]),
    "height_limit": _with_another_number("height_limit_{}_m", _TENTHS),
    "width_limit": _with_another_number("width_limit_{}_m", _TENTHS),
    "end_of_speed_limit_zone": _with_another_number("end_of_speed_limit_zone_{}", [5, 15, 25, 70]),
    "axle_weight_limit": _axle_weight,
    "conditional_speed_limit": _conditional,
    "speed_limit_ahead": _limit_ahead,
}
