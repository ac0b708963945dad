"""What passes between a survey's stages."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from dhn_edge.backends import Backend
from dhn_edge.imaging.boxes import Box
from dhn_edge.imaging.frames import Mounting
from dhn_edge.results import Prediction

type Kind = Literal["video", "photo", "bag"]
type Method = Literal["triangulated", "size", "camera"]


@dataclass(frozen=True)
class Settings:
    """All that shapes the reading of a recording. Paths are absolute, since a worker has another current folder."""

    models: str  # from `identify_models`
    fov: float | None = None
    gps: Path | None = None
    clock_offset: float = 0.0
    model: Path | None = None
    finder: Path | None = None
    backend: Backend = "auto"
    min_confidence: float | None = None
    country: str | None = None
    mounting: Mounting = field(default_factory=Mounting)


@dataclass(frozen=True, slots=True)
class Recording:
    path: Path  # absolute
    name: str  # as the user would type it
    kind: Kind
    log: Path | None = None  # the GPS log of the same stem
    topic: str | None = None  # a bag's camera, if the user named one


@dataclass(frozen=True, slots=True)
class Location:
    longitude: float
    latitude: float
    heading: float | None  # where the sign's face points, in degrees clockwise from north
    error: float  # standard error in metres, of the sign's place as seen from the camera
    route_error: float  # that of the camera's place, as far as the scatter of the fixes shows it
    along: float  # metres that the camera had travelled
    method: Method


@dataclass(frozen=True, slots=True)
class Sighting:
    """One sign in one pass, with its best view."""

    prediction: Prediction
    conditions: tuple[str, ...]
    time: float  # seconds into the recording
    utc: float | None
    side: int  # pixels
    crop: bytes  # JPEG, with a margin
    crop_box: Box  # the sign within it
    location: Location | None = None


@dataclass
class Reading:
    """What one recording showed."""

    sightings: list[Sighting] = field(default_factory=list)
    route: list[list[tuple[float, float]]] = field(default_factory=list)  # lines of longitude and latitude
    frames: int = 0  # that were searched
    guessed_lens: bool = False
    notes: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # these set the exit status


@dataclass(frozen=True, slots=True)
class MappedSign:
    """One physical sign. The fields are the columns of each output."""

    id: int
    label: str
    needs_review: bool
    reasons: str  # separated by ";", as are `conditions`
    confidence: float
    kind: str | None
    category: str | None
    value: float | None
    unit: str | None
    mapillary: str | None
    conditions: str
    longitude: float | None
    latitude: float | None
    heading: float | None
    uncertainty_m: float | None
    method: str | None
    sightings: int
    file: str
    time: float
    utc: str | None
    last_seen: str | None
