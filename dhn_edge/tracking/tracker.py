"""Joins each frame's sightings to tracks, so that one sign is one event."""

import math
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
        """The signs to follow into this frame."""
        return [watch for track in self._tracks if (watch := track.watch(frame, gap, turns))]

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
        places = [(centre_of(detection), side_of(detection)) for detection in detections]
        pairs = []
        for track in self._tracks if places else ():
            expected, old_side = track.expected_centre(now), side_of(track.last)
            unseen = now.elapsed - track.seen.elapsed
            far = min(_REACH_WHEN_ALIKE + _REACH_PER_SECOND_WHEN_ALIKE * unseen, _FARTHEST_REACH)
            for column, (centre, side) in enumerate(places):
                distance = abs(centre - expected) / max(side, old_side)
                if distance < far and (growth := abs(math.log(side / old_side))) < math.log(_LARGEST_GROWTH):
                    likeness = float(np.sqrt(track.probabilities * detections[column].probabilities).sum())
                    if distance < _REACH or likeness > 0.6:
                        pairs.append((distance + growth + 2 * (1 - likeness) + 0.5 * unseen, track, column))
        matches: dict[int, Track] = {}
        refusers: dict[int, Track] = {}
        taken = set()
        for _, track, column in sorted(pairs, key=lambda pair: pair[0]):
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
