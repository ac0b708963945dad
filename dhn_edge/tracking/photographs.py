"""Telling unrelated photographs from the frames of a drive, since only frames may be tracked."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Floats
from dhn_edge.errors import InputError
from dhn_edge.imaging.images import read_image

_FEWEST_FRAMES = 3  # fewer could confirm no label
_PAIRS = 7
_THUMBNAIL = (48, 27)
_ALIKE = 0.6

type Labels = Callable[[Bytes], set[str]]  # those accepted in a picture


def are_one_drive(paths: Sequence[Path], labels_in: Labels) -> bool:
    """Whether most pictures carry on from the one before, judged by a few pairs from all over the list."""
    if len(paths) < _FEWEST_FRAMES:
        return False
    votes = []
    for index in np.linspace(0, len(paths) - 2, min(_PAIRS, len(paths) - 1)).astype(int):
        with suppress(InputError):  # the run itself names a picture that cannot be read
            votes.append(_carries_on(read_image(paths[index]), read_image(paths[index + 1]), labels_in))
    return sum(votes) > len(votes) / 2


def _carries_on(first: Bytes, second: Bytes, labels_in: Labels) -> bool:
    if first.shape != second.shape:
        return False
    one, other = _layout(first), _layout(second)
    if np.vdot(one, other) < _ALIKE * np.linalg.norm(one) * np.linalg.norm(other):
        return False
    # Photographs from one spot look alike, but for their signs.
    before, after = labels_in(first), labels_in(second)
    return bool(before & after or not before or not after)


def _layout(picture: Bytes) -> Floats:
    """A thumbnail less its broad shading, since every road has sky above and asphalt below."""
    small = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), _THUMBNAIL, interpolation=cv2.INTER_AREA)
    return small - cv2.GaussianBlur(small.astype(np.float32), (0, 0), 2)
