"""The figures of a whole run, in constant memory."""

import math
import time
from collections import Counter
from typing import Any

from dhn_edge.results import FrameResult

_BINS_PER_DOUBLING = 50  # so a percentile is right to within 1%


class Summary:
    def __init__(self, backend: str):
        self._backend, self._started = backend, time.monotonic()
        self._latencies: Counter[int] = Counter()
        self._dropped: dict[str, int] = {}
        self._events = self._flagged = 0

    def write(self, result: FrameResult) -> None:
        if result.image is not None:
            self._latencies[round(math.log2(max(result.age, 1e-6)) * _BINS_PER_DOUBLING)] += 1
        self._dropped[result.source] = result.dropped
        self._events += len(result.events)
        self._flagged += sum(event.prediction.needs_review for event in result.events)

    def fields(self) -> dict[str, Any]:
        return {
            "frames": self._latencies.total(),
            "dropped": sum(self._dropped.values()),
            "events": self._events,
            "flagged": self._flagged,
            "backend": self._backend,
            "seconds": round(time.monotonic() - self._started, 3),
            "latency_ms": {f"p{percent}": self._percentile(percent) for percent in (50, 95, 99)},
        }

    def __str__(self) -> str:
        text = "{frames} frames ({dropped} dropped), {events} sign events ({flagged} flagged), on {backend}"
        latency = f"; a frame took {self._percentile(50)} ms, and 99% under {self._percentile(99)}"
        return text.format(**self.fields()) + (latency if self._latencies else "")

    def _percentile(self, percent: int) -> float | None:
        left = self._latencies.total() * percent / 100
        for position, count in sorted(self._latencies.items()):
            if (left := left - count) <= 0:
                return round(1000 * 2 ** (position / _BINS_PER_DOUBLING), 2)
        return None
