"""Find, classify and track: from frames to events."""

import itertools
import logging
import os
import threading
import time
from collections.abc import Callable, Generator, Hashable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dhn_edge.arrays import Bytes, Floats
from dhn_edge.backends import Backend, ModelPath, Network
from dhn_edge.classification.classifier import Classifier, as_boxes
from dhn_edge.detection.detector import BoxReader, Detection
from dhn_edge.detection.following import Plan, search_frame
from dhn_edge.detection.networks import Networks, Work
from dhn_edge.detection.stills import search_still
from dhn_edge.driving.limit import LimitInForce
from dhn_edge.errors import DhnError, InputError, SourceError
from dhn_edge.imaging.boxes import rounded
from dhn_edge.imaging.frames import Frame, FrameColor, Mounting, as_frame
from dhn_edge.imaging.images import IMAGE_SUFFIXES, Picture, list_images
from dhn_edge.model_format.spec import FinderSpec
from dhn_edge.results import FrameResult, Sign, SignEvent
from dhn_edge.review.recorder import ReviewOptions, ReviewWriter, TrackRecorder
from dhn_edge.sources import Source, expand, open_source, source_name
from dhn_edge.sources.bags import find_bag
from dhn_edge.sources.capture import FRAME_RATE, Capture, checked_time
from dhn_edge.sources.feeds import Feed
from dhn_edge.stream import Stream
from dhn_edge.tracking.photographs import are_one_drive
from dhn_edge.tracking.tracker import Tracker

type OnFailure = Callable[[str, DhnError], None]

_IDLE_WAKE_UP = 0.1  # seconds; how soon a lost source or a request to stop is noticed
_log = logging.getLogger("dhn_edge")


class Pipeline:
    """Reads the signs in whole frames. Threads and sources may share one; each source keeps its own tracks.

    `model` and `finder` are files from `dhn-export`, or None for the bundled ones. With `review_dir`, the flagged
    signs of streams are kept there for `dhn-edge review`. `min_confidence` and `country` are as for `Classifier`.
    For a camera that is not mounted upright, each frame is turned clockwise by `rotate` degrees, and then `mirror`
    swaps left and right. The boxes and images of results are those of the upright frame.
    """

    def __init__(
        self,
        model: ModelPath = None,
        finder: ModelPath = None,
        backend: Backend = "auto",
        threads: int = 1,
        review_dir: str | os.PathLike[str] | None = None,
        *,
        min_confidence: float | None = None,
        review_options: ReviewOptions | None = None,
        country: str | None = None,
        rotate: int = 0,
        mirror: bool = False,
    ):
        self._mounting = Mounting(rotate, mirror)
        self.classifier = Classifier(model, backend, threads, min_confidence=min_confidence, country=country)
        own_finder = self.classifier.network.part(FinderSpec, "finder") if finder is None else None
        self.finder = own_finder or Network(FinderSpec, finder, backend, threads)
        self._networks = Networks(self.finder, self.classifier)
        options = review_options or ReviewOptions()
        self._review = None if review_dir is None else ReviewWriter(review_dir, options, self.classifier)
        self._warned_of_boxes = False
        self._forget_tracks()

    @property
    def backend(self) -> str:
        """The back end in use. If `auto` gave the two models different ones, both, the finder's first."""
        return "+".join(dict.fromkeys((self.finder.backend, self.classifier.backend)))

    @property
    def review_lost(self) -> int:
        """How many items could not be kept in `review_dir`."""
        return self._review.lost if self._review else 0

    def detect(self, frame: Picture | Frame, color: FrameColor = "bgr") -> list[Sign]:
        """The signs in one still picture. Smaller signs are found than in a stream, and nothing is remembered."""
        detections = self._networks.do(self._search_still(self._mounting.upright(as_frame(frame, color))))
        return [Sign(seen.box, seen.prediction, None, seen.conditions) for seen in detections]

    def process(
        self,
        frame: Picture | Frame,
        timestamp: float | None = None,
        color: FrameColor = "bgr",
        *,
        source: str = "frames",
        boxes: ArrayLike | None = None,
    ) -> FrameResult:
        """The next frame of the stream named `source`. `timestamp` is in seconds, and defaults to the present.

        With `color` "nv12" or "i420", the frame is a uint8 array (height * 3 / 2, width), and with "yuyv" it is
        (height, width, 2). `boxes`, as (x1, y1, x2, y2) in the pixels of `frame`, take the place of the finder's.
        A frame that raises `DhnError` leaves the stream as it was.
        """
        arrived = time.monotonic()
        stamp = arrived if timestamp is None else checked_time(timestamp)
        given = as_frame(frame, color)
        detect = self._search if boxes is None else partial(self._read_boxes, self._usable(as_boxes(boxes), given))
        stream = self._streams.get(_checked_name(source)) or self._streams.setdefault(source, self._new_stream(source))
        return self._networks.do(stream.advance(Capture(self._mounting.upright(given), stamp, arrived), detect))

    def flush(self, source: str = "frames") -> tuple[SignEvent, ...]:
        """End a stream that was fed to `process`. Returns the events of the signs that were still in view."""
        return self.finish(source).events

    def finish(self, source: str = "frames") -> FrameResult:
        """As `flush`, but returns a whole result with no frame, which also has `passed` and the last `speed_limit`."""
        return (self._streams.pop(_checked_name(source), None) or self._new_stream(source)).finish()

    def run(
        self,
        source: Source | Mapping[str, Source],
        *,
        stop: threading.Event | None = None,
        on_failure: OnFailure | None = None,
    ) -> Generator[FrameResult]:
        """A result for each frame of a source, or of several by name, until all have ended or `stop` is set.

        A source that fails is read as far as it can be, and the others go on. Its name and its error go to
        `on_failure` at once. Without that, the error is logged if the run goes on, and is raised when it ends.
        """
        if stop is not None and not hasattr(stop, "is_set"):
            raise InputError(f"stop is {stop!r}; pass a threading.Event")
        sources = named_sources(source)
        if on_failure:
            yield from self._take_turns(sources, stop, on_failure)
            return
        failures: list[DhnError] = []
        logged = 0
        with closing(self._take_turns(sources, stop, lambda _, error: failures.append(error))) as results:
            for result in results:
                if len(sources) > 1:
                    for failure in failures[logged:]:
                        _log.warning("The other sources go on, but %s", failure)
                    logged = len(failures)
                yield result
        if failures:
            raise failures[0] if len(failures) == 1 else SourceError("; also, ".join(map(str, failures)))

    def close(self) -> None:
        """End the open streams, write what waits for the review store, and free the models."""
        for source in list(self._streams):
            self.flush(source)
        if self._review:
            self._review.close()
        self.classifier.close()
        self.finder.close()

    def __enter__(self) -> Pipeline:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_streams", "_track_ids")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget_tracks()

    def _take_turns(
        self, sources: dict[str, Source], stop: threading.Event | None, on_failure: OnFailure
    ) -> Generator[FrameResult]:
        ready = threading.Event()
        with ExitStack() as cleanup:
            running: dict[str, tuple[Feed, Stream, list[Path]]] = {}
            for name, source in sources.items():
                try:
                    feed = cleanup.enter_context(closing(open_source(source, ready, among_others=len(sources) > 1)))
                except DhnError as error:
                    on_failure(name, error)
                    continue
                stream = self._new_stream(name)
                cleanup.callback(stream.finish)
                running[name] = feed, stream, self._photographs_in(source)
            while running:
                ready.clear()
                # On a GPU the frames that are ready share each trip. On a processor, waiting would only age them.
                batch: list[Work[FrameResult]] = []
                idle, stopping = True, stop is not None and stop.is_set()
                for name, (feed, stream, photographs) in list(running.items()):
                    try:
                        capture = None if stopping else feed.poll()
                    except DhnError as error:
                        capture, feed.ended = None, True
                        on_failure(name, error)
                    if capture:
                        idle = False
                        batch.append(self._advance(stream, capture, photographs))
                        if not self._networks.on_gpu:
                            yield self._networks.do(batch.pop())
                    elif stopping or feed.ended:
                        del running[name]
                        ending = stream.finish()
                        if ending.events or ending.passed or ending.speed_limit_changed:
                            yield ending
                yield from self._networks.do_together(batch)
                if idle and running:
                    ready.wait(_IDLE_WAKE_UP)

    def _advance(self, stream: Stream, capture: Capture, photographs: list[Path]) -> Work[FrameResult]:
        if capture.frame and (upright := self._mounting.upright(capture.frame)) is not capture.frame:
            capture = replace(capture, frame=upright)
        if photographs:  # a folder's pictures are stamped by their place in it, broken ones included
            return stream.photograph(capture, self._search_still, photographs[round(capture.time * FRAME_RATE)])
        return stream.advance(capture, self._search)

    def _photographs_in(self, source: Source) -> list[Path]:
        """The source's files, if they are pictures that must each be read by itself."""
        if not isinstance(source, str | os.PathLike) or find_bag(source):
            return []
        path = Path(source)
        if not os.path.isdir(path):  # noqa: PTH112 - Path would raise on a pipeline too long to be a file name
            return [path] if path.suffix.lower() in IMAGE_SUFFIXES and os.path.isfile(path) else []  # noqa: PTH113
        paths = list_images(path)
        return [] if are_one_drive(paths, self._accepted_labels) else paths

    def _accepted_labels(self, image: Bytes) -> set[str]:
        found = self._networks.do(self._search(self._mounting.upright(Frame(image)), Plan()))
        return {seen.prediction.label for seen in found if not seen.prediction.needs_review}

    def _search(self, frame: Frame, plan: Plan) -> Work[list[Detection]]:
        return search_frame(frame, plan, self.finder.spec.threshold, self.classifier.rule)

    def _search_still(self, frame: Frame) -> Work[list[Detection]]:
        return search_still(frame, self.finder.spec.threshold, self.classifier.rule)

    def _read_boxes(self, boxes: Floats, frame: Frame, _: Plan) -> Work[list[Detection]]:
        scores = dict.fromkeys(map(rounded, boxes.tolist()), 1.0)
        return BoxReader(frame, self.classifier.rule, still=False).signs_in(scores)

    def _usable(self, boxes: Floats, frame: Frame) -> Floats:
        """The caller's boxes in the upright frame, without those that hold no picture."""
        inside = np.clip(boxes, 0, frame.size * 2)
        usable = (inside[:, 2:] - inside[:, :2]).min(axis=1) > 1
        if not usable.all() and not self._warned_of_boxes:
            self._warned_of_boxes = True
            _log.warning(
                "Boxes that are empty, inverted, not finite or outside the frame are left out, such as %s; "
                "pass (x1, y1, x2, y2) in pixels",
                boxes[~usable][0].tolist(),
            )
        return self._mounting.upright_boxes(boxes[usable], frame.size)

    def _forget_tracks(self) -> None:
        self._streams: dict[str, Stream] = {}
        self._track_ids = itertools.count(1)

    def _new_stream(self, name: str) -> Stream:
        rule = self.classifier.rule
        recorder = TrackRecorder(self._review, source_name(name)) if self._review else None
        return Stream(name, Tracker(name, rule, self._track_ids, recorder), LimitInForce(rule))


def _checked_name(source: str) -> str:
    if not isinstance(source, Hashable):
        raise InputError(f"source is {source!r}; pass the stream's name, such as 'front'")
    return source


def named_sources(source: Source | Mapping[str, Source]) -> dict[str, Source]:
    """Every source by the name that its results carry. Each camera of a bag is a source."""
    if not isinstance(source, Mapping):
        return expand(source)
    named = {}
    for name, each in source.items():
        parts = expand(each)
        for part_name, part in parts.items():
            named[f"{name}:{part_name.rpartition(':')[2]}" if len(parts) > 1 else name] = part
    return named
