"""Figures for Prometheus to fetch."""

from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector, start_http_server

from dhn_edge.errors import OutputError
from dhn_edge.results import FrameResult, Health, LimitState
from dhn_edge.sinks.status import Status

_LATENCIES = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2)  # seconds


class Metrics:
    def __init__(self, host: str, port: int, status: Status):
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def metric[Kind: (Counter, Gauge)](kind: type[Kind], name: str, meaning: str, *labels: str) -> Kind:
            return kind(f"dhn_edge_{name}", meaning, ("source", *labels), registry=registry)

        self._frames = metric(Counter, "frames", "Frames that were read")
        self._dropped = metric(Counter, "dropped_frames", "Live frames that were passed over")
        self._events = metric(Counter, "sign_events", "Sign events", "verdict")
        self._last_frame = metric(Gauge, "last_frame_timestamp_seconds", "Unix time of the newest frame's arrival")
        self._health = metric(Gauge, "source_health", "1 for the state that the source is in", "state")
        self._limit_state = metric(Gauge, "speed_limit_state", "1 for the state that the limit is in", "state")
        self._limit = metric(Gauge, "speed_limit", "The limit in force as its sign states it, or NaN if not known")
        self._latency = Histogram(
            "dhn_edge_latency_seconds", "From arrival to result", ["source"], buckets=_LATENCIES, registry=registry
        )
        lost = Gauge("dhn_edge_review_lost_items", "Items that the review store could not keep", registry=registry)
        lost.set_function(lambda: status.pipeline.review_lost)
        models = {role: " ".join(model.values()) for role, model in status.models.items()}
        Info("dhn_edge", "The models and the back end", registry=registry).info(
            models | {"backend": status.pipeline.backend}
        )
        self._counted_drops: dict[str, int] = {}
        try:
            self._server, self._thread = start_http_server(port, host, registry)
        except (OSError, UnicodeError) as error:
            raise OutputError(
                f"cannot serve metrics on {host} port {port} ({error}); choose another --metrics-port or --metrics-host"
            ) from error

    def write(self, result: FrameResult) -> None:
        source, limit = result.source, result.speed_limit
        first = source not in self._counted_drops
        if first or result.health_events or result.speed_limit_changed:
            for state in get_args(Health):
                self._health.labels(source, state).set(state == result.health)
            for state in get_args(LimitState):
                self._limit_state.labels(source, state).set(state == limit.state)
            self._limit.labels(source).set(float("nan") if limit.value is None else limit.value)
        if first or result.events:
            flagged = sum(event.prediction.needs_review for event in result.events)
            self._events.labels(source, "flagged").inc(flagged)
            self._events.labels(source, "accepted").inc(len(result.events) - flagged)
        self._dropped.labels(source).inc(max(0, result.dropped - self._counted_drops.get(source, 0)))
        self._counted_drops[source] = result.dropped
        self._frames.labels(source).inc(result.size is not None)
        if result.size is not None:
            self._latency.labels(source).observe(result.age)
            self._last_frame.labels(source).set(result.captured_at)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()
