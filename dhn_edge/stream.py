"""The memory of one source: its clock, its tracks, its health and the limit in force."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from dhn_edge.detection.detector import Detection
from dhn_edge.detection.following import Plan
from dhn_edge.detection.networks import Work
from dhn_edge.driving.limit import LimitInForce
from dhn_edge.imaging.frames import Frame
from dhn_edge.results import FrameResult, HealthEvent, SpeedLimit
from dhn_edge.sources.capture import Capture
from dhn_edge.tracking.clock import Clock
from dhn_edge.tracking.health import HealthMonitor
from dhn_edge.tracking.schedule import Turn, turn_after
from dhn_edge.tracking.tracker import Findings, Tracker

type Detect = Callable[[Frame, Plan], Work[list[Detection]]]


class Stream:
    def __init__(self, name: str, tracker: Tracker, limit: LimitInForce):
        self._name, self._tracker, self._limit = name, tracker, limit
        self._clock, self._health = Clock(), HealthMonitor()
        self._turn: Turn | None = None
        self._lock = threading.Lock()
        self._frame, self._time, self._dropped = 0, 0.0, 0
        self._size = (0, 0)
        self._stated = SpeedLimit()

    def advance(self, capture: Capture, detect: Detect) -> Work[FrameResult]:
        """The networks run between its two turns with the lock, and if they fail the stream is as it was."""
        frame = capture.frame
        with self._lock:
            if frame is None:
                self._limit.forget()
                self._turn = None
                return self._result(capture, self._tracker.flush(), self._health.lose(capture.time, capture.cause))
            gap = self._clock.gap_to(capture.time)
            turn = turn_after(self._turn if frame.size == self._size else None, frame, gap)
            watches = self._tracker.watches(self._frame + 1, gap, turn.turns) if turn.turns > 1 else ()
        detections = yield from detect(frame, Plan(turn.turn, turn.turns, watches))
        with self._lock:
            now = self._clock.tick(capture.time)
            # Old positions and speeds mean nothing on another clock, or in another size of picture.
            if afresh := now.jumped or frame.size != self._size:
                self._health.restart()
            self._frame, self._size, self._turn = now.frame, frame.size, turn
            found = self._tracker.update(frame, detections, now, afresh)
            changes = self._health.look(frame, now, bool(found.signs))
            self._limit.update(frame, now, found, self._health.state)
            if capture.last:
                self._tracker.flush(found)
                self._limit.finish()
            return self._result(capture, found, changes)

    def photograph(
        self, capture: Capture, detect: Callable[[Frame], Work[list[Detection]]], path: Path
    ) -> Work[FrameResult]:
        """A picture that has nothing to do with the ones around it, and so tells of no drive."""
        assert capture.frame
        detections = yield from detect(capture.frame)
        now = replace(self._clock.tick(capture.time), photograph=True)
        self._frame = now.frame
        found = self._tracker.flush(self._tracker.update(capture.frame, detections, now))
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
            image=capture.frame,
            speed_limit=limit,
            passed=tuple(found.passed),
            speed_limit_changed=(limit.state, limit.value, limit.unit) != (before.state, before.value, before.unit),
            cause=capture.cause,
        )
