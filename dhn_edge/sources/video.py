"""Recorded video, on this machine or at an address."""

import re
from collections.abc import Generator
from contextlib import AbstractContextManager

import av

from dhn_edge.errors import SourceError
from dhn_edge.sources.addresses import without_secrets
from dhn_edge.sources.capture import Capture
from dhn_edge.sources.decoder import Decoder, open_video

_REMOTE_TIMEOUTS = (4.0, 10.0)  # seconds; a download may pause without being lost
_END_SLACK = 0.5  # seconds by which a whole file's frames may fall short of its stated length
_TRANSPORT_PACKET_SIZES = (188, 192, 204)
_UNKNOWN_COUNT = 2**30  # what AVI states when its writer could not go back to fill in the count


def read_video(location: str, on_every_core: bool = False) -> Generator[Capture]:
    """Every frame that can be decoded, and then an error if any could not."""
    with _open(location) as decoder:
        if on_every_core:
            decoder.use_every_core()
        try:
            for packet in decoder.demux():
                yield from (Capture(show(), seconds) for show, seconds in decoder.decode(packet))
        except av.FFmpegError:
            decoder.damaged += 1
        check_whole(decoder)


def stated_frames(path: str) -> int | None:
    with _open(path) as decoder:
        seconds = (decoder.container.duration or 0) / av.time_base
        return _stated_count(decoder) or round(seconds / decoder.clock.interval) or None


def check_whole(decoder: Decoder) -> None:
    """Once all its packets are decoded, raises if a recording had more to give."""
    name, frames = decoder.name, decoder.frames
    if not frames:
        raise SourceError(f"{name} holds no frame that can be decoded; pass a whole video file")
    if _is_cut_off(decoder):
        raise SourceError(
            f"{name} is cut off: {frames} frames were read, to {decoder.clock.seconds:.2f} s, and the rest could not be"
        )
    if decoder.damaged:
        raise SourceError(
            f"{name} is damaged: {frames} frames were read, and {decoder.damaged} parts could not be read whole"
        )


def _open(location: str) -> AbstractContextManager[Decoder]:
    name = without_secrets(location)
    if "://" in location:
        return open_video(location, name, "check the address and the network", timeouts=_REMOTE_TIMEOUTS)
    return open_video(f"file:{location}", name, "pass a whole video file")


def _stated_count(decoder: Decoder) -> int:
    return decoder.stream.frames if decoder.stream.frames < _UNKNOWN_COUNT else 0


def _is_cut_off(decoder: Decoder) -> bool:
    stream, clock, kind = decoder.stream, decoder.clock, decoder.container.format.name
    count = _stated_count(decoder)
    if count and decoder.packets >= count:
        return False
    if kind == "mpegts":  # it states no length, but is made of packets of one size
        size = max(decoder.container.size or 0, 0)
        return all(size % packet_size for packet_size in _TRANSPORT_PACKET_SIZES)
    # Matroska keeps a track's length in a tag. The container's own length may be that of a longer sound track.
    if tagged := re.fullmatch(r"(\d+):(\d+):([\d.]+)", stream.metadata.get("DURATION", "")):
        stated = 3600 * int(tagged[1]) + 60 * int(tagged[2]) + float(tagged[3])
    elif kind == "avi":  # its count includes repeats, which have no packet
        stated = float(count * stream.time_base)
    else:
        stated = float(((stream.start_time or 0) + (stream.duration or 0)) * stream.time_base)
    reached = (clock.start or 0) + clock.seconds + clock.interval
    return bool(reached < stated - (0.01 if count and "mp4" in kind else _END_SLACK))
