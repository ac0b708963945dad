"""What the layouts of scenes have in common: boxes as a file states them, checked against their picture."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from dhn_edge.errors import InputError
from dhn_edge.imaging.images import open_image, orientation_of, read_image
from dhn_training.data.layouts.parts import part_of
from dhn_training.data.scenes import Scene, SceneDetails
from dhn_training.data.tables import checked_box, checked_label, name_key, stated_path

_QUARTER_TURNS = (5, 6, 7, 8)  # of EXIF's orientations


@dataclass(frozen=True, slots=True)
class Mark:
    place: str = field(compare=False)  # in the annotation file, for errors
    corners: tuple[float, ...]
    label: str


@dataclass(frozen=True)
class Annotated:
    path: Path
    marks: list[Mark] = field(default_factory=list)
    relative: bool = False  # whether the corners are shares of the picture's sides
    stated_size: tuple[int, int] | None = None
    details: SceneDetails = field(default_factory=SceneDetails)


def scene_of(annotated: Annotated) -> Scene:
    height, width = read_image(annotated.path).shape[:2]
    check_stated_size(annotated.path, annotated.stated_size, (width, height))
    scale = (width, height) * 2 if annotated.relative else 1
    boxes = [
        checked_box(np.multiply(mark.corners, scale).tolist(), (height, width), mark.place) for mark in annotated.marks
    ]
    labels = [checked_label(mark.label, mark.place) for mark in annotated.marks]
    return Scene(annotated.path, (width, height), tuple(boxes), tuple(labels), annotated.details)


def check_stated_size(path: Path, stated: tuple[int, int] | None, upright: tuple[int, int]) -> None:
    if stated is None or stated == upright:
        return
    sizes = f"{path} is {upright[0]}x{upright[1]} when upright, and its annotation says {stated[0]}x{stated[1]}"
    with open_image(path) as image:
        is_turned = image.info.get("original_orientation", orientation_of(image)) in _QUARTER_TURNS
    if is_turned and stated == upright[::-1]:
        # Some such tools draw on the stored pixels, and others on the upright picture. The file does not say which.
        raise InputError(
            f"{sizes}: the labelling tool ignored its EXIF rotation, so where its boxes lie is ambiguous; "
            "store the pictures upright (`mogrify -auto-orient`), and check and export the labels again"
        )
    raise InputError(f"{sizes}; it was resized or turned after labelling, so export the labels again")


class PictureIndex:
    """Tools state paths from folders of their own, so the name decides, and the path only between namesakes."""

    def __init__(self, root: Path, pictures: Iterable[Path]):
        self._root = root
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for picture in pictures:
            self._by_name[name_key(picture.name)].append(picture)

    def find(self, stated: str, file: Path) -> Path:
        """The picture that the annotation file `file` calls `stated`."""
        name, root = stated_path(stated), self._root
        found = self._by_name.get(name_key(name.name), [])
        part = part_of(file.relative_to(root))
        for fitting in (
            [picture for picture in found if picture.parts[-len(name.parts) :] == name.parts],
            [picture for picture in found if picture.is_relative_to(file.parent)],
            [picture for picture in found if picture.is_relative_to(file.parent.parent)],
            [picture for picture in found if part_of(picture.parent.relative_to(root)) == part],
        ):
            found = [picture for picture in found if picture in fitting] or found
        if len(found) != 1:
            cause = f"{len(found)} pictures have that name" if found else f"it is not in {root}"
            raise InputError(f"{file} names {stated}, and {cause}; correct the name, or move the picture")
        return found[0]


def once_each(annotated: Iterable[tuple[Path, Annotated]]) -> list[Annotated]:
    """Of pictures with their annotation files. A copy of a file adds nothing, and one that differs is refused."""
    first: dict[Path, tuple[Path, Annotated]] = {}
    for file, scene in annotated:
        other_file, other = first.setdefault(scene.path, (file, scene))
        if set(other.marks) != set(scene.marks):
            both = (
                f"{file} lists {scene.path.name} twice"
                if file == other_file
                else f"{other_file} and {file} both label {scene.path.name}"
            )
            raise InputError(f"{both}, with different boxes; keep one, and move the other out of the data")
    return [scene for _, scene in first.values()]
