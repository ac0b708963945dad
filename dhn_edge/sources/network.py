"""Live streams at an address: RTSP, HTTP, HLS and the other protocols that FFmpeg knows."""

import threading
import time
from collections.abc import Generator

import av

from dhn_edge.errors import SourceError
from dhn_edge.sources.addresses import without_secrets
from dhn_edge.sources.capture import Capture
from dhn_edge.sources.decoder import QUICK_START, open_video
from dhn_edge.sources.feeds import LOST_AFTER, Feed, LazyImage, LiveFeed, RecordedFeed
from dhn_edge.sources.video import read_video

_OPTIONS = {
    **QUICK_START,
    "rtsp_flags": "prefer_tcp",  # UDP loses parts of pictures, so it is only for cameras that offer nothing else
    "live_start_index": "-2",  # HLS: one segment in hand, so that the next is there in time
}
_OPEN_TIMEOUT, _READ_TIMEOUT = 4.0, 1.5  # seconds
# An HLS reader that finds no new segment waits for half a segment's length, and segments last up to 10 s.
_HLS_LOST_AFTER = 5 + LOST_AFTER
_MOST_OFF_SCHEDULE = 1.0  # seconds


class _FinishedError(Exception):
    """The HLS playlist is complete, so it is a recording."""


class NetworkFeed(Feed):
    """Live, unless the address turns out to hold a recording, of which no frame may be dropped."""

    def __init__(self, address: str, ready: threading.Event, wait_if_absent: bool):
        super().__init__(ready)
        self._address, self._was_live = address, False
        self._is_hls = ".m3u8" in address.lower()
        lost_after = _HLS_LOST_AFTER if self._is_hls else LOST_AFTER
        self._feed: Feed = LiveFeed(self._connect, ready, wait_if_absent, lost_after)

    def poll(self) -> Capture | None:
        try:
            capture = self._feed.poll()
        except _FinishedError:
            self._feed, capture = RecordedFeed(read_video(self._address), self._ready), None
        self.ended = self._feed.ended
        return capture

    def close(self) -> None:
        self._feed.close()

    def _connect(self) -> Generator[LazyImage]:
        name = without_secrets(self._address)
        timeouts = (2 * _HLS_LOST_AFTER,) * 2 if self._is_hls else (_OPEN_TIMEOUT, _READ_TIMEOUT)
        with open_video(self._address, name, "check the address and the network", _OPTIONS, timeouts) as decoder:
            frames = (frame for packet in decoder.demux() for frame in decoder.decode(packet))
            if decoder.container.format.name != "hls":
                images = (show for show, _ in frames)
            elif not decoder.container.duration:
                self._was_live, images = True, _on_schedule(frames)
            elif self._was_live:
                raise SourceError(f"{name} ended; start the stream again")
            else:
                raise _FinishedError
            try:
                yield from images
            except av.FFmpegError as error:
                raise SourceError(f"{name} broke off ({error.strerror}); check the camera and the network") from None
        raise SourceError(f"{name} ended; check that it is a live stream")


def _on_schedule(frames: Generator[tuple[LazyImage, float]]) -> Generator[LazyImage]:
    """Seconds of video arrive at once. Handed on so, all but the last frame of each segment would be dropped."""
    start = -float("inf")
    for show, seconds in frames:
        early = start + seconds - time.monotonic()
        if abs(early) > _MOST_OFF_SCHEDULE:  # the first frame, a wait for a segment, or a jump of the stamps
            start = time.monotonic() - seconds
        elif early > 0:
            time.sleep(early)
        yield show
