"""Which share of the search each frame of a stream gets."""

import cv2

from dhn_edge.arrays import Bytes
from dhn_edge.imaging.frames import Frame

# A place waits for at most this long, in seconds, with a little over a tenth for 29.97 frames a second and for jitter.
_LONGEST_WAIT = 0.105
_MOST_TURNS = 4
_CELLS = (32, 18)
_BLANK_DETAIL = 100  # so that noise on a blank picture is no cut


class Schedule:
    def __init__(self) -> None:
        self._swept = 0.0  # the share of the sweep that is done
        self._previous: tuple[Bytes, float] | None = None

    def next_turn(self, frame: Frame, gap: float) -> tuple[int, int]:
        """The frame's turn, and the number of turns in a sweep. That is 1 after a gap or a cut."""
        cells = cv2.resize(frame.samples, _CELLS, interpolation=cv2.INTER_AREA)
        detail = cv2.norm(cells[1:], cells[:-1], cv2.NORM_L1) + cv2.norm(cells[:, 1:], cells[:, :-1], cv2.NORM_L1)
        previous, self._previous = self._previous, (cells, detail)
        # Cells differ from the last frame's by more than from their neighbours only if the scene is another.
        if previous is None or cv2.norm(cells, previous[0], cv2.NORM_L1) > min(detail, previous[1]) / 2 + _BLANK_DETAIL:
            return 0, 1
        turns = min(1 + int(_LONGEST_WAIT / gap), _MOST_TURNS)
        turn = int(self._swept * turns + 1e-6)  # where the rate changes, a place is searched twice and none is left out
        self._swept = (turn + 1) % turns / turns
        return turn, turns
