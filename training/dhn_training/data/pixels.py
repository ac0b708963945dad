"""Keeps a data set's pictures within a fixed amount of memory: past it, they wait in a temporary file."""

import math
import os
import tempfile
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from dhn_edge.arrays import Bytes
from dhn_edge.errors import OutputError

MEMORY_FOR_PICTURES = 400_000_000  # bytes


@dataclass(frozen=True, slots=True)
class FiledPixels:
    """Stands in for an array, as far as its shape and slices of its rows go."""

    descriptor: int
    offset: int
    shape: tuple[int, ...]

    def __getitem__(self, rows: slice) -> Bytes:
        top, bottom, _ = rows.indices(self.shape[0])
        pixels = np.empty((bottom - top, *self.shape[1:]), np.uint8)
        # Reading at an offset moves no file position, so forked workers can share the descriptor.
        os.preadv(self.descriptor, [pixels.data], self.offset + top * math.prod(self.shape[1:]))
        return pixels

    def __reduce__(self) -> Any:
        return np.asarray, (self[:],)


Pixels = Bytes | FiledPixels


class _Keeper:
    def __init__(self) -> None:
        self.in_memory = 0
        self._file: IO[bytes] | None = None

    def __call__(self, picture: Bytes) -> Pixels:
        if self.in_memory + picture.size <= MEMORY_FOR_PICTURES:
            self.in_memory += picture.size
            return picture
        try:
            # The file has no name, so it goes with the process, however that ends.
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            offset = self._file.tell()
            self._file.write(picture.tobytes())
            self._file.flush()
        except OSError as error:
            raise OutputError(
                f"the pictures do not fit in {tempfile.gettempdir()} ({error.strerror}); set TMPDIR to a larger disk"
            ) from error
        return FiledPixels(self._file.fileno(), offset, picture.shape)


keep = _Keeper()
