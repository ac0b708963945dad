"""Handing the files of a ROS 2 bag to `rosbags`, also those that a power cut left unfinished."""

import io
import os
import re
from collections.abc import Buffer
from pathlib import Path
from typing import Any
from urllib.parse import quote

_MAGIC = b"\x89MCAP0\r\n"
_FOOTER_WITHOUT_INDEX = b"\x02" + (20).to_bytes(8, "little") + bytes(20) + _MAGIC
_RECORD_HEADER = 9  # an opcode, and a length in eight bytes
_DATA_RECORDS = frozenset((*range(3, 8), 9, 12))  # schema, channel, message, chunk, its index, attachment, metadata


class BagPath(Path):
    """A path as `rosbags` needs it. The paths that it derives from this one are of the same class."""

    def __format__(self, _: str) -> str:
        """It formats paths into SQLite's URIs, where a bare "#", "?" or "%" would name another file."""
        return re.sub(r"[#?%]", lambda found: quote(found[0]), str(self))

    def open(self, *arguments: Any, **options: Any) -> Any:
        """It refuses an MCAP file that has no footer, though all but the last chunk can be read."""
        if self.suffix == ".mcap" and is_unfinished(self):
            return io.BufferedReader(_FinishedMcap(self))
        return super().open(*arguments, **options)


def is_unfinished(path: Path) -> bool:
    if path.suffix == ".db3":  # `rosbags` does not look into SQLite's write-ahead log
        log = path.with_suffix(".db3-wal")
        return log.exists() and log.stat().st_size > 0
    if path.suffix != ".mcap":
        return False
    with io.FileIO(path) as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            return False
        file.seek(-len(_MAGIC), os.SEEK_END)
        return file.read() != _MAGIC


class _FinishedMcap(io.RawIOBase):
    """Reads as the file's whole records, followed by a footer."""

    def __init__(self, path: Path):
        self._file, self._position = io.FileIO(path), 0
        size, self._end = path.stat().st_size, len(_MAGIC)
        while True:
            self._file.seek(self._end)
            header = self._file.read(_RECORD_HEADER)
            following = self._end + _RECORD_HEADER + int.from_bytes(header[1:], "little")
            if following > size or (self._end > len(_MAGIC) and header[0] not in _DATA_RECORDS):
                break
            self._end = following

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._end + len(_FOOTER_WITHOUT_INDEX))[whence]
        return self._position

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)
        if self._position < self._end:
            self._file.seek(self._position)
            data = self._file.read(min(len(view), self._end - self._position))
        else:
            data = _FOOTER_WITHOUT_INDEX[self._position - self._end :][: len(view)]
        view[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()
