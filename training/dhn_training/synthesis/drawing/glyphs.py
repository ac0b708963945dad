"""Letters, digits and icons, as masks cut to their ink."""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from dhn_edge.arrays import Bytes
from dhn_edge.errors import InputError

SOLID_ICONS = str(files("font_font_awesome") / "files" / "FontAwesome5-Free-Solid.otf")
LOGOS = str(files("font_font_awesome") / "files" / "FontAwesome5-Brands.otf")
TEXT_FONTS = tuple(
    str(files("font_roboto") / "files" / f"Roboto-{weight}.ttf") for weight in ("Regular", "Medium", "Bold")
)
_HEIGHT = 64
_ICON_CODES = range(0xF000, 0xF700)

Point = tuple[float, float]


def find_fonts(paths: Sequence[Path]) -> tuple[str, ...]:
    """The built-in text fonts, and those in the given files and folders."""
    found = list(TEXT_FONTS)
    for path in paths:
        fonts = [path] if path.is_file() else sorted(path.rglob("*.[ot]tf"))
        if not fonts:
            raise InputError(f"{path} holds no font; pass a .ttf or .otf file, or a folder of them")
        found += map(str, fonts)
    return tuple(found)


@cache
def _font(path: str) -> ImageFont.FreeTypeFont:
    try:
        return ImageFont.truetype(path, _HEIGHT)
    except OSError as error:
        raise InputError(f"{path} is not a readable font ({error}); leave it out") from error


def _cut_to_ink(mask: Bytes) -> Bytes:
    x, y, width, height = cv2.boundingRect(mask)
    return mask[y : y + height, x : x + width] if width else mask


@cache
def _letter(letter: str, font: str) -> tuple[Bytes, int]:
    """Its ink, with room on all sides, and how far it advances the pen."""
    image = Image.new("L", (3 * _HEIGHT, 2 * _HEIGHT))
    ImageDraw.Draw(image).text((_HEIGHT // 2, _HEIGHT // 4), letter, 255, _font(font))
    return np.asarray(image), round(_font(font).getlength(letter))


@lru_cache(maxsize=8192)
def text_mask(text: str, font: str, spacing: int = 0) -> Bytes:
    letters = [_letter(letter, font) for letter in text]
    mask, left = np.zeros((2 * _HEIGHT, sum(max(step + spacing, 0) for _, step in letters) + 3 * _HEIGHT), np.uint8), 0
    for ink, step in letters:
        mask[:, left : left + ink.shape[1]] |= ink
        left += max(step + spacing, 0)
    return _cut_to_ink(mask).copy()


@cache
def icons_of(font: str) -> tuple[str, ...]:
    missing = text_mask("\uf7ff", font)
    masks = {chr(code): text_mask(chr(code), font) for code in _ICON_CODES}
    return tuple(
        icon for icon, mask in masks.items() if not np.array_equal(mask, missing) and mask.shape[1] < 2 * _HEIGHT
    )


def arc(x: float, y: float, radius_x: float, radius_y: float, start: float, end: float) -> list[Point]:
    """Points on an ellipse. Angles are in degrees, clockwise from three o'clock, since y points down."""
    angles = np.radians(np.linspace(start, end, 14))
    return list(zip(x + radius_x * np.cos(angles), y + radius_y * np.sin(angles), strict=True))


def _turned(strokes: list[list[Point]]) -> list[list[Point]]:
    return [[(1 - x, 2 - y) for x, y in stroke] for stroke in strokes]


_BOWL = arc(0.5, 1.4, 0.5, 0.6, 0, 360)
_SIXES = [
    [_BOWL, [(0.7, 0), (0.06, 1.12)]],
    [_BOWL, arc(0.9, 1.4, 0.9, 1.42, 180, 262)],
    [_BOWL, [(0, 1.4), *arc(0.5, 0.55, 0.5, 0.55, 180, 325)]],
]
_LOWER_HOOK = arc(0.48, 1.42, 0.52, 0.58, -95, 155)
# Road alphabets are pen strokes of even width, and each country has its own form of some digits. The cell is 1 x 2.
_ROAD_DIGITS: dict[str, list[list[list[Point]]]] = {
    "0": [
        [[*arc(0.5, 0.55, 0.5, 0.55, 180, 360), *arc(0.5, 1.45, 0.5, 0.55, 0, 180), (0, 0.55)]],
        [arc(0.55, 1, 0.55, 1, 0, 180), arc(0.55, 1, 0.55, 1, 180, 360)],
    ],
    "1": [[[(0, 0.4), (0.45, 0), (0.45, 2)]], [[(0.1, 0), (0.1, 2)]], [[(0, 0.2), (0.25, 0), (0.25, 2)]]],
    "2": [[[*arc(0.5, 0.52, 0.48, 0.52, 190, 390), (0, 2), (1, 2)]]],
    "3": [[arc(0.48, 0.46, 0.45, 0.46, 200, 455), _LOWER_HOOK], [[(0.05, 0), (0.92, 0), *_LOWER_HOOK]]],
    "4": [
        [[(0.65, 0), (0, 1.55), (1.1, 1.55)], [(0.82, 0.95), (0.82, 2)]],
        [[(0.82, 2), (0.82, 0), (0, 1.45), (1.1, 1.45)]],
    ],
    "5": [[[(0.92, 0), (0.12, 0), *arc(0.48, 1.36, 0.52, 0.64, -145, 155)]]],
    "6": _SIXES,
    "7": [[[(0, 0), (1, 0), (0.3, 2)]], [[(0, 0.3), (0, 0), (1, 0), (0.3, 2)]]],
    "8": [[arc(0.5, 0.46, 0.44, 0.46, 0, 360), arc(0.5, 1.46, 0.5, 0.54, 0, 360)]],
    "9": [_turned(six) for six in _SIXES],
}


def road_number_mask(digits: str, rng: Generator) -> Bytes:
    """A number in a randomly chosen road alphabet."""
    unit, weight, gap, form = 32, rng.uniform(0.2, 0.42), rng.uniform(0.12, 0.35), rng.integers(6)
    mask = np.zeros((3 * unit, (2 * len(digits) + 1) * unit), np.uint8)
    left = 0.5
    for digit in digits:
        forms = _ROAD_DIGITS[digit]
        strokes = [np.array(stroke) for stroke in forms[form % len(forms)]]
        placed = [np.rint(np.add(stroke, (left, 0.5)) * unit).astype(np.int32) for stroke in strokes]
        cv2.polylines(mask, placed, False, 255, round(weight * unit), cv2.LINE_AA)
        left += max(stroke[:, 0].max() for stroke in strokes) + weight + gap
    return _cut_to_ink(mask)
