"""The memory of one source: its clock, its tracks, its health and the limit in force."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from dhn_edge.arrays import Bytes
from dhn_edge.detection.detector import Detection
from dhn_edge.driving.limit import LimitInForce
from dhn_edge.results import FrameResult, HealthEvent, SpeedLimit
from dhn_edge.sources.capture import Capture
from dhn_edge.tracking.clock import Clock
from dhn_edge.tracking.health import HealthMonitor
from dhn_edge.tracking.tracker import Findings, Tracker

type Detect = Callable[[Bytes], list[Detection]]


class Stream:
    def __init__(self, name: str, tracker: Tracker, limit: LimitInForce):
        self._name, self._tracker, self._limit = name, tracker, limit
        self._clock, self._health = Clock(), HealthMonitor()
        self._lock = threading.Lock()
        self._frame, self._time, self._dropped = 0, 0.0, 0
        self._shape: tuple[int, ...] = ()
        self._stated = SpeedLimit()

    def advance(self, capture: Capture, detect: Detect) -> FrameResult:
        with self._lock:
            image = capture.image
            if image is None:
                self._limit.forget()
                return self._result(capture, self._tracker.flush(), self._health.lose(capture.time, capture.cause))
            detections = detect(image)
            now = self._clock.tick(capture.time)
            # Old positions and speeds mean nothing on another clock, or in another size of picture.
            if afresh := now.jumped or image.shape != self._shape:
                self._health.restart()
            self._frame, self._shape = now.frame, image.shape
            found = self._tracker.update(image, detections, now, afresh)
            changes = self._health.look(image, now, bool(found.signs))
            self._limit.update(image, now, found, self._health.state)
            if capture.last:
                self._tracker.flush(found)
                self._limit.finish()
            return self._result(capture, found, changes)

    def photograph(self, capture: Capture, detect: Detect, path: Path) -> FrameResult:
        """A picture that has nothing to do with the ones around it, and so tells of no drive."""
        assert capture.image is not None
        now = replace(self._clock.tick(capture.time), photograph=True)
        self._frame = now.frame
        found = self._tracker.flush(self._tracker.update(capture.image, detect(capture.image), now))
        return replace(self._result(capture, found, ()), path=path)

    def finish(self) -> FrameResult:
        """A result with no frame, whose events are those of the tracks that were still open."""
        with self._lock:
            found = self._tracker.flush()
            self._limit.finish()
            return self._result(Capture(None, self._time, dropped=self._dropped), found, ())

    def _result(self, capture: Capture, found: Findings, changes: tuple[HealthEvent, ...]) -> FrameResult:
        self._time, self._dropped = capture.time, capture.dropped
        before, limit = self._stated, self._limit.current
        self._stated = limit
        age = time.monotonic() - capture.arrived
        return FrameResult(
            source=self._name,
            frame=self._frame,
            time=capture.time,
            signs=tuple(found.signs),
            events=tuple(found.events),
            health=self._health.state,
            health_events=changes,
            captured_at=time.time() - age,
            age=age,
            dropped=capture.dropped,
            image=capture.image,
            speed_limit=limit,
            passed=tuple(found.passed),
            speed_limit_changed=(limit.state, limit.value, limit.unit) != (before.state, before.value, before.unit),
            cause=capture.cause,
        )
