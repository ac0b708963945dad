"""GTSDB's layout: scenes beside a `gt.txt` whose rows are `file;x1;y1;x2;y2;class`."""

from pathlib import Path

from dhn_edge.errors import InputError
from dhn_edge.imaging.images import list_images
from dhn_training.data.labels import GTSRB_LABELS
from dhn_training.data.layouts.annotations import Annotated, Mark
from dhn_training.data.layouts.parts import wanted_part
from dhn_training.data.tables import numbers, read_rows


def find(folder: Path, test: bool) -> list[Annotated]:
    tables = sorted(folder.rglob("gt.txt"))
    wanted = wanted_part([table.relative_to(folder) for table in tables], test, folder)
    return [scene for table, take in zip(tables, wanted, strict=True) if take for scene in _read(table)]


def _read(table: Path) -> list[Annotated]:
    scenes = {path.name: Annotated(path) for path in list_images(table.parent)}
    for index, (place, (name, *cells)) in enumerate(read_rows(table)):
        if len(cells) < 5 or not cells[4]:
            raise InputError(f"{place} lacks a column; write file;x1;y1;x2;y2;class")
        if index == 0 and name not in scenes and all(cell[:1].isalpha() for cell in cells[:4]):
            continue  # a header
        if name not in scenes:
            raise InputError(f"{place} names {name}, which is not beside it; add the picture or remove the row")
        scenes[name].marks.append(Mark(place, tuple(numbers(cells[:4], place)), _label(cells[4])))
    if not scenes:
        raise InputError(f"no picture lies beside {table}; put the scenes in the same folder")
    return list(scenes.values())


def _label(cell: str) -> str:
    class_id = cell.removesuffix(".0")
    return GTSRB_LABELS[int(class_id)] if class_id.isdecimal() and int(class_id) < len(GTSRB_LABELS) else cell
