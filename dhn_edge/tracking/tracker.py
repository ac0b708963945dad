"""Joins each frame's sightings to tracks, so that one sign is one event."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from dhn_edge.classification.decision import DecisionRule
from dhn_edge.detection.detector import Detection
from dhn_edge.detection.following import Watch
from dhn_edge.imaging.frames import Frame
from dhn_edge.results import PassedSign, Sign, SignEvent
from dhn_edge.tracking.clock import Moment
from dhn_edge.tracking.track import Track, centre_of, side_of

# Seconds unseen before a track ends. A reported sign waits longer, so that a passing lorry does not report it twice.
_PATIENCE = 0.7
_PATIENCE_ONCE_REPORTED = 2.0
_LONGEST_GAP_BETWEEN_FRAMES = 3.0
# Distances are in sign widths. The next sign on a pole is 1 away, so only a like reading may reach that far.
_REACH = 0.55
_REACH_WHEN_ALIKE = 1.5
_REACH_PER_SECOND_WHEN_ALIKE = 8.0
_FARTHEST_REACH = 5.0
_LARGEST_GROWTH = 2.2


class TrackObserver(Protocol):
    """Is shown each track as it is seen, and once more as it ends."""

    def observe(self, track: Track, frame: Frame) -> None: ...

    def finish(self, track: Track) -> None: ...


@dataclass(slots=True)
class Findings:
    """What one frame brought."""

    signs: list[Sign] = field(default_factory=list)
    events: list[SignEvent] = field(default_factory=list)
    passed: list[PassedSign] = field(default_factory=list)
    in_view: list[Track] = field(default_factory=list)
    ended: list[Track] = field(default_factory=list)


class Tracker:
    def __init__(self, source: str, rule: DecisionRule, ids: Iterator[int], observer: TrackObserver | None = None):
        self._source, self._rule, self._ids, self._observer = source, rule, ids, observer
        self._tracks: list[Track] = []
        self._in_view: list[Track] = []
        # A track that began in a hidden one's place, and that one. It may be the same sign, coming out half covered.
        self._displaced: dict[Track, Track] = {}

    def watches(self, frame: int, gap: float, turns: int) -> list[Watch]:
        """The signs to follow into this frame. One that has been missed for a whole sweep is left to the sweep."""
        return [track.watch(frame, gap, turns) for track in self._tracks if frame - track.seen.frame <= turns]

    def update(self, frame: Frame, detections: Sequence[Detection], now: Moment, afresh: bool = False) -> Findings:
        """Take in a frame. With `afresh`, no earlier track goes on into it."""
        found, previous = Findings(), self._in_view
        for track in previous:
            track.note_next_frame(now.gap)
        self._end([track for track in self._tracks if afresh or _has_expired(track, now)], found)
        matches, refusers = self._match(detections, now)
        for index, detection in enumerate(detections):
            if index in matches:
                track = self._rightful(matches, index, detection)
                track.add(detection, now)
            else:
                track = Track(next(self._ids), self._source, self._rule, detection, now)
                self._tracks.append(track)
                if index in refusers:
                    self._displaced[track] = refusers[index]
            found.in_view.append(track)
            if self._observer:
                self._observer.observe(track, frame)
            if track.is_sign:
                found.signs.append(Sign(detection.box, track.prediction, track.id, track.conditions))
        for newer, older in list(self._displaced.items()):
            if older.seen is now:
                del self._displaced[newer]
                if newer.seen is not now and not newer.reported:
                    self._forget(newer, found)
        for track in dict.fromkeys(found.in_view + previous):
            if track not in found.ended and (event := track.new_event()):
                found.events.append(event)
        self._in_view = found.in_view
        return found

    def flush(self, found: Findings | None = None) -> Findings:
        """End every track, since no frame follows. What that brings is added to `found`."""
        found = found or Findings()
        for track in self._in_view:
            track.note_next_frame()
        self._in_view = []
        self._end(list(self._tracks), found)
        return found

    def _end(self, tracks: list[Track], found: Findings) -> None:
        for track in tracks:
            if event := track.final_event():
                found.events.append(event)
            if passed := track.as_passed():
                found.passed.append(passed)
            self._forget(track, found)

    def _forget(self, track: Track, found: Findings) -> None:
        self._tracks.remove(track)
        self._displaced = {newer: older for newer, older in self._displaced.items() if track not in (newer, older)}
        found.ended.append(track)
        if self._observer:
            self._observer.finish(track)

    def _rightful(self, matches: dict[int, Track], index: int, detection: Detection) -> Track:
        """The matched track, unless the sighting shows that it was the hidden one all along."""
        track = matches[index]
        older = self._displaced.get(track)
        if older and not track.reported and older not in matches.values() and older.agrees_with(detection):
            matches[index] = older
        return matches[index]

    def _match(self, detections: Sequence[Detection], now: Moment) -> tuple[dict[int, Track], dict[int, Track]]:
        """The track of each sighting that has one, cheapest pairs first; and the track that refused one, if any."""
        tracks = self._tracks
        if not tracks or not detections:
            return {}, {}
        old_sides = np.array([side_of(track.last) for track in tracks])[:, None]
        new_sides = np.array([side_of(detection) for detection in detections])
        moves = np.array([t.expected_centre(now) for t in tracks])[:, None] - [centre_of(s) for s in detections]
        distance = np.hypot(moves[..., 0], moves[..., 1]) / np.maximum(old_sides, new_sides)
        growth = np.abs(np.log(new_sides / old_sides))
        likeness = (
            np.sqrt([track.probabilities for track in tracks])
            @ np.sqrt([detection.probabilities for detection in detections]).T
        )

        unseen = np.array([now.elapsed - track.seen.elapsed for track in tracks])[:, None]
        far = np.minimum(_REACH_WHEN_ALIKE + _REACH_PER_SECOND_WHEN_ALIKE * unseen, _FARTHEST_REACH)
        allowed = (distance < np.where(likeness > 0.6, far, _REACH)) & (growth < np.log(_LARGEST_GROWTH))
        rows, columns = np.nonzero(allowed)
        costs = (distance + growth + 2 * (1 - likeness) + 0.5 * unseen)[rows, columns]
        matches: dict[int, Track] = {}
        refusers: dict[int, Track] = {}
        taken = set()
        for pair in np.argsort(costs):
            track, column = tracks[rows[pair]], int(columns[pair])
            if track in taken or column in matches:
                continue
            if track.refuses(detections[column], now):
                refusers.setdefault(column, track)
            else:
                taken.add(track)
                matches[column] = track
        return matches, refusers


def _has_expired(track: Track, now: Moment) -> bool:
    unseen = now.elapsed - track.seen.elapsed
    if track.seen.frame == now.frame - 1:  # it has had no chance to be seen again
        return unseen > _LONGEST_GAP_BETWEEN_FRAMES
    return unseen > (_PATIENCE_ONCE_REPORTED if track.reported else _PATIENCE)
