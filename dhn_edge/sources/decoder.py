"""Opening and decoding video, through PyAV, which gives time-outs, true timestamps and reports of damage."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import av
from av.stream import Discard, Disposition

from dhn_edge.errors import InputError, SourceError
from dhn_edge.imaging.images import check_size
from dhn_edge.sources.capture import FRAME_RATE
from dhn_edge.sources.display import Display
from dhn_edge.sources.feeds import LazyImage, RefusedError

# Left alone, FFmpeg studies a stream for five seconds before it gives the first frame.
QUICK_START = {"probesize": "32768", "analyzeduration": "100000", "fpsprobesize": "0"}
_JITTER = 0.5  # seconds; a longer step back is a jump of the clock, and is passed on
_SMALLEST_STEP = 0.001
_MOST_HELD_BACK = 32  # frames; more than any decoder holds in order to reorder them


class Decoder:
    """Turns the packets of a container's main video track into pictures and their times."""

    def __init__(self, container: Any, name: str):
        self.container, self.name = container, name
        self.stream = _main_track(container)
        self.stream.codec_context.thread_type = "SLICE"  # frame threads hold frames back
        self.clock = PresentationClock(self.stream)
        self.packets = self.frames = self.damaged = 0
        self._has_only_decoding_times = container.format.name == "avi"
        self._skips_short_packets = False

    @cached_property
    def _display(self) -> Display:
        """Made at the first frame, since a live stream may not have told the shape of its pixels before."""
        return Display(self.stream, self.name)

    def use_every_core(self) -> None:
        """For a recording, whose frames may come a few packets later. Call it before the first packet."""
        self.stream.codec_context.thread_type = "AUTO"
        # Frame threads lose the frames that they hold if the last packet is short. MPEG-TS marks usable ones too.
        self._skips_short_packets = self.container.format.name != "mpegts"

    def demux(self) -> Iterator[Any]:
        return self.container.demux(self.stream)

    def decode(self, packet: Any) -> list[tuple[LazyImage, float]]:
        """The pictures that this packet completes, each with its seconds since the first."""
        if self._has_only_decoding_times:
            packet.pts = packet.dts  # in place of FFmpeg's guess
        self.packets += packet.size > 0
        if packet.is_corrupt and self._skips_short_packets:
            self.damaged += 1
            return []
        try:
            frames = packet.decode()
        except av.FFmpegError:
            self.damaged += 1  # the picture heals at the next key frame
            return []
        self.clock.expect(packet)
        self.frames += len(frames)
        self.damaged += packet.is_corrupt or any(frame.is_corrupt or frame.decode_error_flags for frame in frames)
        return [(partial(self._display.show, frame), self.clock.time_of(frame)) for frame in frames]


class PresentationClock:
    """When each frame is shown, in seconds since the first.

    A decoder gives frames in the order of showing. AVI, and whatever was copied from it or from a bare H.264 stream,
    stamps them in the order of decoding, so with B-frames the stamps are right but sit on the wrong frames.
    """

    def __init__(self, stream: Any):
        self.interval = 1 / float(stream.guessed_rate if is_frame_rate(stream.guessed_rate) else FRAME_RATE)
        self.start: float | None = None  # the first frame's own stamp
        self.seconds = -self.interval
        self._stream = stream
        self._waiting = deque[int](maxlen=_MOST_HELD_BACK)
        self._latest: int | None = None
        self._stamps_follow_showing = False

    def expect(self, packet: Any) -> None:
        if packet.pts is None or packet.is_discard:
            return
        if self._latest is not None and packet.pts < self._latest:
            self._stamps_follow_showing = True
        self._latest = packet.pts
        self._waiting.append(packet.pts)

    def time_of(self, frame: Any) -> float:
        if (ticks := self._stamp_of(frame)) is None:
            self.seconds += self.interval
            return self.seconds
        stamp = float(ticks * self._stream.time_base)
        if self.start is None:
            self.start = stamp - (self.seconds + self.interval)
        seconds = stamp - self.start
        self.seconds = self.seconds + _SMALLEST_STEP if 0 <= self.seconds - seconds < _JITTER else seconds
        return self.seconds

    def _stamp_of(self, frame: Any) -> int | None:
        if self._stamps_follow_showing or frame.pts is None or not self._stream.codec_context.has_b_frames:
            return frame.pts
        # A key frame is in its place in both orders, so earlier stamps are those of frames that were lost.
        while frame.key_frame and frame.pts in self._waiting and self._waiting[0] < frame.pts:
            self._waiting.popleft()
        return self._waiting.popleft() if self._waiting else None


@contextmanager
def open_video(
    url: str, name: str, cure: str, options: dict[str, str] | None = None, timeouts: tuple[float, float] | None = None
) -> Iterator[Decoder]:
    """`name` stands for `url` in errors. `timeouts` are the seconds allowed for opening, and for each read."""
    # FFmpeg's own errors quote the address, so they must not ride along as the cause.
    try:
        container = av.open(url, options=options, timeout=timeouts)
    except av.HTTPUnauthorizedError, av.HTTPForbiddenError:  # RTSP's refusals too
        raise RefusedError(
            f"cannot open {name}: the user name or password is wrong or missing; give them as user:password@host"
        ) from None
    except av.FFmpegError as error:
        raise SourceError(f"cannot open {name} ({error.strerror}); {cure}") from None
    with container:
        try:
            decoder = Decoder(container, name)
        except InputError as error:
            raise SourceError(f"{name}: {error}") from None
        yield decoder


def is_frame_rate(rate: Any) -> bool:
    """Encoders of variable-rate video state the ticks of their clock instead, such as 90,000."""
    return bool(rate) and float(rate) < 1000


def _main_track(container: Any) -> Any:
    """The track marked as the default, and else the largest. Cover art comes last."""
    if not container.streams.video:
        raise InputError("it holds no video; pass a video file")
    if not (tracks := [track for track in container.streams.video if track.codec_context]):
        raise InputError("its codec is unknown; convert it to H.264")
    main = max(
        tracks,
        key=lambda track: (
            not track.disposition & Disposition.attached_pic,
            bool(track.disposition & Disposition.default),
            track.codec_context.width * track.codec_context.height,
        ),
    )
    check_size(main.codec_context.width or 1, main.codec_context.height or 1)
    for other in container.streams:
        if other.index != main.index:
            other.discard = Discard.all  # or HLS would download every variant
    return main
