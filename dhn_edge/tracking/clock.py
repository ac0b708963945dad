"""A steady clock from a source's stamps, which may jitter, repeat or jump."""

import math
from dataclasses import dataclass

# Phones and reordered video frames step back by a few frames. A step beyond both limits is another clock.
_JITTER = 0.6  # seconds
_JITTER_IN_GAPS, _LONGEST_JITTER = 5, 3.0
_LEAST_GAP = 1e-4  # so that time passes even on a clock that is stuck
_LONGEST_GAP = 1e5  # a wilder stamp would leave no precision for the frames after it


@dataclass(frozen=True, slots=True)
class Moment:
    """When a frame was taken."""

    frame: int
    stamp: float  # as the source gave it; for reports
    elapsed: float  # seconds that never go back; for every rule
    gap: float  # since the frame before
    jumped: bool = False  # the stamps have started anew, so the gap is a guess
    photograph: bool = False  # a picture by itself, which no other frame will add to


class Clock:
    def __init__(self) -> None:
        self._frame, self._elapsed = -1, 0.0
        self._latest: float | None = None
        self._pace = 0.0  # the last step forward

    def gap_to(self, stamp: float) -> float:
        """The seconds since the last frame, or infinity at the start and after a jump. It changes nothing."""
        if self._latest is None or self._is_a_jump(stamp - self._latest):
            return math.inf
        return max(stamp - self._latest, _LEAST_GAP)

    def tick(self, stamp: float) -> Moment:
        self._frame += 1
        if self._latest is None:
            self._latest = stamp
            return Moment(self._frame, stamp, self._elapsed, math.inf)
        step = stamp - self._latest
        jumped = self._is_a_jump(step)
        if step > 0:
            self._pace = min(step, _LONGEST_GAP)
        if step > 0 or jumped:
            self._latest = stamp
        gap = max(self._pace if step > 0 or jumped else 0, _LEAST_GAP)
        self._elapsed += gap
        return Moment(self._frame, stamp, self._elapsed, gap, jumped)

    def _is_a_jump(self, step: float) -> bool:
        return -step > max(_JITTER, min(_JITTER_IN_GAPS * self._pace, _LONGEST_JITTER))
