"""GTSDB's layout: scenes beside a `gt.txt` whose rows are `file;x1;y1;x2;y2;class`."""

import re
from itertools import compress
from pathlib import Path

from dhn_edge.errors import InputError
from dhn_edge.imaging.images import list_files, list_images
from dhn_training.data.labels import GTSRB_LABELS
from dhn_training.data.layouts.annotations import Annotated, Mark
from dhn_training.data.layouts.parts import wanted_part
from dhn_training.data.tables import name_key, numbers, read_rows, stated_path

_FULL_SET = {f"{number:05}" for number in range(900)}
_FIRST_TEST_SCENE = "00600"
_CLASS_ID = re.compile(r"(\d+)(?:[.,]0*)?")  # as a spreadsheet may write a whole number


def find(folder: Path, test: bool) -> list[Annotated]:
    tables = sorted(file for file in list_files(folder) if file.name.lower() == "gt.txt")
    found = [(scene, table) for table in tables for scene in _read(table)]
    official = {table for table in tables if _is_the_full_set(table, [s for s, own in found if own == table])}
    places = [
        Path("test" if scene.path.stem >= _FIRST_TEST_SCENE else "train")
        if table in official
        else table.relative_to(folder)
        for scene, table in found
    ]
    return [scene for scene, _ in compress(found, wanted_part(places, test, folder))]


def _is_the_full_set(table: Path, scenes: list[Annotated]) -> bool:
    """GTSDB's own archive has its training and its test scenes in one folder."""
    names = [scene.path.stem for scene in scenes]
    is_named_so = table.absolute().parent.name.lower().startswith("fullijcnn")
    return set(names) <= _FULL_SET and (is_named_so or len(names) == len(_FULL_SET))


def _read(table: Path) -> list[Annotated]:
    scenes = {path.name: Annotated(path) for path in list_images(table.parent)}
    by_key = {name_key(name): name for name in scenes}
    for index, (place, (stated, *cells)) in enumerate(read_rows(table)):
        name = stated_path(stated).name
        name = name if name in scenes else by_key.get(name_key(name), name)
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
    if not (found := _CLASS_ID.fullmatch(cell)):
        return cell
    return GTSRB_LABELS[class_id] if (class_id := int(found[1])) < len(GTSRB_LABELS) else str(class_id)
