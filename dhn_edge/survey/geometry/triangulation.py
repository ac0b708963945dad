"""Where a sign stands, from its boxes along a route.

Each box gives a bearing and, with the sign's size, a range. One least-squares fit finds the place, together with what
else is known only roughly: the sign's size, the focal length, how the camera is mounted, and how the route is bent and
stretched by GPS noise. A long baseline overrules the usual size, a short one leaves it standing, and the fit's
covariance says how good the answer is either way.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from dhn_edge.arrays import Floats
from dhn_edge.survey.geometry.route import Poses, Route
from dhn_edge.survey.geometry.smoothing import Points
from dhn_edge.survey.records import Location

USUAL_SIZE = 0.75  # metres, along a sign's longer side
_USUAL_FOV = 90.0
# Standard errors. Those of sizes and focal lengths are of their logarithms.
_SIZE_ERROR = 0.25
_FOCAL_ERROR, _GUESSED_FOCAL_ERROR = 0.04, 0.45
_MOUNTING_ERROR = math.radians(3)
_SHAKE = math.radians(0.3)
_TURN_ERROR = 0.25  # of a turn, since fixes a second apart do not show just where it starts and ends
_BOX_PIXELS, _BOX_SHARE = 1.0, 0.05
_TINY_BOX = 8.0  # pixels; towards it, boxes come out too large, and soon say nothing of range
_LEAST_ERROR, _LEAST_ERROR_PER_METRE = 0.3, 0.04  # for what the model leaves out, such as a lens's distortion

_VIEW_SPACING = 0.75  # metres; a minute at a red light is one view
_INDEPENDENT_VIEWS = 8  # neighbouring frames share their errors
_SHORTEST_BASELINE = 3.0
_FAR_FROM_AHEAD = math.radians(35)
_ODDEST_SIZE = 5.0  # times the usual


@dataclass(frozen=True)
class Lens:
    """A pinhole, centred on the picture."""

    width: int
    focal: float  # pixels
    error: float

    @staticmethod
    def of(width: int, fov: float | None, focal: float | None = None) -> Lens:
        """From the user's field of view in degrees, or else the recording's focal length, or else a guess."""
        if focal and not fov:
            return Lens(width, focal, _FOCAL_ERROR)
        focal = width / 2 / math.tan(math.radians(fov or _USUAL_FOV) / 2)
        return Lens(width, focal, _FOCAL_ERROR if fov else _GUESSED_FOCAL_ERROR)


@dataclass(frozen=True)
class Fit:
    location: Location
    place: complex  # on the route's plane
    times: Floats  # of the views that were used
    misfits: Floats  # theirs, in standard errors


def locate(times: Floats, boxes: Floats, lens: Lens, route: Route) -> Fit | None:
    """From one sign's boxes (N, 4) at times (N,). None if the route is unknown then."""
    poses = route.at(times)
    known = np.flatnonzero(np.isfinite(poses.place))
    if not len(known):
        return None
    sides = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
    known = known[np.argsort(-sides[known], kind="stable")]
    _, spaced = np.unique(poses.travelled[known] // _VIEW_SPACING, return_index=True)
    used = known[np.sort(spaced)]  # the closest view first
    times, sides, poses = times[used], sides[used], route.at(times[used])
    lefts = lens.width / 2 - (boxes[used, 0] + boxes[used, 2]) / 2
    camera, along = complex(poses.place[0]), float(poses.travelled[0])

    if np.isnan(poses.course[0]):
        # The sign may stand on any side of the camera, so the circle around that must hold it.
        distance = USUAL_SIZE * math.hypot(lens.focal, lefts[0]) / sides[0]
        error = distance * math.exp(1.65 * math.hypot(_SIZE_ERROR, lens.error)) / 2.45
        location = Location(*route.on_earth(camera), None, error, float(poses.place_error[0]), along, "camera")
        return Fit(location, camera, times, np.zeros(len(times)))

    problem = _Problem(times, lefts, sides, lens, poses)
    solution = least_squares(problem.residuals, problem.start, loss="soft_l1", xtol=1e-4, ftol=1e-4)
    offset, mounting, size = complex(*solution.x[:2]), solution.x[2], solution.x[5]
    if abs(size) > math.log(_ODDEST_SIZE) and len(used) > 1:  # it moves, as on a lorry, or the route is wrong
        alone = locate(times[:1], boxes[used[:1]], lens, route)
        return alone and Fit(alone.location, alone.place, times, np.full(len(times), np.inf))
    covariance = np.linalg.pinv(solution.jac.T @ solution.jac)
    misfits = np.hypot(*solution.fun[: 2 * len(used)].reshape(2, -1)) * problem.inflation
    fitted = math.sqrt(np.linalg.eigvalsh(covariance[:2, :2])[-1]) * max(1, float(np.median(misfits)) / 1.2)
    error = math.hypot(fitted, _LEAST_ERROR, abs(offset) * math.hypot(_LEAST_ERROR_PER_METRE, poses.course_error[0]))
    # A sign is read from the front, and stands square to the road, so it faces the camera that looks along the road.
    looking = poses.course[0] + math.pi / 2 * round(mounting / (math.pi / 2))
    location = Location(
        *route.on_earth(camera + offset),
        route.bearing(camera, looking + math.pi),
        error,
        float(poses.place_error[0]),
        along,
        "triangulated" if covariance[5, 5] < _SIZE_ERROR**2 / 2 else "size",
    )
    return Fit(location, camera + offset, times, misfits)


class _Problem:
    """The unknowns are the sign's offset east and north from the closest view, the camera's mounting angle, the
    route's bend, and the logarithms of the route's stretch, the sign's size and the focal length over their guesses.
    """

    def __init__(self, times: Floats, lefts: Floats, sides: Floats, lens: Lens, poses: Poses):
        self._lefts, self._sides, self._focal = lefts, sides, lens.focal
        self._moves, self._courses = poses.place - poses.place[0], poses.course
        baseline = max(float(np.ptp(poses.travelled)), 0.1)
        self._shares = (poses.travelled - poses.travelled[0]) / baseline
        course_error = math.hypot(poses.course_error.max(), _TURN_ERROR * np.ptp(poses.course))
        self.inflation = math.sqrt(max(1, len(times) / _INDEPENDENT_VIEWS))
        self._range_errors = np.hypot(_BOX_SHARE, (_TINY_BOX / sides) ** 2) * self.inflation
        off_centre = np.hypot(_BOX_PIXELS, _BOX_SHARE * sides) * lens.focal / (lens.focal**2 + lefts**2)
        self._bearing_errors = (
            np.sqrt(_SHAKE**2 + off_centre**2 + course_error**2 * np.abs(self._shares)) * self.inflation
        )

        slip = min(float(poses.speed_error.max() * np.ptp(times)), 2 * float(poses.place_error.max()))
        stretch_error = min(math.hypot(0.02, slip / baseline), 1)
        factor = self._size_and_mounting() if baseline > max(_SHORTEST_BASELINE, 3 * slip) else 1
        is_turned = abs(np.angle(factor)) > _FAR_FROM_AHEAD and abs(factor) > 1 / _ODDEST_SIZE  # to a side, or the rear
        mounting = float(np.angle(factor)) if is_turned else 0.0
        mounting_error = _FAR_FROM_AHEAD if is_turned else _MOUNTING_ERROR
        self._guesses = np.array([mounting, 0, 0, 0, 0])
        bend_error = math.hypot(_SHAKE, 1.5 * course_error)
        self._guess_errors = np.array([mounting_error, bend_error, stretch_error, _SIZE_ERROR, lens.error])
        offset = self._seen(0, 0)[0] * np.exp(1j * (poses.course[0] + mounting))
        self.start = np.array([offset.real, offset.imag, *self._guesses])

    def residuals(self, unknowns: Floats) -> Floats:
        east, north, mounting, bend, stretch, size, focal = unknowns
        looks = np.exp(1j * (self._courses + mounting + bend * self._shares))
        # The logarithm of a complex ratio is the error of range and, as its imaginary part, that of bearing.
        errors = np.log((complex(east, north) - self._moves * np.exp(stretch)) / (looks * self._seen(size, focal)))
        priors = (unknowns[2:] - self._guesses) / self._guess_errors
        return np.concatenate([errors.real / self._range_errors, errors.imag / self._bearing_errors, priors])

    def _seen(self, size: float, focal: float) -> Points:
        """The sign from each view, as metres ahead + i metres to the left."""
        return USUAL_SIZE * np.exp(size) / self._sides * (self._focal * np.exp(focal) + 1j * self._lefts)

    def _size_and_mounting(self) -> complex:
        """The factor that best turns and scales all views onto one place. That much is linear."""
        seen = self._seen(0, 0) * np.exp(1j * self._courses)
        weights = 1 / np.abs(seen)
        design = np.column_stack([weights, -seen * weights])
        return complex(np.linalg.lstsq(design, self._moves * weights)[0][1])
