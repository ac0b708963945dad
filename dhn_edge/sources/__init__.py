"""Where frames come from."""

import os
import stat
import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from dhn_edge.errors import DhnError, SourceError
from dhn_edge.imaging.images import IMAGE_SUFFIXES, list_images
from dhn_edge.sources import bags
from dhn_edge.sources.addresses import without_secrets
from dhn_edge.sources.camera import Camera, read_camera, read_gstreamer, require_gstreamer
from dhn_edge.sources.feeds import Feed, InlineFeed, LiveFeed, RecordedFeed, mark_last
from dhn_edge.sources.stills import read_files, read_iterable

Source = int | str | os.PathLike[str] | Camera | Iterable[Any]

_RECORDINGS = (".avi", ".mkv", ".mov", ".mp4", ".webm")
# The names of standard input, and what each says that it is.
_STANDARD_INPUT: dict[str, Literal["live", "recorded"] | None] = {
    "-": None,
    "/dev/stdin": None,
    "pipe:live": "live",
    "pipe:recorded": "recorded",
}


def source_name(source: Source) -> str:
    """A name that is safe to show and to store."""
    if isinstance(source, int):
        return str(Camera(source))
    return without_secrets(str(source)) if isinstance(source, str | os.PathLike | Camera) else "frames"


def expand(source: Source) -> dict[str, Source]:
    """The sources within a source, by name: one for each image topic of a bag that has several, or else itself."""
    match bags.find_bag(source):
        case (path, None):
            with suppress(SourceError):  # opening the source reports it, as the failure of that source alone
                if topics := bags.topics_to_split(path):
                    return {f"{path}:{topic}": f"{path}:{topic}" for topic in topics}
    return {source_name(source): source}


def open_source(source: Source, ready: threading.Event, among_others: bool) -> Feed:
    """Start reading. Among others, a live source that is absent now is waited for, and a file takes one core."""
    if isinstance(source, str | os.PathLike):
        return _open_location(os.fspath(source), ready, among_others)
    if isinstance(source, int | Camera):
        return LiveFeed(
            partial(read_camera, Camera(source) if isinstance(source, int) else source), ready, among_others
        )
    if not isinstance(source, Iterable) or (isinstance(source, np.ndarray) and source.ndim < 4):
        raise SourceError(
            f"a {type(source).__name__} is not a source; pass a camera, a path, an address or a list of frames"
        )
    captures = read_iterable(source)
    # Looking ahead would delay a generator that is fed live.
    is_list = isinstance(source, list | tuple | np.ndarray)
    return InlineFeed(mark_last(captures) if is_list else captures, ready)


def frame_count(source: Source) -> int | None:
    """How many frames a file or folder says that it has. None if it does not say, or cannot be read."""
    if not isinstance(source, str | os.PathLike) or "://" in str(source) or source in _STANDARD_INPUT:
        return None
    with suppress(DhnError, OSError):
        return _stated_frames(os.fspath(source))
    return None


def _stated_frames(source: str) -> int | None:
    if bag := bags.find_bag(source):
        return bags.stated_frames(*bag)
    if os.path.isdir(source):  # noqa: PTH112 - Path would raise on a pipeline too long to be a file name
        return len(list_images(Path(source)))
    if Path(source).suffix.lower() in IMAGE_SUFFIXES:
        return 1
    from dhn_edge.sources import video

    return video.stated_frames(source) if os.path.isfile(source) else None  # noqa: PTH113


def _open_location(location: str, ready: threading.Event, among_others: bool) -> Feed:
    if bag := bags.find_bag(location):
        return RecordedFeed(bags.read_bag(*bag), ready, among_others)
    from dhn_edge.sources import (
        network,
        pipes,
        video,
    )  # PyAV is slow to import, and a program that only classifies never needs it

    if location in _STANDARD_INPUT:
        if os.isatty(0):
            raise SourceError(f"{location} reads a pipe, and there is none; write `PROGRAM | dhn-edge run {location}`")
        kind = "recorded" if stat.S_ISREG(os.fstat(0).st_mode) else _STANDARD_INPUT[location]
        return pipes.PipeFeed("fd:", "standard input", ready, kind)
    path = Path(location)
    if not (location and os.path.exists(location)):  # noqa: PTH110
        if "!" in location and "appsink" in location:
            require_gstreamer()
            return LiveFeed(partial(read_gstreamer, location), ready, among_others)
        if location.startswith(("http://", "https://")) and location.split("?")[0].lower().endswith(_RECORDINGS):
            return RecordedFeed(video.read_video(location, not among_others), ready, among_others)
        if "://" in location:
            return network.NetworkFeed(location, ready, among_others)
        if location.isdecimal() or location.startswith("/dev/"):
            return open_source(Camera(int(location) if location.isdecimal() else location), ready, among_others)
        raise SourceError(
            f"{source_name(location)} does not exist; pass a video, a bag, a folder of frames or a stream's address"
        )
    if path.is_fifo():
        return pipes.PipeFeed(f"file:{location}", location, ready, None)
    if path.is_char_device():
        return open_source(Camera(location), ready, among_others)
    if path.is_dir():
        if not (paths := list_images(path)):
            raise SourceError(f"the folder {path} holds no pictures; pass one with JPEG, PNG or PPM frames")
        return RecordedFeed(read_files(paths), ready, among_others)
    is_picture = path.suffix.lower() in IMAGE_SUFFIXES
    return RecordedFeed(
        read_files([path]) if is_picture else video.read_video(location, not among_others), ready, among_others
    )
