"""A frame in the form that its camera or decoder gave it. Only the parts that are looked at become BGR."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Floats
from dhn_edge.errors import InputError
from dhn_edge.imaging.boxes import Box
from dhn_edge.imaging.images import Picture, check_size, to_bgr

FrameColor = Literal["bgr", "rgb", "nv12", "i420", "yuyv"]
type Size = tuple[int, int]  # width, height

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_SAMPLES = (128, 72)


@dataclass(frozen=True, slots=True)
class Yuv:
    """How luma and chroma stand for colours. The default is BT.601, which OpenCV assumes too."""

    bt709: bool = False
    full_range: bool = False


@cache
def bgr_from(yuv: Yuv) -> Floats:
    """The affine map (3, 4) from Y, U and V."""
    red, blue = (0.2126, 0.0722) if yuv.bt709 else (0.299, 0.114)
    luma = np.array([blue, 1 - red - blue, red])
    from_bgr = np.array([luma, ((1, 0, 0) - luma) / (2 - 2 * blue), ((0, 0, 1) - luma) / (2 - 2 * red)])
    matrix = np.linalg.inv(from_bgr) * (1 if yuv.full_range else np.divide(255, (219, 224, 224)))
    return np.column_stack([matrix, -matrix @ (0 if yuv.full_range else 16, 128, 128)])


class Frame:
    """One BGR picture; or, with `yuv`, luma and then chroma at half its size, in one plane or two."""

    def __init__(self, *planes: Bytes, yuv: Yuv | None = None):
        self.planes, self.yuv = planes, yuv
        self.size: Size = planes[0].shape[1], planes[0].shape[0]
        self.box: Box = (0, 0, *self.size)

    @cached_property
    def image(self) -> Bytes:
        return self.scaled(self.box, self.size) if self.yuv else self.planes[0]

    @cached_property
    def samples(self) -> Bytes:
        """The brightness of a sparse grid of pixels."""
        samples = cv2.resize(self.planes[0], _SAMPLES, interpolation=cv2.INTER_NEAREST)
        return samples if self.yuv else cv2.cvtColor(samples, cv2.COLOR_BGR2GRAY)

    def grey(self, size: Size) -> Bytes:
        small = cv2.resize(self.planes[0], size)
        return small if self.yuv else cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)

    def cut(self, box: Box) -> Bytes:
        """The pixels of a box that lies in the frame, in BGR. They may be the frame's own, and no copy."""
        x1, y1, x2, y2 = box
        if not self.yuv:
            return self.planes[0][y1:y2, x1:x2]
        left, top, right, bottom = even = x1 - x1 % 2, y1 - y1 % 2, x2 + x2 % 2, y2 + y2 % 2
        return self.scaled(even, (right - left, bottom - top))[y1 - top : y2 - top, x1 - left : x2 - left]

    def scaled(self, box: Box, size: Size) -> Bytes:
        """A box that lies in the frame, sampled at this size, in BGR."""
        x1, y1, x2, y2 = box
        first = _resized(self.planes[0][y1:y2, x1:x2], size)
        if not self.yuv:
            return first
        rows, columns = slice(y1 // 2, (y2 + 1) // 2), slice(x1 // 2, (x2 + 1) // 2)
        chroma = [plane[rows, columns] for plane in self.planes[1:]]
        # OpenCV is several times slower with two channels than with two planes.
        blue, red = chroma if len(chroma) == 2 else cv2.split(chroma[0])
        merged = cv2.merge([first, _resized(blue, size), _resized(red, size)])
        return cv2.transform(merged, bgr_from(self.yuv), dst=merged)

    def each_plane(self, change: Callable[[Bytes], Bytes]) -> Frame:
        return Frame(*map(change, self.planes), yuv=self.yuv)


def _resized(plane: Bytes, size: Size) -> Bytes:
    return plane if plane.shape[1::-1] == size else cv2.resize(plane, size)


def as_frame(frame: Picture | Frame, color: FrameColor = "bgr") -> Frame:
    if isinstance(frame, Frame):
        return frame
    if color == "bgr" or color == "rgb":
        return Frame(to_bgr(frame, color))
    if not isinstance(color, str) or color not in ("nv12", "i420", "yuyv"):
        raise InputError(f"color is {color!r}; pass 'bgr', 'rgb', 'nv12', 'i420' or 'yuyv'")
    packed = color == "yuyv"
    shape = "(height, width, 2), with an even width" if packed else "(height * 3 // 2, width), with even sides"
    cure = f"pass a uint8 array of shape {shape}, such as numpy.frombuffer(data, numpy.uint8).reshape(...)"
    if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8:
        held = f"holds {frame.dtype}" if isinstance(frame, np.ndarray) else f"is a {type(frame).__name__}"
        raise InputError(f"the {color} frame {held}; {cure}")
    match frame.shape:
        case (height, width, 2) if packed and width % 2 == 0:
            pass
        case (height, row) | (height, row, 1) if packed and row % 4 == 0:
            width = row // 2
        case (rows, width) | (rows, width, 1) if not packed and rows % 3 == 0 and width % 2 == 0:
            height = rows * 2 // 3
        case _:
            raise InputError(f"the {color} frame has shape {frame.shape}; {cure}")
    check_size(width, height)
    if packed:
        return Frame(cv2.cvtColor(np.ascontiguousarray(frame).reshape(height, width, 2), cv2.COLOR_YUV2BGR_YUYV))
    luma, chroma = np.split(frame.reshape(-1, width), [height])
    if color == "nv12":
        return Frame(luma, chroma.reshape(height // 2, width // 2, 2), yuv=Yuv())
    return Frame(luma, *chroma.reshape(2, height // 2, width // 2), yuv=Yuv())


@dataclass(frozen=True, slots=True)
class Mounting:
    """What sets a camera's frames upright: a clockwise turn, and then a swap of left and right."""

    rotate: int = 0
    mirror: bool = False

    def __post_init__(self) -> None:
        if self.rotate not in (0, *_TURNS):
            raise InputError(f"cannot rotate by {self.rotate!r}; give 90, 180 or 270, in degrees clockwise")

    def upright(self, frame: Frame) -> Frame:
        turned = frame.each_plane(lambda plane: cv2.rotate(plane, _TURNS[self.rotate])) if self.rotate else frame
        return turned.each_plane(lambda plane: cv2.flip(plane, 1)) if self.mirror else turned

    def upright_boxes(self, boxes: Floats, size: Size) -> Floats:
        """Where boxes (N, 4) in a frame of this size lie once it is upright."""
        width, height = size
        x1, y1, x2, y2 = boxes.T
        for _ in range(int(self.rotate) // 90):
            x1, y1, x2, y2, width, height = height - y2, x1, height - y1, x2, height, width
        return np.column_stack((width - x2, y1, width - x1, y2) if self.mirror else (x1, y1, x2, y2))
