"""Annotation tables, as data sets ship them and as spreadsheets save them."""

import csv
from collections.abc import Iterator
from pathlib import Path

from dhn_edge.errors import InputError


def read_rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each row that is not blank, with its place ("file, line 3") for error messages."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from None
    delimiter = max(";,\t", key="".join(lines[:20]).count)
    rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)]
    filled = {column for row in rows for column, cell in enumerate(row) if cell}
    for number, row in enumerate(rows, 1):
        if any(row) and not row[0].startswith("sep="):  # Excel's note of the delimiter
            yield f"{path}, line {number}", [cell for column, cell in enumerate(row) if column in filled]


def whole_numbers(cells: list[str], place: str) -> list[int]:
    try:
        return [round(float(cell)) for cell in cells]
    except (ValueError, OverflowError):
        raise InputError(f"{place}: expected numbers and found {cells}; correct that row") from None


def checked_box(numbers: list[int], shape: tuple[int, ...], place: str) -> tuple[int, int, int, int]:
    x1, y1, x2, y2 = numbers
    if not (0 <= x1 < x2 <= shape[1] and 0 <= y1 < y2 <= shape[0]):
        raise InputError(
            f"{place}: the box {numbers} is not inside its {shape[1]}x{shape[0]} picture; correct that row"
        )
    return x1, y1, x2, y2
