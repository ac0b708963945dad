"""Frames as cameras hand them over: in YUV, and from a mounting that is not upright."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Floats
from dhn_edge.errors import InputError
from dhn_edge.imaging.images import Picture, check_size, to_bgr

FrameColor = Literal["bgr", "rgb", "nv12", "i420", "yuyv"]

_FROM_YUV = {"nv12": cv2.COLOR_YUV2BGR_NV12, "i420": cv2.COLOR_YUV2BGR_I420, "yuyv": cv2.COLOR_YUV2BGR_YUYV}
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def frame_to_bgr(frame: Picture, color: FrameColor) -> Bytes:
    if color == "bgr" or color == "rgb":
        return to_bgr(frame, color)
    if not isinstance(color, str) or color not in _FROM_YUV:
        raise InputError(f"color is {color!r}; pass 'bgr', 'rgb', 'nv12', 'i420' or 'yuyv'")
    packed = color == "yuyv"
    shape = "(height, width, 2), with an even width" if packed else "(height * 3 // 2, width), with even sides"
    cure = f"pass a uint8 array of shape {shape}, such as numpy.frombuffer(data, numpy.uint8).reshape(...)"
    if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8:
        held = f"holds {frame.dtype}" if isinstance(frame, np.ndarray) else f"is a {type(frame).__name__}"
        raise InputError(f"the {color} frame {held}; {cure}")
    match frame.shape:
        case (height, width, 2) if packed and width % 2 == 0:
            check_size(width, height)
        case (height, row) | (height, row, 1) if packed and row % 4 == 0:
            check_size(row // 2, height)
            frame = frame.reshape(height, row // 2, 2)
        case (rows, width) | (rows, width, 1) if not packed and rows % 3 == 0 and width % 2 == 0:
            check_size(width, rows * 2 // 3)
        case _:
            raise InputError(f"the {color} frame has shape {frame.shape}; {cure}")
    return cv2.cvtColor(np.ascontiguousarray(frame), _FROM_YUV[color])


@dataclass(frozen=True, slots=True)
class Mounting:
    """What sets a camera's frames upright: a clockwise turn, and then a swap of left and right."""

    rotate: int = 0
    mirror: bool = False

    def __post_init__(self) -> None:
        if self.rotate not in (0, *_TURNS):
            raise InputError(f"cannot rotate by {self.rotate!r}; give 90, 180 or 270, in degrees clockwise")

    def upright(self, frame: Bytes) -> Bytes:
        turned = cv2.rotate(frame, _TURNS[self.rotate]) if self.rotate else frame
        return cv2.flip(turned, 1) if self.mirror else turned

    def upright_boxes(self, boxes: Floats, frame: Bytes) -> Floats:
        """Where boxes (N, 4) in `frame` lie once it is upright."""
        height, width = frame.shape[:2]
        x1, y1, x2, y2 = boxes.T
        for _ in range(int(self.rotate) // 90):
            x1, y1, x2, y2, width, height = height - y2, x1, height - y1, x2, height, width
        return np.column_stack((width - x2, y1, width - x1, y2) if self.mirror else (x1, y1, x2, y2))
