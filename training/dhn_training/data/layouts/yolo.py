"""YOLO's layout: for each picture a text file of `class x y width height` rows, in shares of its sides."""

from itertools import compress
from pathlib import Path

import yaml

from dhn_edge.errors import InputError
from dhn_edge.imaging.images import list_images
from dhn_training.data.layouts.annotations import Annotated, Mark
from dhn_training.data.layouts.parts import part_of, wanted_part
from dhn_training.data.tables import numbers, read_text

_NAME_LISTS = ("classes.txt", "*.names")


def find(folder: Path, test: bool) -> list[Annotated]:
    if next(folder.rglob("*.txt"), None) is None and "images" not in folder.absolute().parts:
        return []
    pictures = list_images(folder, recursive=True)
    labelled = {part_of(picture.parent.relative_to(folder)) for picture in pictures if _label_file(picture)}
    pictures = [picture for picture in pictures if part_of(picture.parent.relative_to(folder)) in labelled]
    if not pictures:
        return []
    places = [picture.parent.relative_to(folder) for picture in pictures]
    if listed := {file: _listed_names(file) for file in folder.glob("*.txt") if part_of(Path(file.stem))}:
        parts = {name: Path(file.stem) for file, names in listed.items() for name in names}
        places = [
            place if part_of(place) else parts.get(path.name, place)
            for place, path in zip(places, pictures, strict=True)
        ]
    wanted, names = wanted_part(places, test, folder), _class_names(folder)
    # A picture without a file shows no sign, as YOLO has it.
    return [
        Annotated(picture, _marks(file, names) if (file := _label_file(picture)) else [], relative=True)
        for picture in compress(pictures, wanted)
    ]


def _listed_names(file: Path) -> list[str]:
    """A part may be a list of paths, such as `val.txt`, in place of a folder."""
    return [Path(line.strip().replace("\\", "/")).name for line in read_text(file).splitlines()]


def _label_file(picture: Path) -> Path | None:
    beside = picture.absolute().with_suffix(".txt")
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
    # The folder may be one part, such as `valid` or `images/val`, of a data set whose names lie above it.
    is_inner = part_of(Path(folder.absolute().name)) or folder.absolute().name == "images"
    above = folder.absolute().parents[:2] if is_inner else ()
    for file in [file for place in (folder, *above) for file in sorted(place.glob("*.y*ml"))]:
        try:
            # Every value stays text, or a class called "no" or "020" would become False or 16.
            settings = yaml.load(read_text(file), yaml.BaseLoader)
            if isinstance(settings, dict) and isinstance(names := settings.get("names"), list | dict):
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return {int(class_id): str(name) for class_id, name in pairs}
        except (yaml.YAMLError, ValueError) as error:
            raise InputError(f"{file} cannot be read ({' '.join(str(error).split())}); correct it") from None
    lists = [file for pattern in _NAME_LISTS for file in sorted(folder.rglob(pattern))]
    lists += [file for place in above for pattern in _NAME_LISTS for file in sorted(place.glob(pattern))]
    return dict(enumerate(filter(None, map(str.strip, read_text(lists[0]).splitlines())))) if lists else {}
