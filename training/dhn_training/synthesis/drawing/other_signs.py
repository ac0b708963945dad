"""Signs that have no class, by family. Most are near misses: a known shape and colour that says something else."""

from collections.abc import Callable
from functools import cache, partial

from dhn_training.synthesis.drawing import glyphs, plates
from dhn_training.synthesis.drawing import pictograms as pictures
from dhn_training.synthesis.drawing.canvas import Canvas, Colour, Drawing
from dhn_training.synthesis.drawing.glyphs import Point, arc
from dhn_training.synthesis.drawing.named import DRAWINGS, mandatory, warning
from dhn_training.synthesis.drawing.numbers import speed_limit
from dhn_training.synthesis.drawing.pictograms import Pictogram, arrows, icon, strokes, turned
from dhn_training.synthesis.drawing.writing import any_word, scribble

# Icons that could fairly be read as a named class: upright arrows, trucks, people, bicycles, snowflakes, bars.
_LOOK_ALIKES = frozenset(
    "\uf062\uf30c\uf3bf\uf064\uf0d1\uf48b\uf4df\uf0f9\uf554\uf183\uf182\uf1ae\uf29d\uf206\uf2dc\uf069\uf621\uf12a"
    "\uf129\uf142\uf637\uf068\uf2d1\uf2f1\uf021\uf1b8\uf338\uf5e1"
    "\uf1b9\uf21c\uf207\uf55e\uf5e4\uf238\uf239\uf072\uf63b\uf5b6\uf722\uf6f0\uf193\uf70c\uf1ba\uf5de\uf63c\uf060\uf061\uf30a\uf30b"
)
_UNUSED_LIMITS = [str(number) for number in (0, 1, 2, 3, 4, 6, 7, 8, 9, 12, 18, 21, 42, 66, 77, 99, 150, 160, 200)]


@cache
def _unknown_icons() -> list[str]:
    return [code for code in glyphs.icons_of(glyphs.SOLID_ICONS) if code not in _LOOK_ALIKES]


def any_icon(view: Canvas, ink: Colour) -> None:
    view.at(scale=view.between(0.7, 0.9)).either_way().icon(view.pick(_unknown_icons()), ink)


def _words(view: Canvas, ink: Colour) -> None:
    lines = view.pick((1, 1, 2, 2, 3))
    for line in range(lines):
        view.at(0, (line - (lines - 1) / 2) * 1.6 / lines).text(any_word(view), 1.8, min(0.7, 1.15 / lines), ink)


def _one_of(*options: Pictogram) -> Pictogram:
    return lambda view, ink: view.pick(options)(view.either_way(), ink)


def _letter(view: Canvas, ink: Colour) -> None:
    view.text(view.pick("HATMRUKXBGZ"), 1.4, 1.5, ink)


def _initials(view: Canvas, ink: Colour) -> None:
    """Set like the digits of a speed limit."""
    view.text("".join(view.pick("AEFHKLMNPRTUVWXY") for _ in range(2)), 1.7, view.between(1, 1.3), ink)


def _pair(view: Canvas, ink: Colour) -> None:
    upright = view.chance(0.5)
    for side in (-0.5, 0.5):
        _road_users(view.at(side * (not upright), side * upright, 0.48), ink)
    if view.chance(0.6):
        view.at(turn=90 * upright).stroke([(0, -1), (0, 1)], 0.07, ink)


def _horn(view: Canvas, ink: Colour) -> None:
    view.polygon([(-0.9, -0.2), (0.4, -0.2), (0.9, -0.5), (0.9, 0.25), (0.4, -0.05), (-0.9, -0.05)], ink)
    view.stroke(arc(-0.15, 0.15, 0.45, 0.25, 0, 360), 0.11, ink)


def _adult_and_child(view: Canvas, ink: Colour) -> None:
    view.at(0.25, 0, 0.9).icon(view.pick("\uf182\uf183"), ink)
    view.at(-0.45, 0.35, 0.55).icon("\uf183", ink)


def _slope(view: Canvas, ink: Colour) -> None:
    view.polygon([(-1.05, 0.88), (1.05, 0.88), (0.65, view.between(-0.1, 0.25))], ink)
    view.at(-0.1, -0.05, turn=-22).text(f"{view.rng.integers(5, 20)}%", 1.1, 0.5, ink)


def _falling_rocks(view: Canvas, ink: Colour) -> None:
    view.polygon([(0.1, 0.88), (1.05, 0.88), (0.1, -0.85), (0.2, -0.1)], ink)
    for _ in range(4):
        view.disc(view.between(-0.65, -0.1), view.between(-0.3, 0.8), view.between(0.08, 0.17), ink)


def _two_way(view: Canvas, ink: Colour) -> None:
    view.arrow([(-0.38, -0.6), (-0.38, 0.85)], 0.19, ink)
    view.arrow([(0.38, 0.8), (0.38, -0.7)], 0.19, view.pick((ink, ink, view.red)))


_vehicles = _one_of(
    *map(icon, "\uf1b9\uf21c\uf207\uf55e\uf5e4\uf238\uf239\uf072\uf63b\uf5b6"),
    pictures.car_from_behind,
    partial(pictures.quadruped, leaping=False),
)
_road_users = _one_of(_vehicles, _vehicles, pictures.person, pictures.bicycle, _adult_and_child, _horn)
_turns = _one_of(pictures.right_turn, pictures.square_turn, pictures.u_turn, pictures.straight_arrow)
_junctions = _one_of(
    strokes(0.26, [(-0.55, -0.35), (0.55, 0.75)], [(0.55, -0.35), (-0.55, 0.75)]),
    strokes(0.28, [(0, -0.2), (0, 0.85)], [(-0.6, -0.2), (0.6, -0.2)]),
    strokes(0.26, [(0, 0.85), (0, 0.15), (-0.4, -0.4)], [(0, 0.15), (0.4, -0.4)]),
    strokes(0.28, [(-0.1, -0.7), (-0.1, 0.85)], [(-0.1, 0.15), (0.65, 0.15)]),
    lambda view, ink: pictures.main_road(view, ink, [(0, 0.1), (0.7, 0.1)]),
    lambda view, ink: pictures.main_road(view, ink, [(0, 0), (0.65, view.pick((0.65, 0.65, -0.35)))]),
    lambda view, ink: pictures.main_road(view, ink, [(0, -0.15), (0.55, -0.15)], [(0, 0.45), (-0.7, 0.45)]),
)
_FENCE_POSTS = [[(x, -0.05), (x, 0.85)] for x in (-0.7, -0.35, 0, 0.35, 0.7)]
_hazards = _one_of(
    _slope,
    _falling_rocks,
    _two_way,
    pictures.roundabout,
    partial(pictures.narrowing, left=True, right=True),
    partial(pictures.humps, centres=(0,), depth=0.5),
    partial(pictures.humps, centres=(0,), depth=-0.25),
    strokes(0.12, *_FENCE_POSTS, [(-0.9, 0.2), (0.9, 0.2)], [(-0.9, 0.6), (0.9, 0.6)]),
    strokes(0.25, [(-0.6, 0.85), *arc(0, 0.2, 0.6, 0.65, 180, 360), (0.6, 0.85)]),
    strokes(0.24, [(0.3, 0.85), *arc(0, -0.2, 0.3, 0.3, 0, -180), (-0.3, 0.3)]),
    _vehicles,
    _vehicles,
)
_other_directions = _one_of(
    turned(pictures.straight_arrow, 90),
    turned(pictures.straight_arrow, 90),
    turned(pictures.straight_arrow, 180),
    turned(pictures.straight_arrow, 45),
    pictures.u_turn,
    _two_way,
    arrows(0.2, *([(0, 0.8), *arc(x * 0.35, 0.15, -x * 0.35, 0.35, 0, -90), (x * 0.98, -0.2)] for x in (-1, 1))),
    arrows(0.2, [(0, -0.55), (-0.75, 0.6)], [(0, -0.55), (0.75, 0.6)]),
    arrows(0.2, [(-0.12, -0.4), (-0.8, 0.55)], [(0.12, -0.4), (0.8, 0.55)]),
)
_anything = _one_of(any_icon, any_icon, _road_users, _turns, _junctions, _hazards, scribble, pictures.curve)


def _prohibited(canvas: Canvas, pictogram: Pictogram, slashed: float) -> None:
    pictogram(plates.ring(canvas).at(scale=canvas.between(0.8, 1)), canvas.black)
    if canvas.chance(slashed):
        plates.slash(canvas, mirror=canvas.chance(0.25))


def _any_limit(view: Canvas, ink: Colour) -> None:
    pictures.number(view, ink, str(10 * view.pick((1, 2, 3, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12))))


def _other_ending(canvas: Canvas) -> None:
    kind = canvas.rng.random()
    if kind < 0.3:
        plates.ended(canvas, _one_of(_horn, any_icon, _letter))
    elif kind < 0.6:
        DRAWINGS["priority_road"](canvas)
        plates.end_band(canvas.at(scale=0.72))
    else:
        mandatory(_one_of(_road_users, _pair))(canvas)
        plates.slash(canvas, mirror=True)


def _red_plate(canvas: Canvas) -> None:
    view = plates.octagon(canvas, canvas.red) if canvas.chance(0.45) else plates.disc(canvas, canvas.red)
    canvas.pick((_words, _words, any_icon, scribble, _letter))(view, canvas.white)


def _wrong_colour(canvas: Canvas) -> None:
    colour = canvas.pick((canvas.paint((0.25, 0.42), (0.7, 1), (0.4, 0.8)), canvas.black, canvas.yellow))
    view = plates.disc(canvas, colour)
    ringed = canvas.chance(0.5)
    if ringed:
        canvas.disc(0, 0, canvas.between(0.7, 0.85), canvas.white)
    ink = canvas.black if ringed or colour == canvas.yellow else canvas.white
    canvas.pick((_letter, any_icon, _words, _road_users))(view.at(scale=0.8), ink)


def _information(canvas: Canvas) -> None:
    view = plates.rectangle(canvas, canvas.blue, canvas.white, canvas.pick((1, 1, 1, 0.7)))
    kind = canvas.rng.random()
    if kind < 0.25:
        canvas.polygon([(0, -0.72), (0.75, 0.65), (-0.75, 0.65)], canvas.white)
        pictures.person(canvas.at(0, 0.15, 0.42).either_way(), canvas.black)
    elif kind < 0.4:
        view.box(-0.8, -0.8, 0.8, 0.8, canvas.white)
        any_icon(view.at(scale=0.8), canvas.black)
    else:
        canvas.pick((_letter, _letter, _turns, _turns, _other_directions, _any_limit, _anything))(view, canvas.white)


def _foreign_warning(canvas: Canvas) -> None:
    if canvas.chance(0.7):
        field = canvas.paint((0.04, 0.2), (0.7, 1), (0.75, 1))
        view = plates.diamond(canvas, canvas.pick((canvas.black, field)), field, 0.84)
    else:
        view = plates.triangle(canvas, canvas.black, canvas.yellow)
    canvas.pick((_anything, _anything, _words, pictures.double_curve))(view, canvas.black)


def _mirrored_warning(canvas: Canvas) -> None:
    known: tuple[Pictogram, ...] = (pictures.double_curve, partial(pictures.narrowing, left=False, right=True))
    warning(turned(canvas.pick(known), mirror=True))(canvas)


def _bare_figure(view: Canvas, ink: Colour) -> None:
    """A diamond, a square, a pentagon or a star, solid or as an outline. A white disc on red would be a real sign."""
    corners, turn = view.pick(((4, 0), (4, 0), (4, 0), (4, 45), (5, 0), (10, 0)))
    radius = view.between(0.55, 1.05)
    outer, inner = (plates.regular(corners, radius * share, turn) for share in (1, 0.45))
    outline = [(inner if corners == 10 and index % 2 else outer)[index] for index in range(corners)]
    if view.chance(0.75):
        view.polygon(outline, ink)
    else:
        view.stroke([*outline, outline[0]], view.between(0.1, 0.25), ink)


def _figure_on_a_plate(canvas: Canvas) -> None:
    """The middle of a priority road, or another plain figure, on a plate that is not its own."""
    if canvas.chance(0.25):
        frames: tuple[Callable[[Canvas], Canvas], ...] = (plates.ring, plates.triangle)
        _bare_figure(canvas.pick(frames)(canvas), canvas.pick((canvas.black, canvas.yellow)))
        return
    ground = canvas.pick((canvas.blue, canvas.blue, canvas.blue, canvas.red, _green(canvas)))
    view = plates.disc(canvas, ground) if canvas.chance(0.75) else plates.rectangle(canvas, ground, canvas.white)
    _bare_figure(view, canvas.pick((canvas.white, canvas.white, canvas.white, canvas.yellow)))


def _green(canvas: Canvas) -> Colour:
    return canvas.paint((0.3, 0.45), (0.7, 1), (0.3, 0.7))


def _odd_outline(canvas: Canvas) -> list[Point]:
    """None is a pentagon, which is kept for measuring."""
    waist = canvas.between(-0.3, 0.3)
    crest = [
        (-0.85, -0.85),
        (0, canvas.between(-0.97, -0.75)),
        (0.85, -0.85),
        *arc(0, waist, 0.87, 0.95 - waist, 0, 180),
    ]
    polygons = ((6, 0.95, 0), (6, 0.95, 30), (4, 0.95, 0), (8, 0.97, 22.5), (3, 0.97, 0), (3, 0.97, 180))
    return canvas.pick((crest, crest, crest, *(plates.regular(*each) for each in polygons)))


def _route_number(canvas: Canvas) -> None:
    """A limit's digits with the wrong outline, or on a disc of the wrong colour."""
    dark = canvas.pick(
        (canvas.blue, canvas.blue, canvas.red, canvas.red, _green(canvas), canvas.paint(value=(0.2, 0.6)))
    )
    if dark != canvas.blue and canvas.chance(0.25):
        _any_limit(plates.disc(canvas, canvas.pick((canvas.red, _green(canvas)))), canvas.white)
        return
    outline, is_light = _odd_outline(canvas), canvas.chance(0.3)
    canvas.polygon(outline, dark if is_light or canvas.chance(0.6) else canvas.white, 0.04)
    canvas.at(scale=canvas.between(0.75, 0.92)).polygon(outline, canvas.white if is_light else dark)
    size = {3: 0.36, 4: 0.52}.get(len(outline), 0.7) * canvas.between(0.8, 1.1)
    _any_limit(canvas.at(scale=size), canvas.black if is_light else canvas.white)


def _logo(view: Canvas, ink: Colour) -> None:
    view.at(scale=0.8).icon(view.pick(glyphs.icons_of(glyphs.LOGOS)), ink, glyphs.LOGOS)


def _greek(view: Canvas, ink: Colour) -> None:
    view.stamp(glyphs.text_mask("".join(view.pick("ΓΔΛΞΠΣΨΩЖЯ") for _ in range(2)), glyphs.TEXT_FONTS[2]), 1.5, 1, ink)


def _shield(canvas: Canvas) -> None:
    canvas.polygon(plates.regular(5, 0.95, canvas.pick((0, 180))), canvas.pick((canvas.blue, canvas.red)), 0.04)
    _any_limit(canvas.at(scale=0.6), canvas.white)


type Families = dict[str, tuple[float, Drawing]]  # each with how often it is drawn

# No country has these, so they are unknown to any model.
MADE_UP: Families = {
    "ring with an icon": (6, partial(_prohibited, pictogram=_one_of(any_icon, any_icon, scribble), slashed=0.35)),
    "ring with letters": (7, lambda canvas: _prohibited(canvas, canvas.pick((_words, _letter, _initials)), 0.2)),
    "ring with another number": (3, lambda canvas: speed_limit(canvas, canvas.pick(_UNUSED_LIMITS))),
    "triangle with an icon": (7, warning(_one_of(any_icon, any_icon, any_icon, scribble, _words))),
    "diamond with an icon": (3, lambda canvas: any_icon(plates.warning_diamond(canvas), canvas.black)),
    "blue disc with an icon": (3, mandatory(_one_of(any_icon, any_icon, scribble))),
    "blue disc with writing": (2, lambda canvas: mandatory(canvas.pick((_words, _letter)))(canvas)),
    "red plate with other words": (3, _red_plate),
    "disc of another colour": (3, _wrong_colour),
    "plain figure on a plate": (4, _figure_on_a_plate),
    "route number": (6, _route_number),
}
# Rough likenesses of signs in the catalogue, for a model that knows few of them and has no artwork to learn from.
LIKENESSES: Families = {
    "ring with a road user": (8, partial(_prohibited, pictogram=_one_of(*[_road_users] * 4, _pair), slashed=0.5)),
    "ring with an arrow": (6, partial(_prohibited, pictogram=_one_of(_turns, _turns, _turns, _two_way), slashed=0.8)),
    "other ending": (3, _other_ending),
    "triangle with a junction": (6, warning(_junctions)),
    "triangle with a hazard": (9, warning(_hazards)),
    "mirrored warning": (2, _mirrored_warning),
    "blue disc with another arrow": (5, mandatory(_other_directions)),
    "blue disc with a picture": (4, mandatory(_one_of(_road_users, _road_users, _pair))),
    "blue rectangle": (5, _information),
    "yellow warning": (5, _foreign_warning),
}
# Never trained on, so that they measure how the model meets a kind of sign that it has not seen.
HELD_OUT: dict[str, Drawing] = {
    "ring with a logo": partial(_prohibited, pictogram=_logo, slashed=0),
    "triangle with a logo": warning(_logo),
    "blue disc with a logo": mandatory(_logo),
    "ring with another script": partial(_prohibited, pictogram=_greek, slashed=0),
    "numbered shield": _shield,
}
