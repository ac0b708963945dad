"""A CSV table that lists crops, or the signs in frames, with what each one means."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from dhn_edge.catalogue.countries import checked_country
from dhn_edge.catalogue.names import canonical
from dhn_edge.errors import InputError
from dhn_edge.imaging.images import read_image
from dhn_edge.model_format.spec import OTHER_SIGN
from dhn_training.data.layouts.annotations import Annotated, Mark
from dhn_training.data.scenes import SceneDetails
from dhn_training.data.signs import SignPicture, track_of
from dhn_training.data.tables import checked_label, numbers, read_records, stated_path
from dhn_training.progress import progress

SUFFIXES = (".csv", ".tsv")
_BOX = ("x1", "y1", "x2", "y2")
_SYNONYMS = {
    **dict.fromkeys(("filename", "path", "image"), "file"),
    **dict(zip(("xmin", "ymin", "xmax", "ymax"), _BOX, strict=True)),
    "class": "label",
    "trackid": "track",
}
# Columns that would mean a box in some other convention. To ignore them would be to read a whole frame as one sign.
_OTHER_BOXES = ("x", "y", "left", "top", "bbox", "box", "roix1", "xcenter", "cx")


@dataclass(frozen=True, slots=True)
class Row:
    place: str
    path: Path
    corners: tuple[float, ...]
    label: str  # where the row has only a meaning, that stands in for it
    meaning: str | None
    country: str
    track: str
    reviewed: bool


def read(table: Path) -> list[Row]:
    columns, records = read_records(table, ("file",), _SYNONYMS)
    if not {"label", "meaning"} & set(columns):
        raise InputError(f"{table} has no column `label` or `meaning`; add one")
    if {*_BOX, *_OTHER_BOXES} & set(columns) and not set(_BOX) <= set(columns):
        raise InputError(f"{table} has part of a box; name its columns x1, y1, x2 and y2, in pixels")
    rows = [_row(table, place, record) for place, record in records]
    if any(row.corners for row in rows) and (row := next((r for r in rows if not r.corners and r.label), None)):
        raise InputError(f"{row.place} has no box, and other rows have; add it, or leave only the file's name")
    return rows


def crops(rows: list[Row]) -> Iterator[SignPicture]:
    for row in progress(rows, "Reading"):
        if not row.label and row.meaning is None:
            raise InputError(f"{row.place} has no label; fill it in, or remove the row")
        try:
            picture, label = read_image(row.path), row.label or OTHER_SIGN
        except InputError as error:
            raise InputError(f"{row.place}: {error}") from None
        track = row.track or track_of(f"{label}/{row.path.parent.name}", Path(row.path.name))
        sign = SignPicture.kept(picture, (0, 0, picture.shape[1], picture.shape[0]), label, track)
        yield replace(sign, country=row.country, meaning=row.meaning, reviewed=row.reviewed)


def scenes(rows: list[Row]) -> list[Annotated]:
    by_path: dict[Path, list[Row]] = {}
    for row in rows:
        by_path.setdefault(row.path, []).append(row)
    found = []
    for path, own in by_path.items():
        boxed = [row for row in own if row.corners]
        if bare := next((row for row in boxed if not row.label and row.meaning is None), None):
            raise InputError(f"{bare.place} has no label; fill it in, or remove the row")
        country = max(row.country for row in own)
        details = SceneDetails(country, tuple(row.meaning for row in boxed), tuple(row.track for row in boxed))
        marks = [Mark(row.place, row.corners, row.label or OTHER_SIGN) for row in boxed]
        found.append(Annotated(path, marks, details=details))
    return found


def _row(table: Path, place: str, record: dict[str, str]) -> Row:
    if not record["file"]:
        raise InputError(f"{place} names no file; complete that row, or remove it")
    try:
        country = checked_country(record.get("country") or None) or ""
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    box = [record.get(corner, "") for corner in _BOX]
    meaning = None if record.get("label") else record.get("meaning")
    try:
        re.compile(meaning or "")
    except re.error as error:
        raise InputError(f"{place}: the meaning {meaning!r} is no regular expression ({error}); correct it") from None
    label = checked_label(name, place) if (name := record.get("label") or meaning) else ""
    # Data sets number their tracks by class or by video, so a number is one sign only within its class.
    track = f"{canonical(label)}/{country}/{record['track']}" if record.get("track") else ""
    corners = tuple(numbers(box, place)) if any(box) else ()
    return Row(
        place, table.parent / stated_path(record["file"]), corners, label, meaning, country, track, "reasons" in record
    )
