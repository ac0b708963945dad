"""Which frames are worth searching. A search costs more than decoding, and neighbouring frames show the same."""

import math
from collections.abc import Sequence

from dhn_edge.results import Sign
from dhn_edge.survey.geometry.route import Route
from dhn_edge.survey.geometry.triangulation import USUAL_SIZE, Lens

# A step is this share of the distance to the nearest sign, or to the farthest that could be found. A sign then grows
# by a sixth from one view to the next at any speed, which the tracker follows.
_STEP_SHARE = 1 / 7
_SMALLEST_SIGN = 16  # pixels
_LONGEST_STEP = 5.0  # metres; a sign may come into view from behind a lorry, or round a corner
_LONGEST_PAUSE = 0.45  # seconds; less than the tracker waits for a sign
_SHORTEST_PAUSE = 0.03
_WIDEST_TURN = math.radians(4)
_TURN_IN_SIGN_WIDTHS = 1.5
_SPEED_WITHOUT_GPS = 20.0


class Sampler:
    def __init__(self, route: Route | None):
        self._route = route
        self._time, self._travelled, self._course = -math.inf, math.nan, math.nan
        self._step = self._turn = 0.0

    def wants(self, time: float) -> bool:
        pause = time - self._time
        if abs(pause) >= _LONGEST_PAUSE:
            return True
        if pause < _SHORTEST_PAUSE:
            return False
        travelled, course = self._progress(time)
        step = travelled - self._travelled
        step = pause * _SPEED_WITHOUT_GPS if math.isnan(step) else step
        return step >= self._step or abs(course - self._course) >= self._turn

    def searched(self, time: float, signs: Sequence[Sign], lens: Lens) -> None:
        self._time, (self._travelled, self._course) = time, self._progress(time)
        sides = [max(x2 - x1, y2 - y1) for x1, y1, x2, y2 in (sign.box for sign in signs)]
        nearest = lens.focal * USUAL_SIZE / max([_SMALLEST_SIGN, *sides])
        self._step = min(nearest * _STEP_SHARE, _LONGEST_STEP)
        self._turn = min([_WIDEST_TURN, *(_TURN_IN_SIGN_WIDTHS * side / lens.focal for side in sides)])

    def _progress(self, time: float) -> tuple[float, float]:
        return self._route.progress(time) if self._route else (math.nan, math.nan)
