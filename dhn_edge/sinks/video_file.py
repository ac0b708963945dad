"""Writing frames to a video file, at their own times."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from dhn_edge.arrays import Bytes
from dhn_edge.errors import OutputError
from dhn_edge.files import check_writable
from dhn_edge.results import FrameResult
from dhn_edge.sinks.overlay import annotate
from dhn_edge.sources.capture import FRAME_RATE

_SUFFIXES = (".mp4", ".mkv", ".mov")
_TICK = Fraction(1, 90_000)


class VideoFile:
    """H.264, at the size of the first frame."""

    def __init__(self, path: Path, encoder_options: dict[str, str] | None = None):
        if path.suffix.lower() not in _SUFFIXES:
            raise OutputError(f"cannot save a video as {path.name}; end its name with {' or '.join(_SUFFIXES)}")
        check_writable(path)
        self._path, self._encoder_options = path, encoder_options or {"preset": "ultrafast"}
        self._container: Any = None
        self._stream: Any = None
        self._last_time, self._last_tick = 0.0, 0

    def write(self, result: FrameResult) -> None:
        if result.image is not None:
            self.add(annotate(result.image, result), result.time)

    def add(self, image: Bytes, time: float) -> None:
        if self._container is None:
            self._container = av.open(f"file:{self._path}", "w")
            self._stream = self._container.add_stream("h264", FRAME_RATE, self._encoder_options)
            # Colour is stored at half size, so both sides must be even.
            encoder = self._stream.codec_context
            encoder.height, encoder.width = (max(2, side - side % 2) for side in image.shape[:2])
            encoder.time_base = _TICK
        else:
            step = time - self._last_time
            self._last_tick += max(1, round((step if step > 0 else 1 / FRAME_RATE) / _TICK))
        self._last_time = time
        frame = av.VideoFrame.from_ndarray(image, format="bgr24")
        frame.pts, frame.time_base = self._last_tick, _TICK
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._container is not None:
            self._container.mux(self._stream.encode())
            self._container.close()
