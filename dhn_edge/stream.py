"""The memory of one source: its tracks, its health and its count of frames."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import replace

from dhn_edge.arrays import Bytes
from dhn_edge.detection.detector import Detection
from dhn_edge.results import FrameResult, HealthEvent, Sign, SignEvent
from dhn_edge.sources.capture import Capture
from dhn_edge.tracking.health import HealthMonitor
from dhn_edge.tracking.tracker import Tracker


class Stream:
    def __init__(self, name: str, detect: Callable[[Bytes], list[Detection]], tracker: Tracker):
        self._name, self._detect, self._tracker = name, detect, tracker
        self._health = HealthMonitor()
        self._lock = threading.Lock()
        self._frame, self._time, self._dropped = -1, 0.0, 0
        self._shape: tuple[int, ...] = ()

    def advance(self, capture: Capture) -> FrameResult:
        with self._lock:
            events = []
            backward = capture.time < self._time
            self._time, self._dropped = capture.time, capture.dropped
            if capture.image is None:
                return self._result(capture, [], self._tracker.flush(), self._health.lose(capture.time))
            # Old positions and speeds mean nothing on another clock, or in another size of picture.
            if backward or capture.image.shape != self._shape:
                events += self._tracker.flush()
                self._health.restart()
            self._frame, self._shape = self._frame + 1, capture.image.shape
            signs, new_event = self._tracker.update(
                capture.image, self._detect(capture.image), capture.time, self._frame
            )
            events += new_event + (self._tracker.flush() if capture.last else [])
            return self._result(capture, signs, events, self._health.look(capture.image, capture.time, bool(signs)))

    def finish(self) -> FrameResult:
        """A result with no frame, whose events are those of the tracks that were still open."""
        with self._lock:
            return self._result(Capture(None, self._time, dropped=self._dropped), [], self._tracker.flush(), ())

    def _result(
        self, capture: Capture, signs: Iterable[Sign], events: Iterable[SignEvent], changes: tuple[HealthEvent, ...]
    ) -> FrameResult:
        age = time.monotonic() - capture.arrived
        passed, self._tracker.passed = self._tracker.passed, []
        return FrameResult(
            source=self._name,
            frame=max(self._frame, 0),
            time=capture.time,
            signs=tuple(signs),
            events=tuple(replace(event, source=self._name) for event in events),
            health=self._health.state,
            health_events=changes,
            captured_at=time.time() - age,
            age=age,
            dropped=capture.dropped,
            image=capture.image,
            passed=tuple(replace(sign, source=self._name) for sign in passed),
        )
