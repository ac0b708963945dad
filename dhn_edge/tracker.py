"""Joins each frame's sightings to tracks, so that one sign is one event."""

from collections.abc import Iterator, Sequence

import numpy as np

from dhn_edge.arrays import Bytes
from dhn_edge.detection import Sighting
from dhn_edge.results import Sign, SignEvent
from dhn_edge.review.recorder import TrackRecorder
from dhn_edge.track import Track, centre_of, side_of
from dhn_edge.verdict import Judge

# Seconds unseen before a track ends. A reported sign waits longer, so that a passing lorry does not report it twice.
_PATIENCE = 0.7
_PATIENCE_ONCE_REPORTED = 2.0
# Distances are in sign widths. The next sign on a pole is 1 away, so only a like reading may reach that far.
_REACH = 0.55
_REACH_WHEN_ALIKE = 1.5
_REACH_PER_SECOND_WHEN_ALIKE = 8.0
_FARTHEST_REACH = 5.0
_LARGEST_GROWTH = 2.2


class Tracker:
    def __init__(self, judge: Judge, ids: Iterator[int], recorder: TrackRecorder | None):
        self._judge, self._ids, self._recorder = judge, ids, recorder
        self._tracks: list[Track] = []
        self._previous_frame = -1

    def update(
        self, image: Bytes, sightings: Sequence[Sighting], time: float, frame: int
    ) -> tuple[list[Sign], list[SignEvent]]:
        # A track from the previous frame always gets its chance, however slow the stream.
        events = self._end([t for t in self._tracks if t.frame != self._previous_frame and _has_expired(t, time)])
        self._previous_frame = frame
        matches = self._match(sightings, time)
        signs = []
        for index, sighting in enumerate(sightings):
            if track := matches.get(index):
                track.add(sighting, time, frame)
            else:
                track = Track(next(self._ids), self._judge, sighting, time, frame)
                self._tracks.append(track)
            if self._recorder:
                self._recorder.observe(track, image)
            if track.is_sign:
                signs.append(Sign(sighting.box, track.prediction, track.id))
            if event := track.news():
                events.append(event)
        return signs, events

    def flush(self) -> list[SignEvent]:
        """End every track, and report those that have not been."""
        return self._end(list(self._tracks))

    def _end(self, tracks: list[Track]) -> list[SignEvent]:
        events = []
        for track in tracks:
            self._tracks.remove(track)
            if event := track.last_word():
                events.append(event)
            if self._recorder:
                self._recorder.finish(track)
        return events

    def _match(self, sightings: Sequence[Sighting], time: float) -> dict[int, Track]:
        """The track of each sighting that has one, cheapest pairs first."""
        tracks = self._tracks
        if not tracks or not sightings:
            return {}
        old_sides = np.array([side_of(track.last) for track in tracks])[:, None]
        new_sides = np.array([side_of(sighting) for sighting in sightings])
        moves = np.array([t.expected_centre(time) for t in tracks])[:, None] - [centre_of(s) for s in sightings]
        distance = np.hypot(moves[..., 0], moves[..., 1]) / np.maximum(old_sides, new_sides)
        growth = np.abs(np.log(new_sides / old_sides))
        likeness = (
            np.sqrt([track.chances for track in tracks]) @ np.sqrt([sighting.chances for sighting in sightings]).T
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
