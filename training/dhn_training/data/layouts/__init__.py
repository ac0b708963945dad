"""Data sets as people have them. The layout is told from the files that are there."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from dhn_edge.catalogue import CATALOGUE
from dhn_edge.catalogue.names import Spellings
from dhn_edge.errors import InputError
from dhn_edge.model_format.spec import NOT_A_SIGN, OTHER_SIGN
from dhn_edge.review.store import FILE_NAME
from dhn_training.data.layouts import class_folders, coco, gtsdb, gtsrb, listing, voc, yolo, yolo_settings
from dhn_training.data.layouts.annotations import Annotated, scene_of
from dhn_training.data.scenes import Scene, signs_in
from dhn_training.data.signs import SignPicture
from dhn_training.progress import progress

_SCENE_LAYOUTS = "GTSDB's gt.txt, COCO's .json, YOLO's .txt or Pascal VOC's .xml files, or a .csv table of boxes"


def read_signs(data: Path, test: bool = False, meanings: bool = False) -> list[SignPicture]:
    """Labelled crops, from any layout of crops or of scenes. `test` asks for the data set's own test part.

    Signs that have a meaning in place of a label can be measured on but not learnt from, so they need `meanings`.
    """
    _require(data, test)
    if not (found := list(_signs(data, test))):
        raise InputError(f"{data} holds no labelled pictures; put each class's pictures in a folder of its name")
    if not meanings and any(sign.meaning is not None for sign in found):
        raise InputError(f"{data} has rows with a meaning and no label, which can only be measured on; label them")
    spell = _spellings()
    return [
        sign if sign.meaning or spell(sign.label) == sign.label else replace(sign, label=spell(sign.label))
        for sign in found
    ]


def read_scenes(data: Path, test: bool = False) -> list[Scene]:
    _require(data, test)
    if not (annotations := _find_annotations(data, test)):
        raise InputError(f"{data} holds no boxes; pass a folder of scenes with {_SCENE_LAYOUTS}")
    return _checked(annotations)


def _require(data: Path, test: bool) -> None:
    suffixes = (".json", *yolo_settings.SUFFIXES, *listing.SUFFIXES)
    if not (data.is_dir() or (data.is_file() and data.suffix.lower() in suffixes)):
        raise InputError(f"{data} is not a folder; pass the data set's folder, unpacked, or its .csv, .json or .yaml")
    if test and _is_a_listing(data):
        raise InputError(f"{data} is a table, which has no test part; leave --test out")


def _signs(data: Path, test: bool) -> Iterable[SignPicture]:
    if _is_a_listing(data):
        if gtsrb.is_a_table(data):
            return gtsrb.read_tables([(data, data.parent)])
        rows = listing.read(data)
        return signs_in(_checked(listing.scenes(rows))) if any(row.corners for row in rows) else listing.crops(rows)
    if (data / FILE_NAME).is_file():
        return class_folders.read_review_store(data)
    if data.is_dir() and (tables := gtsrb.find_tables(data, test)):
        return gtsrb.read_tables(tables)
    if annotations := _find_annotations(data, test):
        return signs_in(_checked(annotations))
    return class_folders.read(data, test)


def _is_a_listing(data: Path) -> bool:
    return data.is_file() and data.suffix.lower() in listing.SUFFIXES


def _find_annotations(data: Path, test: bool) -> list[Annotated]:
    if _is_a_listing(data):
        return listing.scenes(listing.read(data))
    if data.is_file():
        return coco.find(data, test) if data.suffix.lower() == ".json" else yolo.find(data, test)
    return next(filter(None, (layout.find(data, test) for layout in (gtsdb, coco, yolo, voc))), [])


def _checked(annotations: list[Annotated]) -> list[Scene]:
    if not any(annotated.marks for annotated in annotations):
        raise InputError(f"no picture in {annotations[0].path.parent} has a box; label some signs first")
    scenes, spell = map(scene_of, progress(annotations, "Reading")), _spellings()
    return [replace(scene, labels=tuple(map(spell, scene.labels))) for scene in scenes]


def _spellings() -> Spellings:
    return Spellings((*CATALOGUE, OTHER_SIGN, NOT_A_SIGN))
