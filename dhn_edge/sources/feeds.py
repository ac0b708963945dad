"""How frames get from a decoder to the pipeline: a live source drops old ones, and a file drops none."""

import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace

from dhn_edge.errors import DhnError, SourceError
from dhn_edge.imaging.frames import Frame
from dhn_edge.sources.capture import Capture

LOST_AFTER = 1.2  # seconds without a frame
REMINDER_INTERVAL = 0.5
_RETRY_INTERVAL = 0.25
_RETRY_INTERVAL_IF_REFUSED = 5.0  # cameras lock an account that keeps giving a wrong password
READ_AHEAD = 4
_LONGEST_WAIT_TO_CLOSE = 1.0
_SILENCE = "no frame is arriving; check the camera and its cable or network"

# Decoding must keep up with the source, but only the frames that are used need making fit to show.
LazyImage = Callable[[], Frame]
Connect = Callable[[], Generator[LazyImage]]


class RefusedError(SourceError):
    """The source is there, and does not accept the user name or password."""


class Feed(ABC):
    """One open source. `ready` is set whenever polling it may have become worthwhile."""

    ended = False

    def __init__(self, ready: threading.Event):
        self._ready = ready

    @abstractmethod
    def poll(self) -> Capture | None:
        """The next frame if there is one. Raises the error, if any, that ended the source."""

    @abstractmethod
    def close(self) -> None: ...


class InlineFeed(Feed):
    """The caller's own frames. They are pulled on the caller's thread, one at a time, so a buffer may be reused."""

    def __init__(self, captures: Generator[Capture], ready: threading.Event):
        super().__init__(ready)
        self._captures = captures

    def poll(self) -> Capture | None:
        capture = next(self._captures, None)
        self.ended = capture is None
        return capture

    def close(self) -> None:
        self._captures.close()


class ThreadedFeed(Feed):
    """A source that `_work` reads on a thread of its own, which starts at once."""

    def __init__(self, ready: threading.Event):
        super().__init__(ready)
        self._changed = threading.Condition()
        self._closed = False
        self._error: Exception | None = None
        self._done = False
        self._thread = threading.Thread(target=self._guarded_work, name="dhn-edge source", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop()
        self._thread.join(_LONGEST_WAIT_TO_CLOSE)  # a stalled decoder ends by itself, at its own time-out

    def _stop(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    @abstractmethod
    def _work(self) -> None: ...

    def _guarded_work(self) -> None:
        try:
            self._work()
        except Exception as error:  # handed to the caller by `poll`
            self._error = error
        self._done = True
        self._ready.set()

    def _end_if_done(self) -> None:
        self.ended = self._done
        if self.ended and self._error:
            raise self._error


class RecordedFeed(ThreadedFeed):
    """Among others it reads less far ahead, since the pipeline always has another source's frame to take."""

    def __init__(self, captures: Generator[Capture], ready: threading.Event, among_others: bool = False):
        self._captures, self._read_ahead = captures, 1 if among_others else READ_AHEAD
        self._queue: deque[Capture] = deque()
        super().__init__(ready)

    def poll(self) -> Capture | None:
        with self._changed:
            if not self._queue:
                self._end_if_done()
                return None
            self._changed.notify()
            # A file's frame is not late for having been read ahead.
            return replace(self._queue.popleft(), arrived=time.monotonic())

    def _work(self) -> None:
        with closing(self._captures):
            for capture in mark_last(self._captures):
                with self._changed:
                    self._changed.wait_for(lambda: self._closed or len(self._queue) < self._read_ahead)
                    if self._closed:
                        return
                    self._queue.append(capture)
                self._ready.set()


class LiveFeed(ThreadedFeed):
    """With `wait_if_absent`, a source that is absent at the start counts as lost; otherwise that is an error."""

    def __init__(self, connect: Connect, ready: threading.Event, wait_if_absent: bool, lost_after: float = LOST_AFTER):
        self._connect, self._wait_if_absent, self._lost_after = connect, wait_if_absent, lost_after
        self._newest: tuple[LazyImage, float] | None = None
        self._dropped = 0
        self._started = time.monotonic()
        self._lost_at = self._started + lost_after if wait_if_absent else float("inf")
        self._interrupted = False
        self._cause: str | None = None
        super().__init__(ready)

    def poll(self) -> Capture | None:
        now = time.monotonic()
        with self._changed:
            newest, dropped = self._newest, self._dropped
            # A frame from before an outage is stale, however long the caller was away.
            if not self._done and (self._interrupted or now >= self._lost_at):
                self._dropped += newest is not None
                self._newest, self._interrupted = None, False
                self._lost_at = now + REMINDER_INTERVAL
                return Capture(None, now - self._started, dropped=self._dropped, cause=self._cause or _SILENCE)
            self._newest = None
        if newest is None:
            self._end_if_done()
            return None
        convert, arrived = newest
        return Capture(convert(), arrived - self._started, arrived, dropped)

    def _work(self) -> None:
        while not self._closed:
            delivered, failure = False, None
            try:
                with closing(self._connect()) as images:
                    for image in images:
                        if self._closed:
                            return
                        self._wait_if_absent = delivered = True
                        self._offer(image)
            except DhnError as error:
                if not self._wait_if_absent:
                    raise
                failure = error
            with self._changed:
                refused = isinstance(failure, RefusedError)
                self._interrupted |= delivered or refused
                self._cause = str(failure) if failure else None
                self._ready.set()
                self._changed.wait_for(lambda: self._closed, _RETRY_INTERVAL_IF_REFUSED if refused else _RETRY_INTERVAL)

    def _offer(self, image: LazyImage) -> None:
        with self._changed:
            self._dropped += self._newest is not None
            self._newest = image, time.monotonic()
            self._lost_at = self._newest[1] + self._lost_after
            self._cause = self._cause if self._interrupted else None
        self._ready.set()


def mark_last(captures: Iterator[Capture]) -> Generator[Capture]:
    """Look one frame ahead, so that the last frame's result can close its tracks, even where an error follows it."""
    held = next(captures, None)
    while held is not None:
        try:
            following = next(captures, None)
        except DhnError:
            yield replace(held, last=True)
            raise
        yield held if following else replace(held, last=True)
        held = following
