"""Find, classify and track: from frames to events."""

import itertools
import os
import threading
import time
from collections.abc import Generator, Mapping
from contextlib import ExitStack, closing
from typing import Any

from dhn_edge.arrays import Bytes
from dhn_edge.backends import Backend, ModelPath, Network
from dhn_edge.classification.classifier import Classifier
from dhn_edge.detection.detector import Detection, detect_signs
from dhn_edge.errors import SourceError
from dhn_edge.imaging.images import ColorOrder, Picture, to_bgr
from dhn_edge.model_format.spec import FinderSpec
from dhn_edge.results import FrameResult, Sign, SignEvent
from dhn_edge.review.recorder import ReviewOptions, ReviewWriter, TrackRecorder
from dhn_edge.sources import Source, open_source, source_name
from dhn_edge.sources.capture import Capture, checked_time
from dhn_edge.sources.feeds import Feed
from dhn_edge.stream import Stream
from dhn_edge.tracking.tracker import Tracker

_IDLE_WAKE_UP = 0.1  # seconds; how soon a lost source or a request to stop is noticed


class Pipeline:
    """Reads the signs in whole frames. Threads and sources may share one; each source keeps its own tracks.

    `model` and `finder` are files from `dhn-export`, or None for the bundled ones. With `review_dir`, the flagged
    signs of streams are kept there for `dhn-edge review`.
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
    ):
        self.classifier = Classifier(model, backend, threads, min_confidence=min_confidence)
        own_finder = self.classifier.network.part(FinderSpec, "finder") if finder is None else None
        self.finder = own_finder or Network(FinderSpec, finder, backend, threads)
        options = review_options or ReviewOptions()
        self._review = None if review_dir is None else ReviewWriter(review_dir, options, self.classifier)
        self._forget_tracks()

    @property
    def backend(self) -> str:
        """The back end in use. If `auto` gave the two models different ones, both, the finder's first."""
        return "+".join(dict.fromkeys((self.finder.backend, self.classifier.backend)))

    def detect(self, frame: Picture, color: ColorOrder = "bgr") -> list[Sign]:
        """The signs in one still picture. It is searched at full size, and nothing is remembered."""
        detections = detect_signs(to_bgr(frame, color), self.finder, self.classifier, still=True)
        return [Sign(seen.box, seen.prediction, None, seen.conditions) for seen in detections if seen.stands_alone]

    def process(
        self, frame: Picture, timestamp: float | None = None, color: ColorOrder = "bgr", *, source: str = "frames"
    ) -> FrameResult:
        """The next frame of the stream named `source`. `timestamp` is in seconds, and defaults to the present."""
        arrived = time.monotonic()
        capture = Capture(to_bgr(frame, color), arrived if timestamp is None else checked_time(timestamp), arrived)
        stream = self._streams.get(source) or self._streams.setdefault(source, self._new_stream(source))
        return stream.advance(capture)

    def flush(self, source: str = "frames") -> tuple[SignEvent, ...]:
        """End a stream that was fed to `process`. Returns the events of the signs that were still in view."""
        return self.finish(source).events

    def finish(self, source: str = "frames") -> FrameResult:
        """As `flush`, but returns a whole result with no frame, which also has `passed` and the last `speed_limit`."""
        return (self._streams.pop(source, None) or self._new_stream(source)).finish()

    def run(
        self, source: Source | Mapping[str, Source], *, stop: threading.Event | None = None
    ) -> Generator[FrameResult]:
        """A result for each frame of a source, or of several by name, until all have ended or `stop` is set.

        A file that is cut off or damaged is read as far as it can be, and then raises `SourceError`.
        """
        sources = dict(source) if isinstance(source, Mapping) else {source_name(source): source}
        ready, failures = threading.Event(), []
        with ExitStack() as cleanup:
            running: dict[Feed, Stream] = {}
            for name, each in sources.items():
                feed = cleanup.enter_context(closing(open_source(each, ready, wait_if_absent=len(sources) > 1)))
                running[feed] = self._new_stream(name)
                cleanup.callback(running[feed].finish)
            while running:
                ready.clear()
                idle, stopping = True, stop is not None and stop.is_set()
                for feed, stream in list(running.items()):
                    try:
                        capture = None if stopping else feed.poll()
                    except SourceError as failure:
                        capture, feed.ended = None, True
                        failures.append(str(failure))
                    if capture:
                        idle = False
                        yield stream.advance(capture)
                    elif stopping or feed.ended:
                        del running[feed]
                        if (ending := stream.finish()).events or ending.passed:
                            yield ending
                if idle and running:
                    ready.wait(_IDLE_WAKE_UP)
        if failures:
            raise SourceError("; also, ".join(failures))

    def close(self) -> None:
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

    def _forget_tracks(self) -> None:
        self._streams: dict[str, Stream] = {}
        self._track_ids = itertools.count(1)

    def _detect(self, frame: Bytes) -> list[Detection]:
        return detect_signs(frame, self.finder, self.classifier, still=False)

    def _new_stream(self, name: str) -> Stream:
        recorder = TrackRecorder(self._review, source_name(name)) if self._review else None
        return Stream(name, self._detect, Tracker(self.classifier.rule, self._track_ids, recorder))
