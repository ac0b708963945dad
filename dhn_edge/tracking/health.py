"""Whether a source that still sends frames can see."""

import cv2

from dhn_edge.arrays import Bytes
from dhn_edge.imaging.frames import Frame
from dhn_edge.results import Health, HealthEvent
from dhn_edge.tracking.clock import Moment

_CELLS = (16, 9)
# A working sensor never repeats a picture exactly, but a video encoder may for part of a second.
_FROZEN_AFTER = 1.5  # seconds
_COVERED_AFTER = 1.0
_LEAST_DETAIL = 18  # grey levels, in the Laplacian of cells that are large enough to average noise away


class HealthMonitor:
    def __init__(self) -> None:
        self.state: Health = "ok"
        self._previous: Bytes | None = None
        self._changed_at = self._detailed_at = 0.0

    def restart(self) -> None:
        self._previous = None

    def lose(self, stamp: float, cause: str | None) -> tuple[HealthEvent, ...]:
        self.restart()
        return self._enter("lost", stamp, cause)

    def look(self, frame: Frame, now: Moment, sees_signs: bool) -> tuple[HealthEvent, ...]:
        time, samples = now.elapsed, frame.samples
        if self._previous is None or cv2.norm(samples, self._previous, cv2.NORM_INF):
            self._changed_at = time
        if self._previous is None or sees_signs or _has_detail(samples):
            self._detailed_at = time
        self._previous = samples
        if time - self._detailed_at >= _COVERED_AFTER:
            return self._enter("covered", now.stamp)
        return self._enter("frozen" if time - self._changed_at >= _FROZEN_AFTER else "ok", now.stamp)

    def _enter(self, state: Health, stamp: float, cause: str | None = None) -> tuple[HealthEvent, ...]:
        if state == self.state:
            return ()
        self.state = state
        return (HealthEvent(stamp, "back" if state == "ok" else state, cause),)


def _has_detail(samples: Bytes) -> bool:
    """A finger, mud or a cap leaves smooth shading at most, which has no second derivative."""
    cells = cv2.resize(samples, _CELLS, interpolation=cv2.INTER_AREA)
    return cv2.norm(cv2.Laplacian(cells, cv2.CV_16S)[1:-1, 1:-1], cv2.NORM_INF) > _LEAST_DETAIL
