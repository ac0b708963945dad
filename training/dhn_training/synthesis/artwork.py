"""Folders of official designs, as SVG or PNG files, and the catalogue's classes that they show.

A file is known by its national code (`DE/274-50.svg`), its Mapillary name (`warning--dip--g2.svg`) or its label
(`no_parking.png`, or any file in a folder of that name). Any other is a sign that has no class.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from dhn_edge.arrays import Bytes
from dhn_edge.catalogue import CATALOGUE
from dhn_edge.errors import InputError
from dhn_training.data.drawings import read_drawing
from dhn_training.progress import progress
from dhn_training.synthesis.sprites import thumbnail

SUFFIXES = (".svg", ".png")
_NEAR_COPY = 0.85


@dataclass(frozen=True)
class Artwork:
    named: dict[str, list[Bytes]]
    unnamed: list[Bytes]


def read_artwork(folders: Sequence[Path]) -> Artwork:
    named: dict[str, list[Bytes]] = defaultdict(list)
    unnamed: list[Bytes] = []
    for path in progress([path for folder in folders for path in _files_in(folder)], "Reading artwork"):
        labels = _labels_of(path)
        # A number in a file's name is too often a mere index, and numbers are drawn in many more typefaces anyway.
        if labels is not None and not (labels := [label for label in labels if not CATALOGUE[label].meaning.value]):
            continue
        if _is_one_piece(sprite := read_drawing(path)):
            (named[labels[0]] if labels else unnamed).append(sprite)
    if named and unnamed:  # a design that nobody named may well be one more copy of a named one
        known = np.array([thumbnail(view) for own in named.values() for each in own for view in (each, each[:, ::-1])])
        unnamed = [sprite for sprite in unnamed if (known @ thumbnail(sprite)).max() < _NEAR_COPY]
    return Artwork(dict(named), unnamed)


def _is_one_piece(sprite: Bytes) -> bool:
    """Some files show a sign with its plate, or on its pole."""
    areas = cv2.connectedComponentsWithStats((sprite[..., 3] > 128).view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return bool(len(areas) and areas.max() > 0.9 * areas.sum() and areas.max() > 0.25 * sprite[..., 3].size)


def _files_in(folder: Path) -> list[Path]:
    if not (files := sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in SUFFIXES)):
        raise InputError(f"{folder} holds no artwork; pass a folder of SVG or PNG files")
    return files


def _labels_of(path: Path) -> list[str] | None:
    """None for a sign that has no class, and no label for a design of a known name that the catalogue leaves out."""
    if by_label := [name for name in (path.stem, path.parent.name) if name in CATALOGUE]:
        return by_label
    if "--" in path.stem:
        if found := [label for pattern, label in _designs() if fnmatchcase(path.stem, pattern)]:
            return found
        return [] if _without_number(path.stem.rpartition("--")[0]) in _mapillary_names() else None
    # The longest code that the name starts with: 274_1_20 is a zone, 274.1, and not a limit, 274.
    parts = _plain(f"{path.parent.name}:{path.stem}").split("_")
    return next(filter(None, (_codes().get("_".join(parts[:end])) for end in range(len(parts), 1, -1))), None)


def _plain(code: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", code.lower())


def _without_number(name: str) -> str:
    return re.sub(r"-\d+$", "", name)


@cache
def _codes() -> dict[str, list[str]]:
    labels = defaultdict(list)
    for entry in CATALOGUE.values():
        for code in entry.codes:
            labels[_plain(code)].append(entry.label)
    return labels


@cache
def _designs() -> list[tuple[str, str]]:
    return [
        (design if "--" in design else f"{entry.meaning.mapillary}--{design}", entry.label)
        for entry in CATALOGUE.values()
        for design in entry.designs
    ]


@cache
def _mapillary_names() -> set[str]:
    return {_without_number(entry.meaning.mapillary) for entry in CATALOGUE.values()}
