"""Which share of the search each frame of a stream gets."""

from typing import NamedTuple

import cv2

from dhn_edge.arrays import Bytes
from dhn_edge.imaging.frames import Frame

# A place waits for at most this long, in seconds, with a little over a tenth for 29.97 frames a second and for jitter.
_LONGEST_WAIT = 0.105
_MOST_TURNS = 4
_CELLS = (32, 18)
_BLANK_DETAIL = 100  # so that noise on a blank picture is no cut


class Turn(NamedTuple):
    """A frame's place in a sweep of `turns` frames, and what it looked like."""

    turn: int
    turns: int
    cells: Bytes
    detail: float


def turn_after(last: Turn | None, frame: Frame, gap: float) -> Turn:
    """After a gap or a cut, the sweep is this one frame."""
    cells = cv2.resize(frame.samples, _CELLS, interpolation=cv2.INTER_AREA)
    detail = cv2.norm(cells[1:], cells[:-1], cv2.NORM_L1) + cv2.norm(cells[:, 1:], cells[:, :-1], cv2.NORM_L1)
    # Cells differ from the last frame's by more than from their neighbours only if the scene is another.
    if last is None or cv2.norm(cells, last.cells, cv2.NORM_L1) > min(detail, last.detail) / 2 + _BLANK_DETAIL:
        return Turn(0, 1, cells, detail)
    turns = min(1 + int(_LONGEST_WAIT / gap), _MOST_TURNS)
    # Where the rate changes, a place is searched twice and none is left out.
    return Turn((last.turn + 1) % last.turns * turns // last.turns, turns, cells, detail)
