"""Where the camera was at any moment, and which way it was going.

Places are complex numbers, east + i north, in metres on a plane around the route's first fix. Angles are in radians,
anticlockwise from east.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from pyproj import Geod

from dhn_edge.arrays import Floats
from dhn_edge.survey.geometry.smoothing import Points, smooth
from dhn_edge.survey.positions.fixes import Fixes

_EARTH = Geod(ellps="WGS84")
_STEP = 0.25  # seconds between poses
_LONGEST_GAP = 30.0  # seconds without a fix; a longer gap has no positions
_OVERHANG = 1.25  # seconds by which a route goes on beyond its first and last fix
_FASTEST, _WILDEST_NOISE = 70.0, 25.0  # m/s and m; a longer step between two fixes is a jump
_SLOWEST = 0.5  # m/s; below it, or below three standard errors, the course is noise
_COMPASS_ERROR = math.radians(10)
_OUTLINE_TOLERANCE = 0.3  # metres


@dataclass(frozen=True)
class Poses:
    """The camera at some times. All are NaN where the route is unknown, and `course` also if it never moved."""

    place: Points
    course: Floats
    travelled: Floats  # metres from the start
    place_error: Floats  # standard errors that the scatter of the fixes shows; a steady error cannot be seen
    speed_error: Floats
    course_error: Floats


class Route:
    def __init__(self, fixes: Fixes, direction: float | None = None):
        """`direction` is a compass's reading in degrees, for a photograph."""
        self._origin: tuple[float, float] = float(fixes.longitudes[0]), float(fixes.latitudes[0])
        longitudes, latitudes = (np.full(len(fixes), each) for each in self._origin)
        azimuths, _, distances = _EARTH.inv(longitudes, latitudes, fixes.longitudes, fixes.latitudes)
        points = distances * np.exp(1j * np.radians(90 - azimuths))
        self._legs: list[Floats] = [_leg(*each) for each in _unbroken(fixes.times, points)]
        # A row of NaN after each leg keeps interpolation from bridging the gap.
        gaps = [np.array([[leg[-1, 0] + 1e-9, *[np.nan] * 7]]) for leg in self._legs]
        table = np.vstack([rows for pair in zip(self._legs, gaps, strict=True) for rows in pair])
        table[:, 4] += np.repeat(
            np.cumsum([0] + [leg[-1, 4] + 1000 for leg in self._legs[:-1]]), [len(leg) + 1 for leg in self._legs]
        )
        if direction is not None:
            table[:, 3], table[:, 7] = math.radians(90 - direction), _COMPASS_ERROR
        self._times: Floats = table[:, 0].copy()
        self._columns: list[Floats] = list(table.T[1:].copy())

    def at(self, times: Floats) -> Poses:
        east, north, *others = (np.interp(times, self._times, column, np.nan, np.nan) for column in self._columns)
        return Poses(east + 1j * north, *others)

    def progress(self, time: float) -> tuple[float, float]:
        """The metres travelled and the course, quickly enough to ask for each frame."""
        travelled, course = (np.interp(time, self._times, self._columns[each], np.nan, np.nan) for each in (3, 2))
        return float(travelled), float(course)

    def on_earth(self, place: complex) -> tuple[float, float]:
        """Longitude and latitude."""
        return _EARTH.fwd(*self._origin, 90 - math.degrees(np.angle(place)), abs(place))[:2]

    def bearing(self, place: complex, angle: float) -> float:
        """An angle at a place, as degrees clockwise from true north, which is not the plane's far from its origin."""
        return _EARTH.inv(*self.on_earth(place), *self.on_earth(place + np.exp(1j * angle)))[0] % 360

    def outline(self, start: float, end: float) -> list[list[tuple[float, float]]]:
        """Lines of few points, for drawing."""
        parts = (leg[(leg[:, 0] >= start) & (leg[:, 0] <= end + _STEP), 1:3].astype(np.float32) for leg in self._legs)
        lines = (cv2.approxPolyDP(part, _OUTLINE_TOLERANCE, closed=False)[:, 0] for part in parts if len(part))
        return [[self.on_earth(complex(east, north)) for east, north in line] for line in lines]


def _unbroken(times: Floats, points: Points) -> list[tuple[Floats, Points, float, float]]:
    """Runs of fixes without a gap or a jump, each with the times that it stands for."""

    def jumps() -> Floats:
        return np.abs(np.diff(points)) > _FASTEST * np.diff(times) + _WILDEST_NOISE

    sound = np.ones(len(times), bool)
    sound[1:-1] = ~(jumps()[:-1] & jumps()[1:])  # there and back again is one wild fix
    times, points = times[sound], points[sound]
    breaks = np.flatnonzero(jumps() | (np.diff(times) > _LONGEST_GAP)) + 1
    borders = [-np.inf, *((times[breaks - 1] + times[breaks]) / 2), np.inf]
    runs = zip(np.split(times, breaks), np.split(points, breaks), borders, borders[1:], strict=False)
    return [
        (own, places, max(own[0] - _OVERHANG, before + 1e-6), min(own[-1] + _OVERHANG, after - 1e-6))
        for own, places, before, after in runs
    ]


def _leg(times: Floats, points: Points, start: float, end: float) -> Floats:
    """Rows of time, east, north, course, metres travelled and the three errors."""
    if len(times) == 1:
        return np.array([[time, points[0].real, points[0].imag, np.nan, 0, 0, 0, np.nan] for time in (start, end)])
    # Fixes that come faster than the steps are averaged, which loses nothing and bounds the work.
    _, group, counts = np.unique(np.floor((times - times[0]) / _STEP + 1e-3), return_inverse=True, return_counts=True)
    times = np.bincount(group, times) / counts
    points = (np.bincount(group, points.real) + 1j * np.bincount(group, points.imag)) / counts
    between = np.linspace(start, end, math.ceil((end - start) / _STEP) + 1)
    grid = np.union1d(times, between)
    measured = np.full(len(grid), np.nan, complex)
    measured[np.searchsorted(grid, times)] = points
    states, errors = smooth(grid, measured)
    (place, velocity), (place_error, speed_error) = states.T, errors.T

    speed = np.abs(velocity)
    moving = speed > np.maximum(_SLOWEST, 3 * speed_error)
    course, course_error = np.full((2, len(grid)), np.nan)
    if moving.any():  # a vehicle that stands keeps the course that it had
        course = np.interp(grid, grid[moving], np.unwrap(np.angle(velocity[moving])))
        course_error = np.interp(grid, grid[moving], speed_error[moving] / speed[moving])
    elif abs(chord := points[-1] - points[0]) > max(_SLOWEST * np.ptp(times), 4 * np.median(place_error)):
        course[:], course_error[:] = np.angle(chord), 2 * np.median(place_error) / abs(chord)  # slow, short and noisy
    travelled = np.cumsum(np.diff(grid, prepend=grid[0]) * speed * (speed > np.maximum(_SLOWEST, 1.5 * speed_error)))
    return np.column_stack([grid, place.real, place.imag, course, travelled, place_error, speed_error, course_error])
