"""Writing frames to a video file, at their own times, so that it plays however the run ends."""

import logging
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from dhn_edge.arrays import Bytes
from dhn_edge.errors import OutputError
from dhn_edge.files import check_writable, name_for_old
from dhn_edge.imaging.frames import Frame, as_frame
from dhn_edge.results import FrameResult, frame_of
from dhn_edge.sinks.growing import DiskSync
from dhn_edge.sinks.overlay import annotate
from dhn_edge.sources.capture import FRAME_RATE
from dhn_edge.tracking.clock import Clock

# Each second goes to the file as a part that plays by itself. An MP4 that is closed gets the usual index as well.
_FRAGMENTED = {"movflags": "hybrid_fragmented", "frag_duration": "1000000", "flush_packets": "1"}
_CONTAINERS = {".mp4": _FRAGMENTED, ".mkv": {"cluster_time_limit": "1000", "flush_packets": "1"}, ".mov": _FRAGMENTED}
# At a fixed quantiser the encoder need not study the frames first. Each of its threads holds a frame back.
_QUICK = {"preset": "ultrafast", "qp": "25", "thread_type": "frame", "threads": "3"}
_MOST_WAITING = 4  # frames
_TICK = Fraction(1, 90_000)
_LONGEST_STEP = 600  # seconds; an MP4 cannot hold a frame that lasts for hours


class VideoFile:
    """H.264, at the size of the first frame. An earlier file of the same name is kept beside it."""

    def __init__(self, path: Path, encoder_options: dict[str, str] | None = None):
        if path.suffix.lower() not in _CONTAINERS:
            raise OutputError(f"cannot save a video as {path.name}; end its name with {' or '.join(_CONTAINERS)}")
        check_writable(path)
        self._path, self._encoder_options = path, encoder_options or _QUICK
        self._container: Any = None
        self._stream: Any = None
        self._sync: DiskSync | None = None
        self._last_time, self._last_tick = 0.0, 0

    def add(self, picture: Frame | Bytes, time: float) -> None:
        frame = _for_the_encoder(as_frame(picture))
        if self._container is None:
            self._open(frame)
        else:
            step = time - self._last_time
            self._last_tick += max(1, round((min(step, _LONGEST_STEP) if step > 0 else 1 / FRAME_RATE) / _TICK))
        self._last_time = time
        encoder = self._stream.codec_context
        frame = frame.reformat(
            encoder.width,
            encoder.height,
            "yuv420p",
            dst_colorspace=encoder.colorspace,
            dst_color_range=encoder.color_range,
        )
        frame.pts, frame.time_base = self._last_tick, _TICK
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        container, self._container = self._container, None
        if container is None:
            return
        try:
            with container:
                container.mux(self._stream.encode())
        finally:
            if self._sync:
                self._sync.close()

    def _open(self, frame: av.VideoFrame) -> None:
        if self._path.is_file() and self._path.stat().st_size:
            self._path.rename(name_for_old(self._path))
        self._container = av.open(f"file:{self._path}", "w", container_options=_CONTAINERS[self._path.suffix.lower()])
        self._sync = DiskSync(self._path)
        self._stream = self._container.add_stream("h264", FRAME_RATE, self._encoder_options)
        # Colour is stored at half size, so both sides must be even.
        encoder = self._stream.codec_context
        encoder.height, encoder.width = (max(2, side - side % 2) for side in (frame.height, frame.width))
        encoder.time_base, encoder.colorspace = _TICK, frame.colorspace
        encoder.color_range = frame.color_range if frame.format.name == "yuv420p" else ColorRange.MPEG


def _for_the_encoder(frame: Frame) -> av.VideoFrame:
    if frame.yuv is None:
        converted = av.VideoFrame.from_ndarray(frame.image, format="bgr24")
        converted.colorspace = Colorspace.ITU601
        return converted
    luma, *chroma = frame.planes
    planes = [luma, *(channel for plane in chroma for channel in cv2.split(plane))]
    stacked = np.concatenate([plane.ravel() for plane in planes]).reshape(-1, frame.size[0])
    converted = av.VideoFrame.from_numpy_buffer(stacked, format="yuv420p")
    converted.colorspace = Colorspace.ITU709 if frame.yuv.bt709 else Colorspace.ITU601
    converted.color_range = ColorRange.JPEG if frame.yuv.full_range else ColorRange.MPEG
    return converted


class Recording:
    """The frames of a run with their signs marked, encoded on a thread of its own.

    If the disk fills, it is given up and the run goes on.
    """

    def __init__(self, path: Path):
        self._path, self._video, self._given_up = path, VideoFile(path), False
        self._clock = Clock()
        self._encoder = ThreadPoolExecutor(1, "dhn-edge recording")
        self._waiting = deque[Future[None]]()

    def write(self, result: FrameResult) -> None:
        if frame := frame_of(result):
            self._waiting.append(self._encoder.submit(self._add, frame, result))
        if len(self._waiting) > _MOST_WAITING:
            self._waiting.popleft().result()

    def _add(self, frame: Frame, result: FrameResult) -> None:
        if self._given_up:
            return
        try:
            self._video.add(annotate(frame, result), self._clock.tick(result.time).elapsed)
        except (OSError, av.FFmpegError) as error:
            self._give_up(error)
            with suppress(OSError, av.FFmpegError, RuntimeError):  # the last if even the header failed
                self._video.close()

    def close(self) -> None:
        self._encoder.shutdown()
        try:
            self._video.close()
        except (OSError, av.FFmpegError) as error:
            self._give_up(error)
        while self._waiting:
            self._waiting.popleft().result()

    def _give_up(self, error: OSError | av.FFmpegError) -> None:
        self._given_up = True
        logging.getLogger("dhn_edge").warning(
            "warning: the recording %s ends here (%s), and recognition goes on; make room on its disk",
            self._path,
            error.strerror,
        )
