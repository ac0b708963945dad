"""Events as lines of text: JSON for programs, and plain words for people."""

import json
from dataclasses import asdict
from typing import Any, TextIO

from dhn_edge.results import FrameResult, Prediction

SCHEMA = 1
_WORTH_NAMING = 0.05  # the best class of an unknown sign would only mislead a reader


def prediction_fields(prediction: Prediction) -> dict[str, Any]:
    fields = asdict(prediction) | {"confidence": round(prediction.confidence, 5)}
    del fields["meaning"]
    return fields


def describe(prediction: Prediction) -> str:
    verdict = f"REVIEW: {', '.join(prediction.reasons)}" if prediction.needs_review else "accepted"
    name = prediction.label if prediction.confidence >= _WORTH_NAMING else "?"
    return f"{name:<26} {prediction.confidence:6.1%}  {verdict}"


class JsonLines:
    def __init__(self, file: TextIO):
        self._file = file

    def write(self, result: FrameResult) -> None:
        for event in result.events:
            where = {"frame": event.frame, "track_id": event.track_id, "box": event.box, "correction": event.correction}
            fields = {"source": result.source, "time": round(event.time, 4), **where}
            self.write_record("sign", fields | prediction_fields(event.prediction))
        for change in result.health_events:
            self.write_record("health", {"source": result.source, "time": round(change.time, 4), "state": change.state})

    def write_record(self, kind: str, fields: dict[str, Any]) -> None:
        self._file.write(json.dumps({"type": kind, "schema": SCHEMA, **fields}) + "\n")
        self._file.flush()


class ReadableLines:
    def __init__(self, name_sources: bool):
        self._name_sources = name_sources

    def write(self, result: FrameResult) -> None:
        lines = [
            f"{event.time:8.2f} s  sign {event.track_id:<4} {describe(event.prediction)}"
            + (" (correction)" if event.correction else "")
            for event in result.events
        ]
        lines += [f"{change.time:8.2f} s  source is {change.state}" for change in result.health_events]
        for line in lines:
            print(f"{result.source}: {line}" if self._name_sources else line, flush=True)
