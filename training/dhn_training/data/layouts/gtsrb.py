"""GTSRB, as its makers, torchvision and Kaggle lay it out, and sets such as BelgiumTSC that have the same tables."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

from dhn_edge.errors import InputError
from dhn_edge.imaging.images import list_images, read_image
from dhn_training.data.labels import GTSRB_LABELS
from dhn_training.data.layouts.annotations import check_stated_size
from dhn_training.data.layouts.parts import part_of, wanted_part
from dhn_training.data.signs import SignPicture, track_of
from dhn_training.data.tables import checked_box, numbers, read_records, stated_path
from dhn_training.progress import console, progress

Table = tuple[Path, Path]  # the file, and the folder that its picture names start from

_COLUMNS = ("roix1", "roiy1", "roix2", "roiy2", "classid")
_CLASS_TABLE = re.compile(r"GT-(\d+)\.csv", re.IGNORECASE)
_TRACK = re.compile(r"(\d{5})_\d{5}$")
_MOST_TRACKS = 100  # GTSRB numbers each class's tracks from 0, and has at most 75


@dataclass(frozen=True, slots=True)
class _Row:
    place: str
    path: Path
    size: tuple[int, int] | None
    box: list[float]
    class_id: int

    def fits(self, width: int, height: int) -> bool:
        return self.box[2] <= width and self.box[3] <= height


def find_tables(folder: Path, test: bool) -> list[Table]:
    part = "[Tt]est" if test else "[Tt]rain"
    # Kaggle's table lies beside its picture folder, and either of the two may have been passed.
    beside = (
        folder.absolute().parent.glob(f"{folder.absolute().name}.csv")
        if folder.name.lower() in ("train", "test")
        else ()
    )
    for table in (*folder.glob(f"{part}.csv"), *folder.glob(f"*/{part}.csv"), *beside):
        if is_a_table(table):  # other data sets have a Train.csv too
            return [(table, table.parent)]
    tables = sorted(
        table for table in folder.rglob("GT-0*.csv", case_sensitive=False) if _CLASS_TABLE.fullmatch(table.name)
    )
    if test and not any(part_of(table.parent.relative_to(folder)) in ("test", "val") for table in tables):
        table, images = (next(folder.rglob(name), None) for name in ("GT-final_test.csv", "Final_Test/Images"))
        # The test set's archive of labels unpacks beside the GTSRB folder.
        table = table or next(folder.absolute().parent.glob("GT-final_test.csv"), None)
        if images and not table:
            raise InputError(f"{folder} lacks GT-final_test.csv; unpack GTSRB_Final_Test_GT.zip there")
        return [(table, images)] if table and images else []
    # torchvision's `Training` is a part of `Final_Training`, under other track numbers.
    tables = [table for table in tables if "Final_Training" in table.parts and not test] or tables
    wanted = wanted_part([table.parent.relative_to(folder) for table in tables], test, folder)
    return [(table, table.parent) for table in compress(tables, wanted)]


def is_a_table(file: Path) -> bool:
    start = file.read_bytes()[:1000].lower().replace(b"\0", b"")
    return bool(re.search(rb"roi[\W_]*x1", start)) or not start.strip()


def read_tables(tables: list[Table]) -> Iterator[SignPicture]:
    rows = [row for table, images in tables for row in _rows(table, images)]
    _count_unlisted(rows)
    sizes_swapped, boxes_swapped = _swaps(rows)
    is_german = not boxes_swapped and _is_gtsrb(tables, rows)
    for row in progress(rows, "Reading"):
        if is_german and row.class_id >= len(GTSRB_LABELS):
            raise InputError(f"{row.place}: class {row.class_id} is not one of GTSRB's 0-42; correct that row")
        picture, label = read_image(row.path), GTSRB_LABELS[row.class_id] if is_german else f"{row.class_id:05}"
        height, width = picture.shape[:2]
        check_stated_size(row.path, row.size[::-1] if row.size and sizes_swapped else row.size, (width, height))
        x1, y1, x2, y2 = row.box
        box = checked_box([y1, x1, y2, x2] if boxes_swapped else row.box, picture.shape, row.place)
        sign = SignPicture.kept(picture, box, label, track_of(label, Path(row.path.name)))
        yield sign if is_german else replace(sign, own_numbers=True)


def _swaps(rows: list[_Row]) -> tuple[bool, bool]:
    """Whether the tables swap x and y in their sizes, and in their boxes. BelgiumTSC's do."""
    oblong = [(row, row.size) for row in rows if row.size and row.size[0] != row.size[1]]
    if not oblong:
        return False, False
    sizes_swapped = read_image(oblong[0][0].path).shape[:2] == oblong[0][1]
    against_sizes = all(row.fits(*size[::-1]) for row, size in oblong) and not all(
        row.fits(*size) for row, size in oblong
    )
    return sizes_swapped, sizes_swapped != against_sizes


def _is_gtsrb(tables: list[Table], rows: list[_Row]) -> bool:
    """One class id past GTSRB's may be a slip. Two, a table for one, or other track numbers mean another data set."""
    numbered = [int(found[1]) for table, _ in tables if (found := _CLASS_TABLE.fullmatch(table.name))]
    tracks = [int(found[1]) for row in rows if (found := _TRACK.search(row.path.stem))]
    return (
        max(numbered, default=0) < len(GTSRB_LABELS)
        and len({row.class_id for row in rows if row.class_id >= len(GTSRB_LABELS)}) < 2
        and min(tracks, default=0) < _MOST_TRACKS
    )


def _count_unlisted(rows: list[_Row]) -> None:
    listed = defaultdict(set)
    for row in rows:
        listed[row.path.parent].add(row.path.name)
    # Putting 39,000 names in natural order takes seconds, so only folders that hold something else are listed.
    mixed = [
        folder
        for folder, names in listed.items()
        if folder.is_dir() and any(not name.endswith(".csv") for name in set(os.listdir(folder)) - names)  # noqa: PTH208
    ]
    if unlisted := [path for folder in mixed for path in list_images(folder) if path.name not in listed[folder]]:
        console.print(f"{len(unlisted)} pictures are in no table, and are left out (the first is {unlisted[0]})")


def _rows(table: Path, images: Path) -> Iterator[_Row]:
    columns, records = read_records(table, ("filename", *_COLUMNS), {"path": "filename"})
    for place, record in records:
        if not all(record[name] for name in ("filename", *_COLUMNS)):
            filled = sum(map(bool, record.values()))
            raise InputError(f"{place} fills {filled} of {len(columns)} columns; complete that row")
        *box, class_id = numbers([record[name] for name in _COLUMNS], place)
        if class_id < 0 or class_id % 1:
            raise InputError(f"{place}: class {class_id:g} is no class id; correct that row")
        width, height = map(round, numbers([record.get(side) or "0" for side in ("width", "height")], place))
        size = (width, height) if width and height else None
        yield _Row(place, images / stated_path(record["filename"]), size, box, int(class_id))
