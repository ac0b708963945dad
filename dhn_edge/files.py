"""Writing files: whole or not at all, and never over an input."""

import csv
import os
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
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def refuse_to_overwrite(output: Path, inputs: Iterable[Path]) -> None:
    for other in inputs:
        if os.path.realpath(output) == os.path.realpath(other):
            raise OutputError(f"writing {output} would destroy {other}; choose another name")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table in which text stays text: a spreadsheet would run a cell that starts like a formula."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(
            [f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell for cell in row]
            for row in (header, *rows)
        )
