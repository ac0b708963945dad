"""Labelled pictures of single signs: reading them, and splitting them by track."""

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import cv2
import numpy as np

from dhn_edge.arrays import Bytes
from dhn_edge.crops import Crop
from dhn_edge.errors import InputError
from dhn_edge.images import list_images, natural_order, read_image
from dhn_edge.results import Box
from dhn_edge.review.store import FILE_NAME, ReviewStore
from dhn_edge.spec import NOT_A_SIGN, OTHER_SIGN, ClassifierSpec
from dhn_training.labels import GTSRB_LABELS
from dhn_training.progress import console, progress
from dhn_training.tables import checked_box, read_rows, whole_numbers

_GTSRB_COLUMNS = ("filename", "roi.x1", "roi.y1", "roi.x2", "roi.y2", "classid")
_TRACK_AND_FRAME = re.compile(r"(.*\d{5})_\d{5}")
_LARGEST_KEPT_SIGN = 96
_HELD_OUT_SHARE = 0.1
_MARGIN = 0.2


@dataclass(frozen=True)
class SignPicture(Crop):
    """One sign and its surroundings. Pictures with the same `track` show the same physical sign."""

    label: str
    track: str

    @staticmethod
    def cut_from(scene: Bytes, box: Box, label: str, track: str) -> "SignPicture":
        crop = Crop.around(scene, box, _MARGIN)
        return SignPicture(*_reduced(crop.picture, crop.box), label, track)


def read_signs(folder: Path, test: bool = False) -> list[SignPicture]:
    """Read GTSRB (its training set, or with `test` its test set), a review store, or a folder of class folders."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; pass GTSRB's folder, or one that holds a folder for each class")
    if test:
        signs = list(_read_gtsrb_test(folder))
    elif (folder / FILE_NAME).is_file():
        signs = list(_read_review_store(folder))
    elif tables := sorted(folder.rglob("GT-0*.csv")):
        signs = [sign for table in progress(tables, "Reading") for sign in _read_gtsrb_table(table, table.parent)]
    else:
        signs = list(_read_class_folders(folder))
    if not signs:
        raise InputError(f"{folder} holds no labelled pictures; put each class's pictures in a folder of its name")
    return signs


def labels_of(signs: Sequence[SignPicture]) -> tuple[str, ...]:
    """The labels in the order of their ids: GTSRB's order for its classes, and natural order otherwise."""
    present = {sign.label for sign in signs} - {OTHER_SIGN, NOT_A_SIGN}
    if present >= set(GTSRB_LABELS):
        return GTSRB_LABELS + tuple(sorted(present - set(GTSRB_LABELS), key=natural_order))
    return tuple(sorted(present, key=natural_order))


def split_by_track(signs: Sequence[SignPicture], fewest_tracks: int = 4) -> tuple[list[SignPicture], list[SignPicture]]:
    """Training and held-out signs. A class with fewer than `fewest_tracks` tracks holds none out.

    The split ignores the run's seed, so that every command sees the same one.
    """
    tracks = defaultdict(set)
    for sign in signs:
        tracks[sign.label].add(sign.track)
    rng = np.random.default_rng(0)
    held_out: set[str] = set()
    for _, of_class in sorted(tracks.items()):
        if len(of_class) >= fewest_tracks:
            count = max(1, round(len(of_class) * _HELD_OUT_SHARE))
            held_out.update(rng.choice(sorted(of_class), count, replace=False))
    return [s for s in signs if s.track not in held_out], [s for s in signs if s.track in held_out]


def digest(signs: Sequence[SignPicture]) -> str:
    """Names a data set by its tracks and its size."""
    return f"{len(signs)}-{zlib.crc32(os.fsencode(' '.join(sorted({sign.track for sign in signs})))):08x}"


def unseen_by(spec: ClassifierSpec, signs: list[SignPicture]) -> list[SignPicture]:
    """Of the model's own data set, the tracks that it was not trained on. Any other set counts whole."""
    if digest(signs) != spec.trained_on:
        return signs
    held_out = split_by_track(signs)[1]
    if not held_out:
        raise InputError("the model was trained on all of these pictures; pass pictures that it has not seen")
    console.print(f"This is the model's training data, so only its {len(held_out)} held-out pictures count")
    return held_out


def take_shots(signs: Sequence[SignPicture], shots: int, seed: int) -> list[SignPicture]:
    """At most `shots` pictures of each class, at random."""
    by_label: dict[str, list[SignPicture]] = defaultdict(list)
    for index in np.random.default_rng(seed).permutation(len(signs)):
        by_label[signs[index].label].append(signs[index])
    return [sign for of_class in by_label.values() for sign in of_class[:shots]]


def _read_gtsrb_test(folder: Path) -> Iterator[SignPicture]:
    table = next(folder.rglob("GT-final_test.csv"), None)
    images = next(folder.rglob("Final_Test/Images"), None)
    if table is None or images is None:
        raise InputError(f"{folder} lacks GT-final_test.csv or Final_Test/Images; unpack GTSRB's test archives there")
    return _read_gtsrb_table(table, images)


def _read_gtsrb_table(table: Path, images: Path) -> Iterator[SignPicture]:
    rows = read_rows(table)
    header = [name.lower() for name in next(rows, ("", []))[1]]
    if missing := [name for name in _GTSRB_COLUMNS if name not in header]:
        raise InputError(f"{table} has no column {missing[0]!r} in its first row; keep GTSRB's header")
    columns = [header.index(name) for name in _GTSRB_COLUMNS]
    for place, row in rows:
        if len(row) <= max(columns):
            raise InputError(f"{place} has {len(row)} of {len(header)} columns; complete that row")
        name, *cells = (row[column] for column in columns)
        *box, class_id = whole_numbers(cells, place)
        if not 0 <= class_id < len(GTSRB_LABELS):
            raise InputError(f"{place}: class {class_id} is not one of GTSRB's 0-42; correct that row")
        picture = read_image(images / name)
        yield _sign(picture, checked_box(box, picture.shape, place), GTSRB_LABELS[class_id], Path(name))


def _read_class_folders(folder: Path) -> Iterator[SignPicture]:
    classes = sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith((".", "__")))
    for of_class in progress(classes, "Reading"):
        paths = list_images(of_class, recursive=True)
        if not paths:
            raise InputError(f"the class folder {of_class} holds no pictures; add some, or remove the folder")
        for path in paths:
            picture = read_image(path)
            yield _sign(
                picture, (0, 0, picture.shape[1], picture.shape[0]), unquote(of_class.name), path.relative_to(of_class)
            )


def _read_review_store(folder: Path) -> Iterator[SignPicture]:
    with closing(ReviewStore(folder)) as store:
        items = store.labelled()
        if not items:
            raise InputError(f"nothing in {folder} is labelled; label some items with `dhn-edge review {folder}` first")
        for item in items:
            yield from (
                _sign(crop.picture, crop.box, item["label"], Path(item["id"])) for crop in store.crops(item["id"])
            )


def _reduced(picture: Bytes, box: Box) -> tuple[Bytes, Box]:
    scale = _LARGEST_KEPT_SIGN / min(box[2] - box[0], box[3] - box[1])
    if scale < 1:
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        x1, y1, x2, y2 = (round(side * scale) for side in box)
        box = (x1, y1, x2, y2)
    return picture, box


def _sign(picture: Bytes, box: Box, label: str, name: Path) -> SignPicture:
    numbered = _TRACK_AND_FRAME.fullmatch(name.stem)
    return SignPicture(*_reduced(picture, box), label, f"{label}/{name.with_name(numbered[1]) if numbered else name}")
