"""Cameras on this machine, and GStreamer pipelines, through OpenCV."""

import logging
import re
import sys
from collections.abc import Generator, Sized
from dataclasses import dataclass
from functools import partial

import cv2

from dhn_edge.errors import InputError, SourceError
from dhn_edge.imaging.frames import as_frame
from dhn_edge.sources.addresses import without_secrets
from dhn_edge.sources.feeds import LazyImage

_log = logging.getLogger("dhn_edge")


@dataclass(frozen=True)
class Camera:
    """A camera by number or device path. What is left as None stays at the camera's own default."""

    device: int | str = 0
    size: tuple[int, int] | None = None  # width, height
    fps: float | None = None
    format: str | None = None  # four letters, such as "MJPG" or "YUYV"

    def __post_init__(self) -> None:
        if self.size is not None and not (isinstance(self.size, Sized) and len(self.size) == 2):
            raise InputError(f"the camera size is {self.size!r}; give width and height, such as (1280, 720)")
        if self.format is not None and not (isinstance(self.format, str) and len(self.format) == 4):
            raise InputError(f"the camera format is {self.format!r}; give four letters, such as MJPG")
        if isinstance(self.device, int) and not 0 <= self.device < 100:  # OpenCV reads hundreds as a driver's id
            raise InputError(f"there is no camera {self.device}; cameras are numbered from 0")

    def __str__(self) -> str:
        return f"camera {self.device}"


def read_camera(camera: Camera) -> Generator[LazyImage]:
    # V4L2 offers sizes and rates by format, so the format goes first.
    wishes = {
        cv2.CAP_PROP_FOURCC: camera.format and cv2.VideoWriter.fourcc(*camera.format),
        cv2.CAP_PROP_FRAME_WIDTH: camera.size and camera.size[0],
        cv2.CAP_PROP_FRAME_HEIGHT: camera.size and camera.size[1],
        cv2.CAP_PROP_FPS: camera.fps,
    }
    # Left to choose, OpenCV may open the device with FFmpeg or GStreamer, which ignore these settings.
    capture = cv2.VideoCapture(camera.device, cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY)
    if capture.isOpened():
        for setting, value in wishes.items():
            if value:
                capture.set(setting, float(value))
        if any(value and abs(capture.get(setting) - float(value)) > 0.5 for setting, value in wishes.items()):
            _log.warning("%s does not offer the size, rate or format that was asked for, and chose its nearest", camera)
    yield from _frames(capture, str(camera), "plug it in, close other programs that use it, and see `dhn-edge doctor`")


def require_gstreamer() -> None:
    if not re.search(r"GStreamer:\s+YES", cv2.getBuildInformation()):
        raise SourceError(
            "this OpenCV has no GStreamer; pipe it in: gst-launch-1.0 -q ... ! y4menc ! fdsink | dhn-edge run -"
        )


def read_gstreamer(pipeline: str) -> Generator[LazyImage]:
    capture = cv2.VideoCapture(pipeline, cv2.CAP_GSTREAMER)
    yield from _frames(capture, without_secrets(pipeline), "try it in gst-launch-1.0, and end it with BGR into appsink")


def _frames(capture: cv2.VideoCapture, name: str, cure: str) -> Generator[LazyImage]:
    try:
        if not capture.isOpened():
            raise SourceError(f"cannot open {name}; {cure}")
        while (read := capture.read())[0]:
            yield partial(as_frame, read[1])
        raise SourceError(f"{name} gives no picture; {cure}")
    finally:
        capture.release()
