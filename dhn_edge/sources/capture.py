"""A frame on its way from a source to the pipeline."""

import numbers
from dataclasses import dataclass, field
from time import monotonic

from dhn_edge.errors import InputError
from dhn_edge.imaging.frames import Frame

# Assumed where frames come with no times: in folders and iterables.
FRAME_RATE = 30


@dataclass(frozen=True, slots=True)
class Capture:
    frame: Frame | None  # None says that the source is lost
    time: float  # seconds, on the source's clock
    arrived: float = field(default_factory=monotonic)
    dropped: int = 0
    last: bool = False
    cause: str | None = None  # why the source is lost, with the cure and without secrets


def checked_time(timestamp: object) -> float:
    if isinstance(timestamp, numbers.Real) and abs(timestamp) < 1e300:  # type: ignore[operator]  # NaN fails too
        return float(timestamp)
    raise InputError(f"the timestamp is {timestamp!r}; pass a finite number of seconds")
