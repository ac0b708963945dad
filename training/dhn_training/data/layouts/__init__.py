"""Data sets as people have them. The layout is told from the files that are there."""

from collections.abc import Iterator
from pathlib import Path

from dhn_edge.errors import InputError
from dhn_edge.review.store import FILE_NAME
from dhn_training.data.layouts import class_folders, coco, gtsdb, gtsrb, yolo
from dhn_training.data.layouts.annotations import Annotated, scene_of
from dhn_training.data.scenes import Scene, signs_in
from dhn_training.data.signs import SignPicture
from dhn_training.progress import progress

_SCENE_LAYOUTS = "GTSDB's gt.txt, COCO's .json or YOLO's .txt files"


def read_signs(data: Path, test: bool = False) -> list[SignPicture]:
    """Labelled crops, from any layout of crops or of scenes. `test` asks for the data set's own test part."""
    _require(data)
    if (data / FILE_NAME).is_file():
        signs: Iterator[SignPicture] = class_folders.read_review_store(data)
    elif tables := gtsrb.find_tables(data, test):
        signs = gtsrb.read_tables(tables)
    elif annotations := _find_annotations(data, test):
        signs = signs_in(_checked(annotations))
    else:
        signs = class_folders.read(data, test)
    if not (found := list(signs)):
        raise InputError(f"{data} holds no labelled pictures; put each class's pictures in a folder of its name")
    return found


def read_scenes(data: Path, test: bool = False) -> list[Scene]:
    _require(data)
    if not (annotations := _find_annotations(data, test)):
        raise InputError(f"{data} holds no boxes; pass a folder of scenes with {_SCENE_LAYOUTS}")
    return _checked(annotations)


def _require(data: Path) -> None:
    if not (data.is_dir() or (data.is_file() and data.suffix.lower() == ".json")):
        raise InputError(f"{data} is not a folder; pass the data set's folder, unpacked")


def _find_annotations(data: Path, test: bool) -> list[Annotated]:
    return next(filter(None, (layout.find(data, test) for layout in (gtsdb, coco, yolo))), [])


def _checked(annotations: list[Annotated]) -> list[Scene]:
    if not any(annotated.marks for annotated in annotations):
        raise InputError(f"no picture in {annotations[0].path.parent} has a box; label some signs first")
    return [scene_of(annotated) for annotated in progress(annotations, "Reading")]
