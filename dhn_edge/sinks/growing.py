"""Files that grow in place, and must survive a power cut."""

import os
import threading
from contextlib import suppress
from pathlib import Path

_INTERVAL = 2.0  # seconds


class DiskSync:
    """Puts what was written to a file onto the disk every few seconds. A slow card holds up only its own thread."""

    def __init__(self, path: Path):
        self._path, self._closed = path.absolute(), threading.Event()
        self._thread = threading.Thread(target=self._work, name="dhn-edge sync", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _work(self) -> None:
        synced, closed = None, False
        while not closed:
            closed = self._closed.wait(_INTERVAL)
            with suppress(OSError):  # the writer meets the same fault, and reports it
                if self._path.is_file() and (size := self._path.stat().st_size) != synced:
                    with self._path.open("r+b") as file:
                        os.fsync(file.fileno())
                    synced = size


class LogFile:
    """Lines added to a file, each whole or not at all."""

    def __init__(self, path: Path):
        self._is_file = path.is_file() or not path.exists()
        self._file = path.open("a+b" if self._is_file else "ab", buffering=0)
        self._sync = DiskSync(path)
        self._start = b""
        if self._is_file and self._file.seek(0, os.SEEK_END):
            self._file.seek(-1, os.SEEK_END)
            self._start = b"" if self._file.read(1) == b"\n" else b"\n"  # a power cut may have torn the last line

    def add(self, line: str) -> None:
        data, written = self._start + line.encode() + b"\n", 0
        try:
            while written < len(data):
                written += self._file.write(data[written:])
        except OSError:
            if written and self._is_file:
                self._file.truncate(self._file.tell() - written)
            raise
        self._start = b""

    def close(self) -> None:
        self._file.close()
        self._sync.close()
