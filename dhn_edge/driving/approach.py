"""How one sign comes closer: whether it stands by the road, and when the vehicle reaches it.

Sizes are kept as logarithms, so that growth adds up and can be set against the scene's.
"""

import math
from collections import deque
from typing import Literal

from dhn_edge.classification import reasons
from dhn_edge.driving.scene import SceneStep
from dhn_edge.tracking.track import Track, side_of

type Standing = Literal["roadside", "doubtful", "carried"]

_NEAR = 0.03  # of the frame's longer side: a 0.6 m sign within about 18 m, through a usual lens
_SMOOTHING = 0.12  # seconds
_RECENT = 0.7  # seconds over which the rate of growth is taken
# Seconds unseen before a sign counts as passed: at least, at most if it was near, and at most if it was far.
_SOONEST, _LATEST_WHEN_NEAR, _LATEST = 0.3, 1.5, 4.0

# Lag is how much the scene has expanded since the sign last grew by a quarter. A far sign, too, grows more slowly than
# the hedge beside the vehicle, but not for long. So lag builds up no faster than this, and not at all for a tiny sign.
_FASTEST_LAG = 0.4  # a second
_TOO_FAR_TO_LAG = 0.017  # of the frame's longer side
_SUSPECT_LAG, _SURE_LAG = 0.6, 0.9
_CAME_CLOSE, _GREW, _SHRANK = math.log(1.7), math.log(1.25), math.log(0.75)
_SCENE_MOVED = 0.06
_PER_REPLACED_SCENE = 0.03
_GLIMPSE, _LONG_LOOK = 0.7, 2.0  # seconds


class Approach:
    def __init__(self, track: Track, frame_side: int):
        self.track, self._frame_side = track, frame_side
        self._size = self._first_size = self._largest = self._lag_from = math.log(side_of(track.last))
        self._recent = deque([(track.seen.elapsed, self._size)])
        self._expansion = self._shift = self._turmoil = self._scene_motion = 0.0
        self._lag = self._worst_lag = 0.0

    def follow(self, step: SceneStep | None) -> None:
        """Take in the track's newest view, and the scene's motion if that was measured in this frame."""
        track = self.track
        time, (last_time, _) = track.seen.elapsed, self._recent[-1]
        if reasons.CUT_OFF not in track.last.quality.faults:
            weight = min(max((time - last_time) / _SMOOTHING, 0.25), 1)
            self._size += weight * (math.log(side_of(track.last)) - self._size)
            self._recent.append((time, self._size))
            while len(self._recent) > 2 and time - self._recent[0][0] > _RECENT:
                self._recent.popleft()
        if time - track.first_seen.elapsed < _SMOOTHING:
            self._first_size = self._largest = self._lag_from = self._size
        self._largest = max(self._largest, self._size)
        if step:
            self._expansion += step.expansion
            self._shift += step.shift
            self._turmoil += step.replaced * _PER_REPLACED_SCENE
            self._scene_motion = max(self._scene_motion, abs(self._expansion) + self._turmoil, abs(self._shift))
            if self._size - self._lag_from >= _GREW or math.exp(self._size) < _TOO_FAR_TO_LAG * self._frame_side:
                self._lag, self._lag_from = 0.0, self._size
            most = _FASTEST_LAG * step.seconds
            self._lag = max(0.0, self._lag + min(max(step.expansion, -most), most))
            self._worst_lag = max(self._worst_lag, self._lag)

    @property
    def largest(self) -> float:
        """Its size at the nearest, as a share of the frame's longer side."""
        return math.exp(self._largest) / self._frame_side

    @property
    def is_near(self) -> bool:
        return self.largest >= _NEAR

    @property
    def travels_with_us(self) -> bool:
        """Whether the scene has gone by for so long without this sign that no doubt is left."""
        return self._worst_lag >= _SURE_LAG

    @property
    def passed_at(self) -> float:
        """When the vehicle is level with the sign, if it is not seen again. Size goes as one over distance."""
        (start, size_then), (end, size_now) = self._recent[0], self._recent[-1]
        growth = math.expm1(size_now - size_then)
        reached = end + (end - start) / growth if growth > 0 else math.inf
        seen = self.track.seen.elapsed
        return min(max(reached, seen + _SOONEST), seen + (_LATEST_WHEN_NEAR if self.is_near else _LATEST))

    def standing(self, in_view_at_the_end: bool) -> Standing:
        """A roadside sign grows as the scene does. One on a lorry's back does not, or grows only as we overtake."""
        growth, seen_for = self._size - self._first_size, self.track.seen.elapsed - self.track.first_seen.elapsed
        moved = self._scene_motion >= _SCENE_MOVED
        if self.travels_with_us or growth < _SHRANK:
            return "carried"
        if self._worst_lag >= _SUSPECT_LAG or self._size - self._largest < _SHRANK:
            return "doubtful"
        if growth >= _CAME_CLOSE:
            return "roadside"
        if moved and growth < self._scene_motion / 2:
            return "carried" if seen_for >= _GLIMPSE and growth < self._scene_motion / 3 else "doubtful"
        # It went out of sight without coming closer: hidden while we stood, or driven away.
        if growth < _GREW and seen_for >= _LONG_LOOK and (moved or not in_view_at_the_end):
            return "doubtful"
        return "roadside"
