"""GTSRB, as its makers, torchvision and Kaggle lay it out. All three have tables with the same columns."""

import re
from collections.abc import Iterator
from itertools import compress
from pathlib import Path

from dhn_edge.errors import InputError
from dhn_edge.imaging.images import read_image
from dhn_training.data.labels import GTSRB_LABELS
from dhn_training.data.layouts.parts import wanted_part
from dhn_training.data.signs import SignPicture, track_of
from dhn_training.data.tables import checked_box, numbers, read_rows
from dhn_training.progress import progress

Table = tuple[Path, Path]  # the file, and the folder that its picture names start from

_NAME_COLUMNS = ("filename", "path")
_COLUMNS = ("roix1", "roiy1", "roix2", "roiy2", "classid")


def find_tables(folder: Path, test: bool) -> list[Table]:
    part = "[Tt]est" if test else "[Tt]rain"
    # Kaggle's table lies beside its picture folder, and either of the two may have been passed.
    beside = (
        folder.absolute().parent.glob(f"{folder.absolute().name}.csv")
        if folder.name.lower() in ("train", "test")
        else ()
    )
    for table in (*folder.glob(f"{part}.csv"), *folder.glob(f"*/{part}.csv"), *beside):
        start = table.read_bytes()[:1000].lower().replace(b"\0", b"")
        if b"roi" in start or not start.strip():  # other data sets have a Train.csv too
            return [(table, table.parent)]
    if test:
        table, images = (next(folder.rglob(name), None) for name in ("GT-final_test.csv", "Final_Test/Images"))
        # The test set's archive of labels unpacks beside the GTSRB folder.
        table = table or next(folder.absolute().parent.glob("GT-final_test.csv"), None)
        if images and not table:
            raise InputError(f"{folder} lacks GT-final_test.csv; unpack GTSRB_Final_Test_GT.zip there")
        return [(table, images)] if table and images else []
    tables = sorted(folder.rglob("GT-0*.csv"))
    # torchvision's `Training` is a part of `Final_Training`, under other track numbers.
    tables = [table for table in tables if "Final_Training" in table.parts] or tables
    wanted = wanted_part([table.parent.relative_to(folder) for table in tables], test, folder)
    return [(table, table.parent) for table in compress(tables, wanted)]


def read_tables(tables: list[Table]) -> Iterator[SignPicture]:
    rows = [(images, *row) for table, images in tables for row in _rows(table)]
    for images, place, name, (*box, class_id) in progress(rows, "Reading"):
        if class_id not in range(len(GTSRB_LABELS)):
            raise InputError(f"{place}: class {class_id:g} is not one of GTSRB's 0-42; correct that row")
        picture, label = read_image(images / name), GTSRB_LABELS[int(class_id)]
        yield SignPicture.kept(picture, checked_box(box, picture.shape, place), label, track_of(label, Path(name.name)))


def _rows(table: Path) -> Iterator[tuple[str, Path, list[float]]]:
    rows = read_rows(table)
    # A title may stand above the header.
    headers = ([re.sub(r"[\W_]", "", name.lower()) for name in row] for _, row in rows)
    header = next((names for names in headers if set(names) & set(_COLUMNS)), [])
    wanted = (next((name for name in _NAME_COLUMNS if name in header), _NAME_COLUMNS[0]), *_COLUMNS)
    if missing := [name for name in wanted if name not in header]:
        raise InputError(f"{table} has no column {missing[0]!r}; keep GTSRB's header")
    columns = [header.index(name) for name in wanted]
    for place, row in rows:
        if len(row) <= max(columns) or not row[columns[0]]:
            raise InputError(f"{place} fills {sum(map(bool, row))} of {len(header)} columns; complete that row")
        name, *cells = (row[column] for column in columns)
        yield place, Path(name.replace("\\", "/")), numbers(cells, place)
