"""Labelled pictures of single signs, and splitting them by track."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from dhn_edge.arrays import Bytes
from dhn_edge.imaging.boxes import Box
from dhn_edge.imaging.crops import Crop
from dhn_edge.imaging.frames import Frame
from dhn_edge.imaging.images import natural_order
from dhn_edge.model_format.spec import NOT_A_SIGN, OTHER_SIGN
from dhn_training.data.labels import GTSRB_LABELS
from dhn_training.data.pixels import Pixels, keep

_TRACK_AND_FRAME = re.compile(r"(.*\d{5})_\d{5}(?:_[a-z]{3,4})?")  # Roboflow keeps the old suffix, as _png
_COPY_MARK = ".rf."  # Roboflow names the altered copies of a picture NAME.rf.HASH
_LARGEST_KEPT_SIGN = 96
_HELD_OUT_SHARE = 0.1
_MARGIN = 0.2


@dataclass(frozen=True, slots=True)
class SignPicture:
    """One sign, its surroundings and its tight box. Pictures with the same `track` show the same physical sign."""

    pixels: Pixels
    box: Box
    label: str
    track: str
    country: str = ""
    meaning: str | None = None  # in place of a label: a pattern for its Mapillary name, or "" if no name fits
    own_numbers: bool = False  # whether a label that is a number is the data set's own, and no model's class id
    reviewed: bool = False  # whether it is from a review store, and so was chosen because a model doubted it
    sprite: Bytes | None = None  # of a drawing: the sign alone, as BGRA

    @property
    def picture(self) -> Bytes:
        return self.pixels[:]

    @property
    def tight(self) -> Bytes:
        x1, y1, x2, y2 = self.box
        return self.pixels[y1:y2][:, x1:x2]

    @property
    def side(self) -> int:
        """The longer one of the tight box."""
        return max(self.box[2] - self.box[0], self.box[3] - self.box[1])

    @property
    def has_margin(self) -> bool:
        return self.box != (0, 0, *self.pixels.shape[1::-1])

    @staticmethod
    def kept(picture: Bytes, box: Box, label: str, track: str) -> SignPicture:
        """No larger than training needs, and on disk if the memory for pictures is full."""
        scale = _LARGEST_KEPT_SIGN / min(box[2] - box[0], box[3] - box[1])
        if scale < 1:
            picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            x1, y1, x2, y2 = (round(side * scale) for side in box)
            box = (x1, y1, x2, y2)
        return SignPicture(keep(picture), box, label, track)

    @staticmethod
    def cut_from(scene: Bytes, box: Box, label: str, track: str) -> SignPicture:
        crop = Crop.around(Frame(scene), box, _MARGIN)
        return SignPicture.kept(crop.picture, crop.box, label, track)


def original_of(path: Path) -> Path:
    return path.with_name(path.name.partition(_COPY_MARK)[0]) if _COPY_MARK in path.name else path


def track_of(label: str, name: Path) -> str:
    """`name` is a picture's path within its class. Frames are named as GTSRB's are, or share a subfolder."""
    if numbered := _TRACK_AND_FRAME.fullmatch(original_of(name).stem):
        return f"{label}/{name.with_name(numbered[1])}"
    return f"{label}/{name.parent if name.parent.name else original_of(name)}"


def labels_of(signs: Sequence[SignPicture]) -> tuple[str, ...]:
    """The labels in the order of their ids: GTSRB's order for its classes, and natural order otherwise."""
    present = {sign.label for sign in signs} - {OTHER_SIGN, NOT_A_SIGN}
    if present >= set(GTSRB_LABELS):
        return GTSRB_LABELS + tuple(sorted(present - set(GTSRB_LABELS), key=natural_order))
    return tuple(sorted(present, key=natural_order))


def split_by_track(
    signs: Sequence[SignPicture], fewest_tracks: int = 4, fewest_pictures: int = 10, share: float = _HELD_OUT_SHARE
) -> tuple[list[SignPicture], list[SignPicture]]:
    """Training and held-out signs. A class with too few tracks or pictures holds none out.

    The split ignores the run's seed, so that every command sees the same one, and a larger share holds out more
    tracks beside the usual ones.
    """
    tracks, pictures = defaultdict(set), Counter(sign.label for sign in signs)
    for sign in signs:
        tracks[sign.label].add(sign.track)
    rng = np.random.default_rng(0)
    held_out: set[str] = set()
    for label, of_class in sorted(tracks.items()):
        if len(of_class) >= fewest_tracks and pictures[label] >= fewest_pictures:
            count = max(1, round(len(of_class) * _HELD_OUT_SHARE))
            held_out.update(rng.choice(sorted(of_class), count, replace=False))
            more = max(0, round(len(of_class) * share) - count)
            held_out.update(np.random.default_rng(1).choice(sorted(of_class - held_out), more, replace=False))
    return [s for s in signs if s.track not in held_out], [s for s in signs if s.track in held_out]


def take_shots(signs: Sequence[SignPicture], shots: int, seed: int) -> list[SignPicture]:
    """At most `shots` pictures of each class, at random."""
    by_label: dict[str, list[SignPicture]] = defaultdict(list)
    for index in np.random.default_rng(seed).permutation(len(signs)).tolist():
        by_label[signs[index].label].append(signs[index])
    return [sign for of_class in by_label.values() for sign in of_class[:shots]]
