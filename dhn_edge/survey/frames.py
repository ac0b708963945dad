"""Only the wanted frames of a video or bag, with as little work as possible spent on the others."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import av
from av.video.frame import PictureType

from dhn_edge.sources.bags import read_bag
from dhn_edge.sources.capture import Capture
from dhn_edge.sources.decoder import Decoder, open_video
from dhn_edge.sources.video import check_whole

type Wanted = Callable[[float], bool]  # is asked with a frame's seconds from the start


def video_frames(path: Path, wanted: Wanted) -> Generator[Capture]:
    """The others are not converted to BGR, and not even decoded if no wanted frame is built on them."""
    with open_video(f"file:{path}", str(path), "pass a whole video file") as decoder:
        choose = _skipping_b_frames if decoder.stream.codec_context.has_b_frames else _skipping_to_key_frames
        try:
            for packet in choose(decoder, wanted):
                for show, seconds in decoder.decode(packet):
                    if wanted(seconds):
                        yield Capture(show(), seconds)
        except av.FFmpegError:
            decoder.damaged += 1
        check_whole(decoder)


def bag_frames(path: Path, topic: str | None, start: float, wanted: Wanted) -> Generator[Capture]:
    with closing(read_bag(path, topic)) as captures:
        yield from (replace(each, time=each.time - start) for each in captures if wanted(each.time - start))


def _skipping_b_frames(decoder: Decoder, wanted: Wanted) -> Iterator[Any]:
    codec = decoder.stream.codec_context
    # Only H.264 says for certain that nothing is built on a frame. A packet's stamp says when it is shown only once
    # the stamps have been seen out of order: AVI, and copies from it, stamp in the order of decoding.
    is_possible = codec.name == "h264" and decoder.container.format.name != "avi"
    may_skip, previous = False, -math.inf
    for packet in decoder.demux():
        if is_possible and packet.pts is not None:
            may_skip, previous = may_skip or packet.pts < previous, packet.pts
        codec.skip_frame = "NONREF" if may_skip and not _is_needed(packet, decoder, wanted) else "DEFAULT"
        yield packet


def _skipping_to_key_frames(decoder: Decoder, wanted: Wanted) -> Iterator[Any]:
    """Each frame is built on the one before, so packets wait until one is wanted, or a key frame spares them."""
    waiting: list[Any] = []
    may_skip = None
    for packet in decoder.demux():
        if packet.is_keyframe and waiting:
            may_skip = _decodes_alone(packet) if may_skip is None else may_skip
            if may_skip and not decoder.stream.codec_context.has_b_frames:
                decoder.packets, decoder.frames = decoder.packets + len(waiting), decoder.frames + len(waiting)
                waiting.clear()
        waiting.append(packet)
        if packet.is_corrupt or _is_needed(packet, decoder, wanted):
            yield from waiting
            waiting.clear()


def _is_needed(packet: Any, decoder: Decoder, wanted: Wanted) -> bool:
    start = decoder.clock.start
    return packet.pts is None or start is None or wanted(float(packet.pts * decoder.stream.time_base) - start)


def _decodes_alone(packet: Any) -> bool:
    """Some encoders spread the renewal of the picture over many frames, and call the first of them a key frame."""
    own = packet.stream.codec_context
    fresh = av.CodecContext.create(own.name, "r")
    fresh.extradata = own.extradata
    try:
        return any(frame.pict_type == PictureType.I for frame in fresh.decode(packet) + fresh.decode())
    except av.FFmpegError:
        return False
