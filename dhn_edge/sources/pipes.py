"""A stream that another program pipes in. It may come from a camera or from a file, and only its pace tells which."""

import threading
import time
from collections import deque
from collections.abc import Generator
from typing import Any, Literal, NamedTuple

import av

from dhn_edge.errors import SourceError
from dhn_edge.sources.capture import Capture
from dhn_edge.sources.decoder import QUICK_START, Decoder, is_frame_rate, open_video
from dhn_edge.sources.feeds import LOST_AFTER, READ_AHEAD, REMINDER_INTERVAL, LazyImage, ThreadedFeed
from dhn_edge.sources.video import check_whole

Kind = Literal["live", "recorded"]

_CURE = "pipe MPEG-TS, Matroska, Y4M, H.264 or MJPEG into it, and pass an MP4 file by its name"
_SILENCE = "no frame is arriving; check the program that writes to the pipe"
_WINDOW = 1.5  # seconds over which a pace is measured
_SLOWEST, _FASTEST = 0.8, 1.15  # seconds of a camera's video in a second of the clock
_FASTEST_CAMERA = 65  # frames a second, for a stream that states no rate
_LONGEST_BACKLOG = 20.0  # seconds of video that a camera's program may have kept while this one was starting
_MOST_BYTES_IN_HAND = 256 * 2**20  # holds one window of uncompressed 1080p
_MOST_BYTES_OF_A_RECORDING = 4 * 2**20
_LOST_AFTER_IF_UNKNOWN = 5.0  # seconds; an encoder that works through a file pauses too
_STALE_AFTER = 0.1  # seconds; a shorter hiccup costs no frame
# Formats that carry no stamps: FFmpeg numbers their frames at a stated or an assumed rate.
_BARE_STREAMS = ("h264", "hevc")
_PICTURE_SEQUENCES = ("mjpeg", "mpjpeg", "_pipe")
_UNSTAMPED = (*_BARE_STREAMS, *_PICTURE_SEQUENCES, "yuv4mpegpipe")


class Pace:
    """Tells a camera, whose video keeps step with the clock, from a recording, which comes as fast as it is made.

    `speed` bounds the seconds of video that a camera gives in a second. `kind` is None until the pace has told.
    """

    def __init__(self, speed: tuple[float, float], kind: Kind | None = None):
        self.kind, self._speed = kind, speed
        self._first: tuple[float, float] | None = None
        self._window = deque[tuple[float, float]]()

    def observe(self, arrived: float, seconds: float) -> None:
        if self.kind:
            return
        self._first = self._first or (arrived, seconds)
        self._window.append((arrived, seconds))
        while len(self._window) > 1 and arrived - self._window[1][0] >= _WINDOW:
            self._window.popleft()
        (then, seconds_then), (slowest, fastest) = self._window[0], self._speed
        if seconds - self._first[1] > fastest * (arrived - self._first[0]) + _LONGEST_BACKLOG:
            self.kind = "recorded"
        elif arrived - then >= _WINDOW and slowest <= (seconds - seconds_then) / (arrived - then) <= fastest:
            self.kind = "live"


class _Frame(NamedTuple):
    show: LazyImage
    seconds: float
    arrived: float


class PipeFeed(ThreadedFeed):
    """Drops nothing unless the stream is live. One thread empties the pipe, so as to see its pace, and one decodes."""

    def __init__(self, url: str, name: str, ready: threading.Event, kind: Kind | None):
        self._url, self._name = url, name
        self._pace = Pace((_SLOWEST, _FASTEST), kind)
        self._packets = deque[tuple[Any, float]]()
        self._bytes_in_hand, self._drained = 0, False
        self._frames = deque[_Frame]()
        self._dropped = 0
        self._heard = self._reminded = self._last_arrival = time.monotonic()
        self._last_seconds = 0.0
        super().__init__(ready)

    def poll(self) -> Capture | None:
        now = time.monotonic()
        with self._changed:
            self._drop_stale(now)
            # A frame from before an outage is stale, however long the caller was away.
            if self._is_silent(now):
                self._dropped += len(self._frames)
                self._frames.clear()
                if now - self._reminded < REMINDER_INTERVAL:
                    return None
                self._reminded = now
                seconds = self._last_seconds + now - self._last_arrival
                return Capture(None, seconds, dropped=self._dropped, cause=_SILENCE)
            if not self._frames:
                self._end_if_done()
                return None
            frame, dropped = self._frames.popleft(), self._dropped
            self._changed.notify_all()
        arrived = frame.arrived if self._pace.kind == "live" else now
        self._last_seconds, self._last_arrival = frame.seconds, arrived
        return Capture(frame.show(), frame.seconds, arrived, dropped)

    def _is_silent(self, now: float) -> bool:
        if self._drained or self._done or self._pace.kind == "recorded":
            return False
        if self._pace.kind == "live":
            return now - self._heard > LOST_AFTER
        return not (self._frames or self._packets) and now - self._heard > _LOST_AFTER_IF_UNKNOWN

    def _drop_stale(self, now: float) -> None:
        if self._pace.kind == "live" and self._frames and now - self._frames[0].arrived > _STALE_AFTER:
            self._dropped += len(self._frames) - 1
            self._frames = deque([self._frames[-1]])

    def _work(self) -> None:
        with open_video(self._url, self._name, _CURE, QUICK_START) as decoder:
            self._pace = Pace(_camera_speed(decoder), self._pace.kind)
            reader = threading.Thread(target=self._drain, args=(decoder,), name="dhn-edge pipe", daemon=True)
            reader.start()
            try:
                for frame in self._decode(decoder):
                    self._offer(frame)
            finally:
                self._stop()
                reader.join()  # the container must outlive a read that is under way
            if not decoder.frames:
                raise SourceError(f"{self._name} gave no frame that can be decoded; {_CURE}")
            if self._pace.kind != "live":  # a camera's stream is joined and left in the middle of a picture
                check_whole(decoder)

    def _drain(self, decoder: Decoder) -> None:
        seconds = 0.0
        try:
            for packet in decoder.demux():
                stamped = packet.dts is not None and _has_stamps(decoder)
                seconds = float(packet.dts * packet.time_base) if stamped else seconds + decoder.clock.interval
                with self._changed:
                    self._heard = time.monotonic()
                    if stamped or not _has_stamps(decoder):
                        self._pace.observe(self._heard, seconds)
                    self._packets.append((packet, self._heard))
                    self._bytes_in_hand += packet.size
                    if self._bytes_in_hand > _MOST_BYTES_IN_HAND:
                        self._pace.kind = self._pace.kind or "recorded"
                    most = _MOST_BYTES_OF_A_RECORDING if self._pace.kind == "recorded" else _MOST_BYTES_IN_HAND
                    self._changed.notify_all()
                    while not self._closed and self._bytes_in_hand > most:
                        self._changed.wait()
                    if self._closed:
                        return
        except av.FFmpegError:
            decoder.damaged += 1
        finally:
            with self._changed:
                self._drained = True
                self._changed.notify_all()

    def _decode(self, decoder: Decoder) -> Generator[_Frame]:
        is_timed, previous = _states_its_rate(decoder), None
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._packets or self._drained or self._closed)
                if self._closed or not self._packets:
                    return
                packet, arrived = self._packets.popleft()
                self._bytes_in_hand -= packet.size
                self._changed.notify_all()
            for show, seconds in decoder.decode(packet):
                if previous and not is_timed and self._pace.kind == "live":
                    seconds = previous.seconds + arrived - previous.arrived
                yield (previous := _Frame(show, seconds, arrived))

    def _offer(self, frame: _Frame) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._pace.kind == "live" or len(self._frames) < READ_AHEAD)
            self._frames.append(frame)
            self._drop_stale(time.monotonic())
        self._ready.set()


def _has_stamps(decoder: Decoder) -> bool:
    return not decoder.container.format.name.endswith(_UNSTAMPED)


def _states_its_rate(decoder: Decoder) -> bool:
    kind = decoder.container.format.name
    return is_frame_rate(decoder.stream.codec_rate) if kind in _BARE_STREAMS else not kind.endswith(_PICTURE_SEQUENCES)


def _camera_speed(decoder: Decoder) -> tuple[float, float]:
    if _has_stamps(decoder):
        return _SLOWEST, _FASTEST
    # In poor light a camera gives fewer frames than it states, and without stamps nothing shows that.
    return 0, _FASTEST if _states_its_rate(decoder) else _FASTEST_CAMERA * decoder.clock.interval
