"""The speed limit in force along one source's drive. docs/driving.md states the rules."""

import math
from dataclasses import dataclass

from dhn_edge.classification.decision import DecisionRule
from dhn_edge.driving.approach import Approach
from dhn_edge.driving.notices import Notice, NoticeReader, limit_after
from dhn_edge.driving.scene import Scene
from dhn_edge.imaging.frames import Frame
from dhn_edge.results import Health, SpeedLimit
from dhn_edge.tracking.clock import Moment
from dhn_edge.tracking.track import Track
from dhn_edge.tracking.tracker import Findings

TRAVELS_WITH_US = "travels_with_us"

# All in seconds.
_LIFETIME = 300
_LONGEST_BLINDNESS = 5.0
_SIDE_BY_SIDE = 0.7  # between the last views of two signs that stand together
_LONGEST_WAIT_FOR_A_NEIGHBOUR = 1.5
_LONGEST_WAIT_FOR_A_NEARER_VIEW = 6.0
_STILL_IN_VIEW = 0.3
_OPEN_TO_REVISION = 10.0  # longer than any track, and any wait for a far sign


@dataclass(slots=True)
class _Sign:
    approach: Approach
    passed: bool = False
    notice: Notice | None = None


class LimitInForce:
    """The recently passed signs are kept, and the state is worked out from them anew, so any may be corrected."""

    def __init__(self, rule: DecisionRule):
        self.current = SpeedLimit()
        self._reader, self._scene = NoticeReader(rule), Scene()
        self._signs: dict[Track, _Sign] = {}
        self._settled, self._settled_at = SpeedLimit(), 0.0  # from the signs that are no longer kept
        self._now = self._saw_at = 0.0
        self._blind_until = -math.inf

    def update(self, frame: Frame, now: Moment, found: Findings, health: Health) -> None:
        self._now = now.elapsed
        if now.jumped or now.elapsed - self._saw_at > _LONGEST_BLINDNESS:
            self._blind_until = now.elapsed
        if health == "ok":
            self._saw_at = now.elapsed
        if health == "covered":
            self.forget()
        elif self._signs or found.in_view or self.current.state in ("known", "ended"):
            self._follow(frame, found)
            revised = {event.track_id for event in found.events} | {track.id for track in found.ended}
            for track, sign in self._signs.items():
                just_passed = not sign.passed and self._is_behind(track) and not self._waits_for_another(track)
                if just_passed or (sign.passed and track.id in revised):
                    sign.passed = True
                    sign.notice = self._reader.read(sign.approach)
            self._work_out()

    def finish(self) -> None:
        """The stream has ended, and so have its tracks. The near signs count as passed."""
        for track, sign in self._signs.items():
            if sign.passed or sign.approach.is_near:
                in_view = self._now - track.seen.elapsed <= _STILL_IN_VIEW
                sign.notice = self._reader.read(sign.approach, in_view)
        self._work_out()

    def forget(self) -> None:
        """The source cannot see, so any number of signs may go by."""
        self._signs.clear()
        self.current = self._settled = SpeedLimit()

    def _follow(self, frame: Frame, found: Findings) -> None:
        # The scene's motion costs time, and matters only while a limit may be in view.
        limits = [track for track in found.in_view if self._reader.may_be_about_limits(track)]
        step = self._scene.step(frame, self._now) if limits else None
        for track in found.in_view:
            if sign := self._signs.get(track):
                sign.approach.follow(step)
                if track in limits and sign.approach.travels_with_us:
                    track.object_to(TRAVELS_WITH_US)
            else:
                self._signs[track] = _Sign(Approach(track, max(frame.size)))
        for track in found.ended:
            sign = self._signs.get(track)
            if sign and self._reader.read(sign.approach) is None:
                del self._signs[track]

    def _is_behind(self, track: Track) -> bool:
        return track.reported is not None and self._now >= self._signs[track].approach.passed_at

    def _waits_for_another(self, track: Track) -> bool:
        """Signs that stand together are weighed together, or the first would be stated for a moment.

        And a sign that was lost from afar may be the one that has come into view since.
        """
        unseen, far = self._now - track.seen.elapsed, not self._signs[track].approach.is_near
        return any(
            (unseen < _LONGEST_WAIT_FOR_A_NEIGHBOUR and _stand_together(track, other))
            or (unseen < _LONGEST_WAIT_FOR_A_NEARER_VIEW and far and other.first_seen.elapsed > track.seen.elapsed)
            for other in self._signs
            if not self._is_behind(other) and self._reader.may_be_about_limits(other)
        )

    def _work_out(self) -> None:
        groups: list[list[Track]] = []
        for track in sorted((t for t, sign in self._signs.items() if sign.notice), key=lambda t: t.seen.elapsed):
            if groups and _stand_together(groups[-1][-1], track):
                groups[-1].append(track)
            else:
                groups.append([track])
        limit, since = self._settled, self._settled_at
        for group in groups:
            limit = limit_after(limit, [notice for track in group if (notice := self._signs[track].notice)])
            since = group[-1].seen.elapsed
            if self._now - since > _OPEN_TO_REVISION:
                self._settled, self._settled_at = limit, since
                for track in group:
                    del self._signs[track]
        stale = self._now - since > _LIFETIME or since < self._blind_until
        self.current = SpeedLimit("uncertain") if stale and limit.state in ("known", "ended") else limit


def _stand_together(one: Track, other: Track) -> bool:
    """Whether they were in view at once, and left it at about the same time."""
    first_gone, last_gone = sorted((one.seen.elapsed, other.seen.elapsed))
    overlap = max(one.first_seen.elapsed, other.first_seen.elapsed) <= first_gone
    return overlap and last_gone - first_gone <= _SIDE_BY_SIDE
