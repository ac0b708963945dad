"""Signs that are mostly words: plates, and the boards that must raise no flag."""

import string

from dhn_training.synthesis.drawing import pictograms, plates
from dhn_training.synthesis.drawing.canvas import Canvas, Colour, Drawing

_WORDS = (
    "ZONE", "BUS", "TAXI", "EXIT", "ZOLL", "DOUANE", "POLICE", "TOLL", "SALE", "SHOP", "OPEN", "ONLY", "KEEP", "ROAD",
    "WORK", "AHEAD", "NO", "PARK", "END", "Nord", "Centre", "Hotel", "INFO", "GO", "SOS", "Main St", "frei", "LANE",
)  # fmt: skip


def any_word(view: Canvas) -> str:
    if view.chance(0.4):
        return view.pick(_WORDS)
    letters = view.pick((string.ascii_uppercase.replace("O", ""),) * 4 + ("АБВГДЖКЛМНПТШЯ",))
    word = "".join(view.pick(letters) for _ in range(view.rng.integers(3, 9)))
    return word.capitalize() if view.chance(0.4) else word


def scribble(view: Canvas, ink: Colour) -> None:
    """Stands for pictograms and scripts that nobody listed."""
    for _ in range(view.rng.integers(3, 8)):
        x, y, reach = view.between(-0.6, 0.6), view.between(-0.6, 0.7), view.between(0.3, 0.7)
        view.at(x, y, turn=view.pick((0, 0, 90, 90, 45, -45))).stroke([(-reach, 0), (reach * 0.6, 0)], 0.15, ink)


def lines(view: Canvas, ink: Colour, width: float, *rows: tuple[str, float]) -> None:
    """Rows of text with these relative heights, spread from the top of the view to its bottom."""
    gap = view.between(0.26, 0.45)
    unit = 2 / (sum(height for _, height in rows) + gap * (len(rows) + 1))
    top = -1 + gap * unit
    for text, height in rows:
        view.at(0, top + height * unit / 2).text(text, width, height * unit, ink)
        top += (height + gap) * unit


def worded(canvas: Canvas, field: Colour, ink: Colour, aspect: float, *rows: tuple[str, float]) -> None:
    aspect *= canvas.between(0.94, 1.06)
    plates.rectangle(canvas, field, ink, aspect)
    half_height = min(1, 1 / aspect) * canvas.between(0.78, 0.88)
    lines(canvas.at(scale=half_height), ink, min(aspect, 1) * canvas.between(1.35, 1.58) / half_height, *rows)


def _any_rows(canvas: Canvas, count: int) -> list[tuple[str, float]]:
    return [(" ".join(any_word(canvas) for _ in range(canvas.pick((1, 1, 2)))), 1) for _ in range(count)]


def _plate(canvas: Canvas, *texts: str) -> None:
    field = canvas.yellow if canvas.chance(0.2) else canvas.white
    aspect = canvas.between(1.7, 2.8) if len(texts) == 1 else canvas.between(1.3, 2)
    worded(canvas, field, canvas.black, aspect, *((text, 1) for text in texts))


def board(canvas: Canvas) -> None:
    """A street name, a direction board, a shop sign, or a plate whose words the catalogue does not know."""
    if canvas.chance(0.3):
        _plate(canvas, *(text for text, _ in _any_rows(canvas, canvas.pick((1, 2, 2, 3)))))
        return
    green, brown = canvas.paint((0.35, 0.47), (0.7, 1), (0.3, 0.6)), canvas.paint((0.02, 0.08), (0.6, 1), (0.3, 0.5))
    light = canvas.chance(0.5)
    fields = (
        (canvas.white, canvas.white, canvas.yellow)
        if light
        else (canvas.blue, canvas.blue, green, brown, canvas.paint())
    )
    ink = canvas.pick((canvas.black,) * 3 + (canvas.paint(value=(0.2, 0.8)),)) if light else canvas.white
    aspect = 0.7 * 6 ** canvas.rng.random()
    rows = _any_rows(canvas, max(1, round(canvas.between(2, 4.5) / aspect)))
    worded(canvas, canvas.pick(fields), ink, aspect, *rows)
    if canvas.chance(0.3):
        arrow = canvas.at(canvas.pick((-0.7, 0.7)) * min(aspect, 1), 0, 0.22, canvas.pick((0, 45, 90, -90)))
        pictograms.straight_arrow(arrow, ink)


def _distance(canvas: Canvas) -> str:
    return canvas.pick((f"{50 * canvas.rng.integers(1, 17)} m",) * 3 + (f"{canvas.rng.integers(1, 10)} km",))


def _extent(canvas: Canvas) -> None:
    plates.rectangle(canvas, canvas.white, canvas.black, canvas.between(1.8, 2.6))
    canvas.text(_distance(canvas), 1.1, 0.38, canvas.black)
    for x in (-0.72, 0.72):
        canvas.arrow([(x, 0.25), (x, -0.27)], 0.06, canvas.black)


def _hours(canvas: Canvas) -> None:
    start, end = canvas.rng.integers(5, 23, 2).tolist()
    hours = canvas.pick((f"{start}-{end} h", f"{start}.00-{end}.00", f"{start}:30-{end}:00", f"{start % 12 + 1}AM-6PM"))
    _plate(canvas, *canvas.pick(((), (), ("Mo-Fr",), ("werktags",), ("MON-FRI",))), hours)


def _worded_warning(canvas: Canvas) -> None:
    plates.warning_diamond(canvas)
    rows = [(any_word(canvas).upper(), 1.0) for _ in range(canvas.pick((2, 2, 3, 3, 4)))]
    lines(canvas.at(scale=canvas.between(0.4, 0.55)), canvas.black, 1.9, *rows)


def _lane_must_turn(canvas: Canvas) -> None:
    side = canvas.pick(("RIGHT", "LEFT"))
    worded(canvas, canvas.white, canvas.black, 1, (f"{side} LANE", 1), ("MUST", 1.2), (f"TURN {side}", 1))


WORDED: dict[str, Drawing] = {
    "distance": lambda canvas: _plate(canvas, _distance(canvas)),
    "extent": _extent,
    "time_restrictions": _hours,
    "over_weight": lambda canvas: _plate(canvas, f"{canvas.pick(('2,8', '3,5', '3.5', '7,5', '12', '5'))} t"),
    "when_flashing": lambda canvas: _plate(canvas, "WHEN", "FLASHING"),
    "worded_warning": _worded_warning,
    "lane_must_turn": _lane_must_turn,
}
