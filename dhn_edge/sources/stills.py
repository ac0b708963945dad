"""Frames that come as single pictures: from a folder, or from the caller's iterable."""

from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any

from dhn_edge.errors import InputError, SourceError
from dhn_edge.imaging.frames import as_frame
from dhn_edge.sources.capture import FRAME_RATE, Capture, checked_time


def read_files(paths: list[Path]) -> Generator[Capture]:
    """Every picture that can be read, and then an error if any could not."""
    errors = []
    for index, path in enumerate(paths):
        try:
            yield Capture(as_frame(path), index / FRAME_RATE)
        except InputError as error:
            errors.append(error)
    if errors:
        raise SourceError(f"{len(errors)} of {len(paths)} pictures could not be read; the first: {errors[0]}")


def read_iterable(frames: Iterable[Any]) -> Generator[Capture]:
    """Each item is a picture, or a pair of a picture and its time in seconds. Sources of our own give captures."""
    for index, item in enumerate(frames):
        if isinstance(item, Capture):
            yield item
            continue
        picture, timestamp = item if isinstance(item, tuple) and len(item) == 2 else (item, index / FRAME_RATE)
        yield Capture(as_frame(picture), checked_time(timestamp))
