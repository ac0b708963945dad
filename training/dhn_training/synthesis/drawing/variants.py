"""National forms of named classes that the artwork lacks, or shows too seldom. Training mixes them in."""

from functools import partial

from dhn_edge.catalogue import CATALOGUE
from dhn_training.synthesis.drawing import glyphs, pictograms, plates
from dhn_training.synthesis.drawing.canvas import Canvas, Colour, Drawing
from dhn_training.synthesis.drawing.glyphs import Point
from dhn_training.synthesis.drawing.named import CHINESE_YIELD, DRAWINGS
from dhn_training.synthesis.drawing.numbers import any_speed
from dhn_training.synthesis.drawing.writing import lines, worded

_DAYS = ("Mo-Fr", "Mo - Sa", "MON-FRI", "Mon - Sat", "Lun-Ven", "ma t/m vr", "SCHOOL DAYS", "werktags", "Пн-Пт")


def _in_any_triangle(canvas: Canvas, pictogram: pictograms.Pictogram, black_border: float = 0.3) -> None:
    is_black = canvas.chance(black_border)
    view = plates.triangle(canvas, canvas.black, canvas.yellow) if is_black else plates.triangle(canvas)
    pictogram(view.at(scale=canvas.inner / 0.82), canvas.black)


def _junction(view: Canvas, ink: Colour, sides: tuple[int, ...], slope: float = 0) -> None:
    """A main road with a pointed or a flat end, and side roads that may be mere stubs."""
    half, level, reach = view.between(0.12, 0.28), view.between(-0.05, 0.3) - slope / 2, view.between(0.5, 0.78)
    if view.chance(0.45):
        pictograms.main_road(view, ink)
    elif slope and view.chance(0.6):
        view.arrow([(0, 0.9), (0, -0.95)], view.between(0.13, 0.22), ink)
    else:
        view.box(-half, view.between(-0.85, -0.6), half, 0.88, ink)
    width = half * view.between(0.6, 0.95 if len(sides) > 1 else 1.8)
    for side in sides:
        view.stroke([(0, level), (side * reach, level + slope * view.between(0.9, 1.4))], width, ink)


def _hump(view: Canvas, ink: Colour) -> None:
    reach = view.between(0.5, 0.85)
    view.polygon(glyphs.arc(0, 0.68, reach, view.between(0.22, 0.55), 180, 360), ink)
    view.box(-1.05, 0.66, 1.05, view.between(0.75, 0.88), ink)


def _narrowing(canvas: Canvas, sides: tuple[int, ...]) -> None:
    """A road's two edges on a diamond, with no lane marks between them. Those of `sides` bend inward."""
    view = plates.warning_diamond(canvas)
    width, wide, step = view.between(0.17, 0.3), view.between(0.38, 0.52), view.between(0.22, 0.36) / len(sides) ** 0.4
    start, end, reach = view.between(0.1, 0.4), view.between(-0.35, -0.1), view.between(0.8, 1)
    for side in (-1, 1):
        near, far = side * wide, side * (wide - step * (side in sides))
        view.stroke([(near, reach * 0.9), (near, start), (far, end), (far, -reach)], width, view.black)


def _swerving_past(canvas: Canvas) -> None:
    """No overtaking, shown with two arrows in place of two cars."""
    view = plates.ring(canvas).at(scale=canvas.between(1, 1.15))
    width, out, lane = view.between(0.1, 0.17), view.between(-0.6, -0.42), view.between(0.15, 0.32)
    view.arrow([(0.1, 0.9), (0.1, 0.65), (out, 0.3), (out, -0.15), (lane, -0.5), (lane, -1)], width, view.black)
    view.arrow([(lane + 0.1, 0.85), (lane + 0.1, -0.15)], width, view.black)
    plates.slash(canvas)


def _broad_arrow(canvas: Canvas, turn: float) -> None:
    view = plates.disc(canvas, canvas.blue).at(turn=turn, scale=canvas.between(0.95, 1.12))
    shaft, half, base = view.between(0.13, 0.26), view.between(0.42, 0.68), view.between(-0.25, 0.1)
    side: list[Point] = [(half, base + view.between(0, 0.12)), (shaft, base), (shaft, 0.95)]
    view.polygon([(0, -1), *side, *((-x, y) for x, y in reversed(side))], canvas.white)


def _dead_end(canvas: Canvas) -> None:
    aspect = canvas.pick((1, 0.67, 0.67))
    plates.blue_board(canvas, aspect)
    road, bar, top = canvas.between(0.06, 0.17), canvas.between(0.2, 0.55) * aspect, canvas.between(-0.65, -0.45)
    depth, rim = canvas.between(0.12, 0.28), canvas.pick((0, 0.025))
    canvas.box(-road, top + depth, road, canvas.between(0.65, 0.9), canvas.white)
    canvas.box(-bar - rim, top - rim, bar + rim, top + depth + rim, canvas.white)
    canvas.box(-bar, top, bar, top + depth, canvas.red)


def _end_of_priority(canvas: Canvas) -> None:
    DRAWINGS["priority_road"](canvas)
    plates.end_band(canvas.either_way().at(scale=0.74, turn=canvas.between(0, 8)))


def _car_from_ahead(view: Canvas, ink: Colour, ground: Colour) -> None:
    view.at(scale=view.between(0.8, 0.95)).box(-0.95, -0.05, 0.95, 0.42, ink, 0.1)
    pictograms.car_from_behind(view.at(scale=0.88), ink)
    for x in (-0.55, 0.55):
        view.disc(x, 0.1, view.between(0.07, 0.13), ground)
    if view.chance(0.6):
        view.box(-0.85, 0.28, 0.85, 0.34, ground)
    if view.chance(0.4):
        view.box(-0.3, 0.04, 0.3, 0.16, ground)


def _no_cars(canvas: Canvas) -> None:
    _car_from_ahead(plates.ring(canvas).at(scale=1.1), canvas.black, canvas.white)
    if canvas.chance(0.7):
        plates.slash(canvas)


def _open_truck(canvas: Canvas) -> None:
    """With a bonnet, and a load bed whose boards look like the windows of a bus."""
    view = plates.ring(canvas).at(scale=1.12).either_way()
    top = view.between(-0.42, -0.25)
    view.polygon([(-0.95, 0.25), (-0.92, -0.05), (-0.6, -0.1), (-0.48, -0.42), (-0.2, -0.42), (-0.2, 0.25)], view.black)
    view.box(-0.48, -0.33, -0.28, -0.12, view.white)
    view.box(-0.12, top, 0.95, 0.1, view.black)
    view.box(-0.3, 0.08, 0.8, 0.25, view.black)
    for x in (-0.03, 0.3, 0.63):
        view.box(x, top + 0.07, x + 0.23, top + view.between(0.12, 0.2), view.white)
    for x in (-0.6, 0.5):
        view.disc(x, 0.3, 0.18, view.black)
    plates.slash(canvas)


def _explosives(canvas: Canvas) -> None:
    view = plates.ring(canvas).at(scale=1.1)
    flame, tips = view.pick((view.yellow, view.paint((0.02, 0.1), (0.8, 1), (0.85, 1)))), view.between(0.8, 1)
    rays = zip(glyphs.arc(0, -0.1, tips, tips, 185, 355), glyphs.arc(0, -0.1, 0.6, 0.6, 191, 361), strict=True)
    burst = [(0.0, 0.1), *(point for pair in rays for point in pair)]
    view.polygon(burst, flame)
    if view.chance(0.6):
        view.stroke(burst, 0.03, view.black)
    view.polygon([(-0.12, -0.15), (0, -0.55), (0.12, -0.15)], view.pick((view.black, view.red)))
    _car_from_ahead(view.at(0, 0.38, view.between(0.6, 0.8)), view.black, view.white)
    if canvas.chance(0.5):
        plates.slash(canvas)


def _yield_in_chinese(canvas: Canvas) -> None:
    view = plates.triangle(canvas, down=True).at(0, canvas.between(-0.3, 0), canvas.between(0.6, 0.95))
    CHINESE_YIELD(view, canvas.black)


def _no_parking_on_some_days(canvas: Canvas) -> None:
    DRAWINGS["no_parking"](canvas)
    first, last = canvas.pick((("1", "15"), ("16", "31")))
    rise, height = canvas.between(0, 0.15), canvas.between(0.28, 0.42)
    for side, day in ((-1, first), (1, last)):
        canvas.at(0.4 * side, -rise * side).text(day, 0.45, height, canvas.white)


def _one_lane_turns(canvas: Canvas) -> None:
    """The arrows of the blue discs, so that only the outline tells them apart."""
    arrows = (pictograms.right_turn, pictograms.square_turn, pictograms.ahead_or_right)
    canvas.pick(arrows)(plates.blue_board(canvas, 1).either_way().at(scale=1.1), canvas.white)


def _hours(canvas: Canvas) -> None:
    def span() -> str:
        start, end = sorted(canvas.rng.choice(range(5, 24), 2, replace=False).tolist())[:: canvas.pick((1, 1, -1))]
        forms = ("{} - {} h", "{}-{}h", "{}-{}", "{:02}.00-{:02}.00", "{}:00 - {}:30", "{}h-{}h", "{:02}-{:02} h")
        return canvas.pick((*(form.format(start, end) for form in forms), f"{start % 12 + 1}AM-{end % 12 + 1}PM"))

    rows = [canvas.pick(_DAYS)] * canvas.chance(0.4) + [span() for _ in range(canvas.pick((1, 1, 2)))]
    field = canvas.yellow if canvas.chance(0.15) else canvas.white
    worded(canvas, field, canvas.black, canvas.between(1.7, 2.6) / len(rows) ** 0.35, *((row, 1) for row in rows))


def _limit_with_panels(canvas: Canvas) -> None:
    """A US limit on which SCHOOL and its condition are panels of their own. A box may leave one of them out."""
    above, below = canvas.pick(((0.28, 0.42), (0.28, 0.42), (0, 0.42), (0.28, 0)))
    unit = 1.9 / (above + 1.25 + below)
    limit = canvas.pick(("15", "20", "20", "25", any_speed(canvas)))
    condition = canvas.pick((("WHEN", "FLASHING"), ("WHEN", "FLASHING"), ("WHEN CHILDREN", "ARE PRESENT")))
    top, ruled = -0.95, canvas.chance(0.6)
    for height, field, rows in (
        (above, canvas.paint((0.11, 0.24), (0.5, 1), (0.8, 1)), [("SCHOOL", 1.0)]),
        (1.25, canvas.white, [("SPEED", 1.0), ("LIMIT", 1.0), (limit, canvas.between(2.2, 2.8))]),
        (below, canvas.white, [(word, 1.0) for word in condition]),
    ):
        if half := height * unit / 2:
            canvas.box(-unit / 2, top, unit / 2, top + 2 * half, canvas.black if ruled else field)
            canvas.box(0.02 - unit / 2, top + 0.015, unit / 2 - 0.02, top + 2 * half - 0.015, field)
            lines(canvas.at(0, top + half, half), canvas.black, 0.8 * unit / half, *rows)
            top += 2 * half


def _weight_like_a_speed(canvas: Canvas, tonnes: str) -> None:
    """Digits as large as a limit's and nearly as central, so that only a very small "t" tells."""
    view = plates.ring(canvas).at(scale=canvas.between(1, 1.1))
    width, height = min(view.between(1.2, 1.55), 0.75 * len(tonnes)), view.between(1.05, 1.45)
    letter, small, gap = view.between(0.17, 0.3), height * view.between(0.3, 0.55), view.between(0.03, 0.1)
    left = -(width + (letter + gap) * view.between(0.5, 1)) / 2
    view.at(left + width / 2).stamp(view.mask_of(tonnes), width, height, view.black)
    view.at(left + width + gap + letter / 2, (height - small) / 2).stamp(view.mask_of("t"), letter, small, view.black)


def _end_behind_the_number(canvas: Canvas, limit: str) -> None:
    """Hatching that shows only between the digits and the ring."""
    plates.disc(canvas, canvas.black)
    canvas.disc(0, 0, canvas.between(0.74, 0.86), canvas.white)
    plates.hatching(canvas.at(scale=0.87, mirror=canvas.chance(0.3)), canvas.between(0.01, 0.035))
    canvas.disc(0, 0, canvas.between(0, 0.45), canvas.white)
    pictograms.number(canvas.at(scale=canvas.between(0.62, 0.8)), canvas.black, limit)


def _numbered(kind: str) -> dict[str, str]:
    entries = (entry for entry in CATALOGUE.values() if entry.meaning.kind == kind and entry.meaning.value)
    return {entry.label: str(entry.meaning.value) for entry in entries}


def _junction_sign(sides: tuple[int, ...], slope: float = 0) -> Drawing:
    # A cross in a black triangle is a plain crossroads.
    pictogram = partial(_junction, sides=sides, slope=slope)
    return partial(_in_any_triangle, pictogram=pictogram, black_border=0 if len(sides) > 1 else 0.3)


VARIANTS: dict[str, Drawing] = {
    **{label: partial(_weight_like_a_speed, tonnes=value) for label, value in _numbered("weight_limit").items()},
    **{label: partial(_end_behind_the_number, limit=value) for label, value in _numbered("end_of_speed_limit").items()},
    "weight_limit": lambda canvas: _weight_like_a_speed(canvas, canvas.pick(("13", "14", "45", "49", "60", "80"))),
    "conditional_speed_limit": _limit_with_panels,
    "time_restrictions": _hours,
    "priority_at_next_junction": _junction_sign((-1, 1)),
    "side_road_left": _junction_sign((-1,)),
    "side_road_right": _junction_sign((1,)),
    "traffic_merges_left": _junction_sign((-1,), 0.5),
    "traffic_merges_right": _junction_sign((1,), 0.5),
    "road_hump": partial(_in_any_triangle, pictogram=_hump),
    "road_narrows": partial(_narrowing, sides=(-1, 1)),
    "road_narrows_on_left": partial(_narrowing, sides=(-1,)),
    "road_narrows_on_right": partial(_narrowing, sides=(1,)),
    "no_overtaking": _swerving_past,
    "ahead_only": partial(_broad_arrow, turn=0),
    "turn_right": partial(_broad_arrow, turn=90),
    "turn_left": partial(_broad_arrow, turn=-90),
    "keep_right": partial(_broad_arrow, turn=135),
    "keep_left": partial(_broad_arrow, turn=-135),
    "dead_end": _dead_end,
    "end_of_priority_road": _end_of_priority,
    "motor_vehicles_only": lambda canvas: _car_from_ahead(plates.disc(canvas, canvas.blue), canvas.white, canvas.blue),
    "no_cars": _no_cars,
    "truck_with_slash": _open_truck,
    "no_explosives": _explosives,
    "yield": _yield_in_chinese,
    "no_parking": _no_parking_on_some_days,
    "lane_directions": _one_lane_turns,
}
