"""A window for each source."""

import subprocess
import sys
import threading

import cv2

from dhn_edge.errors import OutputError
from dhn_edge.imaging.frames import Frame
from dhn_edge.results import FrameResult, frame_of
from dhn_edge.sinks.overlay import annotate

_QUIT_KEYS = (ord("q"), 27)


class Window:
    """Sets `stop` when the user presses Q or Escape."""

    def __init__(self, stop: threading.Event):
        # With no display, OpenCV's Qt aborts the process, so another process tries first.
        trial = subprocess.run(
            [sys.executable, "-c", "import cv2; cv2.namedWindow('trial')"], capture_output=True, check=False
        )
        if trial.returncode:
            raise OutputError(
                "--show cannot open a window: there is no display, or OpenCV is headless; use --save OUT.mp4"
            )
        self._stop = stop
        self._last_frames: dict[str, Frame] = {}

    def write(self, result: FrameResult) -> None:
        if frame := frame_of(result):
            self._last_frames[result.source] = frame
        if result.source in self._last_frames:
            cv2.imshow(f"dhn-edge: {result.source}", annotate(self._last_frames[result.source], result).image)
        if cv2.waitKey(1) in _QUIT_KEYS:
            self._stop.set()

    def close(self) -> None:
        cv2.destroyAllWindows()
