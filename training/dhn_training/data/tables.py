"""Annotation tables, as data sets ship them and as spreadsheets save them."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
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
    lines = read_text(path).splitlines(keepends=True)
    delimiter = max(";,\t", key="".join(lines[:20]).count)
    try:
        rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)]
    except csv.Error as error:
        raise InputError(f"{path} is no table ({error}); look for a quotation mark that is not closed") from None
    filled = {column for row in rows for column, cell in enumerate(row) if cell}
    for number, row in enumerate(rows, 1):
        if any(row) and not row[0].startswith("sep="):  # Excel's note of the delimiter
            yield f"{path}, line {number}", [cell for column, cell in enumerate(row) if column in filled]


def read_records(
    path: Path, required: Sequence[str], synonyms: Mapping[str, str] | None = None
) -> tuple[list[str], list[tuple[str, dict[str, str]]]]:
    """A table's columns, in lower case and without punctuation, and its rows by column, each with its place."""
    rows, synonyms = read_rows(path), synonyms or {}
    spelt = ([re.sub(r"[\W_]", "", name.lower()) for name in row] for _, row in rows)
    headers = ([name if synonyms.get(name) in row else synonyms.get(name, name) for name in row] for row in spelt)
    columns = next((names for names in headers if set(names) & set(required)), [])  # a title may stand above it
    if missing := [name for name in required if name not in columns]:
        raise InputError(f"{path} has no column {missing[0]!r}; name its columns in a header row")
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise InputError(f"{path} has two columns called {twice[0]!r}; keep one")
    records = []
    for place, row in rows:
        if any(row[len(columns) :]):
            raise InputError(f"{place} has more cells than the header; put quotation marks around a cell with a comma")
        if [re.sub(r"[\W_]", "", cell.lower()) for cell in row[:1]] != columns[:1]:  # joined tables repeat the header
            records.append((place, dict(zip_longest(columns, map(_unguarded, row[: len(columns)]), fillvalue=""))))
    return columns, records


def _unguarded(cell: str) -> str:
    """Without the apostrophe by which `write_csv` keeps a spreadsheet from running it."""
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell


def stated_path(text: str) -> Path:
    """A path as an annotation states it, perhaps on Windows."""
    return Path(text.strip().replace("\\", "/"))


def name_key(name: str) -> str:
    """The same for file names that Windows and macOS take for one."""
    return unicodedata.normalize("NFC", name).casefold()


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
