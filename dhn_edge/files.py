"""Writing models and tables: each appears whole or not at all, and nothing that cannot be made again is destroyed."""

import csv
import filecmp
import itertools
import logging
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dhn_edge.errors import OutputError


def check_writable(path: Path) -> None:
    """Fail before long work, and not after it."""
    if path.is_dir() or not os.access(path.absolute().parent, os.W_OK):
        raise OutputError(f"cannot write {path}; give a file name in a folder that exists and is writable")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that takes the place of `path` if the block succeeds, and is removed if it does not."""
    check_writable(path)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())  # or a power cut may leave the new name on an empty file
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def superseding(path: Path) -> Iterator[Path]:
    """As `replacing`, but an old file with other content is kept beside the new one."""
    with replacing(path) as scratch:
        yield scratch
        if path.is_file() and not filecmp.cmp(path, scratch, shallow=False):
            with replacing(name_for_old(path)) as kept:
                shutil.copy2(path, kept)


def name_for_old(path: Path) -> Path:
    """The first free one of `model.old-1.onnx`, `model.old-2.onnx` and so on. The user is told of it."""
    names = (path.with_name(f"{path.stem}.old-{number}{path.suffix}") for number in itertools.count(1))
    free = next(name for name in names if not os.path.lexists(name))
    logging.getLogger("dhn_edge").warning("The earlier %s is kept as %s", path, free.name)
    return free


def refuse_to_overwrite(output: Path, inputs: Iterable[Path]) -> None:
    for other in inputs:
        if os.path.realpath(output) == os.path.realpath(other):
            raise OutputError(f"writing {output} would destroy {other}; choose another name")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table in which text stays text: a spreadsheet would run a cell that starts like a formula."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(
            [f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell for cell in row]
            for row in (header, *rows)
        )
