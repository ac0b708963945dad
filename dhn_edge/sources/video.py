"""Video files and network streams, through PyAV, which gives time-outs, true timestamps and reports of damage."""

import re
from collections.abc import Generator
from functools import partial
from typing import Any

import av
import numpy as np

from dhn_edge.arrays import Bytes
from dhn_edge.errors import InputError, SourceError
from dhn_edge.imaging.images import check_size
from dhn_edge.sources.addresses import without_secrets
from dhn_edge.sources.capture import FRAME_RATE, Capture
from dhn_edge.sources.feeds import LazyImage, RefusedError

_OPEN_AND_READ_TIMEOUTS = (4.0, 1.5)  # seconds
_LIVE_OPTIONS = {"rtsp_transport": "tcp", "probesize": "32768", "analyzeduration": "100000", "fpsprobesize": "0"}
_END_SLACK = 0.5  # seconds by which a whole file's frames may fall short of its stated length


def read_video(location: str) -> Generator[Capture]:
    """Every frame that can be decoded, and then an error if any could not."""
    name = without_secrets(location)
    with _open(location, {}) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_type = "SLICE"  # frame threads would hide which packets are damaged
        interval = 1 / float(stream.guessed_rate or FRAME_RATE)
        first, seconds, frames, packets, damaged = None, -interval, 0, 0, 0
        try:
            for packet in container.demux(stream):
                packets += packet.size > 0
                try:
                    decoded = packet.decode()
                except av.FFmpegError:
                    damaged += 1
                    continue
                damaged += packet.is_corrupt or any(frame.is_corrupt for frame in decoded)
                for frame in decoded:
                    first = frame.time if first is None else first
                    seconds = seconds + interval if frame.time is None else frame.time - first
                    frames += 1
                    yield Capture(_to_bgr(frame), seconds)
        except av.FFmpegError:
            damaged += 1
        if not frames:
            raise SourceError(f"{name} holds no frame that can be decoded; pass a whole video file")
        if _is_cut_off(container, stream, packets, (first or 0) + seconds + interval):
            raise SourceError(
                f"{name} is cut off: {frames} frames were read, to {seconds:.2f} s, and the rest could not be"
            )
        if damaged:
            raise SourceError(
                f"{name} is damaged: {frames} frames were read, and {damaged} parts could not be read whole"
            )


def read_stream(address: str) -> Generator[LazyImage]:
    with _open(address, _LIVE_OPTIONS) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_type = "SLICE"  # frame threads would hold frames back
        try:
            for packet in container.demux(stream):
                try:
                    yield from (partial(_to_bgr, frame) for frame in packet.decode())
                except av.InvalidDataError:
                    continue  # the picture heals at the next key frame
        except av.FFmpegError as error:
            raise SourceError(f"{without_secrets(address)} broke off ({error.strerror})") from None
    raise SourceError(f"{without_secrets(address)} ended; check that it is a live stream")


def stated_frames(path: str) -> int | None:
    with _open(path, {}) as container:
        stream = container.streams.video[0]
        return stream.frames or round((container.duration or 0) / av.time_base * (stream.guessed_rate or 0)) or None


def _open(location: str, options: dict[str, str]) -> Any:
    remote = "://" in location
    name = without_secrets(location)
    try:
        container = av.open(
            location if remote else f"file:{location}",
            options=options,
            timeout=_OPEN_AND_READ_TIMEOUTS if remote else None,
        )
    except av.HTTPUnauthorizedError, av.HTTPForbiddenError:  # RTSP's refusals too
        raise RefusedError(
            f"cannot open {name}: the user name or password is wrong or missing; give them as user:password@host"
        ) from None
    except av.FFmpegError as error:
        cure = "check the address and the network" if remote else "pass a whole video file"
        # The decoder's own error quotes the address, so it must not ride along as the cause.
        raise SourceError(f"cannot open {name} ({error.strerror}); {cure}") from None
    try:
        if not container.streams.video:
            raise InputError("it holds no video; pass a video file")
        codec = container.streams.video[0].codec_context
        if codec is None:
            raise InputError("its codec is unknown; convert it to H.264")
        check_size(codec.width or 1, codec.height or 1)
    except InputError as error:
        container.close()
        raise SourceError(f"{name}: {error}") from None
    return container


def _is_cut_off(container: Any, stream: Any, packets: int, reached: float) -> bool:
    if stream.frames and packets >= stream.frames:
        return False
    # Matroska keeps a track's length in a tag. The container's own length may be that of a longer sound track.
    if tagged := re.fullmatch(r"(\d+):(\d+):([\d.]+)", stream.metadata.get("DURATION", "")):
        stated = 3600 * int(tagged[1]) + 60 * int(tagged[2]) + float(tagged[3])
    elif container.format.name == "avi" and stream.frames:  # its count includes repeats, which have no packet
        stated = float(stream.frames * stream.time_base)
    else:
        stated = float(((stream.start_time or 0) + (stream.duration or 0)) * stream.time_base)
    return bool(reached < stated - (0.01 if stream.frames and "mp4" in container.format.name else _END_SLACK))


def _to_bgr(frame: Any) -> Bytes:
    image = frame.to_ndarray(format="bgr24")
    return np.ascontiguousarray(np.rot90(image, round(frame.rotation / 90))) if frame.rotation else image
