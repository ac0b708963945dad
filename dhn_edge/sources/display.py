"""From a decoded frame to the picture that a player shows."""

import struct
from functools import cache
from typing import Any

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Integers
from dhn_edge.errors import InputError, SourceError
from dhn_edge.imaging.frames import Frame, Yuv
from dhn_edge.imaging.images import check_size

_PQ, _HLG = 16, 18  # the transfer curves of HDR, as H.273 numbers them
_IS_BT709 = {1: True, 2: False, 5: False, 6: False}  # its matrices; the others here are BT.601, or not stated
_FULL_RANGE = 2
_BT2020_TO_BT709 = np.array([[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]])  # BGR
_PAPER_WHITE = 8192  # in 16-bit linear light, which leaves room for highlights
_KNEE = 0.8  # the share of paper white above which light is compressed


class Display:
    """Applies what a video says about its own showing: a crop, the shape of its pixels, a turn or mirror, and HDR."""

    def __init__(self, stream: Any, name: str):
        self._name = name
        self._pixel_aspect = float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)
        crop = stream.codec_context.coded_side_data.get("frame_cropping")
        self._crop = struct.unpack("<4I", crop) if crop else (0, 0, 0, 0)

    def show(self, frame: Any) -> Frame:
        top, bottom, left, right = self._crop
        width, height = frame.width - left - right, frame.height - top - bottom
        # The short side of a pixel is stretched, so that no detail is lost.
        size = round(width * max(self._pixel_aspect, 1)), round(height / min(self._pixel_aspect, 1))
        try:
            check_size(*(max(side, 0) for side in size))
        except InputError as error:
            raise SourceError(f"{self._name}: {error}") from None
        is_plain = size == (width, height) == (frame.width, frame.height) and frame.color_trc not in (_PQ, _HLG)
        shown = _in_planes(frame) if is_plain else None
        if shown is None:
            image = frame.to_ndarray(format="bgr24")[top : top + height, left : left + width]
            if frame.color_trc in (_PQ, _HLG):
                image = _to_standard_range(image, frame.color_trc)
            shown = Frame(np.ascontiguousarray(image if size == (width, height) else cv2.resize(image, size)))
        matrix = frame.side_data.get("DISPLAYMATRIX")
        return shown if matrix is None else shown.each_plane(lambda plane: _orient(plane, bytes(matrix)))


def _in_planes(frame: Any) -> Frame | None:
    """The decoder's own memory, for the formats that nearly all video has."""
    name = frame.format.name
    if name not in ("yuv420p", "yuvj420p") or frame.colorspace not in _IS_BT709 or frame.width % 2 or frame.height % 2:
        return None
    planes = (
        np.ndarray((each.height, each.width), np.uint8, each, strides=(each.line_size, 1)) for each in frame.planes
    )
    return Frame(*planes, yuv=Yuv(_IS_BT709[frame.colorspace], name == "yuvj420p" or frame.color_range == _FULL_RANGE))


def _orient(image: Bytes, matrix: bytes) -> Bytes:
    """The matrix takes (x, y) to (ax + cy, bx + dy). Its angle alone cannot tell a mirror from a turn."""
    a, b, _, c, d = struct.unpack_from("=5i", matrix)
    if abs(b) > abs(a):
        image, a, d = cv2.transpose(image), c, b
    if a < 0:
        return cv2.flip(image, -1 if d < 0 else 1)
    return cv2.flip(image, 0) if d < 0 else image


def _to_standard_range(image: Bytes, curve: int) -> Bytes:
    """Phones record HDR by default, and unconverted it is dull and pale. FFmpeg's mapping takes seconds to start."""
    to_light, from_light = _tone_tables(curve)
    return cv2.LUT(cv2.transform(cv2.LUT(image, to_light), _BT2020_TO_BT709), from_light)


@cache
def _tone_tables(curve: int) -> tuple[Integers, Bytes]:
    """The curves of BT.2100, with paper white at BT.2408's 203 cd/m2."""
    signal = np.linspace(0, 1, 256)
    if curve == _HLG:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        nits = 1000 * scene**1.2
    else:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    light = np.arange(65536) / _PAPER_WHITE
    shown = np.where(light < _KNEE, light, _KNEE + (1 - _KNEE) * np.tanh((light - _KNEE) / (1 - _KNEE)))
    to_light = np.minimum(nits / 203 * _PAPER_WHITE, 65535).round().astype(np.uint16)
    return to_light, (255 * shown ** (1 / 2.4)).round().astype(np.uint8)
