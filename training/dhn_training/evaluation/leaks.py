"""Keeps the pictures that a model learnt from out of its measurements.

A model's `learnt` is a list of words:

- `crop:N:BASE64` or `scene:N:BASE64`, a block of fingerprints of N pictures, or of the first of them if there are many
- `set:DIGEST`, the data set of an earlier model that recorded no pictures, less its held-out tracks
- eight hexadecimal digits, the CRC-32 of a crop's pixels, which release 0.1 wrote
"""

import base64
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from dhn_edge.arrays import Bytes, Floats
from dhn_edge.errors import InputError
from dhn_edge.model_format.spec import ClassifierSpec, Spec
from dhn_training.data.scenes import Scene, signs_in
from dhn_training.data.signs import SignPicture, split_by_track
from dhn_training.evaluation.fingerprints import BYTES, Subject, agreeing, fingerprints
from dhn_training.progress import console, progress

_MOST_FINGERPRINTS = 16_000  # 256 kB of text
_BLOCK = re.compile(r"(crop|scene):([1-9]\d*):((?:[\w+/]{16})+)", re.ASCII)
# Checksums stopped at this many, and do not say of how many pictures. The share is what it was for GTSRB.
_MOST_CHECKSUMS, _COVERAGE_OF_A_SAMPLE = 2000, 0.05
# Data sets often hold a few pictures twice. This share of what is measured may be such copies that were not recorded.
_STRAY_SHARE = 0.01
_KAGGLES_CLASS_PREFIX = re.compile(r"(?<=/)\d{5}_(?=\d{5}$)")


@dataclass(frozen=True)
class _Block:
    subject: str
    pictures: int
    prints: bytes

    @property
    def coverage(self) -> float:
        return len(self.prints) / BYTES / self.pictures

    def __str__(self) -> str:
        return f"{self.subject}:{self.pictures}:{base64.b64encode(self.prints).decode()}"


def digest(signs: Sequence[SignPicture]) -> str:
    """Names a data set by its tracks and its size."""
    return f"{len(signs)}-{zlib.crc32(os.fsencode(' '.join(sorted({sign.track for sign in signs})))):08x}"


def record(signs: Sequence[SignPicture] = (), scenes: Sequence[Scene] = (), earlier: Spec | None = None) -> str:
    """The `learnt` of a model that was trained on these, starting from the model `earlier`."""
    blocks, words = _parse(earlier)
    ordered = _track_by_track(signs)
    # Copies of a data set are cut either way.
    with_margins = [sign for sign in ordered if sign.has_margin]
    shuffled = [
        scenes[index] for index in np.random.default_rng(0).permutation(len(scenes))[:_MOST_FINGERPRINTS].tolist()
    ]
    blocks += [
        _Block("crop", len(ordered), fingerprints((s.tight for s in ordered[:_MOST_FINGERPRINTS]), "crop")),
        _Block("crop", len(with_margins), fingerprints((s.picture for s in with_margins[:_MOST_FINGERPRINTS]), "crop")),
        _Block("scene", len(scenes), fingerprints((scene.read() for scene in shuffled), "scene")),
    ]
    return " ".join(dict.fromkeys([*map(str, _within_budget(blocks)), *words]))


def not_learnt(spec: Spec, signs: Sequence[SignPicture]) -> list[SignPicture]:
    """The signs of tracks that are not in the model's record. It never raises, and may leave none."""
    learnt = _learnt_tracks(spec, signs)
    return [sign for sign in signs if sign.track not in learnt]


def unseen_by(spec: ClassifierSpec, signs: list[SignPicture]) -> list[SignPicture]:
    """The signs that a model may be measured on. Raises if there are none, or if they cannot be told from the rest."""
    learnt, sizes = _learnt_tracks(spec, signs), Counter(sign.track for sign in signs)
    unseen = [sign for sign in signs if sign.track not in learnt]
    missed = sum(_missed(sizes[track], coverage) for track, coverage in learnt.items())
    _report(len(signs), len(unseen), missed, "pictures")
    return unseen


def scenes_unseen_by(specs: Sequence[Spec], scenes: list[Scene]) -> list[Scene]:
    """As `unseen_by`, for a finder and a classifier together. A scene is seen if one of its signs is."""
    blocks = [block for spec in specs for block in _parse(spec)[0]]
    coverage = _coverage((scene.read() for scene in progress(scenes, "Comparing")), len(scenes), "scene", blocks)
    for spec in specs:
        if isinstance(spec, ClassifierSpec) and spec.learnt:
            left = [index for index in range(len(scenes)) if not coverage[index]]
            owners = [index for index in left for _ in scenes[index].boxes]
            np.maximum.at(coverage, owners, _crop_coverage(spec, list(signs_in([scenes[index] for index in left]))))
    unseen = list(compress(scenes, coverage == 0))
    _report(len(scenes), len(unseen), sum(_missed(1, share) for share in coverage if share), "scenes")
    return unseen


def _learnt_tracks(spec: Spec, signs: Sequence[SignPicture]) -> dict[str, float]:
    """Each track that the model has seen, and the share of its data that the record of it covers."""
    tracks: dict[str, float] = {}
    for sign, coverage in zip(signs, _crop_coverage(spec, signs), strict=True):
        if coverage:
            tracks[sign.track] = max(tracks.get(sign.track, 0), coverage)
    as_official = [replace(sign, track=_KAGGLES_CLASS_PREFIX.sub("", sign.track)) for sign in signs]
    # Other pictures may have the same names, so where the model has a record of pixels, some must be in it too.
    named = {*_parse(spec)[1], f"set:{spec.trained_on}" if tracks and isinstance(spec, ClassifierSpec) else ""}
    if named & {f"set:{digest(signs)}", f"set:{digest(as_official)}"}:
        tracks |= {sign.track: 1 for sign in split_by_track(signs)[0]}
    return tracks


def _crop_coverage(spec: Spec, signs: Sequence[SignPicture]) -> Floats:
    blocks, words = _parse(spec)
    coverage = _coverage((sign.tight for sign in signs), len(signs), "crop", blocks)
    again = [index for index, sign in enumerate(signs) if coverage[index] < 1 and sign.has_margin]
    with_margins = _coverage((signs[index].picture for index in again), len(again), "crop", blocks)
    coverage[again] = np.maximum(coverage[again], with_margins)
    if sums := {word for word in words if ":" not in word}:
        met = np.array([f"{zlib.crc32(sign.tight.tobytes()):08x}" in sums for sign in signs], bool)
        is_a_sample = len(sums) >= _MOST_CHECKSUMS
        coverage = np.maximum(coverage, met * (_COVERAGE_OF_A_SAMPLE if is_a_sample else 1))
    return coverage


def _coverage(pictures: Iterable[Bytes], count: int, subject: Subject, blocks: list[_Block]) -> Floats:
    """For each picture, the coverage of the fullest block that holds it, or 0."""
    if not (own := [block for block in blocks if block.subject == subject]):
        return np.zeros(count)
    return (agreeing(pictures, subject, [block.prints for block in own]) * [block.coverage for block in own]).max(
        axis=1
    )


def _missed(pictures: int, coverage: float) -> float:
    """A track that a sample holds stands for others that it lacks. This many pictures, by Horvitz and Thompson."""
    return max(1 / coverage - pictures, 0)


def _report(total: int, unseen: int, missed: float, things: str) -> None:
    if not unseen:
        raise InputError(f"the model was trained on all of these {things}; pass {things} that it has not seen")
    if missed > _STRAY_SHARE * unseen:
        raise InputError(
            f"the model was trained on {total - unseen} of these {things} and probably on more, which cannot be told "
            f"from the rest; pass {things} that it has not seen"
        )
    if unseen < total:
        console.print(f"The model was trained on {total - unseen} of these {things}, so only the other {unseen} count")


def _track_by_track(signs: Sequence[SignPicture]) -> list[SignPicture]:
    """An order whose every beginning is a sample of the pictures that is spread evenly over the tracks."""
    sizes, taken = Counter(sign.track for sign in signs), Counter[str]()
    places = []
    for index in np.random.default_rng(0).permutation(len(signs)).tolist():
        track = signs[index].track
        places.append(((taken[track] + zlib.crc32(os.fsencode(track)) / 2**32) / sizes[track], index))
        taken[track] += 1
    return [signs[index] for _, index in sorted(places)]


def _within_budget(blocks: list[_Block]) -> Iterator[_Block]:
    """Small blocks stay whole, and the large ones share what room is left."""
    distinct = [
        block
        for index, block in enumerate(blocks)
        if block.prints and not any(later.prints.startswith(block.prints) for later in blocks[index + 1 :])
    ]
    room = _MOST_FINGERPRINTS
    for done, block in enumerate(sorted(distinct, key=lambda block: len(block.prints))):
        count = min(len(block.prints) // BYTES, room // (len(distinct) - done))
        room -= count
        yield replace(block, prints=block.prints[: count * BYTES])


def _parse(spec: Spec | None) -> tuple[list[_Block], list[str]]:
    """A model's blocks, and its other words."""
    if isinstance(spec, ClassifierSpec) and spec.trained_on and not spec.learnt:
        return [], [f"set:{spec.trained_on}"]
    blocks, words = [], []
    for word in spec.learnt.split() if spec else ():
        if found := _BLOCK.fullmatch(word):
            blocks.append(_Block(found[1], int(found[2]), base64.b64decode(found[3])))
        else:
            words.append(word)
    return blocks, words
