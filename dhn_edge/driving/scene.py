"""How the scene moves past the camera, from sparse optical flow on a thumbnail."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Flags, Floats
from dhn_edge.imaging.frames import Frame

_WIDTH, _HEIGHT = 160, 90
_INTERVAL = 0.13  # seconds between measurements: long enough to show a slow drive, and to cost little
_STALE = 1.2
_FLANK = 0.4  # of the width. The middle shows the far distance or the vehicle ahead, and neither moves
_CORNERS, _FEWEST_CORNERS = 24, 4  # on each flank
_LEAST_SPAN = 10  # pixels between two corners whose distance is worth measuring
_LOST = 14  # mean difference in grey levels around a corner that was not found again
_FLOW = {"winSize": (11, 11), "maxLevel": 2, "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.02)}


@dataclass(frozen=True, slots=True)
class SceneStep:
    expansion: float = 0.0  # the logarithm of the factor by which the scene grew
    shift: float = 0.0  # sideways, in frame widths
    replaced: bool = False  # it changed too much to be followed
    seconds: float = 0.0


class Scene:
    def __init__(self) -> None:
        self._previous: Bytes | None = None
        self._time = -np.inf

    def step(self, frame: Frame, time: float) -> SceneStep | None:
        """The motion since the last measurement, if it is time for another."""
        if time - self._time < _INTERVAL:
            return None
        previous, seconds = self._previous, time - self._time
        grey = cv2.pyrDown(frame.grey((2 * _WIDTH, 2 * _HEIGHT)))
        self._previous, self._time = grey, time
        return None if previous is None or seconds > _STALE else replace(_measure(previous, grey), seconds=seconds)


def _measure(before: Bytes, after: Bytes) -> SceneStep:
    span = round(_FLANK * _WIDTH)
    steps = [step for left in (0, _WIDTH - span) if (step := _flank_step(before, after, left, span))]
    # Other traffic moves past a standing vehicle on one flank. Driving moves both.
    followed = [step for step in steps if not step.replaced]
    if not followed:
        return SceneStep(replaced=bool(steps))
    return SceneStep(
        min((step.expansion for step in followed), key=abs), min((step.shift for step in followed), key=abs)
    )


def _flank_step(before: Bytes, after: Bytes, left: int, span: int) -> SceneStep | None:
    corners = cv2.goodFeaturesToTrack(before[:, left : left + span], _CORNERS, 0.02, 6)
    if corners is None or len(corners) < _FEWEST_CORNERS:
        return None
    start = corners.reshape(-1, 2) + np.array([left, 0], np.float32)
    end, status, error = cv2.calcOpticalFlowPyrLK(before, after, start, None, **_FLOW)  # type: ignore[call-overload]
    found: Flags = (status.ravel() == 1) & (error.ravel() < _LOST)
    if found.sum() < max(_FEWEST_CORNERS, len(found) / 3):
        return SceneStep(replaced=True)
    start, end = start[found], end[found]
    # Distances between corners are the same however the camera turns or shakes.
    was, now = _distances(start), _distances(end)
    apart = was > _LEAST_SPAN
    if not apart.any():
        return None
    return SceneStep(
        float(np.log(max(_median(now[apart] / was[apart]), 0.1))), _median(end[:, 0] - start[:, 0]) / _WIDTH
    )


def _distances(points: Floats) -> Floats:
    places = points[:, 0] + 1j * points[:, 1]
    return np.abs(places[:, None] - places)


def _median(values: Floats) -> float:
    return float(np.sort(values)[len(values) // 2])  # NumPy's own is much slower for so few
