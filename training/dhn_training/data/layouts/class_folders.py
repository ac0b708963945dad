"""Crops whose label is a name: that of their folder, or one given on the review page."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import compress
from pathlib import Path
from urllib.parse import unquote

from dhn_edge.errors import InputError
from dhn_edge.imaging.images import list_files, list_images, read_image
from dhn_edge.review.store import ReviewStore
from dhn_training.data.drawings import is_drawing, read_drawing
from dhn_training.data.layouts import review_export
from dhn_training.data.layouts.parts import part_of, wanted_part
from dhn_training.data.signs import SignPicture, track_of
from dhn_training.progress import console, progress

# LabelMe's, Create ML's and CVAT's files, and a table's header.
_BOXES = re.compile(rb'"shapes"\s*:|"coordinates"\s*:\s*{|<annotations>|^[^\n]*\b(x1|xmin)\b[^\n]*\b(y2|ymax)\b')
_HEAD = 10_000
_MOST_DRAWINGS = 10


def read(folder: Path, test: bool) -> Iterator[SignPicture]:
    listed = {of_class: list_images(of_class, recursive=True, also=".svg") for of_class in _class_folders(folder, test)}
    if empty := [of_class for of_class, paths in listed.items() if not paths]:
        raise InputError(
            f"the class folder {empty[0]} holds no pictures; add JPEG, PNG, HEIC or PPM files, or remove the folder"
        )
    folders = {path: of_class for of_class, paths in listed.items() for path in paths}
    _refuse_unread_boxes(folder, {path.with_suffix("") for path in folders})
    if folders and (loose := list_images(folder)):
        console.print(f"{len(loose)} pictures in {folder} are in no class folder, and are left out")
    labels = {path: unquote(of_class.name) for path, of_class in folders.items()}
    if reviewed := review_export.is_an_export(folder):
        labels = review_export.edited(folder, labels)
    for path, label in progress(labels.items(), "Reading"):
        # Only a class of a few files is searched for drawings, which would slow the reading of a large set.
        may_be_drawn = len(listed[folders[path]]) <= _MOST_DRAWINGS or path.suffix.lower() == ".svg"
        sprite = read_drawing(path) if may_be_drawn and is_drawing(path) else None
        picture = read_image(path) if sprite is None else sprite[..., :3] + ~sprite[..., 3:]
        track = track_of(unquote(folders[path].name), path.relative_to(folders[path]))
        sign = SignPicture.kept(picture, (0, 0, picture.shape[1], picture.shape[0]), label, track)
        yield replace(sign, reviewed=reviewed, sprite=sprite)


def _refuse_unread_boxes(folder: Path, stems: set[Path]) -> None:
    """Otherwise whole scenes would be learnt as signs, under the names of their folders."""
    for file in list_files(folder):
        if file.suffix.lower() in (".json", ".xml", ".csv", ".tsv") and (
            file.parent == folder or file.with_suffix("") in stems
        ):
            with file.open("rb") as content:
                if _BOXES.search(content.read(_HEAD)):
                    cure = (
                        "pass that file" if file.suffix.lower() in (".csv", ".tsv") else "export as YOLO, COCO or VOC"
                    )
                    raise InputError(f"{file} holds boxes, so the folders beside it are no classes; {cure}")


def read_review_store(folder: Path) -> Iterator[SignPicture]:
    with closing(ReviewStore(folder)) as store:
        items = store.labelled()
        if not items:
            raise InputError(f"nothing in {folder} is labelled; label some items with `dhn-edge review {folder}` first")
        for item in items:
            label, track = item["label"], track_of(item["label"], Path(item["id"]))
            for crop in store.crops(item["id"]):
                yield replace(SignPicture.kept(crop.picture, crop.box, label, track), reviewed=True)


def _class_folders(folder: Path, test: bool) -> list[Path]:
    """A class may be called "train" too, so folders count as parts only if they hold folders and no pictures."""
    if not folder.is_dir():
        raise InputError(f"{folder} leads to no boxes; pass a COCO file, or a YOLO file whose pictures have labels")
    children = _subfolders(folder)
    nested = [child for child in children if _subfolders(child) and not list_images(child)]
    named = [child.name for child in nested if part_of(Path(child.name))]
    if test or len(named) > 1 or any(name.isalnum() for name in named):  # "train crossing" alone is a class
        wanted = wanted_part([Path(part.name) for part in nested] or [Path()], test, folder)
        return [of_class for part in compress(nested, wanted) for of_class in _subfolders(part)]
    if deeper := [child for child in nested if "train" in [part_of(Path(each.name)) for each in _subfolders(child)]]:
        raise InputError(f"{deeper[0]} holds a training part, so it seems to be the data set; pass that folder")
    if len(children) > 1 and {child.name.lower() for child in children} <= {"train", "val", "valid", "test"}:
        raise InputError(
            f"{folder} holds parts with no class folders and no boxes that can be read; export as YOLO or COCO"
        )
    return children


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith((".", "__")))
