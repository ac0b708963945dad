"""Whole road scenes with labelled signs, in GTSDB's layout."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from dhn_edge.arrays import Bytes
from dhn_edge.errors import InputError
from dhn_edge.images import list_images, read_image
from dhn_edge.results import Box
from dhn_training.progress import progress
from dhn_training.tables import checked_box, read_rows, whole_numbers

_HELD_OUT_SHARE = 1 / 6


@dataclass(frozen=True)
class Scene:
    picture: Bytes
    boxes: tuple[Box, ...]
    class_ids: tuple[int, ...]

    def without_signs(self) -> Bytes:
        """The picture with each labelled sign covered by what lies beside it."""
        picture = self.picture.copy()
        for x1, y1, x2, y2 in self.boxes:
            beside = self.picture[y1:y2, x1 - 1 if x1 else min(x2, picture.shape[1] - 1)]
            picture[y1:y2, x1:x2] = beside[:, None]
        return picture


def read_scenes(folder: Path) -> list[Scene]:
    """Every picture beside the folder's `gt.txt`, whose rows are `file;x1;y1;x2;y2;class`."""
    table = next(folder.rglob("gt.txt"), None)
    if table is None:
        raise InputError(f"{folder} holds no gt.txt; pass a folder of scenes with rows of file;x1;y1;x2;y2;class")
    paths = {path.name: path for path in list_images(table.parent)}
    rows = defaultdict(list)
    for place, (name, *cells) in read_rows(table):
        if len(cells) < 5:
            raise InputError(f"{place} has {len(cells) + 1} columns; write file;x1;y1;x2;y2;class")
        if name not in paths:
            raise InputError(f"{place} names {name}, which is not beside it; add the picture or remove the row")
        rows[name].append((place, whole_numbers(cells[:5], place)))
    if not rows:
        raise InputError(f"{table} labels no sign; write a row of file;x1;y1;x2;y2;class for each")

    scenes = []
    for name, path in progress(paths.items(), "Reading"):
        picture = read_image(path)
        boxes = tuple(checked_box(numbers[:4], picture.shape, place) for place, numbers in rows[name])
        scenes.append(Scene(picture, boxes, tuple(numbers[4] for _, numbers in rows[name])))
    return scenes


def split_scenes(scenes: list[Scene]) -> tuple[list[Scene], list[Scene]]:
    """The last sixth is held out in one piece, since neighbouring scenes can be near copies."""
    first_held_out = len(scenes) - round(len(scenes) * _HELD_OUT_SHARE)
    return scenes[:first_held_out], scenes[first_held_out:]
