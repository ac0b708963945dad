"""Keeps the pictures that a model learnt from out of its measurements."""

import os
import zlib
from collections.abc import Sequence

from dhn_edge.errors import InputError
from dhn_edge.model_format.spec import ClassifierSpec
from dhn_training.data.signs import SignPicture, split_by_track
from dhn_training.progress import console

_MOST_CHECKSUMS = 2000
_STRAY_COPIES = 10  # data sets often hold a few pictures twice


def digest(signs: Sequence[SignPicture]) -> str:
    """Names a data set by its tracks and its size."""
    return f"{len(signs)}-{zlib.crc32(os.fsencode(' '.join(sorted({sign.track for sign in signs})))):08x}"


def checksums(signs: Sequence[SignPicture], earlier: str = "") -> str:
    """Of every picture, or of a sample if there are many."""
    return " ".join([*earlier.split(), *sorted(set(map(_checksum, signs)))[:_MOST_CHECKSUMS]])


def unseen_by(spec: ClassifierSpec, signs: list[SignPicture], test_part: bool = False) -> list[SignPicture]:
    if digest(signs) == spec.trained_on and not test_part:
        unseen = split_by_track(signs)[1]
    else:
        learnt = set(spec.learnt.split())
        met = [sign for sign in signs if _checksum(sign) in learnt] if learnt else []
        if len(learnt) >= _MOST_CHECKSUMS and len(met) > _STRAY_COPIES:
            raise InputError("the model was trained on many of these pictures; pass pictures that it has not seen")
        tracks = {sign.track for sign in met}
        unseen = [sign for sign in signs if sign.track not in tracks]
    if not unseen:
        raise InputError("the model was trained on all of these pictures; pass pictures that it has not seen")
    if len(unseen) < len(signs):
        console.print(f"The model was trained on some of these pictures, so only the other {len(unseen)} count")
    return unseen


def _checksum(sign: SignPicture) -> str:
    return f"{zlib.crc32(sign.tight.tobytes()):08x}"
