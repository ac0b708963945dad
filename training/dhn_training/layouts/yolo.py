"""YOLO's layout: for each picture a text file of `class x y width height` rows, in shares of its sides."""

from itertools import compress
from pathlib import Path

import yaml

from dhn_edge.errors import InputError
from dhn_edge.images import list_images
from dhn_training.layouts.annotations import Annotated, Mark
from dhn_training.layouts.parts import wanted_part
from dhn_training.tables import numbers, read_text

_NAME_LISTS = ("classes.txt", "*.names")


def find(folder: Path, test: bool) -> list[Annotated]:
    if next(folder.rglob("*.txt"), None) is None:
        return []
    pictures = list_images(folder, recursive=True)
    if not any(map(_label_file, pictures)):
        return []
    wanted = wanted_part([picture.parent.relative_to(folder) for picture in pictures], test, folder)
    names = _class_names(folder)
    # A picture without a file shows no sign, as YOLO has it.
    return [
        Annotated(picture, _marks(file, names) if (file := _label_file(picture)) else [], relative=True)
        for picture in compress(pictures, wanted)
    ]


def _label_file(picture: Path) -> Path | None:
    beside = picture.with_suffix(".txt")
    before, found, after = beside.as_posix().rpartition("images/")
    return next(
        (file for file in (Path(f"{before}labels/{after}") if found else beside, beside) if file.is_file()), None
    )


def _marks(file: Path, names: dict[int, str]) -> list[Mark]:
    marks = []
    for number, line in enumerate(read_text(file).splitlines(), 1):
        place = f"{file}, line {number}"
        if not (row := numbers(line.split(), place)):
            continue
        class_id, *values = row
        if len(values) in (4, 5):  # a fifth is a detector's score
            x, y, width, height = values[:4]
            corners = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        elif len(values) > 5 and len(values) % 2 == 0:  # an outline
            corners = (min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]))
        else:
            raise InputError(f"{place} has {len(row)} numbers; write class, x, y, width and height")
        if max(corners) > 2:
            raise InputError(f"{place} seems to be in pixels; divide by the picture's width and height")
        if class_id < 0 or class_id % 1 or (names and int(class_id) not in names):
            raise InputError(f"{place}: class {class_id:g} is not in the list of names; correct the row or the list")
        marks.append(Mark(place, corners, names.get(int(class_id), str(int(class_id)))))
    return marks


def _class_names(folder: Path) -> dict[int, str]:
    # The folder may be one part, such as `valid`, of a data set whose names lie beside it.
    for file in [*sorted(folder.glob("*.y*ml")), *folder.absolute().parent.glob("data.y*ml")]:
        try:
            # Every value stays text, or a class called "no" or "020" would become False or 16.
            settings = yaml.load(read_text(file), yaml.BaseLoader)
            if isinstance(settings, dict) and isinstance(names := settings.get("names"), list | dict):
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return {int(class_id): str(name) for class_id, name in pairs}
        except (yaml.YAMLError, ValueError) as error:
            raise InputError(f"{file} cannot be read ({' '.join(str(error).split())}); correct it") from None
    lists = [file for pattern in _NAME_LISTS for file in sorted(folder.rglob(pattern))]
    return dict(enumerate(filter(None, map(str.strip, read_text(lists[0]).splitlines())))) if lists else {}
