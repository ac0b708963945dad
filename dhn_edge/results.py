"""What the library hands back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from dhn_edge.arrays import Bytes
from dhn_edge.catalogue.meaning import Meaning, Unit
from dhn_edge.imaging.boxes import Box
from dhn_edge.imaging.frames import Frame, as_frame

Health = Literal["ok", "lost", "frozen", "covered"]
LimitState = Literal["unknown", "known", "ended", "uncertain"]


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
    conditions: tuple[str, ...] = ()  # the plates under it, by label or as "unread_plate"


@dataclass(frozen=True, slots=True)
class SignEvent:
    """The one report of a physical sign. With `correction`, it replaces the earlier event of the same track."""

    time: float  # of the frame that `box` is in
    frame: int
    track_id: int
    box: Box
    prediction: Prediction
    correction: bool
    conditions: tuple[str, ...] = ()  # the plates under it, by label or as "unread_plate"
    source: str = "frames"  # the name of the source that saw it


@dataclass(frozen=True, slots=True)
class PassedSign:
    """A reported sign whose track has ended, with its closest view."""

    time: float  # of the closest view, as are `frame` and `box`
    frame: int
    track_id: int
    box: Box
    prediction: Prediction  # the last word on it, as in its latest event
    conditions: tuple[str, ...] = ()  # the plates under it, by the vote of its whole track
    source: str = "frames"  # the name of the source that saw it


@dataclass(frozen=True, slots=True)
class SpeedLimit:
    """The limit in force, as far as the signs that were passed tell. Show `value` only while `state` is "known"."""

    state: LimitState = "unknown"
    value: float | None = None  # None unless it is known
    unit: Unit | None = None  # None also where neither the sign's design nor the pipeline's `country` tells
    track_id: int | None = None  # the sign that led to this state, if one did


@dataclass(frozen=True, slots=True)
class HealthEvent:
    """The source has stopped seeing, or sees again."""

    time: float
    state: Literal["lost", "frozen", "covered", "back"]
    cause: str | None = None  # why it is lost, where that is known


class _OnDemand:
    """A field that is given a frame, and makes it BGR when it is first read."""

    def __get__(self, result: FrameResult | None, _: type) -> Bytes | None:
        frame = result and frame_of(result)
        return frame.image if frame else None

    def __set__(self, result: FrameResult, picture: Frame | Bytes | None) -> None:
        vars(result)["_frame"] = None if picture is None else as_frame(picture)


@dataclass(frozen=True)
class FrameResult:
    """What one frame showed. No `signs` means "no signs" only while `health` is "ok"."""

    source: str  # its name
    frame: int  # counts the frames that were processed, from 0
    time: float  # seconds, on the source's own clock
    signs: tuple[Sign, ...]  # what is in view
    events: tuple[SignEvent, ...]  # the signs that this frame reports or corrects
    health: Health  # whether the source can see
    health_events: tuple[HealthEvent, ...]  # the changes of `health` that came with this frame
    captured_at: float  # Unix time at which the frame arrived
    age: float  # seconds from then until this result was ready
    dropped: int  # frames of a live source passed over so far
    image: _OnDemand = field(default=_OnDemand(), repr=False, compare=False)  # BGR, made when read; None if no frame
    speed_limit: SpeedLimit = SpeedLimit()  # the limit in force
    passed: tuple[PassedSign, ...] = ()  # the reported signs whose tracks ended with this frame
    speed_limit_changed: bool = False  # its state, value or unit, since the source's last result
    cause: str | None = None  # why the source is lost, while it is
    path: Path | None = None  # the file, where it is a photograph by itself and no frame of a drive

    @property
    def size(self) -> tuple[int, int] | None:
        """The width and height of `image`, without making it. None if there was no frame: lost, or ending."""
        frame = frame_of(self)
        return frame.size if frame else None


def frame_of(result: FrameResult) -> Frame | None:
    return vars(result)["_frame"]
