"""The figures of a run, in constant memory: as it goes, and as a whole."""

import math
import time
from collections import Counter
from typing import Any, Protocol

from dhn_edge.backends import Network
from dhn_edge.classification.classifier import Classifier
from dhn_edge.model_format.spec import FinderSpec
from dhn_edge.results import FrameResult
from dhn_edge.sinks.lines import limit_fields

_BINS_PER_DOUBLING = 50  # so a percentile is right to within 1%


class Watched(Protocol):
    """What a status reads from a `Pipeline`."""

    classifier: Classifier
    finder: Network[FinderSpec]

    @property
    def backend(self) -> str: ...

    def close(self) -> None: ...

    @property
    def review_lost(self) -> int: ...


class _Period:
    """The frames of a stretch of time."""

    def __init__(self) -> None:
        self.started = time.monotonic()
        self.frames: Counter[str] = Counter()
        self._latencies: Counter[int] = Counter()

    def add(self, result: FrameResult) -> None:
        self.frames[result.source] += 1
        self._latencies[round(math.log2(max(result.age, 1e-6)) * _BINS_PER_DOUBLING)] += 1

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    @property
    def latency_ms(self) -> dict[str, float | None]:
        return {f"p{percent}": self._percentile(percent) for percent in (50, 95, 99)}

    def _percentile(self, percent: int) -> float | None:
        left = self._latencies.total() * percent / 100
        for position, count in sorted(self._latencies.items()):
            if (left := left - count) <= 0:
                return round(1000 * 2 ** (position / _BINS_PER_DOUBLING), 2)
        return None


class Status:
    """Give it every result. `fields` then says how the run is doing, and `summary` how it went."""

    def __init__(self, pipeline: Watched):
        self.pipeline = pipeline
        self._whole, self._recent = _Period(), _Period()
        self._latest: dict[str, FrameResult] = {}
        self._events = self._flagged = 0
        # Read now, since the files may be replaced while the models run.
        identities = {"classifier": pipeline.classifier.network.identity, "finder": pipeline.finder.identity}
        self.models = {
            role: dict(zip(("name", "sha256"), identity.rsplit(" ", 1), strict=True))
            for role, identity in identities.items()
        }

    def write(self, result: FrameResult) -> None:
        if result.size is not None:
            self._whole.add(result)
            self._recent.add(result)
        self._latest[result.source] = result
        self._events += len(result.events)
        self._flagged += sum(event.prediction.needs_review for event in result.events)

    def has_frames_from(self, source: str) -> bool:
        return source in self._whole.frames

    def fields(self) -> dict[str, Any]:
        """Counts are since the start. Frame rates and latency are since the last call."""
        recent, self._recent = self._recent, _Period()
        seconds = max(recent.seconds, 1e-6)
        sources = {
            name: {
                "health": result.health,
                "cause": result.cause,
                "fps": round(recent.frames[name] / seconds, 2),
                "dropped": result.dropped,
                "speed_limit": limit_fields(result.speed_limit),
            }
            for name, result in self._latest.items()
        }
        rates = {"fps": round(recent.frames.total() / seconds, 2), "latency_ms": recent.latency_ms}
        return {"models": self.models} | self.summary() | rates | {"sources": sources}

    def summary(self) -> dict[str, Any]:
        return {
            "frames": self._whole.frames.total(),
            "dropped": sum(result.dropped for result in self._latest.values()),
            "events": self._events,
            "flagged": self._flagged,
            "review_lost": self.pipeline.review_lost,
            "backend": self.pipeline.backend,
            "seconds": round(self._whole.seconds, 3),
            "latency_ms": self._whole.latency_ms,
        }

    def __str__(self) -> str:
        figures = self.summary()
        text = "{frames} frames ({dropped} dropped), {events} sign events ({flagged} flagged), on {backend}"
        latency = "; a frame took {p50} ms, and 99% under {p99}".format(**figures["latency_ms"])
        return text.format(**figures) + (latency if figures["frames"] else "")
