"""Whole road scenes with labelled signs. A scene's pixels stay in its file until they are needed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import cv2

from dhn_edge.arrays import Bytes
from dhn_edge.imaging.boxes import Box
from dhn_edge.imaging.images import read_image
from dhn_training.data.signs import SignPicture, original_of
from dhn_training.progress import progress

_HELD_OUT_SHARE = 1 / 6
# Scenes that follow each other are often frames of one drive, in which a label may be missing for a frame or two.
_LONGEST_GAP = 5
_THUMBNAIL, _ALIKE = (16, 9), 0.7


@dataclass(frozen=True)
class SceneDetails:
    """What only a table says of a scene. `meanings` and `tracks` are empty, or hold a value for each box."""

    country: str = ""
    meanings: tuple[str | None, ...] = ()
    tracks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scene:
    path: Path
    size: tuple[int, int]
    boxes: tuple[Box, ...]
    labels: tuple[str, ...]
    details: SceneDetails = SceneDetails()

    @property
    def meanings(self) -> tuple[str | None, ...]:
        return self.details.meanings or (None,) * len(self.boxes)

    def read(self) -> Bytes:
        return read_image(self.path)

    def without_signs(self) -> Bytes:
        """The picture with each labelled sign covered by what lies beside it."""
        picture = self.read()
        for x1, y1, x2, y2 in self.boxes:
            picture[y1:y2, x1:x2] = picture[y1:y2, x1 - 1 if x1 else min(x2, self.size[0] - 1), None].copy()
        return picture


def split_scenes(scenes: list[Scene]) -> tuple[list[Scene], list[Scene]]:
    """The last sixth is held out in one piece, since neighbouring scenes can be near copies."""
    first_held_out = len(scenes) - round(len(scenes) * _HELD_OUT_SHARE)
    return scenes[:first_held_out], scenes[first_held_out:]


def signs_in(scenes: Sequence[Scene]) -> Iterator[SignPicture]:
    """A class's track goes on while scenes that follow each other look alike, or are copies of one picture."""
    latest: dict[str, _Seen] = {}
    for position, scene in enumerate(progress(scenes, "Cutting")):
        if not scene.boxes:
            continue
        picture = scene.read()
        now = _Seen(
            position, original_of(scene.path), cv2.resize(picture, _THUMBNAIL, interpolation=cv2.INTER_AREA), ""
        )
        tracks = scene.details.tracks or ("",) * len(scene.boxes)
        for box, label, meaning, track in zip(scene.boxes, scene.labels, scene.meanings, tracks, strict=True):
            before = latest.get(label)
            latest[label] = now._replace(
                track=before.track if before and now.follows(before) else f"{label}/{position}"
            )
            sign = SignPicture.cut_from(picture, box, label, track or latest[label].track)
            yield replace(sign, country=scene.details.country, meaning=meaning)


class _Seen(NamedTuple):
    position: int
    original: Path
    thumbnail: Bytes
    track: str

    def follows(self, before: _Seen) -> bool:
        likeness = cv2.matchTemplate(self.thumbnail, before.thumbnail, cv2.TM_CCOEFF_NORMED).item()
        return self.original == before.original or (
            self.position - before.position <= _LONGEST_GAP and likeness > _ALIKE
        )
