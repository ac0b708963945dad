"""Annotation tables, as data sets ship them and as spreadsheets save them."""

import csv
import math
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from dhn_edge.errors import InputError
from dhn_edge.imaging.boxes import Box

# Labelling tools let a box at the edge stray this far over it, in pixels.
_SLACK = 2


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8 (in a spreadsheet, 'CSV UTF-8')") from None


def read_rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each row that is not blank, with its place ("file, line 3") for error messages."""
    lines = read_text(path).splitlines()
    delimiter = max(";,\t", key="".join(lines[:20]).count)
    rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)]
    filled = {column for row in rows for column, cell in enumerate(row) if cell}
    for number, row in enumerate(rows, 1):
        if any(row) and not row[0].startswith("sep="):  # Excel's note of the delimiter
            yield f"{path}, line {number}", [cell for column, cell in enumerate(row) if column in filled]


def numbers(cells: list[str], place: str) -> list[float]:
    try:
        if all(map(math.isfinite, values := [float(cell.replace(",", ".")) for cell in cells])):
            return values
    except ValueError:
        pass
    raise InputError(f"{place}: expected numbers and found {cells}; correct that row")


def checked_box(corners: list[float], shape: tuple[int, ...], place: str) -> Box:
    height, width = shape[:2]
    rounded = [round(corner) for corner in corners]
    x1, y1, x2, y2 = (min(max(corner, 0), side) for corner, side in zip(rounded, (width, height) * 2, strict=True))
    if math.dist(rounded, (x1, y1, x2, y2)) > _SLACK * math.sqrt(2):
        raise InputError(f"{place}: the box {rounded} is not inside its {width}x{height} picture; correct that row")
    if x1 >= x2 or y1 >= y2:
        raise InputError(f"{place}: the box {rounded} holds no pixel; correct or remove that row")
    return x1, y1, x2, y2


def checked_label(name: object, place: str) -> str:
    label = " ".join(str(name).split())
    if name is None or not label or any(unicodedata.category(letter) == "Cc" for letter in label):
        raise InputError(f"{place}: the class name {name!r} is empty or holds control characters; rename the class")
    return label
