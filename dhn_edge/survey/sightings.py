"""From the pipeline's tracks to sightings: one for each sign that a recording passes, with its place and best crop."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from dhn_edge.arrays import Floats
from dhn_edge.imaging.boxes import Box
from dhn_edge.imaging.crops import Crop
from dhn_edge.imaging.frames import Frame
from dhn_edge.results import FrameResult, PassedSign, Sign, frame_of
from dhn_edge.survey.geometry.route import Route
from dhn_edge.survey.geometry.triangulation import Fit, Lens, locate
from dhn_edge.survey.positions.clocks import is_set
from dhn_edge.survey.records import Sighting

_MARGIN = 0.15
_LARGEST_CROP = 96  # pixels
_EDGE = 0.1  # of its size; a box that comes nearer to the frame's edge may be cut off, and is then too small
_FORGOTTEN_AFTER = 30.0  # seconds; a track that is never reported does not say that it has ended
_LONGEST_BREAK = 80.0  # metres between two tracks of one sign
_WORST_MISFIT = 2.2  # standard errors

type _View = tuple[float, Floats]  # a time and a box


@dataclass
class _Track:
    views: list[_View] = field(default_factory=list)  # the whole ones
    last_seen: float = 0.0
    merit: tuple[bool, int] = (False, 0)
    best: tuple[_View, Crop] | None = None


@dataclass(frozen=True)
class _Found:
    sighting: Sighting
    views: list[_View]
    fit: Fit | None


class SightingCollector:
    """Is shown one camera's results in order. `start` is the Unix time of its second 0, if that is known."""

    def __init__(self, lens: Lens, route: Route | None, start: float | None):
        self._lens, self._route, self._start = lens, route, start
        self._tracks: dict[int | None, _Track] = {}
        self._found: list[_Found] = []

    @property
    def sightings(self) -> list[Sighting]:
        found = (replace(each.sighting, location=each.fit.location if each.fit else None) for each in self._found)
        return sorted(found, key=lambda sighting: sighting.time)

    def add_frame(self, result: FrameResult) -> None:
        if frame := frame_of(result):
            for sign in result.signs:
                self._observe(self._tracks.setdefault(sign.track_id, _Track()), sign.box, frame, result.time)
        for passed in result.passed:
            if track := self._tracks.pop(passed.track_id, None):
                self._add(track, passed)
        self._tracks = {
            key: each for key, each in self._tracks.items() if result.time - each.last_seen < _FORGOTTEN_AFTER
        }

    def add_photo(self, frame: Frame, signs: list[Sign]) -> None:
        for sign in signs:
            self._observe(track := _Track(), sign.box, frame, 0.0)
            self._add(track, sign)

    def _observe(self, track: _Track, box: Box, frame: Frame, time: float) -> None:
        x1, y1, x2, y2 = box
        side = max(x2 - x1, y2 - y1)
        is_whole = min(x1, y1, frame.size[0] - x2, frame.size[1] - y2) >= _EDGE * side
        view = time, np.multiply(box, self._lens.width / frame.size[0])  # a recording may change its size
        track.last_seen = time
        if is_whole:
            track.views.append(view)
        if (merit := (is_whole, side)) > track.merit:
            track.merit, track.best = merit, (view, Crop.around(frame, box, _MARGIN))

    def _add(self, track: _Track, sign: Sign | PassedSign) -> None:
        assert track.best
        (time, box), crop = track.best
        utc = self._start + time if self._start and is_set(self._start) else None
        sighting = Sighting(sign.prediction, sign.conditions, time, utc, track.merit[1], *_encoded(crop))
        views = track.views or [(time, box)]
        found = _Found(sighting, views, self._locate(views))
        # A sign that a lorry hides, or that the tracker loses in a bend, has several tracks.
        for index in reversed(range(len(self._found))):
            earlier = self._found[index]
            if not (found.fit and earlier.fit):
                continue
            if found.fit.location.along - earlier.fit.location.along > 2 * _LONGEST_BREAK:
                break
            if joined := self._joined(earlier, found):
                found = joined
                del self._found[index]
        self._found.append(found)

    def _locate(self, views: list[_View]) -> Fit | None:
        times, boxes = (np.array(each, np.float64) for each in zip(*views, strict=True))
        return locate(times, boxes, self._lens, self._route) if self._route else None

    def _joined(self, first: _Found, second: _Found) -> _Found | None:
        """Both as one, if they were never seen at once, and one sign in one place explains them."""
        assert first.fit
        assert second.fit
        one, other = first.sighting, second.sighting
        both_sure = not (one.prediction.needs_review or other.prediction.needs_review)
        if both_sure and one.prediction.label != other.prediction.label:
            return None
        if abs(first.fit.location.along - second.fit.location.along) > _LONGEST_BREAK:
            return None
        if abs(first.fit.place - second.fit.place) > 3 + 3 * (first.fit.location.error + second.fit.location.error):
            return None
        times = [[time for time, _ in each.views] for each in (first, second)]
        if not set(times[0]).isdisjoint(times[1]):
            return None
        views = sorted(first.views + second.views, key=lambda view: view[0])
        fit = self._locate(views)
        assert fit
        for own, part in zip(times, (first, second), strict=True):
            misfits = fit.misfits[np.isin(fit.times, own)]
            if len(misfits):
                if np.median(misfits) > _WORST_MISFIT:
                    return None
            elif not _in_same_spot(part, first if part is second else second):
                return None
        best = max(one, other, key=lambda each: (not each.prediction.needs_review, each.side))
        return _Found(best, views, fit)


def _in_same_spot(one: _Found, other: _Found) -> bool:
    """For a vehicle that stands, which gives no baseline: whether the box is where it was."""
    x1, y1, x2, y2 = one.views[-1][1]
    return any(x1 <= (box[0] + box[2]) / 2 <= x2 and y1 <= (box[1] + box[3]) / 2 <= y2 for _, box in other.views)


def _encoded(crop: Crop) -> tuple[bytes, Box]:
    scale = min(1, _LARGEST_CROP / max(crop.picture.shape[:2]))
    height, width = (max(1, round(side * scale)) for side in crop.picture.shape[:2])
    picture = cv2.resize(crop.picture, (width, height), interpolation=cv2.INTER_AREA)
    x1, y1, x2, y2 = (round(edge * scale) for edge in crop.box)
    return cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, 92))[1].tobytes(), (x1, y1, x2, y2)
