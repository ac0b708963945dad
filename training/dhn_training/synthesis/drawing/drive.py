"""A drawn drive along a winding street, with its GPS log and the true place of each sign, for trying surveys on.

Places are complex numbers, east + i north, in metres from the street's start.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from dhn_edge.arrays import Bytes, Floats
from dhn_training.synthesis.drawing.canvas import Canvas, Drawing
from dhn_training.synthesis.photograph import paste

type Places = NDArray[Any]

START = datetime(2026, 6, 1, 9, 30, tzinfo=UTC).timestamp()
_LANE, _EYE_HEIGHT, _SIGN_HEIGHT = 1.8, 1.3, 2.3  # metres; the first from the centre line to the camera
_NEAREST, _FARTHEST = 1.5, 110.0
_RUN_OUT = 300.0  # metres of straight street beyond each end
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Roadside:
    """A sign, in metres along the street and to the right of its centre line."""

    drawing: Drawing
    along: float
    aside: float = 5.0
    oncoming: bool = False  # it faces those who drive the other way
    size: float = 0.8

    @cached_property
    def sprite(self) -> Bytes:
        canvas = Canvas(np.random.default_rng(0), size=256).in_standard_paints()
        self.drawing(canvas)
        return canvas.pixels


class Street:
    def __init__(
        self,
        stretches: Sequence[tuple[float, float]],
        signs: Sequence[Roadside],
        bearing: float = 0.0,
        origin: tuple[float, float] = (11.35, 48.05),
    ):
        """Each stretch is its metres and the degrees that it turns to the right. `origin` is longitude, latitude."""
        self.signs, self.length, self._origin = signs, sum(metres for metres, _ in stretches), origin
        ends, bearings = np.cumsum([(0, bearing), *stretches], axis=0).T
        self._along = np.arange(-_RUN_OUT, self.length + _RUN_OUT, 0.1)
        self._directions = np.exp(1j * np.radians(90 - np.interp(self._along, ends, bearings)))
        places = np.cumsum(self._directions) * 0.1
        self._places = places - np.interp(0, self._along, places)

    def direction(self, along: ArrayLike) -> Places:
        return np.asarray(np.interp(np.asarray(along, float), self._along, self._directions))

    def place(self, along: ArrayLike, aside: float) -> Places:
        return np.interp(np.asarray(along, float), self._along, self._places) - 1j * aside * self.direction(along)

    def facing(self, sign: Roadside) -> float:
        """Degrees clockwise from north."""
        return (90 - math.degrees(np.angle(self.direction(sign.along))) + 180 * (not sign.oncoming)) % 360

    def on_earth(self, place: complex) -> tuple[float, float]:
        from pyproj import Geod

        return Geod(ellps="WGS84").fwd(*self._origin, 90 - math.degrees(np.angle(place)), abs(place))[:2]


@dataclass(frozen=True)
class Drive:
    """One pass, on the right. `speeds` in m/s are spread evenly over its time, and change smoothly."""

    street: Street
    seconds: float
    speeds: Sequence[float] = (12.0,)
    oncoming: bool = False
    fov: float = 60.0
    size: tuple[int, int] = (640, 360)
    mounting: float = 0.0  # degrees by which the camera is turned to the right
    start: float = START

    @property
    def focal(self) -> float:
        return self.size[0] / 2 / math.tan(math.radians(self.fov) / 2)

    def along(self, times: ArrayLike) -> Floats:
        fine = np.linspace(0, self.seconds, 400)
        speeds = np.interp(fine, np.linspace(0, self.seconds, len(self.speeds)), self.speeds)
        metres = np.concatenate([[0], np.cumsum(speeds[1:] + speeds[:-1]) * fine[1] / 2])
        late = np.asarray(times) - np.clip(times, 0, self.seconds)
        travelled = np.interp(np.asarray(times), fine, metres) + late * np.where(late > 0, speeds[-1], speeds[0])
        return self.street.length - travelled if self.oncoming else travelled

    def place(self, times: ArrayLike) -> Places:
        return self.street.place(self.along(times), -_LANE if self.oncoming else _LANE)

    def boxes(self, time: float) -> list[tuple[Roadside, Floats]]:
        """The signs whose faces the camera may see, with their exact boxes, the farthest first."""
        camera, look = self._pose(time)
        found = []
        for sign in self.street.signs:
            seen = (self.street.place(sign.along, sign.aside) - camera) / look
            face = self.street.direction(sign.along) * (1 if sign.oncoming else -1) / look
            if _NEAREST < seen.real < _FARTHEST and (face / -seen).real * abs(seen) > 0.4:
                centre, half = self._project(seen, _SIGN_HEIGHT), self.focal * sign.size / seen.real / 2
                found.append((seen.real, sign, np.concatenate([centre - half, centre + half])))
        return [(sign, box) for _, sign, box in sorted(found, key=lambda each: -each[0])]

    def frame(self, time: float) -> Bytes:
        picture, (camera, look) = self._backdrop.copy(), self._pose(time)
        marks = 3 * (np.arange(-30, 31) + round(float(self.along(time)) / 3))
        for left, right, gaps, colour in ((-3.7, 3.7, 1, (92, 90, 88)), (-0.08, 0.08, 3, (225, 225, 225))):
            edges = np.array([(self.street.place(marks, aside) - camera) / look for aside in (left, right)])
            for index in np.flatnonzero(marks[:-1] // 3 % gaps == 0):
                corners = edges[(0, 1, 1, 0), (index, index, index + 1, index + 1)]
                if corners.real.max() > _NEAREST:
                    points = self._project(np.maximum(corners.real, _NEAREST) + 1j * corners.imag, 0)
                    _fill(picture, points, colour)
        for sign, box in self.boxes(time):
            self._draw_sign(picture, sign, box)
        return cv2.GaussianBlur(picture, (3, 3), 0.6)

    def write_video(self, path: Path, fps: int = 15, options: dict[str, str] | None = None) -> Path:
        with av.open(f"file:{path}", "w") as container:
            container.metadata["creation_time"] = _iso(self.start)
            stream = container.add_stream("h264", fps, options or {"preset": "veryfast"})
            stream.codec_context.width, stream.codec_context.height = self.size
            for index in range(round(self.seconds * fps)):
                frame = av.VideoFrame.from_ndarray(self.frame(index / fps), format="bgr24")
                frame.pts, frame.time_base = index, Fraction(1, fps)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    def fixes(self, rate: float = 1, noise: float = 0, drift: complex = 0, seed: int = 0) -> list[tuple[float, ...]]:
        """Unix time, longitude and latitude. Each fix is out by `drift`, and by `noise` metres along each axis."""
        times = np.arange(math.ceil(self.seconds * rate) + 1) / rate
        errors = np.random.default_rng(seed).normal(0, noise, (len(times), 2)) @ [1, 1j] + drift
        places = zip(times.tolist(), self.place(times) + errors, strict=True)
        return [(self.start + time, *self.street.on_earth(place)) for time, place in places]

    def _pose(self, time: float) -> tuple[complex, complex]:
        turn = math.radians(180 * self.oncoming - self.mounting)
        return complex(self.place(time)), complex(self.street.direction(self.along(time)) * np.exp(1j * turn))

    def _project(self, seen: Places, height: float) -> Floats:
        across, down = -self.focal * seen.imag / seen.real, self.focal * (_EYE_HEIGHT - height) / seen.real
        return np.stack([across + self.size[0] / 2, down + self.size[1] / 2], axis=-1)

    @cached_property
    def _backdrop(self) -> Bytes:
        width, height = self.size
        sky = cv2.resize(np.array([[(215, 160, 105)], [(240, 225, 205)]], np.uint8), (width, height // 2))
        return np.vstack([sky, np.full((height - len(sky), width, 3), (70, 130, 105), np.uint8)])

    def _draw_sign(self, picture: Bytes, sign: Roadside, box: Floats) -> None:
        x, y, side = box[0], box[1], box[2] - box[0]
        middle, metre = (box[:2] + box[2:]) / 2, side / sign.size
        pole = np.array([(-0.035, 0), (0.035, 0), (0.035, _SIGN_HEIGHT), (-0.035, _SIGN_HEIGHT)])
        _fill(picture, middle + pole * metre, (130, 130, 130))
        left, top, span = math.floor(x), math.floor(y), int(side) + 2
        under = picture[max(top, 0) : max(top + span, 0), max(left, 0) : max(left + span, 0)]
        if under.size:
            small = cv2.resize(sign.sprite, (span, span), interpolation=cv2.INTER_AREA)
            placement = np.array([[side / span, 0, x - max(left, 0)], [0, side / span, y - max(top, 0)]])
            paste(under, cv2.warpAffine(small, placement, under.shape[1::-1]), 0, 0)


def write_gpx(path: Path, fixes: Sequence[tuple[float, ...]]) -> Path:
    points = "".join(
        f'<trkpt lat="{latitude:.7f}" lon="{longitude:.7f}"><time>{_iso(time)}</time></trkpt>\n'
        for time, longitude, latitude in fixes
    )
    head = '<?xml version="1.0" encoding="UTF-8"?>\n<gpx version="1.1" creator="DHN Edge"'
    text = f'{head} xmlns="http://www.topografix.com/GPX/1/1">\n<trk><trkseg>\n{points}</trkseg></trk>\n</gpx>\n'
    path.write_text(text, encoding="utf-8")
    return path


def _fill(picture: Bytes, points: Floats, colour: Sequence[float]) -> None:
    corners = np.rint(points * (1 << _SUBPIXEL_BITS)).astype(np.int32)
    cv2.fillConvexPoly(picture, corners, colour, cv2.LINE_AA, _SUBPIXEL_BITS)


def _iso(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat().replace("+00:00", "Z")
