"""A data set's own division into training, validation and test pictures, as its folders and files are named."""

import re
from collections.abc import Sequence
from pathlib import Path

from dhn_edge.errors import InputError

_PART = re.compile(r"(?:^|[/_. -])(train|val|test)(?:ing|id|idation)?\d*(?=$|[/_. -])", re.IGNORECASE)


def part_of(name: Path) -> str | None:
    """One of "train", "val" and "test", if the name says."""
    found = _PART.findall(name.as_posix())
    return found[-1].lower() if found else None


def wanted_part(names: Sequence[Path], test: bool, root: Path) -> list[bool]:
    """Which names to read: training takes the training part, or else what is in no part."""
    parts = [part_of(name) for name in names]
    wanted = next((part for part in (("test", "val") if test else ("train",)) if part in parts), None)
    if wanted is None and test and names:
        raise InputError(f"{root} has no test or validation part; leave --test out, or pass the folder to measure on")
    if wanted is None and names and None not in parts:
        raise InputError(f"{root} has only test and validation parts; pass one of them, or add a folder named train")
    return [part == wanted for part in parts]
