"""Choosing which tracks, and which views of them, go into the review store."""

import math
import os
import random
import time
from dataclasses import dataclass
from pathlib import Path
from typing import SupportsFloat

import numpy as np

from dhn_edge.arrays import Bytes
from dhn_edge.classification.classifier import Classifier
from dhn_edge.errors import InputError
from dhn_edge.imaging.crops import Crop
from dhn_edge.imaging.frames import Frame
from dhn_edge.review.backlog import Backlog, Destination
from dhn_edge.review.items import NewItem
from dhn_edge.tracking.track import Track, side_of

_CROPS_PER_ITEM = 4
_CANDIDATES = 5
_MARGIN = 0.15
_SIZE_STEP = 1.25  # one crop is kept for each such step of size, since neighbouring frames are near copies


@dataclass(frozen=True)
class ReviewOptions:
    """What a `Pipeline` keeps in its `review_dir`, beside the flagged signs, and how much."""

    quota_mb: float | None = None  # the store's largest size; None keeps the store's own, which starts at 500
    spot_check_share: float = 0.02  # of accepted signs, kept at random so that silent errors can be counted
    keep_frames: bool = False  # whole frames, which show faces and number plates

    def __post_init__(self) -> None:
        share, quota = self.spot_check_share, self.quota_mb
        if not (isinstance(share, SupportsFloat) and 0 <= share <= 1):
            raise InputError(f"the share of spot checks is {share!r}; give one from 0 to 1")
        if quota is not None and not (isinstance(quota, SupportsFloat) and 0 < quota < 1e9):
            raise InputError(f"the review quota is {quota!r} MB; give a positive size")


class ReviewWriter:
    """Takes items for a store. If the disk or the quota is full they are lost and counted, and nothing else suffers."""

    def __init__(self, folder: str | os.PathLike[str], options: ReviewOptions, classifier: Classifier):
        if not isinstance(folder, str | os.PathLike):
            raise InputError(f"review_dir is {folder!r}; pass the path of a folder")
        if not isinstance(options, ReviewOptions):
            raise InputError(f"review_options is {options!r}; pass a dhn_edge.ReviewOptions")
        self.options, self.model, self.outputs = options, classifier.network.identity, classifier.network.spec.outputs
        quota = None if options.quota_mb is None else int(options.quota_mb * 1e6)
        self._destination = Destination(Path(folder).absolute(), self.model, tuple(classifier.labels), quota)
        self._backlog: Backlog | None = Backlog(self._destination)
        self._backlog.check_store()

    @property
    def lost(self) -> int:
        """How many of this process's items could not be kept, or made way for others. It is final after `close`."""
        return self._own_backlog().lost

    def submit(self, item: NewItem) -> None:
        self._own_backlog().put(item)

    def close(self) -> None:
        self._own_backlog().drain()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_backlog": None}

    def _own_backlog(self) -> Backlog:
        # A forked or unpickled copy is in a worker, and workers are ended without warning: it keeps nothing waiting.
        if self._backlog is None or self._backlog.process != os.getpid():
            self._backlog = Backlog(self._destination, most_bytes=0)
        return self._backlog


@dataclass(frozen=True)
class _View:
    merit: tuple[bool, int]
    score: float
    crop: Crop
    captured_at: float
    time: float
    frame: Bytes | None


class TrackRecorder:
    """The best views of one source's open tracks."""

    def __init__(self, writer: ReviewWriter, source: str):
        self._writer, self._source = writer, source
        self._views: dict[int, dict[tuple[bool, int], _View]] = {}
        self._random = random.Random()

    def observe(self, track: Track, frame: Frame) -> None:
        seen, views = track.last, self._views.setdefault(track.id, {})
        merit = (not seen.quality.faults, int(math.log(side_of(seen), _SIZE_STEP)))
        if merit in views and views[merit].score >= seen.score:
            return
        crop = Crop.around(frame, seen.box, _MARGIN)
        whole = frame.image.copy() if self._writer.options.keep_frames else None
        views[merit] = _View(merit, seen.score, crop, time.time(), track.time, whole)
        if len(views) > _CROPS_PER_ITEM:
            del views[min(views)]

    def finish(self, track: Track) -> None:
        views = sorted(self._views.pop(track.id).values(), key=lambda view: view.merit, reverse=True)
        verdict = track.reported
        if verdict is None or not (
            verdict.needs_review or self._random.random() < self._writer.options.spot_check_share
        ):
            return
        others = [int(index) for index in np.argsort(-track.probabilities) if index != verdict.class_id]
        ranked = [verdict.class_id, *others][:_CANDIDATES]
        best = views[0]
        item = NewItem(
            crops=tuple(view.crop for view in views if view.merit[0] == best.merit[0]),
            captured_at=best.captured_at,
            time=best.time,
            source=self._source,
            model=self._writer.model,
            candidates=tuple(
                (self._writer.outputs[index], round(float(track.probabilities[index]), 4)) for index in ranked
            ),
            reasons=verdict.reasons,
            frame=best.frame,
        )
        self._writer.submit(item)
