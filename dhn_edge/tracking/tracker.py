"""Joins each frame's sightings to tracks, so that one sign is one event."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from dhn_edge.arrays import Bytes
from dhn_edge.classification.decision import DecisionRule
from dhn_edge.detection.detector import Detection
from dhn_edge.results import PassedSign, Sign, SignEvent
from dhn_edge.tracking.track import Track, centre_of, side_of

# Seconds unseen before a track ends. A reported sign waits longer, so that a passing lorry does not report it twice.
_PATIENCE = 0.7
_PATIENCE_ONCE_REPORTED = 2.0
# Distances are in sign widths. The next sign on a pole is 1 away, so only a like reading may reach that far.
_REACH = 0.55
_REACH_WHEN_ALIKE = 1.5
_REACH_PER_SECOND_WHEN_ALIKE = 8.0
_FARTHEST_REACH = 5.0
_LARGEST_GROWTH = 2.2


class TrackObserver(Protocol):
    """Is shown each track as it is seen, and once more as it ends."""

    def observe(self, track: Track, image: Bytes) -> None: ...

    def finish(self, track: Track) -> None: ...


class Tracker:
    def __init__(self, rule: DecisionRule, ids: Iterator[int], observer: TrackObserver | None):
        self._rule, self._ids, self._observer = rule, ids, observer
        self._tracks: list[Track] = []
        self._previous_frame = -1
        self.passed: list[PassedSign] = []

    def update(
        self, image: Bytes, detections: Sequence[Detection], time: float, frame: int
    ) -> tuple[list[Sign], list[SignEvent]]:
        # A track from the previous frame always gets its chance, however slow the stream.
        events = self._end([t for t in self._tracks if t.frame != self._previous_frame and _has_expired(t, time)])
        self._previous_frame = frame
        matches = self._match(detections, time)
        signs = []
        for index, detection in enumerate(detections):
            if track := matches.get(index):
                track.add(detection, time, frame)
            else:
                track = Track(next(self._ids), self._rule, detection, time, frame)
                self._tracks.append(track)
            if self._observer:
                self._observer.observe(track, image)
            if track.is_sign:
                signs.append(Sign(detection.box, track.prediction, track.id))
            if event := track.new_event():
                events.append(event)
        return signs, events

    def flush(self) -> list[SignEvent]:
        """End every track, and report those that have not been."""
        return self._end(list(self._tracks))

    def _end(self, tracks: list[Track]) -> list[SignEvent]:
        events = []
        for track in tracks:
            self._tracks.remove(track)
            if event := track.final_event():
                events.append(event)
            if track.reported:
                time, frame, view = track.closest
                self.passed.append(PassedSign(time, frame, track.id, view.box, track.reported, view.conditions))
            if self._observer:
                self._observer.finish(track)
        return events

    def _match(self, detections: Sequence[Detection], time: float) -> dict[int, Track]:
        """The track of each sighting that has one, cheapest pairs first."""
        tracks = self._tracks
        if not tracks or not detections:
            return {}
        old_sides = np.array([side_of(track.last) for track in tracks])[:, None]
        new_sides = np.array([side_of(detection) for detection in detections])
        moves = np.array([t.expected_centre(time) for t in tracks])[:, None] - [centre_of(s) for s in detections]
        distance = np.hypot(moves[..., 0], moves[..., 1]) / np.maximum(old_sides, new_sides)
        growth = np.abs(np.log(new_sides / old_sides))
        likeness = (
            np.sqrt([track.probabilities for track in tracks])
            @ np.sqrt([detection.probabilities for detection in detections]).T
        )

        unseen = np.array([time - track.time for track in tracks])[:, None]
        far = np.minimum(_REACH_WHEN_ALIKE + _REACH_PER_SECOND_WHEN_ALIKE * unseen, _FARTHEST_REACH)
        allowed = (distance < np.where(likeness > 0.6, far, _REACH)) & (growth < np.log(_LARGEST_GROWTH))
        rows, columns = np.nonzero(allowed)
        costs = (distance + growth + 2 * (1 - likeness) + 0.5 * unseen)[rows, columns]
        matches: dict[int, Track] = {}
        taken = set()
        for pair in np.argsort(costs):
            row, column = int(rows[pair]), int(columns[pair])
            if row not in taken and column not in matches:
                taken.add(row)
                matches[column] = tracks[row]
        return matches


def _has_expired(track: Track, time: float) -> bool:
    return time - track.time > (_PATIENCE_ONCE_REPORTED if track.reported else _PATIENCE)
