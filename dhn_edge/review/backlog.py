"""Items on their way to the store. Another thread writes them, so that recognition does not wait for the disk."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from dhn_edge.review.items import NewItem
from dhn_edge.review.store import DiskFullError, ReviewStore, StoreBusyError

_MOST_BYTES = 128_000_000
_STALLED_AFTER = 2.0  # seconds without a write, after which recognition no longer waits for room
_LOCK_TIMEOUT = 0.5  # seconds, for one try
_PATIENCE_AT_THE_END = 20.0  # seconds for which a locked store may hold up `close`, or the program's exit
_log = logging.getLogger("dhn_edge")

# A child that is forked while SQLite holds a lock believes for ever that it is held. So a fork waits for the write.
_store_is_open = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_store_is_open.acquire, after_in_parent=_store_is_open.release, after_in_child=_store_is_open.release
    )


@dataclass(frozen=True)
class Destination:
    """A store, and what `ReviewStore.prepare` tells it."""

    folder: Path
    model: str
    labels: tuple[str, ...]
    quota: int | None


class Backlog:
    """Its thread runs only while items wait, and is no daemon: a program that never closes its pipeline loses none."""

    def __init__(self, destination: Destination, most_bytes: int = _MOST_BYTES):
        self.process, self.lost = os.getpid(), 0
        self._destination, self._most_bytes = destination, most_bytes
        self._items: deque[NewItem] = deque()
        self._bytes = self._reported = 0
        self._prepared = self._writing = self._stalled = self._draining = False
        self._warned: set[str] = set()
        self._progress = threading.Condition()

    def check_store(self) -> None:
        """Raises for a wrong path or a damaged store, but not for a trouble that may pass."""
        try:
            with self._opened():
                pass
        except StoreBusyError:
            pass
        except DiskFullError as error:
            self._warn(str(error))

    def put(self, item: NewItem) -> None:
        """With too much waiting, this waits for a disk that is only slow, and gives up items for one that is stuck."""
        with self._progress:
            if self._stalled and self._bytes > _MOST_BYTES:
                self._lose(1, f"the review store in {self._destination.folder} is locked, or its disk does not answer")
                return
            self._items.append(item)
            self._bytes += item.nbytes
            if not self._writing:
                self._writing = True
                try:
                    threading.Thread(target=self._write_all, name="dhn-edge review", daemon=False).start()
                except RuntimeError:  # as when Python is shutting down
                    self._write_all()
            while self._bytes > self._most_bytes and not self._stalled:
                self._stalled = not self._progress.wait(_STALLED_AFTER)

    def drain(self) -> None:
        with self._progress:
            self._draining = True
            self._progress.wait_for(lambda: not self._writing)
            if self.lost > self._reported:
                _log.warning("%d items for review were lost", self.lost)
            self._draining, self._reported = False, self.lost

    def _write_all(self) -> None:
        give_up_at = time.monotonic() + _PATIENCE_AT_THE_END
        while True:
            if not self._draining and threading.main_thread().is_alive():
                give_up_at = time.monotonic() + _PATIENCE_AT_THE_END
            try:
                self._write(self._items[0])
                give_up_at = time.monotonic() + _PATIENCE_AT_THE_END
                done = 1
            except StoreBusyError as error:
                if time.monotonic() < give_up_at:
                    time.sleep(0.05)  # a fork may be waiting for its turn
                    continue
                done = len(self._items)
                self._lose(done, str(error))
            except Exception as error:  # whatever it is, the other items must still be written
                done = 1
                self._lose(done, str(error))
            with self._progress:
                self._bytes -= sum(self._items.popleft().nbytes for _ in range(done))
                self._stalled, self._writing = False, bool(self._items)
                self._progress.notify_all()
                if not self._items:
                    return

    def _write(self, item: NewItem) -> None:
        with self._opened() as store:
            store.add(item)
        if store.evicted:
            self._lose(store.evicted, f"{store.path} has reached its quota; raise it with --review-quota")

    @contextmanager
    def _opened(self) -> Iterator[ReviewStore]:
        to = self._destination
        with _store_is_open, closing(ReviewStore(to.folder, create=True, timeout=_LOCK_TIMEOUT)) as store:
            if not self._prepared:
                store.prepare(to.model, to.labels, to.quota)
                self._prepared = True
            yield store

    def _lose(self, count: int, cause: str) -> None:
        with self._progress:
            self.lost += count
            self._warn(cause)

    def _warn(self, cause: str) -> None:
        if cause not in self._warned:
            self._warned.add(cause)
            _log.warning("Recognition goes on, but items for review are being lost: %s", cause)
