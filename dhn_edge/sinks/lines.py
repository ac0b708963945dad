"""Results as lines of text: JSON for programs, and plain words for people."""

import json
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

from dhn_edge.results import FrameResult, PassedSign, Prediction, SignEvent, SpeedLimit

SCHEMA = 1
_WORTH_NAMING = 0.05  # the best class of an unknown sign would only mislead a reader

type AddLine = Callable[[str], None]


def prediction_fields(prediction: Prediction) -> dict[str, Any]:
    return {
        "class_id": prediction.class_id,
        "label": prediction.label,
        "confidence": round(prediction.confidence, 5),
        "needs_review": prediction.needs_review,
        "reasons": prediction.reasons,
        **{
            name: getattr(prediction.meaning, name, None) for name in ("kind", "category", "value", "unit", "mapillary")
        },
    }


def limit_fields(limit: SpeedLimit) -> dict[str, Any]:
    return {"state": limit.state, "value": limit.value, "unit": limit.unit, "track_id": limit.track_id}


def describe(prediction: Prediction, conditions: Sequence[str] = ()) -> str:
    verdict = f"REVIEW: {', '.join(prediction.reasons)}" if prediction.needs_review else "accepted"
    name = prediction.label if prediction.confidence >= _WORTH_NAMING else "?"
    return f"{name:<26} {prediction.confidence:6.1%}  {verdict}" + (
        f", with {' and '.join(conditions)}" * bool(conditions)
    )


def describe_limit(limit: SpeedLimit) -> str:
    return f"limit {limit.value:g} {limit.unit or ''}".strip() if limit.state == "known" else f"limit {limit.state}"


class JsonLines:
    def __init__(self, add_line: AddLine):
        self._add_line = add_line

    def write(self, result: FrameResult) -> None:
        where = {"source": result.source} | ({"path": str(result.path)} if result.path else {})
        for event in result.events:
            self.write_record("sign", where | _sign_fields(event) | {"correction": event.correction})
        for sign in result.passed:
            self.write_record("passed", where | _sign_fields(sign))
        for change in result.health_events:
            self.write_record(
                "health", where | {"time": round(change.time, 4), "state": change.state, "cause": change.cause}
            )
        if result.speed_limit_changed:
            self.write_record("limit", where | {"time": round(result.time, 4)} | limit_fields(result.speed_limit))

    def write_record(self, kind: str, fields: dict[str, Any]) -> None:
        utc = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        self._add_line(json.dumps({"type": kind, "schema": SCHEMA, "utc": utc, **fields}))


def _sign_fields(sign: SignEvent | PassedSign) -> dict[str, Any]:
    view = {"time": round(sign.time, 4), "frame": sign.frame, "track_id": sign.track_id, "box": sign.box}
    return view | prediction_fields(sign.prediction) | {"conditions": sign.conditions}


class ReadableLines:
    def __init__(self, add_line: AddLine, name_sources: bool):
        self._add_line, self._name_sources = add_line, name_sources

    def write(self, result: FrameResult) -> None:
        lines = [
            (
                event.time,
                f"sign {event.track_id:<4} {describe(event.prediction, event.conditions)}"
                + (" (correction)" if event.correction else ""),
            )
            for event in result.events
        ]
        lines += [(change.time, f"source is {change.state}") for change in result.health_events]
        if result.speed_limit_changed:
            lines.append((result.time, describe_limit(result.speed_limit)))
        for time, text in lines:
            if result.path:
                self._add_line(f"{result.path}  {text}")
            else:
                self._add_line(f"{result.source}: " * self._name_sources + f"{time:8.2f} s  {text}")
