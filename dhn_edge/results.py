"""What the library hands back."""

from dataclasses import dataclass, field
from typing import Literal

from dhn_edge.arrays import Bytes
from dhn_edge.catalogue.meaning import Meaning
from dhn_edge.imaging.boxes import Box

Health = Literal["ok", "lost", "frozen", "covered"]


@dataclass(frozen=True, slots=True)
class Prediction:
    """The reading of one sign. Act on `label` only when `needs_review` is false."""

    class_id: int
    label: str
    confidence: float  # the calibrated chance that the label is right
    needs_review: bool
    reasons: tuple[str, ...]  # empty when accepted
    meaning: Meaning | None = None  # None for a class of your own that the catalogue does not describe


@dataclass(frozen=True, slots=True)
class Sign:
    """A sign in one frame. In a stream, `prediction` joins what its track has shown so far."""

    box: Box
    prediction: Prediction
    track_id: int | None = None


@dataclass(frozen=True, slots=True)
class SignEvent:
    """The one report of a physical sign. With `correction`, it replaces the earlier event of the same track."""

    time: float  # of the frame that `box` is in
    frame: int
    track_id: int
    box: Box
    prediction: Prediction
    correction: bool


@dataclass(frozen=True, slots=True)
class HealthEvent:
    """The source has stopped seeing, or sees again."""

    time: float
    state: Literal["lost", "frozen", "covered", "back"]


@dataclass(frozen=True, slots=True)
class FrameResult:
    """What one frame showed. No `signs` means "no signs" only while `health` is "ok"."""

    source: str
    frame: int  # counts the frames that were processed, from 0
    time: float  # seconds, on the source's own clock
    signs: tuple[Sign, ...]
    events: tuple[SignEvent, ...]
    health: Health
    health_events: tuple[HealthEvent, ...]
    captured_at: float  # Unix time at which the frame arrived
    age: float  # seconds from then until this result was ready
    dropped: int  # frames of a live source passed over so far
    image: Bytes | None = field(repr=False, compare=False)  # None if there was no frame: lost, or ending
